"""`demur score` and `demur show`."""

import csv
import subprocess
import sys

import demur
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from demur import Decisions, ECOCClassifier, MaxReject
from demur._cli.main import main
from sklearn.svm import LinearSVC
from support import calibrated_probabilities, given

LABELS = np.array(["=1+1", "@sum", "-5", "Ωмир"])
COLUMNS = list("abcdefgh")


@pytest.fixture(scope="module")
def model(noisy):
    X = pd.DataFrame(noisy[0], columns=COLUMNS)
    return ECOCClassifier(LinearSVC(), reject=MaxReject(0.1)).fit(X, LABELS[noisy[1]])


@pytest.fixture
def rows(noisy, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("demur._cli.reading._BATCH_ROWS", 500)
    demur.compile_model(model).save("model.npz")
    frame = pd.DataFrame(noisy[2].round(4), columns=COLUMNS)
    return frame.assign(id=[f"{row:05}" for row in range(len(frame))])


def score(*arguments):
    assert main(["score", "model.npz", *arguments]) == 0


def expect_decisions(model, rows):
    expected = model.decide(rows[COLUMNS].reset_index(drop=True), invalid="reject").to_pandas()
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet")[expected.columns], expected)


def test_parquet_by_name_with_kept_columns(rows, model, capsys):
    rows.assign(label=1, note="no feature").iloc[:, ::-1].to_parquet("in.parquet")
    score("in.parquet", "out.parquet", "--keep", "id", "label", "a", "--top", "2")
    decided = model.decide(rows[COLUMNS], top=2)
    expected = rows.assign(input_label=1)[["id", "input_label", "a"]].join(decided.to_pandas())
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)
    printed = capsys.readouterr().out
    assert f"2,400 rows, and rejected {decided.rejected.sum()}" in printed and "No drift" in printed


@pytest.mark.parametrize("batch_rows", [100, 5000])
@pytest.mark.parametrize(
    ("kind", "last"),
    [
        ("int8", 1),
        ("bool", True),
        ("int64", 1),
        ("int64", 2**24 + 1),
        ("int32", None),
        ("double", 1),
    ],
)
def test_a_file_is_scored_in_the_float_type_of_its_frame(
    rows, model, monkeypatch, batch_rows, kind, last
):
    monkeypatch.setattr("demur._cli.reading._BATCH_ROWS", batch_rows)
    table = pa.table(rows[COLUMNS[1:]].astype("float32"))
    column = pa.array(rows["a"] > 0).cast(kind)
    column = pa.concat_arrays([column[:-1], pa.array([last], kind)])
    pq.write_table(table.append_column("a", column), "in.parquet")
    score("in.parquet", "out.parquet")
    served = demur.load_model("model.npz")
    for frame in (pd.read_parquet("in.parquet"), pq.read_table("in.parquet")):
        expected = served.decide(frame, invalid="reject").confidence
        np.testing.assert_array_equal(pd.read_parquet("out.parquet")["confidence"], expected)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_glob_without_quotes_loses_no_input(rows, suffix, tmp_path, capsys):
    for day in ("1", "2"):
        getattr(rows, f"to_{suffix}")(f"{day}.{suffix}", index=False)
    before = (tmp_path / f"2.{suffix}").read_bytes()
    assert main(["score", "model.npz", f"1.{suffix}", f"2.{suffix}"]) == 1
    assert "put any glob in quotes" in capsys.readouterr().err
    assert (tmp_path / f"2.{suffix}").read_bytes() == before
    for _ in range(2):
        score(f"1.{suffix}", f"out.{suffix}")


def test_a_scored_csv_reads_back_without_its_apostrophes(rows, model):
    rows.to_csv("in.csv", index=False)
    score("in.csv", "out.csv", "--top", "2")
    found = Decisions.from_frame(pd.read_csv("out.csv"))
    expected = model.decide(rows[COLUMNS], top=2)
    assert found.label.tolist() == expected.label.tolist()
    assert found.top.tolist() == expected.top.tolist()


def test_globs_drift_and_empty_cells(rows, model, capsys):
    rows["a"] *= 100
    rows.loc[[3, 2000], "b"] = np.nan
    rows[:1000].to_parquet("part-1.parquet")
    rows[:0].to_parquet("part-2.parquet")
    rows[1000:].iloc[:, ::-1].to_csv("part-3.csv", index=False)
    score("part-*", "out.parquet", "--keep", "id")
    rows["a"] = rows["a"].astype(str).astype(float)
    expect_decisions(model, rows)
    assert pd.read_parquet("out.parquet")["id"].equals(rows["id"])
    printed = capsys.readouterr().out
    assert "2 of the rejected rows have empty" in printed and "has drifted" in printed


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "Export of May\n\n" + text,
        lambda text: "Export of May,,,,,,,,\n,,,,,,,,\n" + text,
        lambda text: text.replace("\n", "\n\n", 5) + ",,,,,,,,\n\n",
    ],
)
def test_a_csv_as_people_save_it(rows, model, tmp_path, respell):
    (tmp_path / "in[1].csv").write_bytes(
        respell(rows.to_csv(index=False, lineterminator="\n")).encode()
    )
    score("in[1].csv", "out.parquet")
    expect_decisions(model, rows)


