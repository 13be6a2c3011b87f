"""Codebooks, answers, questions, updates and the hierarchy, through the public calls."""

import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from shorttext_core import COTC, TextWarning
from shorttext_core.text.encoders import embed
from shorttext_core.themes.settings import Settings

BRIEF = {"vae_epochs": 1, "head_steps": 60, "frozen_epochs": 1, "min_steps_per_epoch": 4}
WORDS = ["parcel", "refund", "login", "invoice", "battery", "seat", "menu", "roof"]


def brief(n_clusters="auto", **arguments):
    return COTC(n_clusters, **{"settings": BRIEF, "random_state": 0, "verbose": False, **arguments})


def planted(sizes, seed=0):
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    centres = np.random.default_rng(99).normal(size=(8, 48))
    embeddings = (centres[labels] + 0.7 * random.normal(size=(len(labels), 48))).astype(np.float32)
    return [f"{WORDS[label]} x{seed}y{row}" for row, label in enumerate(labels)], embeddings, labels


def beside(n_rows, names):
    return [names.get(row) for row in range(n_rows)]


def named(model, labels=None):
    return np.array(
        [model.cluster_names_.get(label) for label in (model.labels_ if labels is None else labels)]
    )


def reloaded(model, folder):
    model.save(folder / "model")
    return COTC.load(folder / "model")


TEXTS, EMBEDDINGS, LABELS = planted([60, 50, 40, 30])


@pytest.fixture(scope="module")
def unguided():
    return brief(4).fit(TEXTS, embeddings=EMBEDDINGS)


@pytest.fixture
def model(unguided):
    return deepcopy(unguided)


@pytest.fixture(scope="module")
def messages(support):
    """Real sentences of three topics, with the topics' names."""
    rows = np.concatenate([np.flatnonzero(support.labels == k)[:30] for k in (0, 3, 6)])
    return [support.texts[row] for row in rows], np.array(support.label_names)[support.labels[rows]]


def test_a_closed_codebook_needs_only_its_names(messages, tmp_path):
    texts, truth = messages
    themes = list(dict.fromkeys(truth))[::-1]
    model = clone(brief(3, themes=themes)).fit(texts)
    assert model.cluster_names_ == dict(enumerate(themes)) and (named(model) == truth).mean() > 0.75
    assert np.array_equal(reloaded(model, tmp_path).predict(texts), model.labels_)
    assert np.array_equal(brief(3, themes=themes).fit(texts, embeddings=embed(texts)).labels_, model.labels_)


@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_an_open_codebook_leaves_room_and_a_description_carries_the_meaning(messages, n_clusters):
    texts, truth = messages
    model = brief(n_clusters, themes={" Team  B": truth[0]}).fit(texts)
    assert model.cluster_names_[0] == " Team  B" and model.n_clusters_ >= 3
    assert (truth[model.labels_ == 0] == truth[0]).mean() > 0.7


def test_an_answer_for_one_theme_does_not_overrun_the_others(messages):
    texts, truth = messages
    model = brief(3, themes=list(dict.fromkeys(truth))).fit(
        texts, known=beside(len(texts), {0: truth[0], 1: truth[0]})
    )
    assert (named(model) == truth).mean() > 0.75


def test_a_theme_that_no_text_fits_is_reported_and_kept(messages):
    with pytest.warns(TextWarning, match="No text fits 'Volcanoes'"):
        model = brief(4, themes=["Volcanoes", *dict.fromkeys(messages[1])]).fit(messages[0])
    assert model.summary().loc[0, ["name", "size"]].tolist() == ["Volcanoes", 0]
    assert len(model.hierarchy()) == 4 and model.predict_proba(messages[0]).shape[1] == 4


