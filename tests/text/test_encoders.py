import json
import shutil

import numpy as np
import pytest
import torch
from huggingface_hub import constants

from shorttext_core.io.cache import TextCache
from shorttext_core.text import encoders
from shorttext_core.text.encoders import SentenceEncoder, embed, has_own_pipeline, load_encoder
from shorttext_core.text.pretrained import identity

TEXTS = ["Where is my card?", "refund", "The parcel came late and the box was wet"]


def test_grouping_by_length_matches_mean_pooling_one_text_at_a_time(support, tiny_encoder):
    encoder, texts = SentenceEncoder(tiny_encoder, 128).eval(), support.texts[:150]
    with torch.no_grad():
        alone = [
            encoder.transformer(**encoder.tokenizer(text, return_tensors="pt"))[0][0].mean(0)
            for text in texts
        ]
    np.testing.assert_allclose(
        encoder.encode(texts), torch.nn.functional.normalize(torch.stack(alone)), atol=1e-5
    )


def test_each_distinct_text_is_encoded_once_ever(tiny_encoder, monkeypatch):
    seen, encode = [], SentenceEncoder.encode
    monkeypatch.setattr(
        encoders.SentenceEncoder, "encode", lambda self, texts: seen.extend(texts) or encode(self, texts)
    )
    first, second = embed(["one", "two", "one"], tiny_encoder), embed(["three", "two"], tiny_encoder)
    assert seen == ["one", "two", "three"]
    assert np.array_equal(first[0], first[2]) and np.array_equal(first[1], second[1])


def test_a_model_that_asks_for_its_first_token_gets_it(tiny_encoder, tmp_path):
    encoder = SentenceEncoder(tiny_encoder, 128)
    by_mean, encoder.first_token = encoder.encode(["some words"]), True
    encoder.save(tmp_path)
    np.testing.assert_allclose(embed(["some words"], tmp_path), encoder.encode(["some words"]), atol=1e-6)
    assert not np.allclose(embed(["some words"], tmp_path), by_mean, atol=1e-3)
    with pytest.raises(ValueError, match="pooled by the mean"):
        embed(["some words"], tmp_path, precision="int8")


def test_a_pooling_without_its_list_of_modules_is_refused(tiny_encoder, tmp_path):
    save_pipeline("max", tiny_encoder, tmp_path)
    (tmp_path / "modules.json").unlink()
    with pytest.raises(OSError, match="modules.json is missing"):
        embed(TEXTS, tmp_path)


def save_pipeline(kind, transformer, folder):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules
    from tokenizers import Tokenizer

    torch.manual_seed(0)
    pooling = kind if kind in ("cls", "max", "lasttoken") else "mean"
    steps = [modules.Transformer(transformer), modules.Pooling(16, pooling)]
    steps += [modules.Dense(16, 8)] if kind == "dense" else [modules.Normalize()]
    if kind == "static":
        steps = [
            modules.StaticEmbedding(Tokenizer.from_file(f"{transformer}/tokenizer.json"), embedding_dim=8)
        ]
    options = {"prompts": {"query": "query: "}, "default_prompt_name": "query"} if kind == "prompt" else {}
    model = SentenceTransformer(modules=steps, device="cpu", **options)
    model.save(str(folder), create_model_card=False)
    return model


@pytest.mark.parametrize("kind", ["mean", "cls", "max", "lasttoken", "dense", "prompt", "static"])
def test_a_pipeline_gives_its_own_vectors_and_can_be_trained_and_saved(kind, tiny_encoder, tmp_path):
    folder = tmp_path / "model"
    own = save_pipeline(kind, tiny_encoder, folder).encode(TEXTS, normalize_embeddings=True)
    assert has_own_pipeline(folder) == (kind != "mean")
    np.testing.assert_allclose(embed(TEXTS, folder), own, atol=1e-5)

    encoder = load_encoder(folder, 128)
    encoder(encoder.tokenize(TEXTS))[:, 0].sum().backward()
    torch.optim.SGD(encoder.parameters(), lr=0.1).step()
    encoder.save(tmp_path / "tuned")
    assert not np.allclose(encoder.encode(TEXTS), own, atol=1e-3)
    np.testing.assert_allclose(embed(TEXTS, tmp_path / "tuned"), encoder.encode(TEXTS), atol=1e-5)


def test_means_that_were_cached_for_a_pipeline_are_not_served(tiny_encoder, tmp_path):
    own = save_pipeline("max", tiny_encoder, tmp_path).encode(TEXTS, normalize_embeddings=True)
    means = [row.tobytes() for row in embed(TEXTS, tiny_encoder)]
    cache = TextCache("embeddings", {"encoder": identity(tmp_path), "max_tokens": 128})
    cache.put(dict(zip(TEXTS, means, strict=True)))
    np.testing.assert_allclose(embed(TEXTS, tmp_path), own, atol=1e-5)


def test_a_change_in_a_pipelines_subfolder_is_noticed(tiny_encoder, tmp_path):
    save_pipeline("max", tiny_encoder, tmp_path)
    before, path = embed(TEXTS, tmp_path), tmp_path / "1_Pooling" / "config.json"
    path.write_text(path.read_text().replace('"max"', '"lasttoken"'))
    assert not np.allclose(embed(TEXTS, tmp_path), before, atol=1e-2)


def test_a_pipelines_own_code_is_never_run(tiny_encoder, tmp_path):
    save_pipeline("mean", tiny_encoder, tmp_path)
    modules = json.loads((tmp_path / "modules.json").read_text())
    modules[0]["type"] = "custom.Transformer"
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(OSError, match="Could not load"):
        embed(TEXTS, tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_cached_model_with_no_listing_loads_offline_and_names_its_pooling(
    tiny_encoder, tmp_path, monkeypatch
):
    repository, commit = tmp_path / "models--some--encoder", "0" * 40
    shutil.copytree(tiny_encoder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.warns(UserWarning, match="the mean of its tokens"):
        np.testing.assert_allclose(embed(TEXTS, "some/encoder"), embed(TEXTS, tiny_encoder), atol=1e-6)
