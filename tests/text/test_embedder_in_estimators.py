"""Both estimators hold an Embedder, and treat their ``encoder`` alike."""

import shutil
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer

from shorttext_core import COTC, LCSNTM

QUICK = {"vae_epochs": 1, "head_steps": 5, "frozen_epochs": 1, "min_steps_per_epoch": 1}
BUILDERS = [
    partial(COTC, 4, settings=QUICK, random_state=0),
    partial(LCSNTM, 4, settings={"epochs": 1}, random_state=0),
]

pytestmark = pytest.mark.filterwarnings("ignore::shorttext_core.TextWarning")


class Hashing:
    def encode(self, texts):
        return HashingVectorizer(n_features=64).transform(texts).toarray()

    def __repr__(self):
        return "Hashing(key='secret')"


@pytest.mark.parametrize("build", BUILDERS)
def test_an_object_survives_clone_and_is_given_back_at_load(build, four_topics, tmp_path):
    texts = four_topics[0]
    model = clone(build(encoder=Hashing())).fit(texts)
    model.save(tmp_path)
    assert "secret" not in (tmp_path / "model.json").read_text()
    with pytest.raises(ValueError, match=r"load\(folder, encoder=...\)"):
        type(model).load(tmp_path).transform(texts)
    loaded = type(model).load(tmp_path, encoder=Hashing())
    assert isinstance(loaded.get_params()["encoder"], Hashing)
    np.testing.assert_allclose(loaded.transform(texts), model.transform(texts), atol=1e-6)


@pytest.mark.parametrize("build", BUILDERS)
def test_an_encoder_may_move_but_not_change(build, four_topics, tiny_encoder, tmp_path):
    texts, folder = four_topics[0], shutil.copytree(tiny_encoder, tmp_path / "encoder")
    model = build(encoder=folder).fit(texts)
    before = model.transform(texts)
    model.save(tmp_path / "model")
    moved = folder.rename(tmp_path / "moved")
    type(model).load(tmp_path / "model", encoder=moved).save(tmp_path / "model")
    np.testing.assert_allclose(type(model).load(tmp_path / "model").transform(texts), before, atol=1e-5)

    weights = load_file(moved / "model.safetensors")
    save_file({name: torch.randn_like(value) for name, value in weights.items()}, moved / "model.safetensors")
    with pytest.raises(ValueError, match="has changed"):
        type(model).load(tmp_path / "model").transform(texts)


def test_cotc_keeps_its_arithmetic(four_topics, tmp_path):
    texts = four_topics[0]
    model = COTC(4, settings={**QUICK, "encoder_precision": "int8"}, random_state=0).fit(texts)
    model.save(tmp_path)
    loaded = COTC.load(tmp_path)
    assert loaded.encoder_precision_ == "int8"
    np.testing.assert_allclose(loaded.predict_proba(texts[:3]).max(axis=1), model.confidence_[:3], atol=1e-5)


def test_an_object_cannot_be_fine_tuned(four_topics):
    with pytest.raises(ValueError, match="name or folder"):
        COTC(4, preset="full", encoder=Hashing()).fit(four_topics[0])


def test_a_pipeline_is_fine_tuned_and_saved_whole(four_topics, tiny_encoder, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

    modules, texts = [Transformer(tiny_encoder), Pooling(16, "max"), Dense(16, 12)], four_topics[0][::3]
    SentenceTransformer(modules=modules, device="cpu").save(str(tmp_path / "own"), create_model_card=False)
    settings = {**QUICK, "fine_tune_epochs": 1, "encoder_rate": 1e-2, "augmenter": tiny_encoder}
    model = COTC(2, encoder=tmp_path / "own", settings=settings, random_state=0).fit(texts)
    model.save(tmp_path / "model")
    before, after = (
        load_file(tmp_path / f"{at}/2_Dense/model.safetensors") for at in ("own", "model/encoder")
    )
    assert not torch.equal(before["linear.weight"], after["linear.weight"])
    shutil.rmtree(tmp_path / "own")
    np.testing.assert_allclose(
        COTC.load(tmp_path / "model").transform(texts), model.transform(texts), atol=1e-5
    )
