"""The review's kernel side, given the messages that its page would send. test_review_in_jupyterlab.py has the page."""

import copy
import threading

import numpy as np
import pandas as pd
import pytest

from shorttext_core import COTC, ThemeModel
from shorttext_core.report.command import main

ODD = [
    "=1+1 is what my card shows",
    'a "parcel", then\na new line; <b>late</b> 😡',
    "  mon colis est arrivé cassé ",
]


@pytest.fixture(scope="module")
def file(four_topics, support):
    texts, labels = four_topics
    names = [support.label_names[label] for label in labels]
    return [*texts, *ODD, texts[0], "n/a", ""], [*names, *names[:3], names[0], None, None]


@pytest.fixture(scope="module")
def fitted(file):
    texts, names = file
    return ThemeModel(sorted(set(names) - {None}), multi_label=True, verbose=False).fit(texts)


@pytest.fixture
def start(fitted, file, tmp_path):
    """Opens the review as a new kernel would, on a model that has learnt nothing yet."""
    return lambda texts=file[0], **more: copy.copy(fitted).review(texts, tmp_path / "labels.csv", **more)


def send(review, action, **message):
    review._handle_custom_msg({"action": action, "id": str(np.random.random()), **message}, [])
    return review.state


def label(review, file, n, sheet="labels"):
    rows = []
    for _ in range(n):
        rows.append(review.state["cards"][sheet][0]["row"])
        assert not send(review, "label", sheet=sheet, row=rows[-1], names=[file[1][rows[-1]]])["error"]
    review.wait()
    return rows


def on_disk(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)["your_theme"].tolist()


def test_a_label_is_on_disk_while_the_model_is_still_learning(start, file, tmp_path, monkeypatch):
    review, may_learn, update = start(), threading.Event(), ThemeModel.update
    monkeypatch.setattr(ThemeModel, "update", lambda *a, **k: may_learn.wait(60) and update(*a, **k))
    for n in range(1, 31):  # more than the model has asked for
        row = review.state["cards"]["labels"][0]["row"]
        state = send(review, "label", sheet="labels", row=row, names=[file[1][row]])
        assert state["is_learning"] and len(on_disk(tmp_path / "labels.csv")) == n
    may_learn.set()
    assert review.wait().n_labels_ == 30 and not send(review, "poll")["is_learning"]


def test_undo_takes_a_label_from_the_disk_and_the_model_and_asks_again(start, file, tmp_path):
    review = start()
    rows = label(review, file, 3)
    state = send(review, "undo")
    assert state["cards"]["labels"][0]["row"] == rows[-1] and len(on_disk(tmp_path / "labels.csv")) == 2
    assert review.wait().labels_of(file[0])[rows[-1]] is None and review.wait().n_labels_ == 2


def test_odd_texts_skips_and_no_theme_survive_a_restart_in_another_order(start, file):
    review, (texts, names) = start(), file
    given = {ODD[0]: [names[0]], ODD[1]: sorted(set(names[:60])), ODD[2]: [], texts[5]: None}
    for text, themes in given.items():
        send(review, "label", sheet="labels", row=texts.index(text), names=themes)
    again = start(texts[::-1])
    assert again.wait().labels_of(list(given)) == list(given.values())
    asked = [texts[::-1][row] for row in label(again, (None, names[::-1]), len(set(texts)) - 6)]
    assert sorted([*asked, *given]) == sorted(set(texts) - {"n/a", ""})
    assert send(again, "poll")["cards"]["labels"] == []


def test_the_audit_hides_the_guess_and_never_teaches(start, file):
    review = start(n_audited=12)
    assert all(card["names"] == [] for card in review.state["cards"]["audit"])
    rows = label(review, file, 5, "audit")
    review = start(n_audited=12)
    rows += label(review, file, 7, "audit")
    assert list(review.audited) == rows and review.wait().n_labels_ == 0
    table = review.wait().shares(file[0], audited=review.audited)
    assert send(review, "poll")["shares"] == table.iloc[:, :3].reset_index().to_numpy().tolist()
    assert not set(label(review, file, 60)) & set(rows)


def test_edits_reach_the_files_survive_a_restart_and_can_be_undone(start, file, fitted, tmp_path):
    review, (a, b, c, d) = start(), fitted.themes_
    label(review, file, 12), label(review, file, 8, "audit")
    first = on_disk(tmp_path / "labels.csv"), on_disk(tmp_path / "labels-audit.csv")
    edits = [
        ("rename_themes", [{a: "=A; <b>"}]),
        ("merge_themes", [[b, c], "Both"]),
        ("split_theme", ["Both"]),
        ("add_theme", ["Weather", "rain and snow"]),
        ("drop_theme", [d]),
    ]
    for call, values in edits:
        assert not send(review, "edit", call=call, values=values)["error"]
    model, cells = review.wait(), {a: '"=A; <b>"', b: "Both", c: "Both", d: "(no theme)"}
    assert len(model.themes_) == 4 and [theme["name"] for theme in review.state["themes"]] == model.themes_
    assert on_disk(tmp_path / "labels.csv") == [cells[name] for name in first[0]]
    assert on_disk(tmp_path / "labels-audit.csv")[:8] == [
        cells[name].replace("Both", "") for name in first[1][:8]
    ]

    again = start().wait()
    assert again.themes_ == model.themes_ and again.labels_of(file[0]) == model.labels_of(file[0])
    np.testing.assert_allclose(again.predict_proba(file[0]), model.predict_proba(file[0]), atol=1e-3)
    assert model.review(file[0], tmp_path / "labels.csv").wait().themes_ == again.themes_

    for _ in edits:
        send(review, "undo")
    assert review.wait().themes_ == start().wait().themes_ == fitted.themes_
    assert (on_disk(tmp_path / "labels.csv"), on_disk(tmp_path / "labels-audit.csv")) == first


