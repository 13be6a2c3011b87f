import json
from dataclasses import replace

import numpy as np
import pytest

from shorttext_book.experiments import topics
from shorttext_book.experiments.imagined import load_continuations, load_extended
from shorttext_book.experiments.records import results
from shorttext_book.experiments.studies.topics import FORMER_LABELS, STUDIES
from shorttext_book.experiments.topics import (
    METHODS,
    current_settings,
    fit_topics,
    prepare,
    score_keywords,
    score_topic_model,
)


@pytest.fixture(scope="module")
def corpus(support, four_topics):
    return replace(support, texts=four_topics[0], labels=four_topics[1])


@pytest.fixture
def quick(tiny_encoder):
    neural = {"epochs": 2, "start_steps": 2, "encoder": tiny_encoder}
    own = {"lda": {"n_readings": 1}, "btm": {"n_sweeps": 2}, "ctm": neural, "lcsntm": neural}
    return {method: {"n_topics": 4, **own.get(method, {"n_steps": 2})} for method in METHODS}


def test_preprocessing_keeps_frequent_runs_of_letters_and_the_texts_that_have_one(support):
    texts = ["The MP3 player's dead", "only once", "player, mp4 player"]
    data = prepare(replace(support, texts=texts, labels=np.array([0, 1, 2])), min_texts=2)
    assert data.vocabulary.words == ["mp", "player"] and data.corpus.labels.tolist() == [0, 2]
    assert data.counts.toarray().tolist() == [[1, 1], [1, 2]]
    scores = score_keywords([["mp", "player"], ["dead", "unheard"]], data)
    assert (scores["npmi"], scores["absent"]) == (0, 0.25) and scores["irbo"] == pytest.approx(1)


@pytest.mark.parametrize(("method", "more"), [("lcsntm", {"n_texts": 100}), ("lda", {"imaginer": {}})])
def test_the_resolved_settings_repeat_the_run(corpus, quick, method, more):
    result = json.loads(
        json.dumps(score_topic_model(method, corpus, 0, quick[method] | more), allow_nan=False)
    )
    assert "auto" not in json.dumps(result["settings"]) and len(result["keywords"]) == 4
    assert (result["scores"]["npmi_modelled"] == result["scores"]["npmi"]) == (method == "lcsntm")
    assert score_topic_model(method, corpus, 0, result["settings"]) == result


@pytest.mark.parametrize("method", METHODS)
def test_methods_share_a_vocabulary_ignore_the_labels_and_foretell_their_settings(corpus, quick, method):
    data, unlabelled = prepare(corpus), prepare(replace(corpus, labels=0 * corpus.labels))
    fitted = fit_topics(method, data, 0, quick[method])
    assert fitted.model.vocabulary_ == data.vocabulary.words
    np.testing.assert_array_equal(
        fitted.proportions, fit_topics(method, unlabelled, 0, quick[method]).proportions
    )
    foretold = current_settings(method, corpus.name, quick[method])
    assert foretold.items() <= fitted.settings.items()
    assert fitted.settings.keys() - foretold.keys() <= {"embedding_weight", "n_neighbours"}


def test_a_model_of_the_extended_texts_takes_their_words_unless_told_otherwise(corpus, quick):
    data = prepare(corpus)
    own, short = (
        fit_topics("ctm", data, 0, quick["ctm"] | {"imaginer": {}, "words": words})
        for words in ("extended", "short")
    )
    assert own.modelled == short.modelled == load_extended(data.corpus)
    assert short.model.vocabulary_ == data.vocabulary.words != own.model.vocabulary_


def test_the_controls_give_every_text_the_imagination_of_one_other(corpus):
    extended, continuations = load_extended(corpus), load_continuations(corpus)
    whole, swapped = (
        topics._extended_texts(corpus, {"imaginer": {}, "control": control})
        for control in ("other text", "other continuation")
    )
    others = [extended.index(text) for text in whole]
    assert sorted(others) == list(range(len(others))) and all(
        row != other for row, other in enumerate(others)
    )
    for text, own, other in zip(swapped, corpus.texts, others, strict=True):
        assert text.startswith(own) and text.endswith(continuations[other])


@pytest.mark.parametrize(
    ("method", "settings"),
    [("plsa", {}), ("lda", {"epochs": 1}), ("btm", {"imaginer": {}}), ("lcsntm", {"control": "none"})],
)
def test_an_unknown_method_or_setting_is_refused(corpus, method, settings):
    with pytest.raises(ValueError, match="must be one of"):
        score_topic_model(method, corpus, 0, settings)


def test_each_published_model_has_its_own_papers_network():
    ctm, lcsntm = (current_settings(method, "support", {"preset": "paper"}) for method in ("ctm", "lcsntm"))
    assert (ctm["separate_networks"], ctm["project_embedding"]) == (False, True)
    assert (lcsntm["separate_networks"], lcsntm["project_embedding"]) == (True, False)


def test_the_records_of_lcsntm_were_made_with_the_networks_that_their_labels_name():
    runs = results(run for study in STUDIES.values() for run in study).query("ran and method == 'lcsntm'")
    separate = runs["settings"].map(lambda settings: settings.get("separate_networks", False))
    # The ablation's labels name the change that a run undoes, so its "One network" has the paper's two.
    assert separate.tolist() == runs["label"].isin(["LCSNTM", "LCSNTM, 100 epochs", "One network"]).tolist()


def test_every_former_label_leads_to_runs():
    assert set(FORMER_LABELS.values()) <= {run.label for study in STUDIES.values() for run in study}
