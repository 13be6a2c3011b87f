"""Time and memory of COTC against the size of the corpus: python -m shorttext_book.experiments.scale --help."""

import argparse
import json
import multiprocessing
import resource
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from shorttext_core._checks import check_format_version
from shorttext_core._parts import parts
from shorttext_core.cotc import COTC
from shorttext_core.graphs.neighbours import approximate_neighbours, nearest_neighbours
from shorttext_core.io.atomic import atomic_file
from shorttext_core.io.benchmarks import load_benchmark
from shorttext_core.text.encoders import embed

from .baselines.bertopic import BERTopicKMeans
from .clustering import agreement, sampled
from .records import current_commit, hardware
from .studies import PAPER_CORPORA

FORMAT_VERSION = 1
STORED = Path(__file__).with_name("scale.json")

_N_NEIGHBOURS = 10
_LARGEST_EXACT_SEARCH = 48_000

Data = tuple[list[str], np.ndarray, np.ndarray]


def pooled_corpora(n_texts: int) -> Data:
    """A sample of the paper's eight corpora together. The three forms of GoogleNews share their classes."""
    corpora = [load_benchmark(name) for name in PAPER_CORPORA]
    texts = [text for corpus in corpora for text in corpus.texts]
    classes = [f"{one.name.partition('_')[0]} {one.label_names[k]}" for one in corpora for k in one.labels]
    rows = np.random.default_rng(0).permutation(len(texts))[:n_texts]
    chosen = [texts[row] for row in rows]
    return chosen, embed(chosen, precision="int8"), np.unique(classes, return_inverse=True)[1][rows]


def synthetic_corpus(n_texts: int, n_topics: int = 50, size: int = 384) -> Data:
    """Ten made-up words a text, four of them from its topic, and an embedding that is a noisy sum of theirs."""
    random, own, shared = np.random.default_rng(0), 200, 10_000
    syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
    words = np.array([a + b + c for a in syllables for b in syllables for c in syllables], dtype=object)
    words = random.permutation(words)[: shared + n_topics * own]
    vectors = random.normal(size=(len(words), size)).astype(np.float32)
    vectors[shared:] += 0.4 * np.repeat(random.normal(size=(n_topics, size)), own, axis=0)
    labels = random.integers(n_topics, size=n_texts)
    texts: list[str] = []
    embeddings = np.empty((n_texts, size), dtype=np.float32)
    for rows in parts(n_texts, 4096):
        topics = labels[rows, None]
        # A log-uniform rank follows Zipf's law.
        common = (shared ** random.random((len(topics), 6))).astype(int)
        topical = shared + topics * own + (own ** random.random((len(topics), 4))).astype(int)
        chosen = random.permuted(np.hstack([common, topical]), axis=1)
        texts += map(" ".join, words[chosen])
        embeddings[rows] = normalize(vectors[chosen].sum(axis=1) + random.normal(size=(len(topics), size)))
    return texts, embeddings, labels