@pytest.mark.parametrize("n_clusters", [2, 4, "auto"])
def test_examples_name_their_themes_and_are_never_overruled(n_clusters, tmp_path):
    known = beside(
        180, {0: "Parcels", 1: " parcels", 2: "PAR CELS", 3: "Money", 60: "Money", 61: "Money", 62: "Money"}
    )
    model = reloaded(brief(n_clusters).fit(TEXTS, known=pd.Series(known), embeddings=EMBEDDINGS), tmp_path)
    names = named(model, model.predict(TEXTS, embeddings=EMBEDDINGS))
    assert np.array_equal(names, named(model)) and names[3] == "Money" and model.confidence_[3] == 1
    assert (names[:60] == "Parcels").mean() > 0.7 and (names[60:110] == "Money").all()
    assert np.isin(names[110:], ["Parcels", "Money"]).mean() == (n_clusters == 2)


def test_twenty_corrections_hold_and_their_twins_follow(model, tmp_path):
    rows, names, before = np.arange(0, 100, 5), dict(model.cluster_names_), model.labels_
    texts = [*TEXTS, *(f"{TEXTS[row]} again" for row in rows)]
    embeddings = np.vstack([EMBEDDINGS, EMBEDDINGS[rows] + 0.05])
    model.update(texts, known=beside(200, dict.fromkeys(rows, names[3].upper())), embeddings=embeddings)
    model = reloaded(model, tmp_path).update(texts, embeddings=embeddings)
    assert (
        model.cluster_names_ == names
        and (model.labels_[rows] == 3).all()
        and (model.labels_[180:] == 3).all()
    )
    assert (
        np.delete(model.labels_[:180] != before, rows).sum() <= 3
        and (model.labels_[110:180] == before[110:]).all()
    )
    assert np.array_equal(model.predict(texts, embeddings=embeddings), model.labels_)
    assert (model.predict(["unseen"], embeddings=EMBEDDINGS[[5]] - 0.05) == 3).all()


def test_an_answer_outlasts_other_files_merges_and_splits_but_not_a_new_answer(model):
    model.update(TEXTS, known=beside(180, {0: model.cluster_names_[3]}), embeddings=EMBEDDINGS)
    texts, embeddings, _ = planted([30, 30, 30, 30, 30], seed=1)
    model.update(texts, known=beside(150, {0: "Other"}), discover=True, embeddings=embeddings)
    model.merge_clusters([2, 3]).split_cluster(2, TEXTS, embeddings=EMBEDDINGS)
    assert model.predict(TEXTS[:1], embeddings=EMBEDDINGS[:1]) == 2
    assert named(model.update(TEXTS[:1], known=["other"], embeddings=EMBEDDINGS[:1])) == "Other"


def test_a_few_examples_of_a_new_name_gather_its_texts(model):
    texts, embeddings, labels = planted([20, 20, 20, 20, 20], seed=1)
    before = model.predict(texts, embeddings=embeddings)
    model.update(texts, known=beside(100, dict.fromkeys([80, 81, 82], "Power")), embeddings=embeddings)
    assert model.cluster_names_[4] == "Power" and (model.labels_[80:] == 4).all()
    assert np.array_equal(model.labels_[:80], before[:80]) and 4 not in model.previous_sizes_


def test_answers_to_questions_teach_the_themes_afresh():
    texts, embeddings, labels = planted([40] * 6)
    model = brief(2).fit(texts, embeddings=embeddings)
    rows = model.questions(texts, 6, embeddings=embeddings)
    assert sorted(labels[rows]) == list(range(6))
    model.update(
        texts,
        known=beside(240, {row: WORDS[labels[row]].upper() + "!" for row in rows}),
        embeddings=embeddings,
    )
    assert (named(model) == [WORDS[label].upper() + "!" for label in labels]).mean() > 0.98
    assert not set(model.questions(texts, 20, embeddings=embeddings)) & set(rows)
    fresh, embeddings, labels = planted([10] * 6, seed=1)
    found = named(model, model.predict(fresh, embeddings=embeddings))
    assert (found == [WORDS[label].upper() + "!" for label in labels]).mean() > 0.95


