from dataclasses import replace

import numpy as np
import pytest

from shorttext_core.report import maps
from shorttext_core.report.findings import check_has_responses, examine
from shorttext_core.text.cleaning import Cleaning


def test_every_row_gets_its_theme_in_order(findings):
    assert findings.rows["cluster"].tolist() == [-1] * 6 + [2] * 14 + [0] * 4 + [-1] + [0] * 4 + [3] * 4
    assert findings.rows["confidence"][[0, 6, 28]].tolist() == [0, 1, 0.5]
    assert findings.uncertain[["row", "runner_up", "second"]].to_numpy().tolist() == [[28, 3, -1]]


def test_shares_are_mean_probabilities_over_the_responses(findings):
    assert list(findings.clusters["size"].items()) == [(2, 14), (0, 8), (3, 4)]
    assert findings.clusters["share"].tolist() == pytest.approx([14 / 27, 7.5 / 27, 4.5 / 27])
    assert findings.set_aside == [("n/a", 3), ("", 2), ("-", 1)]


def test_with_several_themes_a_row_counts_for_each(described):
    texts = ["card login", "card", "n/a", "parcel login card"]
    found = examine(described(texts, multi_label=True), texts)
    assert found.clusters["share"].to_dict() == pytest.approx({0: 1, 3: 2 / 3, 2: 1 / 3})
    assert found.rows["second"].tolist() == [3, -1, -1, 2]


def test_a_response_without_a_theme_is_no_non_response(findings, answers):
    assert np.flatnonzero(findings.rows["fits_no_theme"]).tolist() == [answers.index("a cardigan")]
    assert findings.n_texts == 27


def test_a_sample_misses_no_theme_and_changes_no_size(described, monkeypatch):
    monkeypatch.setattr(maps, "MAX_SEARCHED", 40)
    monkeypatch.setattr(maps, "MAX_MAPPED", 20)
    texts = [f"parcel {n}" for n in range(500)] + ["card", "login"]
    found = examine(described(texts), texts)
    assert len(found.sample) == 40 and found.positions.shape == (22, 2)
    assert set(found.sample["cluster"][:22]) == {0, 2, 3}
    assert found.clusters["size"].tolist() == [500, 1, 1]


def test_the_next_round_of_labels_reuses_the_map(described, monkeypatch):
    monkeypatch.setattr(maps, "MAX_MAPPED", 20)
    texts = [f"{word} {n}" for word in ("card", "login") for n in range(30)]
    description = described(texts)
    first = examine(description, texts)
    description = replace(description, assigned=description.assigned[::-1])
    monkeypatch.setattr(maps, "project", lambda *_, **__: np.zeros((20, 2)))
    assert np.array_equal(examine(description, texts).positions[:20], first.positions[:20])
    description = replace(description, vectors=description.vectors + 1)
    assert first.positions.any() and not examine(description, texts).positions.any()


def test_masking_reaches_the_texts_and_what_a_saved_model_learned(described):
    found = examine(described(["login 1234567"]), ["login 1234567"], n_questions=1, masked=True)
    shown = found.clusters.loc[3, ["name", "keywords", "examples"]].tolist()
    assert shown == ["login [email]", ["login", "ab[number]"], ["login [number]"]]
    assert found.sample["text"].tolist() == found.questions["text"].tolist() == ["login [number]"]


def test_a_column_of_non_responses_is_an_error():
    with pytest.raises(ValueError, match="All 2 texts are blank"):
        check_has_responses(["", "n/a"], Cleaning())
