"""Reports by answer and by true class, and the confusion matrix."""

import pickle
from html.parser import HTMLParser

import demur
import numpy as np
import pytest
from demur import Decisions, RejectReport, reject_report
from scipy.stats import binomtest
from support import assert_same


def decisions_of(cells):
    """From (true class, answer, rejected, rows)."""
    *columns, counts = zip(*cells, strict=True)
    truth, label, rejected = (np.repeat(np.array(column, object), counts) for column in columns)
    return truth, Decisions(label, rejected.astype(bool), np.ones(len(label)), label)


@pytest.fixture
def tickets():
    return decisions_of(
        [
            ("fraud", "fraud", False, 86),
            ("card", "fraud", False, 14),
            ("card", "card", False, 900),
            ("card", "loan", True, 50),
            ("loan", "card", False, 2),
            ("loan", "loan", False, 8),
        ]
    )


def test_a_queue_of_wrong_tickets_shows_by_answer(tickets):
    report = reject_report(*tickets)
    assert_same(report.risk, [14 / 914, 0, 0.2])
    assert_same(report.answer_risk, [2 / 902, 0.14, 0])
    assert report.confusions() == [("card", "fraud", 14), ("loan", "card", 2)]
    summary, confusions, by_answer, by_class = (
        [" ".join(line.split()) for line in part.splitlines()] for part in str(report).split("\n\n")
    )
    assert summary[1].startswith("Wrong: 16 of 1,010 accepted rows, or 1.6%")
    assert confusions[2] == "card fraud 14 87.5%"
    assert by_answer[2] == "fraud 100 14 14.0% 7.9% to 22.4%"
    assert [line.split()[0] for line in by_class[2:]] == ["loan", "card", "fraud"]


def test_the_frame_has_exact_intervals(tickets):
    frame = reject_report(*tickets).to_pandas().set_index("class")
    assert frame.index.tolist() == ["fraud", "card", "loan"]
    counts = {"answer_risk": (2, 902), "risk": (14, 914), "miss": (14, 964), "coverage": (914, 964)}
    for name, (count, n_rows) in counts.items():
        found = frame.loc["card", [name, f"{name}_low", f"{name}_high"]].to_numpy(float)
        assert_same(found, [count / n_rows, *binomtest(count, n_rows).proportion_ci()], 1e-9)


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_weights_give_the_intervals_of_the_effective_count(unit):
    rows = decisions_of([("a", "a", False, 6), ("b", "a", False, 2)])
    # Each class weighs 6 with squares of 6 and 18, so the answer has 12^2 / 24 = 6 effective rows.
    report = reject_report(*rows, sample_weight=unit * np.repeat([1, 3], [6, 2]))
    found = report.to_pandas().loc[0, ["answer_risk_low", "answer_risk_high"]].to_numpy(float)
    assert_same(found, binomtest(3, 6).proportion_ci(), 1e-9)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


@pytest.mark.parametrize("classes", [None, [1, 2]])
def test_unknown_rows_are_no_class_and_are_wrong_if_accepted(classes):
    rows = decisions_of([(1, 1, False, 6), (2, 2, False, 2), ("?", 1, False, 2), ("?", 2, True, 6)])
    report = reject_report(*rows, classes=classes, unknown="?")
    assert report.classes.tolist() == [1, 2, "?"] and report.total_risk == 0.2
    assert report.to_pandas().loc[2, "miss"] == 0.25
    by_answer, by_class = str(report).split("\n\n")[-2:]
    assert "?" not in by_answer and "? (unknown)" in by_class
    with pytest.raises(ValueError, match="among the predictions"):
        reject_report(*rows, unknown=1)


def test_class_names_stay_text_in_html():
    names = ["<b>", "$x$", "_a", "</table><script>alert(1)</script>", "&amp;", "a\nb"]
    names += [f"<i>{number}" for number in range(20)]
    report = reject_report(*decisions_of([(name, name, False, 1) for name in names]))
    tags, texts = set(), set()

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)

        def handle_data(self, text):
            texts.add(text)

    Reader().feed(report._repr_html_())
    assert texts >= set(names) and "details" in tags and not tags & {"b", "i", "script"}
    assert "a\nb" not in str(report)


def test_a_report_with_nothing_accepted_states_no_risk():
    text = str(reject_report(*decisions_of([("a", "b", True, 3)])))
    assert text.startswith("Accepted: 0 of 3 rows") and "nan" not in text and "Wrong" not in text


def test_a_report_of_an_earlier_version_prints_what_it_has(tickets):
    new = reject_report(*tickets)
    old = RejectReport(*new.to_dict().values(), new.total_coverage, new.total_risk)
    assert "Wrong: 16 of 1,010 accepted rows, or 1.6%.\n" in str(old)
    assert "By predicted class" in new.to_html()
    assert "By predicted class" not in old.to_html() and old.confusions() == []
    assert old.to_pandas()["class"].tolist() == ["loan", "card", "fraud"]


@pytest.fixture(scope="module")
def decided():
    labels = np.array(list("aabbba"))
    return list("aaabbb"), Decisions(
        labels, np.array([0, 1, 0, 0, 1, 1], bool), np.arange(6.0), labels[::-1]
    )


def test_report_and_confusion_matrix(decided):
    assert demur.reject_confusion_matrix(*decided).tolist() == [[1, 1, 1], [0, 1, 2]]
    assert demur.reject_confusion_matrix(
        *decided, classes=list("ba"), sample_weight=[2] * 6
    ).tolist() == [[2, 0, 4], [2, 2, 2]]
    report = demur.reject_report(*decided, classes=list("abc"))
    assert_same(report.coverage, [2 / 3, 1 / 3, np.nan])
    assert_same(report.risk, [0.5, 0, np.nan])
    assert (report.total_coverage, report.total_risk) == (0.5, 1 / 3)
