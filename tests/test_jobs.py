import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config

from shorttext_book.experiments import command
from shorttext_book.experiments.records import Experiment, read_record
from shorttext_book.experiments.studies import STUDIES
from shorttext_core import Imaginer
from shorttext_core._jobs import run_jobs
from shorttext_core.imagination.generation import Generator
from shorttext_core.io.cache import TextCache
from shorttext_core.text import encoders


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_a_cluster_runs_the_grid_as_one_process_does(client, tmp_path, monkeypatch):
    runs = [replace(Experiment("tfidf_kmeans", "support"), seed=seed) for seed in range(4)]
    monkeypatch.setitem(STUDIES, "small", runs)
    before = sum(tasks_run(client).values())
    command.main(["run", "small", "--records", str(tmp_path / "here")])
    command.main(
        ["run", "small", "--records", str(tmp_path / "there"), "--scheduler", client.scheduler.address]
    )
    assert sum(tasks_run(client).values()) >= before + len(runs)
    for run in runs:
        assert (
            read_record(run.path(tmp_path / "there"))["scores"]
            == read_record(run.path(tmp_path / "here"))["scores"]
        )


@pytest.fixture
def after_losing_a_worker(client, tmp_path, monkeypatch):
    """Runs some work here, then from an empty cache on the cluster, killing a worker at the first result."""

    def run(work):
        monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "here"))
        here = work()
        monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "there"))
        client.wait_for_workers(2)
        workers, put, killed = client.run(os.getpid), TextCache.put, []

        def put_and_kill_once(cache, values):
            put(cache, values)
            if not killed:
                # A busy worker if there is one, so that a job is lost.
                busy = client.processing()
                killed.append(max(workers, key=lambda worker: len(busy[worker])))
                os.kill(workers[killed[0]], signal.SIGKILL)
                time.sleep(0.1)

        monkeypatch.setattr(TextCache, "put", put_and_kill_once)
        with parallel_config("dask"):
            there = work()
        assert killed[0] not in (counts := tasks_run(client))
        assert sum(counts.values()) > 0
        return here, there

    return run


def test_embeddings_are_the_same_after_a_worker_is_killed(
    after_losing_a_worker, support, tiny_encoder, monkeypatch
):
    monkeypatch.setattr(encoders, "_TEXTS_PER_CACHE_WRITE", 20)
    here, there = after_losing_a_worker(lambda: encoders.embed(support.texts, tiny_encoder))
    np.testing.assert_allclose(there, here, atol=1e-6)


def test_imagined_texts_are_the_same_after_a_worker_is_killed(
    after_losing_a_worker, support, generators, monkeypatch
):
    imaginer = Imaginer(generators["gpt2"], max_new_tokens=6, batch_size=10, verbose=False)
    written_here, new_tokens = [], Generator.new_tokens
    monkeypatch.setattr(
        Generator, "new_tokens", lambda self, texts: written_here.extend(texts) or new_tokens(self, texts)
    )
    here, there = after_losing_a_worker(lambda: imaginer.transform(support.texts[:200]))
    assert there == here
    assert len(written_here) == len(set(written_here))


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_every_local_backend_runs_the_jobs(backend):
    with parallel_config(backend, n_jobs=2):
        assert dict(run_jobs(abs, [-3, 2, -1])) == {-3: 3, 2: 2, -1: 1}


def test_forked_workers_embed_after_their_parent_has_used_its_threads(tiny_encoder, tmp_path):
    code = f"""
import joblib, torch
from shorttext_core.text import encoders
torch.ones(500, 500) @ torch.ones(500, 500)
encoders._TEXTS_PER_CACHE_WRITE = 200
with joblib.parallel_config("multiprocessing", n_jobs=2):
    print(len(encoders.embed([f"parcel number {{n}} is late" for n in range(400)], {tiny_encoder!r})))
"""
    environment = os.environ | {
        "OMP_NUM_THREADS": "2",
        "MKL_NUM_THREADS": "2",
        "SHORTTEXT_CACHE": str(tmp_path),
    }
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, timeout=200) == b"400\n"
