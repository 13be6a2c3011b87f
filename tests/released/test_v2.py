"""What release a94cb67 stored opens whole, and answers as it did. ``make_v2.py`` wrote the files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shorttext_core import COTC, LCSNTM
from shorttext_core.report.command import main

FOLDER = Path(__file__).parent / "v2"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
ASKED, RUN = ANSWERS["asked"], FOLDER / "run"

pytestmark = pytest.mark.filterwarnings("ignore::shorttext_core.TextWarning")


def opened(estimator, name, again_in=None):
    model = estimator.load(FOLDER / name)
    if again_in:
        model.save(again_in)
    return estimator.load(again_in) if again_in else model


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", ["guided", "int8"])
def test_a_saved_cotc(name, saved_again, tmp_path):
    model, stored = opened(COTC, name, saved_again and tmp_path), ANSWERS[name]
    assert model.labels_.tolist() == stored["labels"]
    assert model.summary().to_dict("list") == stored["summary"]
    assert model.hierarchy().to_dict("list") == stored["hierarchy"]
    assert model.previous_sizes_ == (stored["previous_sizes"] and dict(stored["previous_sizes"]))
    assert model.encoder_precision_ == stored["precision"]
    np.testing.assert_allclose(model.confidence_, stored["confidence"], atol=1e-4)

    # Another CPU may round an 8-bit level the other way, which can tip a text that lies between two clusters.
    tolerance, probabilities = 0.05 if name == "int8" else 1e-4, np.array(stored["probabilities"])
    is_clear = np.diff(np.sort(probabilities)[:, -2:]).ravel() > 2 * tolerance
    np.testing.assert_allclose(model.predict_proba(ASKED), probabilities, atol=tolerance)
    np.testing.assert_allclose(model.transform(ASKED)[:, :4], stored["representation"], atol=tolerance)
    assert (model.predict(ASKED) == stored["predictions"])[is_clear | ~probabilities.any(axis=1)].all()
    assert (model.fits_no_theme(ASKED) != stored["fits_no_theme"]).sum() <= 2 * (name == "int8")


def test_a_guided_model_keeps_its_labels_when_it_learns_more(tmp_path):
    model, labelled = opened(COTC, "guided"), ANSWERS["guided"]["labelled"]
    names, texts = dict(model.cluster_names_), ANSWERS["may"][40:]
    model.update(texts, known=["Merged", *[None] * (len(texts) - 1)]).save(tmp_path)
    model = COTC.load(tmp_path)
    assert model.cluster_names_ == names
    assert [names[one] for one in model.predict([*labelled, texts[0]])] == [*labelled.values(), "Merged"]
    assert (model.predict(ASKED) == ANSWERS["guided"]["predictions"]).mean() > 0.85


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_saved_lcsntm_with_cleaning(saved_again, tmp_path):
    model, stored = opened(LCSNTM, "lcsntm", saved_again and tmp_path), ANSWERS["lcsntm"]
    assert model.keywords() == stored["keywords"]
    assert [model.cleaning_.read(text) for text in ASKED[-len(stored["read"]) :]] == stored["read"]
    np.testing.assert_allclose(model.transform(ASKED, extended=ASKED), stored["proportions"], atol=1e-4)


def exported(folder, *options):
    arguments = [RUN / "may.xlsx", "--column", "Comment", "--model", RUN / "model", "--out", folder, *options]
    assert main(list(map(str, arguments))) == 0
    return pd.read_csv(folder / "clusters.csv", encoding="utf-8-sig", keep_default_na=False)


def test_the_model_of_a_run_sorts_its_file_as_it_did(tmp_path):
    assert exported(tmp_path)["cluster_name"].tolist() == ANSWERS["run"]["names"]


@pytest.mark.parametrize("sheet", ["questions.csv", "questions.xlsx", "clusters.csv", "clusters.xlsx"])
def test_a_sheet_with_themes_typed_in(sheet, tmp_path):
    table, typed = exported(tmp_path, "--answers", RUN / sheet), ANSWERS["run"][Path(sheet).stem]
    theme_of = dict(zip(table["Comment"], table["cluster_name"], strict=True))
    assert {text: theme_of[text] for text in typed} == typed
    assert set(table["cluster_name"]) == {*ANSWERS["run"]["names"], *typed.values()}
