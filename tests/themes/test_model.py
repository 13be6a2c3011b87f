"""ThemeModel through its public calls."""

import json
import pickle
from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from shorttext_core import COTC, TextWarning, ThemeModel
from shorttext_core.text.encoders import embed
from shorttext_core.themes.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore::shorttext_core.TextWarning")

NAMES = ["Parcel", "Refund", "Login", "Invoice", "Battery"]
CENTRES = np.random.default_rng(99).normal(size=(5, 48))
LARGE = (0, 4, 8)  # topics of the support messages
BRIEF = {"vae_epochs": 1, "head_steps": 60, "frozen_epochs": 1, "min_steps_per_epoch": 4}


def planted(n_texts, seed=0, several=False, n_themes=4, noise=0.7):
    random = np.random.default_rng(seed)
    codes = np.arange(5) == random.integers(n_themes, size=n_texts)[:, None]
    if several:
        codes[:, :n_themes] |= random.random((n_texts, n_themes)) < 0.2
    embeddings = (codes @ CENTRES + noise * random.normal(size=(n_texts, 48))).astype(np.float32)
    return [f"row x{seed}y{row}" for row in range(n_texts)], embeddings, codes


def labelled(codes, rows):
    return [[NAMES[k] for k in np.flatnonzero(one)] if row in rows else None for row, one in enumerate(codes)]


def fitted(texts, embeddings, codes, n_labels=60, **arguments):
    model = ThemeModel(multi_label=bool(codes.sum(axis=1).max() > 1), verbose=False, **arguments)
    return model.fit(texts, known=labelled(codes, range(n_labels)), embeddings=embeddings)


def by_name(model, texts, embeddings):
    table = pd.DataFrame(model.predict(texts, embeddings=embeddings), columns=model.themes_)
    return table.reindex(columns=NAMES, fill_value=False).to_numpy()


def reloaded(model, folder):
    model.save(folder / "model")
    return ThemeModel.load(folder / "model")


both_modes = pytest.mark.parametrize("several", [False, True])
TEXTS, EMBEDDINGS, CODES = planted(240)


@pytest.fixture(scope="module")
def cotc():
    return COTC(4, settings=BRIEF, random_state=0, verbose=False).fit(TEXTS, embeddings=EMBEDDINGS)


@both_modes
def test_it_learns_the_themes_of_unseen_texts_and_keeps_them_when_saved(several, tmp_path):
    model, (texts, embeddings, codes) = fitted(*planted(240, 0, several)), planted(200, 1, several)
    assert (by_name(model, texts, embeddings) == codes).all(axis=1).mean() > 0.9
    for other in (reloaded(model, tmp_path), pickle.loads(pickle.dumps(model))):
        assert other.themes_ == model.themes_ and other.get_params() == model.get_params()
        np.testing.assert_allclose(
            *(one.predict_proba(texts, embeddings=embeddings) for one in (model, other)), atol=1e-5
        )


@both_modes
def test_the_probabilities_are_calibrated_where_the_themes_overlap(several):
    model, (texts, embeddings, codes) = (
        fitted(*planted(600, 0, several, noise=3), 200),
        planted(2000, 1, several, noise=3),
    )
    found, truth = (
        model.predict_proba(texts, embeddings=embeddings),
        codes[:, [NAMES.index(n) for n in model.themes_]],
    )
    assert 0.5 < truth[found > 0.5].mean() < 0.95
    for low, high in ((0.2, 0.5), (0.5, 0.8), (0.8, 1)):
        is_in = (low < found) & (found <= high)
        assert truth[is_in].mean() == pytest.approx(found[is_in].mean(), abs=0.12)


