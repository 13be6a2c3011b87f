import html
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from shorttext_core import COTC, ThemeModel, read_texts, write_report
from shorttext_core.text.markup import strip_markup

pytestmark = pytest.mark.filterwarnings("ignore::shorttext_core.TextWarning")


def read(path):
    return pd.read_csv(path, keep_default_na=False)


def card(folder, cluster):
    page = (folder / "report.html").read_text(encoding="utf-8")
    items = re.findall(
        "(?s)<li[^>]*>(.*?)</li>", re.search(f'<article id="cluster-{cluster}".*?</article>', page, re.S)[0]
    )
    return [" ".join(html.unescape(item).split()) for item in items]


@pytest.fixture(scope="module")
def model(four_topics):
    texts = [
        f"<p>{text}</p><p>Sent from my iPhone</p>" if n % 3 else text for n, text in enumerate(four_topics[0])
    ]
    return COTC(4, random_state=0, verbose=False).fit(texts), texts


def test_the_report_of_a_list_agrees_with_the_model(model, tmp_path):
    model, texts = model
    paths = write_report(model, iter(texts), tmp_path, title="May")
    assert {path.name for path in paths} == {
        "report.html",
        "clusters.csv",
        "counts.csv",
        "questions.csv",
        "audit.csv",
        "codebook.csv",
        "model",
    }
    assert read(tmp_path / "clusters.csv")["cluster"].tolist() == model.labels_.tolist()
    assert read(tmp_path / "clusters.csv")["confidence"].tolist() == pytest.approx(
        model.confidence_, abs=1e-4
    )
    for one in model.summary().itertuples():
        assert card(tmp_path, one.cluster) == [
            *one.keywords,
            *(" ".join(strip_markup(text).split()) for text in one.examples),
        ]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Sent from my iPhone" in page.partition('<section id="cleaning">')[2].partition("</section>")[0]
    assert 'id="changes"' not in page


def test_a_new_file_is_described_in_its_own_words_and_the_model_is_untouched(model, tmp_path):
    model, texts = model
    before = model.summary()
    new = [f"{text} zebra" for text in pd.Series(map(model.cleaning_.read, texts))[model.labels_ == 0][:6]]
    write_report(model, new, tmp_path)
    assert card(tmp_path, 0)[-1] in new and card(tmp_path, 3) == []
    counts = read(tmp_path / "counts.csv").set_index("cluster").sort_index()
    assert counts["previous_texts"].tolist() == before["size"].tolist()
    assert counts["texts"].tolist() == [6, 0, 0, 0] and model.summary().equals(before)


@pytest.fixture(scope="module")
def labelled(answers):
    """A model with several themes a text, in which every response has a label."""
    words = {"Cards": "card ", "Parcels": "parcel", "Logins": "login"}
    known = [[name for name in words if words[name] in text] if len(text) > 3 else None for text in answers]
    return ThemeModel(list(words), multi_label=True, verbose=False).fit(answers, known=known)


def test_a_workbook_gains_the_counts_of_each_breakdown(labelled, answers, tmp_path):
    sites = ["North"] * 22 + ["South"] * 11
    pd.DataFrame({"Text": answers, "Site": sites, "Day": "2024-05-01"}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    write_report(
        labelled, read_texts(tmp_path / "a.xlsx", "Text"), tmp_path, breakdown=["Site", "Day", "logins"]
    )
    counts = pd.read_excel(tmp_path / "clusters.xlsx", "Cluster counts", engine="calamine", index_col=1)
    columns = ["texts", "Site: North", "Site: South", "Day: 01 May 2024", "Logins: Logins"]
    assert counts[columns].fillna(0).T.to_dict("list") == {
        "Parcels": [14, 14, 0, 14, 0],
        "Cards": [8, 2, 6, 8, 1],
        "Logins": [5, 0, 5, 5, 5],
        "(no theme)": [1, 0, 0, 0, 0],
        "(no answer)": [6, 0, 0, 0, 0],
    }
    row = read(tmp_path / "clusters.csv").iloc[answers.index("my card broke and my login too")]
    assert row[["themes", "second_cluster", "theme: Logins", "theme: Parcels"]].tolist() == [
        "Cards; Logins",
        "2",
        1,
        0,
    ]


def test_exporting_again_replaces_the_earlier_columns_and_keeps_what_was_typed(model, tmp_path):
    model, texts = model
    first = read(write_report(model, texts, tmp_path)[0])
    first.loc[1, "cluster_name"] = "Speed"
    first.to_csv(path := tmp_path / "edited.csv", index=False)
    for number in range(2):
        again = read(path := write_report(model, read_texts(path), tmp_path / str(number))[0])
        assert list(again) == [*first, "typed_name"] and again["typed_name"][:3].tolist() == ["", "Speed", ""]
        assert again["cluster_name"][1] == model.cluster_names_[model.labels_[1]]


def test_an_audit_gives_the_counts_their_intervals(model, tmp_path):
    model, texts = model
    audited = {row: [model.cluster_names_[model.labels_[row]]] for row in range(0, 120, 3)}
    write_report(model, texts, tmp_path, audited=audited)
    counts = read(tmp_path / "counts.csv")
    assert (counts["low"] < counts["share"]).all() and (counts["precision"] == 1).all()


def test_a_model_of_given_embeddings(tmp_path):
    vectors = np.repeat(np.eye(3, 8), 10, axis=0) + np.random.default_rng(0).normal(0, 0.05, (30, 8))
    texts = [f"{word} {n}" for word in ("card", "parcel", "login") for n in range(10)]
    model = COTC(3, random_state=0, verbose=False).fit(texts, embeddings=vectors)
    write_report(model, texts, tmp_path, embeddings=vectors)
    assert read(tmp_path / "counts.csv")["texts"].tolist() == [10, 10, 10]


def test_a_masked_report_leaves_out_a_model_that_is_not(labelled, tmp_path):
    with pytest.warns(match="not saved"):
        paths = write_report(labelled, ["my login 12345678 fails", "card"], tmp_path, mask=True)
    leaks = [
        path.name
        for path in paths
        if re.search("12345678|jo@example", path.read_text(encoding="utf-8")[:50_000])
    ]
    assert leaks == ["clusters.csv"] and not (tmp_path / "model").exists()


def test_typed_labels_are_not_overwritten_until_the_model_has_them(model, tmp_path):
    model, texts = model
    write_report(model, texts, tmp_path)
    sheet = read(tmp_path / "questions.csv").head(1)
    sheet.assign(your_theme="Clothes").to_csv(tmp_path / "questions.csv", index=False)
    with pytest.raises(FileExistsError, match="overwrite 1 typed label, such as 'Clothes' in row 2"):
        write_report(model, texts, tmp_path)
    sheet.assign(your_theme=sheet["best_guess"]).to_csv(tmp_path / "questions.csv", index=False)
    write_report(model, texts, tmp_path)


def test_wrong_arguments_are_named(labelled, tmp_path):
    with pytest.raises(NotFittedError):
        write_report(COTC(), ["card"], tmp_path)
    with pytest.raises(TypeError, match="fitted COTC or ThemeModel; got a list"):
        write_report(["card"], labelled, tmp_path)
    with pytest.raises(TypeError, match="whole DataFrame"):
        write_report(labelled, pd.DataFrame({"text": ["card"]}), tmp_path)
    with pytest.raises(ValueError, match="breakdown .* no column 'Site'"):
        write_report(labelled, ["card"], tmp_path, breakdown="Site")
    assert not list(tmp_path.iterdir())
