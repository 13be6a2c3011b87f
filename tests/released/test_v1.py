"""What release 5466efa stored opens whole, and answers as it did. ``make_v1.py`` wrote the files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from shorttext_book.experiments import imagined, offline
from shorttext_book.experiments.corpora import subset
from shorttext_book.experiments.records import Experiment, results
from shorttext_core import COTC, LCSNTM, Imaginer, load_benchmark
from shorttext_core.text import augmentation, encoders

FOLDER = Path(__file__).parent / "v1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
AUGMENTER = "distilbert/distilbert-base-uncased"

pytestmark = pytest.mark.filterwarnings("ignore:.*texts were set aside")


def assert_close(found, stored):
    np.testing.assert_allclose(found, stored, atol=1e-4)


@pytest.fixture
def nothing_is_made(monkeypatch):
    def refuse(*arguments, **options):
        raise AssertionError("A stored value was made again.")

    monkeypatch.setattr(encoders, "run_jobs", refuse)
    monkeypatch.setattr(augmentation, "_augmenter", refuse)
    monkeypatch.setattr("shorttext_core.imagination.estimator.run_jobs", refuse)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", ["cotc", "cotc_fine_tuned"])
def test_a_saved_cotc(name, saved_again, tmp_path):
    model, stored, texts = COTC.load(FOLDER / name), ANSWERS[name], ANSWERS["new_texts"]
    if saved_again:
        model.save(tmp_path)
        model = COTC.load(tmp_path)
    assert model.labels_.tolist() == stored["labels"] == model.predict(ANSWERS["texts"]).tolist()
    assert model.summary().to_dict("list") == stored["summary"]
    assert (model.choices_, len(model.history_)) == (stored["choices"], stored["epochs"])
    assert model.predict(texts).tolist() == stored["predictions"]
    assert_close(model.confidence_, stored["confidence"])
    assert_close(model.predict_proba(texts), stored["probabilities"])
    assert_close(model.transform(texts)[:, :4], stored["representation"])


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_saved_lcsntm(saved_again, tmp_path):
    model, stored = LCSNTM.load(FOLDER / "lcsntm"), ANSWERS["lcsntm"]
    if saved_again:
        model.save(tmp_path)
        model = LCSNTM.load(tmp_path)
    assert (model.keywords(), model.vocabulary_) == (stored["keywords"], stored["vocabulary"])
    assert stored["settings"].items() <= model.settings_.items()
    assert model.imaginer_.max_new_tokens == 8
    assert_close(model.transform(ANSWERS["new_texts"], extended=stored["extended"]), stored["proportions"])


def test_a_cache(tmp_path, monkeypatch, nothing_is_made):
    monkeypatch.setenv("SHORTTEXT_CACHE", str(shutil.copytree(FOLDER / "cache", tmp_path / "cache")))
    stored, texts = ANSWERS["cache"], ANSWERS["cache"]["texts"]
    assert encoders.embed(texts)[:, :8].tolist() == stored["embeddings"]
    assert Imaginer(max_new_tokens=8).transform(texts) == stored["imagined"]
    assert augmentation.contextual_views(texts, AUGMENTER, torch.device("cpu")) == stored["views"]


def test_imagined_texts(nothing_is_made):
    few = subset(load_benchmark("support"), range(3))
    extended = imagined.load_extended(few, Imaginer(max_new_tokens=8), FOLDER / "imagined")
    assert extended == ANSWERS["cache"]["imagined"]


def test_a_record():
    row = results([Experiment("kmeans", "support", 1)], FOLDER / "records").iloc[0]
    assert row["ran"] and row[list(ANSWERS["record"])].to_dict() == ANSWERS["record"]


def test_a_prepared_folder(monkeypatch):
    monkeypatch.setattr(augmentation, "_augmenter", None)
    texts = ANSWERS["cache"]["texts"]
    with offline.opened(FOLDER / "prepared") as local:
        assert local["commit"].startswith("5466efa")
        assert_close(encoders.embed(texts, local["encoder_copy"]), ANSWERS["prepared"])
        assert (
            augmentation.contextual_views(texts, AUGMENTER, torch.device("cpu")) == ANSWERS["cache"]["views"]
        )