@both_modes
def test_a_row_gets_the_same_answer_alone_in_any_order_and_after_another_file(several):
    texts, embeddings, codes = planted(240, 0, several)
    model, (later, later_embeddings, _) = fitted(texts, embeddings, codes), planted(90, 1, several)
    whole = model.predict_proba(texts + later, embeddings=(both := np.vstack([embeddings, later_embeddings])))
    model.update(later, embeddings=later_embeddings)
    assert model.last_round_.n_moved == 0
    np.testing.assert_allclose(
        model.predict_proba((texts + later)[::-1], embeddings=both[::-1])[::-1], whole, atol=1e-4
    )
    np.testing.assert_allclose(
        model.predict_proba(texts[99:100], embeddings=both[99:100]), whole[99:100], atol=1e-4
    )


@both_modes
def test_a_label_is_never_overruled_and_can_be_replaced_or_taken_back(several, tmp_path):
    texts, embeddings, codes = planted(240, 0, several)
    model, wrong = fitted(texts, embeddings, codes), NAMES[codes[100, :4].argmin()]
    before = model.predict_proba(texts, embeddings=embeddings)
    model.update(texts[100:102], known=[wrong.upper(), []], embeddings=embeddings[100:102])
    model = reloaded(model, tmp_path)
    assert model.labels_of([*texts[100:103], ""]) == [[wrong], [], None, None] and model.n_labels_ == 62
    assert by_name(model, texts, embeddings)[100:102].tolist() == [
        [name == wrong for name in NAMES],
        [False] * 5,
    ]
    assert model.fits_no_theme(texts[100:102], embeddings=embeddings[100:102]).tolist() == [False, True]
    after = model.forget(texts[100:102]).predict_proba(texts, embeddings=embeddings)
    assert model.n_labels_ == 60 and np.abs(after - before).max() < 0.1


@both_modes
def test_rows_labelled_with_no_theme_teach_what_lies_outside_the_codebook(several):
    known = [
        [name for name in one if name != "Invoice"] if one else None for one in labelled(CODES, range(60))
    ]
    model = ThemeModel(multi_label=several, verbose=False).fit(TEXTS, known=known, embeddings=EMBEDDINGS)
    assert (model.fits_no_theme(TEXTS, embeddings=EMBEDDINGS) == CODES[:, 3]).mean() > 0.97
    assert not model.predict(TEXTS, embeddings=EMBEDDINGS)[CODES[:, 3]].any() and len(model.themes_) == 3


def test_names_alone_give_a_text_about_two_themes(support):
    texts = support.texts[::5]
    model = ThemeModel(support.label_names, multi_label=True, verbose=False).fit(texts)
    assert model.shares(texts)["share"].sum() == pytest.approx(2, abs=0.2)


