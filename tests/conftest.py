import json
import os
import platform
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

from shorttext_core import load_benchmark

CHAT_TEMPLATE = "{% for turn in messages %}user {{ turn.content }}{% endfor %} assistant"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except ImportError as error:
        if sys.version_info >= (3, 14) and "gensim" in str(error):
            pytest.skip("gensim does not build on this Python")
        if platform.machine() == "aarch64" and "bitermplus" in str(error):
            pytest.skip("bitermplus has no wheel for Linux on Arm")
        raise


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


@pytest.fixture(scope="session")
def generators(tmp_path_factory, support):
    """For each family, the folder of a tiny random model whose tokens are whole words."""
    import tokenizers
    import torch
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(unk_token="unknown"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    trainer = tokenizers.trainers.WordLevelTrainer(
        vocab_size=300, special_tokens=["<end>"], show_progress=False
    )
    scaffolding = "unknown user assistant summarize: title: " * 1000
    words.train_from_iterator([*support.texts, scaffolding], trainer)
    shared = {"vocab_size": 300, "eos_token_id": 0, "bos_token_id": 0, "pad_token_id": 0}
    t5 = partial(
        transformers.T5Config,
        d_model=16,
        d_kv=8,
        d_ff=16,
        num_layers=1,
        num_heads=2,
        decoder_start_token_id=0,
        **shared,
    )
    gpt2 = transformers.GPT2Config(
        n_embd=16, n_layer=1, n_head=2, n_positions=200, initializer_range=0.5, **shared
    )
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    halves = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()}
    bart = transformers.BartConfig(
        d_model=16, init_std=0.5, decoder_start_token_id=0, forced_eos_token_id=None, **halves, **shared
    )
    builders = {
        "gpt2": partial(transformers.GPT2LMHeadModel, gpt2),
        "chat": partial(transformers.GPT2LMHeadModel, gpt2),
        "t5": partial(transformers.T5ForConditionalGeneration, t5()),
        "flan-t5": partial(transformers.T5ForConditionalGeneration, t5(feed_forward_proj="gated-gelu")),
        "bart": partial(transformers.BartForConditionalGeneration, bart),
    }
    folders = {}
    for family, build in builders.items():
        folders[family] = str(tmp_path_factory.mktemp("generator"))
        torch.manual_seed(0)
        build().save_pretrained(folders[family])
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>")
        tokenizer.chat_template = CHAT_TEMPLATE if family == "chat" else None
        tokenizer.save_pretrained(folders[family])
    return folders


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The server's folder, and its entry in the runtime folder, which has its address and token."""
    folder, home = tmp_path_factory.mktemp("lab"), tmp_path_factory.mktemp("jupyter")
    own = {f"JUPYTER_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    own["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=os.environ | own
    )
    try:
        deadline = time.monotonic() + 240
        while not list(home.glob("RUNTIME/jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start."
            time.sleep(0.2)
        yield folder, json.loads(next(home.glob("RUNTIME/jpserver-*.json")).read_text())
    finally:
        server.terminate()
        server.wait(60)