def test_questions_skip_blanks_and_copies_and_run_out(model):
    texts, embeddings = ["", TEXTS[0], TEXTS[0], "n/a", TEXTS[70]], EMBEDDINGS[[0, 0, 0, 0, 70]]
    assert sorted(model.questions(texts, 10, embeddings=embeddings)) == [1, 4]
    assert len(model.questions(texts, 0, embeddings=embeddings)) == 0


def test_next_month_is_described_and_its_new_theme_found(model, tmp_path):
    names, (texts, embeddings, labels) = dict(model.cluster_names_), planted([80, 60, 0, 44, 16], seed=1)
    before = model.predict(texts, embeddings=embeddings)
    assert (model.fits_no_theme(texts, embeddings=embeddings) == (labels == 4)).mean() > 0.98
    quiet = deepcopy(model).update(texts[:184], discover=True, embeddings=embeddings[:184])
    assert quiet.cluster_names_ == names and np.array_equal(quiet.labels_, before[:184])
    assert quiet.summary()["size"].tolist() == [80, 60, 0, 44] and set(quiet.summary()["examples"][0]) <= set(
        texts
    )

    model = reloaded(model.update(texts, discover=True, embeddings=embeddings), tmp_path)
    assert names.items() < model.cluster_names_.items() and "battery" in model.cluster_names_[4].lower()
    assert (model.labels_[labels == 4] == 4).all() and (model.labels_ != before)[labels != 4].mean() < 0.02
    assert model.previous_sizes_ == {0: 60, 1: 50, 2: 40, 3: 30}
    later, embeddings, labels = planted([40, 30, 20, 20, 30], seed=2)
    model.update(later, discover=True, embeddings=embeddings)
    assert model.n_clusters_ == 5 and (model.labels_[labels == 4] == 4).all()


def test_a_split_divides_one_cluster_for_old_and_new_texts(model, tmp_path):
    model.merge_clusters([1, 2], "Both").split_cluster(1, TEXTS, embeddings=EMBEDDINGS)
    model, ids = reloaded(model, tmp_path), np.array([0, 1, 4, 3])
    assert np.array_equal(model.labels_, ids[LABELS]) and model.cluster_names_[1] == "Both"
    texts, embeddings, labels = planted([5, 5, 5, 5], seed=1)
    assert np.array_equal(model.predict(texts, embeddings=embeddings), ids[labels])
    parents = model.hierarchy().set_index("cluster")["parent"]
    assert parents[1] == parents[4] != parents[0]
    with pytest.raises(ValueError, match="into is 31, but cluster 3 holds only 30"):
        model.split_cluster(3, TEXTS, into=31, embeddings=EMBEDDINGS)


def test_the_parts_of_a_split_are_not_new_themes(model):
    texts, embeddings, _ = planted([10, 30, 20, 10], seed=1)
    model.merge_clusters([1, 2]).update(texts, embeddings=embeddings).split_cluster(
        1, texts, embeddings=embeddings
    )
    assert model.previous_sizes_ == {0: 60, 1: 54, 3: 30, 4: 36}


def test_the_hierarchy_joins_clusters_that_are_near():
    texts, embeddings, labels = planted([20] * 6)
    embeddings += 1.2 * np.random.default_rng(1).normal(size=(2, 48))[labels % 2].astype(np.float32)
    model = brief(6).fit(texts, embeddings=embeddings)
    table = model.hierarchy()
    assert list(table) == ["cluster", "parent", "parent_name"] and list(table["cluster"]) == list(range(6))
    assert pd.crosstab(table["parent"].to_numpy()[model.labels_], labels % 2).max(axis=1).tolist() == [60, 60]
    assert table["parent_name"].nunique() == 2


