import json
import os
import shutil
import warnings

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.feature_extraction.text import HashingVectorizer

from shorttext_core.text import embedder as module
from shorttext_core.text import encoders
from shorttext_core.text.embedder import MIN_TEXTS_FOR_INT8, Embedder, choose_precision
from shorttext_core.text.encoders import DEFAULT_ENCODER, embed

TEXTS = ["Where is my card?", "refund", "The parcel came late", "refund"]


class Hashing:
    def __init__(self, size=24):
        self.size = size

    def encode(self, texts):
        return HashingVectorizer(n_features=self.size, norm=None).transform(texts).toarray()


def reloaded(embedder, encoder=None):
    return Embedder.from_json(json.loads(json.dumps(embedder.to_json())), encoder)


def rewrite_weights(folder, change):
    """The file keeps its size and its time, so that only its content tells."""
    path = folder / "model.safetensors"
    stat, weights = path.stat(), {name: change(value.clone()) for name, value in load_file(path).items()}
    save_file(weights, path, {"format": "pt"})
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.fixture
def folder(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "encoder")


def test_changed_weights_are_an_error_although_the_cache_holds_every_text(folder):
    embedder, key = Embedder.choose(folder, TEXTS), encoders.identity(folder)
    before = embedder.embed(TEXTS)
    torch.manual_seed(0)
    rewrite_weights(folder, lambda weight: weight + 0.01 * torch.randn_like(weight))
    assert encoders.identity(folder) == key
    with pytest.raises(ValueError, match="has changed"):
        reloaded(embedder).embed(TEXTS)
    after = Embedder.choose(folder, TEXTS).embed(TEXTS)
    assert not np.allclose(after, before, atol=1e-2)
    np.testing.assert_allclose(after, encoders.SentenceEncoder(folder, 128).encode(TEXTS), atol=1e-6)


def test_a_moved_and_rounded_encoder_is_the_same_encoder(folder, tmp_path):
    embedder = Embedder.choose(folder, TEXTS)
    before, moved = embedder.embed(TEXTS), folder.rename(tmp_path / "moved")
    rewrite_weights(moved, lambda weight: weight.half().float())
    with pytest.raises(FileNotFoundError, match=r"load\(folder, encoder=...\)"):
        reloaded(embedder).embed(TEXTS)
    np.testing.assert_allclose(reloaded(embedder, moved).embed(TEXTS), before, atol=2e-3)


def test_an_object_is_used_but_not_saved():
    embedder = Embedder.choose(Hashing(), TEXTS)
    counts = Hashing().encode(TEXTS)
    np.testing.assert_allclose(embedder.embed(TEXTS), counts / np.linalg.norm(counts, axis=1)[:, None], 1e-6)
    assert np.array_equal(reloaded(embedder, Hashing()).embed(TEXTS), embedder.embed(TEXTS))
    with pytest.raises(ValueError, match="was an object"):
        reloaded(embedder).embed(TEXTS)
    with pytest.raises(ValueError, match="Hashing has changed"):
        reloaded(embedder, Hashing(25)).embed(TEXTS)


@pytest.mark.parametrize("made", [np.zeros(3), np.zeros((2, 4)), np.full((3, 4), np.nan)])
def test_an_object_must_give_a_row_for_each_text(made):
    encoder = Hashing()
    encoder.encode = lambda texts: made
    with pytest.raises(ValueError, match="a row of finite numbers for each of 3 texts"):
        embed(TEXTS, encoder)


def test_a_released_description_keeps_the_mean_and_a_new_one_takes_the_pipeline(tiny_encoder, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    model = SentenceTransformer(modules=[Transformer(tiny_encoder), Pooling(16, "max")], device="cpu")
    model.save(str(tmp_path), create_model_card=False)
    old, own = Embedder.from_json({"encoder": str(tmp_path)}), model.encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(reloaded(old).embed(TEXTS), embed(TEXTS, tiny_encoder), atol=1e-6)
    for new in (Embedder.choose(tmp_path, TEXTS), Embedder.of_given_embeddings(tmp_path)):
        np.testing.assert_allclose(reloaded(new).embed(TEXTS), own, atol=1e-5)


def test_the_arithmetic_is_saved():
    vectors = reloaded(Embedder.choose("auto", TEXTS, precision="int8", device="cpu")).embed(TEXTS)
    assert np.array_equal(vectors, embed(TEXTS, precision="int8"))
    assert not np.allclose(vectors, embed(TEXTS), atol=1e-3)


def test_int8_is_chosen_only_where_it_pays(tiny_encoder, monkeypatch):
    monkeypatch.setattr(module, "has_int8_kernels", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    many = MIN_TEXTS_FOR_INT8
    assert choose_precision(DEFAULT_ENCODER, many, "cpu") == "int8"
    assert choose_precision(DEFAULT_ENCODER, many - 1, "cpu") == "float32"
    assert (
        choose_precision(tiny_encoder, many, "cpu") == choose_precision(Hashing(), many, "cpu") == "float32"
    )
    with monkeypatch.context() as patch:
        patch.setattr(module, "resolve_device", torch.device)
        assert choose_precision(DEFAULT_ENCODER, many, "cuda") == "float32"
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    assert choose_precision(DEFAULT_ENCODER, many, "cpu") == "float32"


def test_a_month_in_another_language_than_the_encoders_gets_a_note():
    embedder = reloaded(Embedder.choose("auto", TEXTS))
    german = [
        "Die Lieferung kam viel zu spät",
        "Meine Karte funktioniert nicht",
        "Ich möchte mein Geld zurück",
    ]
    with pytest.warns(UserWarning, match="not in English.*multilingual"):
        embedder.embed(german)
    with warnings.catch_warnings(action="error"):
        embedder.embed(TEXTS)
