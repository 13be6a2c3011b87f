import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from shorttext_book.experiments import imagined
from shorttext_book.experiments import imagined_clustering as joined
from shorttext_book.experiments.studies.imagined_clustering import STUDIES
from shorttext_core import Imaginer


def test_a_view_averages_the_two_cosines():
    short, extended = (normalize(part) for part in np.random.default_rng(0).normal(size=(2, 6, 4)))
    both = joined.as_view(short, extended)
    np.testing.assert_allclose(both @ both.T, (short @ short.T + extended @ extended.T) / 2)


def test_the_guide_chooses_the_neighbours_and_the_short_texts_are_averaged():
    guide = np.array([[1, 0], [0, 1], [1, 0.1], [0.1, 1]])
    expected = normalize([[1, 0, 1, 0], [0, 1, 0, 1]] * 2)
    np.testing.assert_allclose(joined.over_neighbours(np.eye(4), guide, 1), expected)


def test_extra_words_are_new_known_and_rare():
    texts = ["fifa scandal", "football match tonight", "football match tonight", "fifa vote"]
    continuations = ["Tonight FIFA football zurich", "tonight", "tonight", ""]
    assert joined.extra_words(texts, continuations, 5) == [["football", "tonight"], [], [], []]
    assert joined.extra_words(texts, continuations, 1)[0] == ["football"]


def test_each_way_changes_only_its_own_input_and_keeps_the_rows(support, tiny_encoder):
    corpus = replace(support, texts=[*support.texts[:40], "n/a", support.texts[0]])
    settings = joined.current_settings("imagined_cotc", "support", {"encoder": tiny_encoder})
    inputs = {way: joined._inputs(corpus, settings | {"way": way}) for way in joined.WAYS}
    for way, (texts, vectors) in inputs.items():
        assert len(texts) == len(vectors) == 42 and texts[40] == "" and texts[41] == texts[0]
        assert (texts[:40] == corpus.texts[:40]) == (way != "words")
    assert len({vectors.tobytes() for _, vectors in inputs.values()}) == 4
    np.testing.assert_array_equal(inputs["plain"][1], inputs["words"][1])


@pytest.mark.parametrize(("method", "arguments"), [("imagined_cotc", {}), ("cotc_topics", {"n_topics": 3})])
def test_a_run_scores_clusters_and_keywords(support, four_topics, monkeypatch, method, arguments):
    brief = {"vae_epochs": 1, "head_steps": 30, "frozen_epochs": 1, "min_steps_per_epoch": 2}
    monkeypatch.setattr(joined, "COTC", partial(joined.COTC, settings=brief))
    texts, labels = four_topics
    corpus = replace(support, texts=texts[::3], labels=labels[::3], label_names=list("abcd"))
    result = json.loads(json.dumps(joined.score(method, corpus, 0, arguments)))
    assert result["choices"]["n_clusters"] == arguments.get("n_topics", 4)
    assert (
        result["scores"]["acc"] > 0.4 and result["scores"]["absent"] == 0 and result["scores"]["irbo"] > 0.5
    )


@pytest.mark.parametrize("wrong", [{"way": "dream"}, {"n_words": 0}, {"n_topics": 5}])
def test_a_wrong_argument_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        joined.current_settings("imagined_cotc", "tweet", wrong)


def test_the_study_reads_only_texts_that_ship(support):
    for run in STUDIES["imagined_clustering"]:
        if "imaginer" in run.arguments and run.seed == 0:
            settings = imagined.imagination_settings(Imaginer(**run.arguments["imaginer"]))
            assert imagined._path(imagined.FOLDER, replace(support, name=run.corpus), settings).is_file()
