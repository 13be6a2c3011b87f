"""The package's own BERT against sentence-transformers, the library that it replaces.

The two take turns on the same texts, on one thread, and each is given its least process CPU time, so that other work
on the machine matters little. Loading is not counted. It takes about a minute::

    python -m shorttext_book.experiments.inference_speed

The stored result also times the loops for sampling and beam search that the package had at commit 48650eb, where this
script has those cases.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shorttext_core._checks import check_integer
from shorttext_core._int8 import one_thread
from shorttext_core.io.atomic import atomic_file
from shorttext_core.io.benchmarks import load_benchmark
from shorttext_core.text.bert import PackedBert
from shorttext_core.text.encoders import DEFAULT_ENCODER, PRECISIONS
from shorttext_core.text.pretrained import model_folder

from .imagined import sample_of
from .records import FORMAT_VERSION, current_commit, hardware

STORED = Path(__file__).with_name("inference_speed.json")


def race(ours: Callable[[], Any], library: Callable[[], Any], rounds: int) -> tuple[dict[str, Any], Any, Any]:
    """The CPU seconds of each side in each round, their ratio, and what each side returned."""
    seconds: dict[str, list[float]] = {"ours": [], "library": []}
    results = {}
    for _ in range(rounds):
        for side, run in (("ours", ours), ("library", library)):
            started = time.process_time()
            results[side] = run()
            seconds[side].append(round(time.process_time() - started, 3))
    ratio = round(min(seconds["library"]) / min(seconds["ours"]), 2)
    return {"cpu_seconds": seconds, "ratio": ratio}, results["ours"], results["library"]


def encoder(texts: Sequence[str], precision: str) -> dict[str, Any]:
    from sentence_transformers import SentenceTransformer

    library = SentenceTransformer(str(model_folder(DEFAULT_ENCODER)), device="cpu")
    packed = PackedBert(DEFAULT_ENCODER, 128, precision)
    timing, ours, theirs = race(partial(packed.encode, texts), partial(library.encode, list(texts)), 3)
    least_cosine = round(float(np.sum(ours * theirs, axis=1).min()), 4)
    return {"n_texts": len(texts), **timing, "least_cosine": least_cosine}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Time the package's BERT against sentence-transformers.")
    parser.add_argument("--texts", type=int, default=1000, help="the size of the sample of TagMyNews")
    parser.add_argument("--output", type=Path, help="a file in which to store the result")
    options = parser.parse_args(arguments)
    check_integer("--texts", options.texts, 1)
    texts = sample_of(load_benchmark("tagmynews"), options.texts).texts
    with one_thread():
        cases = {f"encoder, {precision}": encoder(texts, precision) for precision in PRECISIONS}
        result = {"format_version": FORMAT_VERSION, "cases": cases, "hardware": hardware()}
    print(
        text := json.dumps(result | {"commit": current_commit(), "date": date.today().isoformat()}, indent=1)
    )
    if options.output:
        with atomic_file(options.output) as draft:
            draft.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
