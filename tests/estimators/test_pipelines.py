"""Texts and frames on their way through a Pipeline's steps."""

import demur
import numpy as np
import pandas as pd
import pytest
from demur import ECOCClassifier, MaxReject, RejectClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

Y = np.arange(60) % 3
FRAME = pd.DataFrame({"text": [f"topic{label} word{row % 7}" for row, label in enumerate(Y)]})


def router(step):
    last = RejectClassifier(LogisticRegression(), reject=MaxReject(0.1), cv=2)
    return make_pipeline(step, last).fit(FRAME["text"], Y)


@pytest.mark.parametrize("step", [TfidfVectorizer(), make_union(TfidfVectorizer())])
def test_steps_must_keep_the_rows(step):
    pipeline = router(step)
    assert len(demur.decide(pipeline, FRAME["text"])) == len(FRAME)
    for call in (
        lambda: demur.decide(pipeline, FRAME),
        lambda: demur.decide(pipeline, FRAME, invalid="reject"),
        lambda: demur.calibrate(pipeline, FRAME),
        lambda: demur.area_scorer()(pipeline, FRAME, Y),
        lambda: demur.cost_scorer(5, 1)(pipeline, FRAME, Y),
    ):
        with pytest.raises(ValueError, match=r'frame\["text"\]'):
            call()


def test_a_frame_of_one_text_is_refused_too():
    with pytest.raises(ValueError, match="column names"):
        demur.decide(router(TfidfVectorizer()), FRAME[:1])


def test_the_last_step_alone_asks_for_vectorised_texts():
    served = demur.compile_model(router(TfidfVectorizer())[-1])
    for texts in (FRAME["text"], FRAME["text"].tolist(), FRAME, "topic1 word2"):
        with pytest.raises(ValueError, match="vectorise the texts first"):
            served.decide(texts)
    with pytest.raises(ValueError, match="reshape"):
        served.decide(np.zeros(served.n_features))


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("wrapper", [RejectClassifier, ECOCClassifier])
def test_a_wrapped_pipeline_must_keep_the_rows(wrapper):
    model = wrapper(make_pipeline(TfidfVectorizer(), LogisticRegression()), cv=2)
    model.fit(FRAME["text"], Y)
    with pytest.raises(ValueError, match=r'60 rows.* into 1,.*frame\["text"\]'):
        model.decide(FRAME)