def test_formulas_stay_text_and_can_be_audited(rows, model, tmp_path):
    ids = np.resize(["=cmd()", "+x", "-1.5", "007", "#1", "NA"], len(rows))
    rows.assign(**{"=id": ids}).to_csv("in.csv", index=False)
    score("in.csv", "out.csv", "--keep", "=id")
    header, *lines = csv.reader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines())
    assert header[0] == "'=id" and {line[1] for line in lines} == {"'=1+1", "'@sum", "-5", "Ωмир"}
    assert [line[0] for line in lines[:6]] == ["'=cmd()", "'+x", "-1.5", "007", "#1", "NA"]
    served = demur.load_model("model.npz")
    read_back = served.audit(Decisions.from_frame(pd.read_csv("out.csv")))
    assert read_back == model.audit(model.decide(rows[COLUMNS]))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_stored_index_is_no_feature(rows, noisy, suffix, capsys):
    nameless = ECOCClassifier(LinearSVC()).fit(*noisy[:2])
    demur.compile_model(nameless).save("model.npz")
    shuffled = rows.sample(frac=1, random_state=0)
    getattr(shuffled, f"to_{suffix}")(f"in.{suffix}")
    score(f"in.{suffix}", "out.parquet", "--keep", "id")
    expected = nameless.predict(shuffled[COLUMNS].to_numpy())
    assert (pd.read_parquet("out.parquet")["label"] == expected).all()
    getattr(shuffled[COLUMNS[1:]], f"to_{suffix}")(f"in.{suffix}")
    assert main(["score", "model.npz", f"in.{suffix}", "out.parquet"]) == 1
    assert "the file has 7" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.npz late.csv out.csv", "row 2400 of the column 'c' holds '1,5'"),
        ("model.npz short.csv out.csv", "lacks the columns 'a'"),
        ("model.npz twice.csv out.csv", "several columns named 'a'"),
        ("model.npz dated.parquet out.csv", "'a' holds timestamp"),
        ("model.npz good.csv out.csv --keep nothing", "lacks the columns 'nothing'"),
        ("model.npz good.csv out.csv --top 5", "4 classes"),
        ("model.npz good.csv good.csv", "also an input"),
        ("model.npz *.csv out.csv", "also an input"),
        ("model.npz good.csv out.xlsx", "must end in"),
        ("model.npz good.csv nowhere/out.csv", "nowhere"),
        ("model.npz none-*.csv out.csv", "no file matches"),
        ("model.npz model.npz out.csv", "cannot read model.npz"),
        ("good.csv good.csv out.csv", "cannot load the model"),
    ],
)
def test_an_error_is_one_line_and_loses_nothing(rows, tmp_path, capsys, arguments, message):
    rows.to_csv("good.csv", index=False)
    rows.assign(c=[*rows["c"][:-1], "1,5"]).to_csv("late.csv", index=False)
    rows.iloc[:, 1:].to_csv("short.csv", index=False)
    pd.concat([rows, rows["a"]], axis=1).to_csv("twice.csv", index=False)
    rows.assign(a=pd.Timestamp("2020")).to_parquet("dated.parquet")
    (tmp_path / "out.csv").write_text("yesterday")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["score", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_show_as_a_module_and_without_scikit_learn(rows, model):
    command = [sys.executable, "-X", "importtime", "-X", "utf8", "-m", "demur", "show", "model.npz"]
    ran = subprocess.run(command, capture_output=True, check=True, encoding="utf-8")
    assert "'a', 'b'" in ran.stdout and "Rule: MaxReject(rate=0.1)" in ran.stdout
    assert str(model.operating_point_) in ran.stdout and "sklearn" not in ran.stderr


def test_show_says_that_the_rates_depend_on_the_unknown_rows(tmp_path, capsys):
    proba, y = calibrated_probabilities(200, 0)
    y[::10] = -1
    demur.compile_model(given(proba, y, unknown=-1)).save(tmp_path / "model.npz")
    assert main(["show", str(tmp_path / "model.npz")]) == 0
    assert "the same share of -1 rows" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["texts.csv", "texts.parquet"])
def test_raw_texts_must_be_vectorised_first(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    demur.compile_model(given(*calibrated_probabilities(200, 0))).save("model.npz")
    write = pd.DataFrame.to_csv if name.endswith("csv") else pd.DataFrame.to_parquet
    for cells, message in ((["lost card", "hello"], "vectorise"), ([0.5, 1.5], "by position")):
        write(pd.DataFrame({"text": cells}), name, index=False)
        assert main(["score", "model.npz", name, "out.csv"]) == 1
        assert message in capsys.readouterr().err
