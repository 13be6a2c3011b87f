import pytest

from shorttext_core.report import findings as module
from shorttext_core.report.findings import examine, varied


def test_every_row_gets_its_cluster_in_order(findings):
    assert findings.rows["cluster"].tolist() == [-1] * 6 + [2] * 14 + [0] * 9 + [3] * 4
    assert findings.rows.iloc[0].tolist() == [-1, "(no answer)", 0]
    assert findings.rows.iloc[6].tolist() == [2, "parcel", round(10 / 12, 4)]


def test_sizes_count_copies_and_leave_out_non_answers(findings):
    assert list(findings.clusters["size"].items()) == [(2, 14), (0, 9), (3, 4)]
    assert findings.clusters["share"].tolist() == pytest.approx([14 / 27, 9 / 27, 4 / 27])
    assert findings.set_aside == [("n/a", 3), ("", 2), ("-", 1)]


def test_the_text_between_two_clusters_is_the_least_certain(findings, answers):
    first = findings.uncertain.iloc[0]
    assert first["text"] == answers[first["row"]] == "a card for my login"
    assert first["runner_up"].startswith("login")
    assert first["text"] not in findings.clusters.at[0, "typical"]


def test_typical_texts_are_not_rewordings():
    texts = ["My card is late", "my card is late!", "my new card is late", "Nothing came by post", "More"]
    assert varied(texts, 2) == ["My card is late", "Nothing came by post"]


def test_a_sample_misses_no_cluster_and_changes_no_size(word_model, monkeypatch):
    monkeypatch.setattr(module, "MAX_SEARCHED", 40)
    monkeypatch.setattr(module, "MAX_MAPPED", 3)
    found = examine(word_model, [f"parcel {n}" for n in range(500)] + ["card", "login"])
    assert len(found.sample) == 40 and found.positions.shape == (3, 2)
    assert set(found.sample["cluster"][:3]) == {0, 2, 3}
    assert found.clusters["size"].tolist() == [500, 1, 1]


def test_masking_reaches_what_a_saved_model_learned(word_model):
    clusters = examine(word_model, ["login"], masked=True).clusters
    assert clusters.loc[3, ["name", "keywords"]].tolist() == ["login [email]", ["login", "ab[number]"]]


def test_a_column_of_non_answers_is_an_error(word_model):
    with pytest.raises(ValueError, match="All 2 texts are blank"):
        examine(word_model, ["", "n/a"])