def test_a_corpus_larger_than_the_sample_is_guided_whole(monkeypatch):
    monkeypatch.setattr("shorttext_core.themes.state.Settings", lambda: Settings(n_texts=60))
    known = beside(180, {row: WORDS[LABELS[row]] for row in (0, 60, 110, 150)})
    model = brief(4).fit(TEXTS, known=known, embeddings=EMBEDDINGS)
    assert (model.labels_ == LABELS).mean() > 0.98


def test_an_answered_non_answer_keeps_its_theme_and_a_blank_is_reported(model):
    texts, embeddings = [*TEXTS, "No comment", ""], np.vstack([EMBEDDINGS, EMBEDDINGS[:2] * -1])
    with pytest.warns(TextWarning) as caught:
        model.update(texts, known=beside(182, {180: "Silence", 181: "Silence"}), embeddings=embeddings)
    assert named(model)[180:].tolist() == ["Silence", None] and "beside a blank" in str(caught[-1].message)


def test_a_near_miss_is_reported_but_numbered_names_are_not(model):
    model.rename_clusters({0: "Parking", 1: "Ward 1"})
    with pytest.warns(
        TextWarning, match="'Parkign' is taken as a new theme, though it is close to 'Parking'"
    ):
        model.update(TEXTS, known=beside(180, {0: "Parkign"}), embeddings=EMBEDDINGS)
    with warnings.catch_warnings(action="error"):
        model.update(TEXTS, known=beside(180, {1: "Ward 2", 2: np.nan, 3: " ", 4: -1}), embeddings=EMBEDDINGS)
    assert model.n_clusters_ == 6


@pytest.mark.parametrize(
    ("known", "message"),
    [
        (["a", "b", None], "Rows 0 and 1.*contradictory answers: 'a' and 'b'"),
        (["a"], "each of 3 texts; got 1"),
        ({0: "a"}, "got a dict"),
        ("abc", "got a str"),
    ],
)
def test_wrong_answers_change_nothing(model, unguided, known, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.update([TEXTS[0], TEXTS[0], TEXTS[1]], known=known, embeddings=EMBEDDINGS[:3])
    assert model.cluster_names_ == unguided.cluster_names_ and np.array_equal(model.labels_, unguided.labels_)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"themes": "Food"}, "list of names"),
        ({"themes": ["Food", " food"]}, "twice"),
        ({"themes": ["Food", ""]}, "non-empty"),
        ({"themes": ["a", "b", "c"], "n_clusters": 2}, "n_clusters is 2, but themes and known name 3"),
        ({"themes": ["a"], "init": "kmeans"}, "With named themes, init"),
    ],
)
def test_a_wrong_codebook_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        brief(**arguments).fit(TEXTS, embeddings=EMBEDDINGS)


@pytest.mark.parametrize("n_texts", [1, 2, 5])
def test_a_handful_of_texts_can_be_guided(n_texts):
    texts, embeddings = TEXTS[::40][:n_texts], EMBEDDINGS[::40][:n_texts]
    model = brief().fit(texts, known=beside(n_texts, {0: "One"}), embeddings=embeddings)
    model.update(texts, known=beside(n_texts, {n_texts - 1: "Two"}), discover=True, embeddings=embeddings)
    assert named(model)[-1] == "Two" and len(model.hierarchy()) == model.n_clusters_


@pytest.mark.filterwarnings("ignore::shorttext_core.TextWarning")
def test_a_model_of_format_1_can_be_steered(support, tmp_path):
    model = COTC.load(Path(__file__).parents[1] / "released" / "v1" / "cotc")
    names = dict(model.cluster_names_)
    texts = [
        support.texts[row] for k in (0, 1, 2, 3, 4, 7) for row in np.flatnonzero(support.labels == k)[-25:]
    ]
    model = reloaded(model.update(texts, known=beside(len(texts), {0: names[2]}), discover=True), tmp_path)
    assert names.items() <= model.cluster_names_.items() and model.predict(texts[:1]) == 2
    assert sum(model.previous_sizes_.values()) == 101 and len(model.hierarchy()) == model.n_clusters_
