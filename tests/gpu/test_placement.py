"""Every estimator keeps its tensors on the right device: on a real GPU if there is one, or else a pretend one."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from pretend_gpu import pretend_gpu

from shorttext_book.experiments.baselines import contrastive, rstc
from shorttext_book.experiments.baselines.clusterers import BASELINES
from shorttext_core import COTC, LCSNTM, Imaginer
from shorttext_core.cotc.checkpoints import Checkpoint
from shorttext_core.transport import adaptive_transport

SHORT = {"vae_epochs": 1, "head_steps": 2, "frozen_epochs": 1, "min_steps_per_epoch": 2, "tolerance": 0}


@pytest.fixture(autouse=True)
def gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "cache"))
    # A GPU must need no network beyond the models' own files.
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with nullcontext() if torch.cuda.is_available() else pretend_gpu():
        yield


@pytest.fixture(scope="module")
def texts(four_topics):
    return four_topics[0][::3]


def test_a_misplaced_tensor_is_an_error():
    there = torch.nn.Linear(2, 2).to("cuda")(torch.ones(2, device="cuda")).detach()
    assert there.is_cuda and there.cpu().numpy().shape == (2,)
    with pytest.raises(RuntimeError, match="same device"):
        there + torch.ones(2)
    with pytest.raises(TypeError, match="numpy"):
        there.numpy()


@pytest.mark.parametrize(
    "arguments, settings",
    [
        ({"n_clusters": "auto"}, {}),
        ({}, {"sample_size": 30, "objective": "alternating"}),
        ({"preset": "full"}, {"fine_tune_epochs": 1}),
        ({"preset": "paper", "init": "kmeans"}, {"fine_tune_epochs": 1}),
    ],
)
def test_cotc(arguments, settings, texts, tiny_encoder, tmp_path):
    settings = SHORT | settings | {"augmenter": tiny_encoder}
    model = COTC(3, encoder=tiny_encoder, settings=settings, verbose=False, random_state=0)
    model.set_params(**arguments).fit(texts).save(tmp_path / "model")
    assert model._network.device.type == "cuda" and len(model.summary()) == model.n_clusters_
    for device in ("cuda", "cpu"):
        loaded = COTC.load(tmp_path / "model", device=device)
        np.testing.assert_allclose(loaded.predict_proba(texts), model.predict_proba(texts), atol=1e-2)


def test_fine_tuning_resumes(texts, tiny_encoder, monkeypatch):
    settings = SHORT | {"fine_tune_epochs": 2, "augmenter": tiny_encoder}
    model = COTC(3, encoder=tiny_encoder, settings=settings, verbose=False, random_state=0)
    write, written = Checkpoint.write, []

    def write_and_stop_once(checkpoint, state):
        write(checkpoint, state)
        written.append(len(state["history"]))
        if len(written) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "write", write_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        model.fit(texts)
    model.fit(texts)
    assert written == [2, 3]


@pytest.mark.parametrize("name", ["sccl", "rstc"])
def test_fine_tuned_baselines(name, texts, tiny_encoder, monkeypatch):
    monkeypatch.setattr(rstc, "_START_STEPS", 2)
    monkeypatch.setattr(contrastive, "contextual_views", lambda texts, *_, **__: [texts, texts])
    model = BASELINES[name](3, encoder=tiny_encoder, fine_tune=True, max_epochs=1, random_state=0)
    assert model.fit(texts).labels_.shape == (len(texts),)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_lcsntm(preset, texts, tiny_encoder, generators, tmp_path):
    imaginer = Imaginer(generators["gpt2"], max_new_tokens=3, verbose=False)
    model = LCSNTM(
        3, preset=preset, encoder=tiny_encoder, imaginer=imaginer, settings={"epochs": 2}, verbose=False
    )
    model.fit(texts).save(tmp_path / "model")
    assert len(model.keywords(3)) == 3
    for device in ("cuda", "cpu"):
        loaded = LCSNTM.load(tmp_path / "model").set_params(device=device)
        np.testing.assert_allclose(loaded.transform(texts), model.transform(texts), atol=1e-2)


@pytest.mark.parametrize("family", ["gpt2", "chat", "t5", "flan-t5", "bart"])
def test_imaginer(family, texts, generators, tmp_path, monkeypatch):
    imaginer = Imaginer(generators[family], max_new_tokens=5, min_new_tokens=2, verbose=False)
    there = imaginer.transform(texts[:4])
    monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "another cache"))
    assert imaginer.set_params(device="cpu").transform(texts[:4]) == there


def test_transport():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(3), 20)
    plan = adaptive_transport(torch.as_tensor(probabilities, device="cuda"), 0.1, 0.01).plan
    assert plan.is_cuda
    np.testing.assert_allclose(plan.cpu(), adaptive_transport(probabilities, 0.1, 0.01).plan, atol=1e-6)
