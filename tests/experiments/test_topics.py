import json
from dataclasses import replace

import numpy as np
import pytest

from shorttext_core.experiments.topics import METHODS, fit_topics, prepare, score_topic_model


@pytest.fixture(scope="module")
def corpus(support, four_topics):
    return replace(support, texts=four_topics[0], labels=four_topics[1])


@pytest.fixture
def quick(tiny_encoder):
    neural = {"n_topics": 4, "epochs": 5, "encoder": tiny_encoder}
    return {"lda": {"n_topics": 4, "max_iter": 2}, "ctm": neural, "lcsntm": neural}


def test_preprocessing_keeps_frequent_runs_of_letters_and_the_texts_that_have_one(support):
    texts = ["The MP3 player's dead", "only once", "player, mp4 player"]
    data = prepare(replace(support, texts=texts, labels=np.array([0, 1, 2])), min_texts=2)
    assert data.documents == [["mp", "player"]] * 2 and data.corpus.labels.tolist() == [0, 2]
    assert (
        data.counts.toarray().tolist()
        == data.vocabulary.counts(data.corpus.texts).toarray().tolist()
        == [[1, 1], [1, 2]]
    )


@pytest.mark.parametrize("method", METHODS)
def test_the_resolved_settings_repeat_the_run(corpus, quick, method):
    result = json.loads(json.dumps(score_topic_model(method, corpus, 0, quick[method]), allow_nan=False))
    assert set(result["scores"]) == {"npmi", "npmi_unseen_zero", "cwe", "irbo", "accuracy"}
    assert "auto" not in json.dumps(result) and ("imaginer" in result["settings"]) == (method == "lcsntm")
    assert score_topic_model(method, corpus, 0, result["settings"]) == result


def test_methods_share_a_vocabulary_and_ignore_the_labels(corpus, quick):
    data, unlabelled = prepare(corpus), prepare(replace(corpus, labels=0 * corpus.labels))
    fits = {method: fit_topics(method, data, 0, quick[method]) for method in METHODS}
    for method, fitted in fits.items():
        assert fitted.model.components_.shape == (4, len(data.vocabulary.words))
        np.testing.assert_array_equal(
            fitted.proportions, fit_topics(method, unlabelled, 0, quick[method]).proportions
        )
    assert [fits[method].model.variant_ for method in ("ctm", "lcsntm")] == ["CTM", "LCSNTM"]


@pytest.mark.parametrize(
    ("method", "settings"), [("btm", {}), ("lda", {"epochs": 1}), ("ctm", {"imaginer": {}})]
)
def test_an_unknown_method_or_setting_is_refused(corpus, method, settings):
    with pytest.raises(ValueError, match="must be one of"):
        score_topic_model(method, corpus, 0, settings)
