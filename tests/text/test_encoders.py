import numpy as np
import torch

from shorttext_core.text import encoders
from shorttext_core.text.encoders import SentenceEncoder, embed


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