def _timed(work: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    started, cpu_started = time.perf_counter(), time.process_time()
    result = work()
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    return result, {"seconds": round(seconds, 1), "cpu_seconds": round(cpu_seconds, 1)}


def measure_fit(kind: str, n_texts: int) -> dict[str, Any]:
    """One fit with given embeddings. The peak is the whole process's, the corpus included."""
    texts, embeddings, labels = (pooled_corpora if kind == "pooled" else synthetic_corpus)(n_texts)
    model = COTC(len(np.unique(labels)), verbose=False, random_state=0)
    # A small fit first, so that no size pays for the imports.
    COTC(2, settings={"frozen_epochs": 1, "head_steps": 1}).fit(texts[:50], embeddings=embeddings[:50])
    _, times = _timed(lambda: model.fit(texts, embeddings=embeddings))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    result: dict[str, Any] = {
        **times,
        "peak_bytes": peak,
        "n_clusters": model.n_clusters,
        **agreement(labels, model.labels_),
    }
    on_sample = model.history_.query("stage == 'frozen'")["labels"].iloc[-1]
    if (on_sample < 0).any():
        rows = on_sample >= 0
        result |= agreement(labels[rows], on_sample[rows], "sample_before_")
        result |= agreement(labels[rows], model.labels_[rows], "sample_after_")
    if kind == "synthetic":
        result["predict"] = {n: _measure_predict(model, texts[:n], embeddings[:n]) for n in (70_000, 210_000)}
    return result


def _measure_predict(model: COTC, texts: list[str], embeddings: np.ndarray) -> dict[str, int]:
    tracemalloc.start()
    model.predict(iter(texts), embeddings=embeddings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"n_texts": len(texts), "peak_bytes": peak}


def measure_search(n_texts: int) -> dict[str, Any]:
    """The index against exact search, on the 128 leading principal directions of the pooled corpora."""
    from shorttext_core.graphs.smoothing import centred, principal

    vectors = principal(centred(pooled_corpora(n_texts)[1]), 128)
    graph, times = _timed(lambda: approximate_neighbours(vectors, _N_NEIGHBOURS))
    # The corpus is shuffled, so its first rows are a sample. A tie with the tenth neighbour counts as found.
    cosines = vectors[:1000] @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    tenth = np.partition(cosines, -_N_NEIGHBOURS, axis=1)[:, -_N_NEIGHBOURS, None]
    result = {"index": times, "recall": float((np.take_along_axis(cosines, graph[:1000], 1) >= tenth).mean())}
    if n_texts <= _LARGEST_EXACT_SEARCH:
        result["exact"] = _timed(lambda: nearest_neighbours(vectors, _N_NEIGHBOURS))[1]
    return result


def measure_warm(n_texts: int) -> dict[str, Any]:
    """The median of three fits with given embeddings, in a process that has already run both methods."""
    corpus = sampled(load_benchmark("banking77_test"), n_texts)
    texts, embeddings, n_clusters = corpus.texts, embed(corpus.texts), len(corpus.label_names)
    fits = {
        "COTC": lambda: COTC(n_clusters, verbose=False).fit(texts, embeddings=embeddings),
        "BERTopic": lambda: BERTopicKMeans(n_clusters, random_state=0).fit(texts),
    }
    rounds = [{name: _timed(fit)[1]["seconds"] for name, fit in fits.items()} for _ in range(4)]
    return {name: float(np.median([one[name] for one in rounds[1:]])) for name in fits}


def _measure(kind: str, n_texts: int) -> dict[str, Any]:
    result = {"search": measure_search, "warm": measure_warm}.get(kind, partial(measure_fit, kind))(n_texts)
    return {**result, "hardware": hardware(), "commit": current_commit(), "date": date.today().isoformat()}


def read_measurements(path: Path = STORED) -> dict[str, dict[str, Any]]:
    """For each kind of measurement, and each number of texts as a string, its result."""
    stored: dict[str, Any] = (
        json.loads(path.read_text()) if path.exists() else {"format_version": FORMAT_VERSION, "kinds": {}}
    )
    check_format_version(path, stored["format_version"], FORMAT_VERSION)
    return stored["kinds"]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m shorttext_book.experiments.scale", description=__doc__)
    parser.add_argument("kind", choices=("pooled", "synthetic", "search", "warm"))
    parser.add_argument("sizes", nargs="+", type=int, help="numbers of texts")
    parser.add_argument("--output", type=Path, default=STORED, help="default: the book's own file")
    options = parser.parse_args(argv)
    for n_texts in options.sizes:
        # A fresh process for each size, since a peak of memory never falls.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            result = fresh.submit(_measure, options.kind, n_texts).result()
        kinds = read_measurements(options.output)
        kinds.setdefault(options.kind, {})[str(n_texts)] = result
        with atomic_file(options.output) as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "kinds": kinds}, indent=1) + "\n")
        print(f"{n_texts:,} texts: {json.dumps(result)}", flush=True)


if __name__ == "__main__":
    main()
