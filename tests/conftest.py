import os

import numpy as np
import pytest

from shorttext_core import load_benchmark


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "SHORTTEXT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def support():
    return load_benchmark("support")


@pytest.fixture(scope="session")
def four_topics(support):
    """About 120 texts of the four largest topics, with their labels."""
    largest = np.argsort(-np.bincount(support.labels), kind="stable")[:4]
    rows = np.concatenate([np.flatnonzero(support.labels == label)[:30] for label in largest])
    return [support.texts[row] for row in rows], support.labels[rows]


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a small random BERT with a masked-word head, for tests that fine-tune or augment."""
    import torch
    from transformers import BertConfig, BertForMaskedLM

    from shorttext_core.text.encoders import DEFAULT_ENCODER
    from shorttext_core.text.pretrained import load_pretrained

    folder = tmp_path_factory.mktemp("tiny-bert")
    torch.manual_seed(0)
    config = BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
    BertForMaskedLM(config).save_pretrained(folder)
    load_pretrained("AutoTokenizer", DEFAULT_ENCODER).save_pretrained(folder)
    return str(folder)
