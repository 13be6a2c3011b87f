"""Time and memory of a round of labels: python -m shorttext_book.experiments.theme_speed.

The texts are real, and their embeddings are given. Each size runs in a fresh process, whose peak memory is noted.
"""

import json
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from shorttext_core import TextWarning, ThemeModel, load_benchmark

from .records import hardware

STORED = Path(__file__).with_suffix(".json")
_RUNS = (("nhs_feedback", 2000, 200), ("stackoverflow", 20_000, 2000))


def _measure(name: str, n_texts: int, n_labels: int, multi_label: bool) -> dict[str, Any]:
    corpus, random = load_benchmark(name), np.random.default_rng(0)
    rows = random.permutation(np.unique(corpus.texts, return_index=True)[1])[:n_texts]
    texts, classes = [corpus.texts[row] for row in rows], corpus.labels[rows]
    # The cost does not depend on what the embeddings say, so they are drawn around a centre for each class.
    embeddings = random.standard_normal((len(rows), 384), np.float32)
    embeddings += random.standard_normal((classes.max() + 1, 384), np.float32)[classes] / 2
    known = np.full(len(rows), None)
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        known[: n_labels // 2] = [corpus.label_names[k] for k in classes[: n_labels // 2]]
        model = ThemeModel(multi_label=multi_label, verbose=False).fit(
            texts, known=known, embeddings=embeddings
        )
        known[:n_labels] = [corpus.label_names[k] for k in classes[:n_labels]]
        started = time.process_time()
        model.update(texts, known=known, embeddings=embeddings)
        seconds = time.process_time() - started
        model.questions(texts, 50, embeddings=embeddings)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    sizes = {"n_texts": len(texts), "n_labels": n_labels, "multi_label": multi_label}
    return {"corpus": name, **sizes, "cpu_seconds": round(seconds, 1), "peak_bytes": peak}


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [pool.submit(_measure, *run, several).result() for run in _RUNS for several in (False, True)]
    STORED.write_text(json.dumps({"hardware": hardware(), "runs": runs}, indent=1) + "\n", encoding="utf-8")
    print(*runs, sep="\n")


if __name__ == "__main__":
    main()
