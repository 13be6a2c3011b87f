import subprocess
import sys

import numpy as np
import pytest
import torch

from shorttext_core import _int8
from shorttext_core.text.bert import PackedBert
from shorttext_core.text.embedder import choose_precision
from shorttext_core.text.encoders import DEFAULT_ENCODER, PACKED_ENCODERS, SentenceEncoder

AWKWARD = [
    "",
    " ",
    "Café C# 😡",
    "质量不错 配送が遅い",
    "[SEP] <mask> </s>",
    "a\u00adb\tc  \x00d",
    "long " * 200,
]


@pytest.mark.parametrize("name", PACKED_ENCODERS)
def test_it_gives_what_transformers_gives(name, support):
    texts = [*support.texts[:20], *AWKWARD]
    reference = SentenceEncoder(name, 48).encode(texts)
    np.testing.assert_allclose(PackedBert(name, 48).encode(texts), reference, atol=2e-6)
    assert (PackedBert(name, 48, "int8").encode(texts[:20]) * reference[:20]).sum(axis=1).min() > 0.99


def test_in_int8_neither_the_batch_nor_the_threads_change_a_bit(support):
    model, texts = PackedBert(DEFAULT_ENCODER, 32, "int8"), [*support.texts[:50], *AWKWARD]
    alone = np.concatenate([model.encode([text]) for text in texts])
    with _int8.one_thread():
        torch.set_num_threads(3)
        assert np.array_equal(PackedBert(DEFAULT_ENCODER, 32, "int8").encode(texts), alone)
        assert torch.get_num_threads() == 3


def test_a_machine_without_the_operators_does_the_same_arithmetic(support, monkeypatch):
    texts = support.texts[:10]
    with_kernels = PackedBert(DEFAULT_ENCODER, 128, "int8").encode(texts)
    monkeypatch.setattr(torch.ops, "onednn", object())
    assert choose_precision(DEFAULT_ENCODER, 10**6, "cpu") == "float32"
    np.testing.assert_allclose(
        PackedBert(DEFAULT_ENCODER, 128, "int8").encode(texts), with_kernels, atol=1e-6
    )


def test_another_architecture_is_refused(generators):
    with pytest.raises(ValueError, match="int8 needs a BERT"):
        PackedBert(generators["gpt2"], 128, "int8")


def test_the_default_encoder_does_not_import_transformers():
    code = (
        "import sys; from shorttext_core.text.encoders import embed; embed(['not yet cached'], device='cpu');"
        "sys.exit('transformers' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
