import numpy as np
import pytest

from shorttext_core.report import findings as module
from shorttext_core.report.findings import examine


def test_every_row_gets_its_cluster_in_order(findings):
    assert findings.rows["cluster"].tolist() == [-1] * 6 + [2] * 14 + [0] * 9 + [3] * 4
    assert findings.rows["confidence"][[0, 6, 19]].tolist() == pytest.approx([0, 10 / 12, 10 / 12])


def test_sizes_count_copies_and_leave_out_non_answers(findings):
    assert list(findings.clusters["size"].items()) == [(2, 14), (0, 9), (3, 4)]
    assert findings.clusters["share"].tolist() == pytest.approx([14 / 27, 9 / 27, 4 / 27])
    assert findings.set_aside == [("n/a", 3), ("", 2), ("-", 1)]


def test_only_the_text_on_two_themes_has_a_second_theme(findings, answers):
    row = answers.index("my card broke and my login too")
    assert findings.rows["second"][lambda second: second >= 0].to_dict() == {row: 3}
    assert findings.uncertain["row"].iloc[0] == row


def test_a_text_far_from_every_theme_is_shown_apart(findings, answers):
    assert findings.unfitting["text"].tolist() == ["a cardigan"]
    assert np.flatnonzero(findings.rows["fits_no_theme"]).tolist() == [answers.index("a cardigan")]


def test_a_sample_misses_no_cluster_and_changes_no_size(word_model, monkeypatch):
    monkeypatch.setattr(module, "MAX_SEARCHED", 40)
    monkeypatch.setattr(module, "MAX_MAPPED", 3)
    found = examine(word_model, [f"parcel {n}" for n in range(500)] + ["card", "login"])
    assert len(found.sample) == 40 and found.positions.shape == (3, 2)
    assert set(found.sample["cluster"][:3]) == {0, 2, 3}
    assert found.clusters["size"].tolist() == [500, 1, 1]


def test_masking_reaches_the_texts_and_what_a_saved_model_learned(word_model):
    found = examine(word_model, ["login 1234567"], n_questions=1, masked=True)
    shown = found.clusters.loc[3, ["name", "keywords", "examples"]].tolist()
    assert shown == ["login [email]", ["login", "ab[number]"], ["login [number]"]]
    assert found.sample["text"].tolist() == found.questions["text"].tolist() == ["login [number]"]


def test_a_column_of_non_answers_is_an_error(word_model):
    with pytest.raises(ValueError, match="All 2 texts are blank"):
        examine(word_model, ["", "n/a"])
