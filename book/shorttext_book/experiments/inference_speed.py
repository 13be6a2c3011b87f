"""Each inference path that the package writes itself, against the library call that it replaces.

The two sides take turns on the same texts, on one thread, and each is given its least process CPU time, so that other
work on the machine matters little. Loading is not counted. To remake the stored result, in about ten minutes::

    python -m shorttext_book.experiments.inference_speed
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
import torch

from shorttext_core._int8 import one_thread
from shorttext_core.imagination import Imaginer
from shorttext_core.imagination.generation import Generator
from shorttext_core.io.atomic import atomic_file
from shorttext_core.io.benchmarks import load_benchmark
from shorttext_core.text.bert import PackedBert
from shorttext_core.text.encoders import DEFAULT_ENCODER
from shorttext_core.text.pretrained import model_folder

from .imagined import sample_of
from .records import FORMAT_VERSION, current_commit, hardware
from .studies.topics import PAPER_BART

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


def generator(texts: Sequence[str], **settings: Any) -> dict[str, Any]:
    """The largest batch that ``Imaginer`` makes of the texts, with the same weights and draws on both sides."""
    imaginer = Imaginer(**settings)
    writer = Generator(imaginer.model, imaginer._decoding(), torch.device("cpu"), imaginer.precision)
    batch = max(writer.batches(texts), key=len)
    writer.network  # noqa: B018
    runs = (partial(writer.new_tokens, batch, own_loop=own) for own in (True, False))
    timing, ours, theirs = race(*runs, rounds=2)
    n_same = sum(a == b for a, b in zip(writer.decode(ours), writer.decode(theirs), strict=True))
    return {"n_texts": len(batch), **timing, "n_same": n_same}


# Each case has the size of its sample of TagMyNews.
CASES: dict[str, tuple[int, Callable[[Sequence[str]], dict[str, Any]]]] = {
    "encoder, float32": (1000, partial(encoder, precision="float32")),
    "encoder, int8": (1000, partial(encoder, precision="int8")),
    "sampling, float32": (96, generator),
    "sampling, int8": (256, partial(generator, precision="int8")),
    "beams, float32": (16, partial(generator, model="bart-large-cnn")),
    "beams, int8": (64, partial(generator, **PAPER_BART)),
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Time the package's inference paths against the libraries'.")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    parser.add_argument("--output", type=Path, default=STORED, help="by default, the package's own file")
    options = parser.parse_args(arguments)
    corpus, cases = load_benchmark("tagmynews"), {}
    about = {"commit": current_commit(), "date": date.today().isoformat()}
    with one_thread():
        for name in options.only:
            n_texts, measure = CASES[name]
            cases[name] = measure(sample_of(corpus, n_texts).texts)
            print(name, cases[name], flush=True)
        result = {"format_version": FORMAT_VERSION, "cases": cases, "hardware": hardware(), **about}
    with atomic_file(options.output) as draft:
        draft.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