def test_a_refused_edit_is_explained_and_changes_nothing(start, fitted, tmp_path):
    a, b, *_ = fitted.themes_
    state = send(review := start(), "edit", call="rename_themes", values=[{a: b.upper()}])
    assert "Two themes would be called" in state["error"] and not state["can_undo"]
    assert review.wait().themes_ == fitted.themes_ and not list(tmp_path.iterdir())


def test_an_older_widget_cannot_overwrite_a_newer_ones_labels(start, file, tmp_path):
    old, new = start(), start()
    label(new, file, 2)
    state = send(old, "label", sheet="labels", row=0, names=[])
    assert "Run the cell again" in state["error"] and len(on_disk(tmp_path / "labels.csv")) == 2


@pytest.mark.parametrize("content", [b"", b"text,theme\nlate,Parcels\n", b"\xff\xfe\x00t"])
def test_somebody_elses_file_is_left_alone(start, tmp_path, content):
    (tmp_path / "labels.csv").write_bytes(content)
    with pytest.raises(ValueError, match="Pass another path"):
        start()


@pytest.mark.parametrize(("separator", "encoding"), [(";", "cp1252"), ("\t", "utf-16")])
def test_labels_that_a_spreadsheet_saved_again_are_the_same(start, file, tmp_path, separator, encoding):
    review, path = start(), tmp_path / "labels.csv"
    for text in ODD:
        send(review, "label", sheet="labels", row=file[0].index(text), names=[file[1][0]])
    pd.read_csv(path).to_csv(path, sep=separator, encoding=encoding, errors="replace", index=False)
    assert start().wait().labels_of(ODD) == [[file[1][0]]] * 3


def test_undoing_the_only_label_leaves_a_file_that_opens(start, file):
    label(review := start(), file, 1)
    send(review, "undo")
    assert start().state["n_labelled"] == 0


def test_one_theme_a_text_from_clusters_and_given_embeddings(file, tmp_path):
    texts = file[0][:120]
    vectors = np.repeat(np.eye(4), 30, axis=0) + np.random.default_rng(0).normal(0, 0.1, (120, 4))
    cotc = COTC(4, verbose=False, random_state=0).fit(texts, embeddings=vectors)

    def start():
        model = ThemeModel.from_clusters(cotc, texts, embeddings=vectors)
        return model.review(texts, tmp_path / "labels.csv", embeddings=vectors)

    review = start()
    for card in review.state["cards"]["labels"][:3]:
        assert len(card["names"]) == 1
        send(review, "label", sheet="labels", row=card["row"], names=card["names"])
    names = review.wait().themes_
    assert not send(review, "edit", call="merge_themes", values=[names[:2], None])["error"]
    assert not send(review, "edit", call="split_theme", values=[review.wait().themes_[-1]])["error"]
    model, again = review.wait(), start().wait()
    assert (again.themes_, again.labels_of(texts)) == (model.themes_, model.labels_of(texts))
    assert again.n_labels_ == 3 and cotc.theme_model_.n_labels_ == 0


def test_the_files_of_another_model_or_other_texts_are_refused(start, file, tmp_path):
    review = start()
    label(review, file, 2), label(review, file, 1, "audit")
    with pytest.raises(ValueError, match="audit of other texts"):
        start(file[0][:50])
    with pytest.raises(ValueError, match="which the model lacks"):
        ThemeModel(["Rain", "Snow"], verbose=False).fit(file[0]).review(file[0], tmp_path / "labels.csv")


def test_the_command_reads_the_reviews_files(start, file, fitted, tmp_path):
    review = start(n_audited=6)
    label(review, file, 4), label(review, file, 6, "audit")
    send(review, "label", sheet="labels", row=file[0].index(ODD[1]), names=fitted.themes_[:2])
    send(review, "label", sheet="labels", row=file[0].index(ODD[0]), names=[])
    fitted.save(tmp_path / "model")
    pd.DataFrame({"text": file[0], "n": range(len(file[0]))}).to_csv(tmp_path / "in.csv", index=False)
    options = {"model": "model", "answers": "labels.csv", "audit": "labels-audit.csv", "out": "out"}
    main([str(tmp_path / "in.csv"), "--column=text", *(f"--{k}={tmp_path / v}" for k, v in options.items())])
    assert ThemeModel.load(tmp_path / "out/model").labels_of(file[0]) == review.wait().labels_of(file[0])
    assert "audit of 6 random rows" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
