from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from shorttext_core import ThemeModel
from shorttext_core.themes.audit import audit_rows, check

NAMES = ["Parking", "Food"]


def described(n_labelled=10, multi_label=True):
    """Of 110 rows, the first ten are non-responses. The model gives Parking to the even rows, and never Food."""
    rows = np.arange(110)
    is_response = rows >= 10
    assigned = np.stack([is_response & (rows % 2 == 0), np.zeros(110, dtype=bool)], axis=1)
    return SimpleNamespace(
        model=SimpleNamespace(former_names_={"Meals": 7}),
        multi_label=multi_label,
        themes=pd.DataFrame({"name": NAMES}, index=[3, 7]),
        probabilities=assigned.astype(np.float32),
        assigned=assigned,
        is_response=is_response,
        is_labelled=is_response & (rows < 10 + n_labelled),
    )


def test_the_draw_holds_unlabelled_responses_and_survives_more_labels():
    rows = audit_rows(described(), 40, 0)
    assert len(set(rows)) == 40 and rows.min() >= 20 and rows.tolist() != sorted(rows)
    kept = rows[rows >= 50]
    assert audit_rows(described(40), 40, 0)[: len(kept)].tolist() == kept.tolist()
    assert sorted(audit_rows(described(), 500, 1)) == list(range(20, 110))


def test_without_an_audit_only_the_share_is_given():
    audit = check(described(), None)
    assert audit.table["share"].to_dict() == {"Parking": 0.5, "Food": 0.0}
    assert audit.table.drop(columns="share").isna().all(axis=None)
    assert (audit.n_audited, audit.notes) == (0, []) and "unchecked" in audit.verdict


def test_a_small_audit_worked_by_hand():
    audited = {20: "Parking", 22: ["parking", "Meals"], 24: [], 26: [], 21: ["Parking"]}
    audit = check(described(), audited | {row: [] for row in range(23, 33, 2)})
    # Ninety unlabelled rows; in ten of them the model counts one Parking too many, and one Food too few.
    np.testing.assert_allclose(audit.table["share"], [0.41, 0.09])
    np.testing.assert_allclose(audit.table[["precision", "recall"]], [[2 / 4, 2 / 3], [np.nan, 0]])
    assert (audit.n_predicted.tolist(), audit.n_true.tolist(), audit.notes) == ([4, 0], [3, 1], [])
    assert (
        "10 random rows" in audit.verdict and "50%" in audit.verdict and "labels would help" in audit.verdict
    )


def test_a_model_that_agrees_with_the_audit_needs_no_more_labels():
    audit = check(described(), {row: NAMES[: 1 - row % 2] for row in range(20, 60)})
    assert "100%" in audit.verdict and "labels would help" not in audit.verdict


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, " "])
def test_a_half_filled_audit_says_whether_it_still_holds(blank):
    stopped = check(described(), {30: [], 21: [], 40: blank})
    skipped = check(described(), {30: [], 40: blank, 21: []})
    assert "2 of the audit's 3" in stopped.notes[0] and "still hold" in stopped.notes[0]
    assert "passed over" in skipped.notes[0]
    pd.testing.assert_frame_equal(stopped.table, check(described(), {30: [], 21: []}).table)


def test_rows_that_taught_the_model_and_non_responses_do_not_judge_it():
    audit = check(described(), {10: "Parking", 12: "Parking", 0: "Food", 30: []})
    assert audit.n_audited == 1 and audit.table.loc["Parking", "precision"] == 0
    assert "learnt from 2" in audit.notes[0] and "non-responses (1)" in audit.notes[1]
    assert check(described(), {10: "Parking"}).table["low"].isna().all()


@pytest.mark.parametrize(
    ("audited", "message"),
    [
        ({110: []}, "from 0 to 109"),
        ({-1: []}, "from 0 to 109"),
        ({"20": []}, "positions"),
        ({20: ["Fod"]}, "'Fod', but the themes are"),
        ({20: 3}, "a theme's name"),
        ({20: NAMES}, "multi_label=True"),
        ([["Food"]], "must be a dict"),
    ],
)
def test_an_unclear_audit_is_refused(audited, message):
    with pytest.raises((ValueError, TypeError), match=message):
        check(described(multi_label=False), audited)


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_theme_model_is_audited_and_learns_nothing_from_it(four_topics, support, multi_label):
    texts = [*four_topics[0], *four_topics[0][:1] * 20, "n/a"]
    truth = [support.label_names[label] for label in [*four_topics[1], *four_topics[1][:1].repeat(20)]]
    known = [truth[row] if row % 10 == 5 else None for row in range(len(texts))]
    with pytest.warns(UserWarning, match="set aside"):
        model = ThemeModel(multi_label=multi_label, verbose=False).fit(texts, known=known)
    before = model.predict_proba(texts)
    np.testing.assert_allclose(model.shares(texts)["share"], before[:-1].mean(axis=0), atol=1e-5)

    rows = model.audit_rows(texts, 1000, random_state=0)
    assert rows[:40].tolist() == model.audit_rows(texts, 40, random_state=0).tolist()
    whole = model.shares(texts, audited={row: truth[row] for row in rows})
    exact = pd.Series(truth).value_counts(normalize=True)[model.themes_]  # each copy is a row
    for column in ("share", "low", "high"):
        np.testing.assert_allclose(whole[column], exact)
    with pytest.warns(UserWarning, match="learnt from 1 "):
        model.shares(texts, audited={5: truth[5], rows[0]: truth[rows[0]]})
    np.testing.assert_array_equal(model.predict_proba(texts), before)