@both_modes
def test_names_alone_sort_real_texts_and_a_theme_with_no_label_keeps_its_rows(support, several):
    rows = np.concatenate([np.flatnonzero(support.labels == k)[:40] for k in LARGE])
    texts, names = [support.texts[row] for row in rows], [support.label_names[k] for k in LARGE]
    model = clone(ThemeModel(names, multi_label=several, verbose=False)).fit(texts)
    before = model.predict(texts)
    assert model.themes_ == names and before[np.arange(120), np.arange(120) // 40].mean() > 0.6
    given = ThemeModel(names, multi_label=several, verbose=False).fit(
        texts, embeddings=(vectors := embed(texts))
    )
    assert np.array_equal(given.predict(texts, embeddings=vectors), before)
    after = model.update(
        texts, known=[names[row // 40] if row < 80 and row % 2 else None for row in range(120)]
    ).predict(texts)
    assert after[80:, 2].sum() >= 0.8 * before[80:, 2].sum() and model.questions(texts, 4)[0] >= 80


def test_names_are_carried_over_to_embeddings_of_an_unknown_encoder(four_topics, support):
    texts, classes = four_topics
    names, turn = (
        [support.label_names[k] for k in np.unique(classes)],
        np.random.default_rng(0).normal(size=(384, 200)),
    )
    model = ThemeModel(names, verbose=False).fit(texts, embeddings=(vectors := embed(texts) @ turn))
    assert (
        np.unique(classes)[model.predict(texts, embeddings=vectors).argmax(axis=1)] == classes
    ).mean() > 0.65


@both_modes
def test_clusters_are_the_first_draft_and_those_with_no_label_keep_their_rows(cotc, several):
    model = ThemeModel.from_clusters(cotc, TEXTS, multi_label=several, embeddings=EMBEDDINGS)
    drafted = np.arange(4) == cotc.labels_[:, None]
    assert model.themes_ == model.drafted_names_ == list(cotc.cluster_names_.values())
    assert np.array_equal(model.predict(TEXTS, embeddings=EMBEDDINGS), drafted)
    known = np.where((cotc.labels_ == 0) & (np.arange(240) % 3 == 0), "Mine", None)
    with pytest.warns(TextWarning) as caught:
        found = model.update(TEXTS, known=known, embeddings=EMBEDDINGS).predict(TEXTS, embeddings=EMBEDDINGS)
    assert np.array_equal(found[:, [4, 1, 2, 3]], drafted) and cotc.n_clusters_ == 4
    n_labels, size = int(pd.notna(known).sum()), int(drafted[:, 0].sum())
    assert f"{model.themes_[0]!r} ({size} of {size})" in str(caught[0].message) and "Mine" in str(
        caught[1].message
    )
    assert str(model.last_round_) == (
        f"After {n_labels} new labels, {size - n_labels} other rows of 240 changed theme. New themes: 'Mine'."
    )
    assert sorted(cotc.labels_[model.questions(TEXTS, 6, embeddings=EMBEDDINGS)[:3]]) == [1, 2, 3]


def test_each_confirmation_beside_twenty_corrections_changes_little(support):
    model = COTC(8, settings=BRIEF, random_state=0, verbose=False).fit(texts := support.texts)
    rows, names = np.random.default_rng(0).permutation(len(texts)), model.cluster_names_
    known, moved = np.full(len(texts), None), []
    known[rows[:20]] = [names[(label + 1) % 8] for label in model.labels_[rows[:20]]]
    for row in rows[20:28]:
        moved.append(copy(model).update(texts, known=known).theme_model_.last_round_.n_moved)
        known[row] = names[model.labels_[row]]
    assert moved[0] < 0.03 * len(texts) and np.abs(np.diff(moved)).max() < 0.05 * len(texts)


@both_modes
@pytest.mark.parametrize("is_drafted", [False, True])
def test_a_new_theme_is_discovered_and_found_again_later(cotc, several, is_drafted, tmp_path):
    model = ThemeModel.from_clusters(cotc, TEXTS, multi_label=several, embeddings=EMBEDDINGS)
    if not is_drafted:
        model = clone(model).fit(TEXTS, known=labelled(CODES, range(60)), embeddings=EMBEDDINGS)
    texts, embeddings, codes = planted(200, 1, n_themes=5)
    before = model.predict(texts, embeddings=embeddings)
    model = reloaded(model.update(texts, discover=True, embeddings=embeddings), tmp_path)
    month, is_new = model.describe(texts, embeddings=embeddings), codes[:, 4]
    assert (month.assigned[:, 4] == is_new).mean() > 0.98 and (month.assigned[:, :4] == before)[
        ~is_new
    ].mean() > 0.99
    assert list(month.previous_shares) == [0, 1, 2, 3] and month.previous_total == 240
    texts, embeddings, codes = planted(200, 2, n_themes=5)
    found = model.update(texts, discover=True, embeddings=embeddings).predict(texts, embeddings=embeddings)
    assert found.shape[1] == 5 and (found[:, 4] == codes[:, 4]).mean() > 0.98


def test_labels_given_in_the_second_month_do_not_look_like_a_change(cotc):
    model, (texts, embeddings, codes) = copy(cotc), planted(240, 1)
    month = model.update(texts, known=labelled(codes, range(60)), embeddings=embeddings).describe(
        texts, embeddings=embeddings
    )
    before = pd.Series(month.previous_shares).rename(month.themes["name"])
    np.testing.assert_allclose(before[NAMES[:4]], CODES[:, :4].mean(axis=0), atol=0.02)


@both_modes
def test_edits_leave_the_other_themes_alone_and_outlast_later_labels(several, tmp_path):
    model = ThemeModel(multi_label=several, verbose=False).fit(
        TEXTS, known=labelled(CODES, range(40)), embeddings=EMBEDDINGS
    )
    before = by_name(model, TEXTS, EMBEDDINGS)
    model.rename_themes({"Parcel": "Refund", "refund": "Parcel"}).rename_themes(
        {"Parcel": "Refund", "Refund": "Parcel"}
    )
    model.merge_themes(["Parcel", "Refund"], "Both").drop_theme("Invoice").edit_theme(
        "Login", broad_theme="Access"
    )
    model = reloaded(model, tmp_path).update(
        TEXTS, known=labelled(CODES[:, :3], range(40, 50)), embeddings=EMBEDDINGS
    )
    found = pd.DataFrame(model.predict(TEXTS, embeddings=EMBEDDINGS), columns=model.themes_)
    assert sorted(found) == ["Both", "Login"] and model.former_names_["Invoice"] == -1
    assert np.array_equal(found["Both"], before[:, :2].any(axis=1)) and np.array_equal(
        found["Login"], before[:, 2]
    )
    assert (
        model.describe(TEXTS, embeddings=EMBEDDINGS).themes.set_index("name").loc["Login", "parent_name"]
        == "Access"
    )

    model.split_theme("Both", TEXTS, embeddings=EMBEDDINGS)
    is_part = model.predict(TEXTS, embeddings=EMBEDDINGS)[50:, -1]
    assert any(np.array_equal(is_part, CODES[50:, k]) for k in (0, 1))
    stray = 50 + np.flatnonzero(CODES[50:, :2].any(axis=1) & ~is_part)[0]
    model.update(
        TEXTS, known=np.where(np.arange(240) == stray, model.themes_[-1], None), embeddings=EMBEDDINGS
    )
    assert (model.predict(TEXTS, embeddings=EMBEDDINGS)[50:, -1] != is_part).sum() <= 3
    assert model.predict(["its twin"], embeddings=EMBEDDINGS[[stray]] + 0.05)[0, -1]


@both_modes
def test_an_added_theme_takes_the_texts_that_it_describes_and_examples_teach(support, several):
    rows = np.concatenate([np.flatnonzero(support.labels == k)[:40] for k in LARGE])
    texts, names = [support.texts[row] for row in rows], [support.label_names[k] for k in LARGE]
    examples = {texts[row]: names[row // 40] for row in (0, 1, 2, 40, 41, 42)}
    model = ThemeModel(multi_label=several, verbose=False).fit(texts[2:40] + texts[43:], examples=examples)
    assert model.n_labels_ == 6 and model.labels_of(texts[:1]) == [names[:1]]
    found = model.add_theme("Team C", names[2]).predict(texts)
    assert found[80:, 2].mean() > 0.5 > found[:80, 2].mean() and model.descriptions_["Team C"] == names[2]


def test_a_saved_model_does_not_read_todays_settings(tmp_path, monkeypatch):
    model, (texts, embeddings, _) = fitted(*planted(240, 0, True)), planted(50, 1, True)
    model.save(tmp_path)
    saved = json.loads((tmp_path / "model.json").read_text())["state"]["lesson"]["settings"]
    assert saved.keys() - {"kind"} == vars(Settings()).keys()
    monkeypatch.setattr(
        Settings.__init__, "__defaults__", tuple(2 * one for one in Settings.__init__.__defaults__)
    )
    found = ThemeModel.load(tmp_path).predict_proba(texts, embeddings=embeddings)
    np.testing.assert_allclose(found, model.predict_proba(texts, embeddings=embeddings), atol=1e-5)


def test_a_corpus_and_labels_beyond_the_pool_are_all_sorted_and_all_hold(monkeypatch):
    monkeypatch.setattr("shorttext_core.themes.state.Settings", lambda: Settings(n_texts=50, n_labels=30))
    codes = CODES.copy()
    codes[:100:10] = np.roll(codes[:100:10, :], 1, axis=0)
    model = fitted(TEXTS, EMBEDDINGS, codes, 100)
    found = by_name(model, TEXTS, EMBEDDINGS)
    assert np.array_equal(found[:100], codes[:100]) and (found == CODES).all(axis=1)[100:].mean() > 0.9
    assert len(model._state.lesson.pool) <= 84


def test_the_themes_of_a_released_model_open_and_may_become_several():
    folder = Path(__file__).parents[1] / "released" / "v2"
    answers, model = json.loads((folder / "answers.json").read_text()), ThemeModel.load(folder / "guided")
    labels = answers["guided"]["labelled"]
    assert model.labels_of(list(labels)) == [[name] for name in labels.values()]
    several = ThemeModel.from_clusters(model, answers["asked"], multi_label=True)
    assert several.predict(answers["asked"])[model.predict(answers["asked"])].mean() > 0.98


@both_modes
@pytest.mark.parametrize("n_texts", [1, 2, 5])
def test_a_handful_of_texts_and_blanks(several, n_texts):
    texts, embeddings = [*TEXTS[:n_texts], "", "n/a"], EMBEDDINGS[: n_texts + 2]
    known = ["One", *[None] * n_texts, []]
    model = ThemeModel(multi_label=several, verbose=False).fit(texts, known, embeddings=embeddings)
    found = model.predict_proba(texts, embeddings=embeddings)
    assert found[0] == 1 and np.isfinite(found).all() and not found[n_texts:].any()
    assert len(model.questions(texts, 9, embeddings=embeddings)) == n_texts - 1
    assert model.predict([], embeddings=embeddings[:0]).shape == (0, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda m: m.update(TEXTS[:1], known=[["Login", "Parcel"]], embeddings=EMBEDDINGS[:1]),
            "multi_label=True",
        ),
        (
            lambda m: m.update(TEXTS[:1], known=[[True, False]], embeddings=EMBEDDINGS[:1]),
            "Row 0 of known must be",
        ),
        (lambda m: m.update(TEXTS[:1], examples=["a"], embeddings=EMBEDDINGS[:1]), "examples must be a dict"),
        (lambda m: m.rename_themes({"Login": "parcel"}), "Two themes would be called"),
        (lambda m: m.merge_themes(["Login", "Nothing"]), "There is no theme 'Nothing'"),
        (lambda m: m.merge_themes("Login"), "two or more"),
        (lambda m: m.add_theme(" "), "non-empty"),
        (lambda m: m.add_theme("LOGIN"), "Two themes would be called"),
        (lambda m: clone(m).fit(TEXTS, embeddings=EMBEDDINGS), "no theme to learn"),
        (lambda m: ThemeModel(["a"], multi_label="yes").fit(TEXTS), "multi_label must be"),
        (lambda m: ThemeModel.from_clusters(COTC(), TEXTS), "a fitted COTC"),
    ],
)
def test_a_wrong_call_says_why_and_changes_nothing(call, message):
    model = fitted(TEXTS, EMBEDDINGS, CODES)
    names, state = model.themes_, model._state
    with pytest.raises((ValueError, TypeError), match=message):
        call(model)
    assert model.themes_ == names and model._state is state


def test_a_model_that_is_not_fitted_says_so():
    for call in (ThemeModel().predict, ThemeModel().update, ThemeModel().describe, ThemeModel().save):
        with pytest.raises(NotFittedError):
            call(TEXTS)
