"""How fast each engine writes, with one model, one decoding and the same texts.

The engines take turns on one thread, and each is given its least process CPU time. To remake the stored result::

    python -m shorttext_book.experiments.generation_speed
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import torch

from shorttext_core._checks import check_integer
from shorttext_core._int8 import one_thread
from shorttext_core._parts import parts
from shorttext_core._runtime import seeded
from shorttext_core.imagination import Imaginer
from shorttext_core.imagination.generation import Generator
from shorttext_core.imagination.sampling import NO_REPEAT
from shorttext_core.io.atomic import atomic_file
from shorttext_core.io.benchmarks import NAMES, Corpus, load_benchmark
from shorttext_core.text.pretrained import quiet_transformers

from .imagined import imagination_settings, sample_of
from .records import FORMAT_VERSION, current_commit, hardware

STORED = Path(__file__).with_name("generation_speed.json")

_PLAIN_BATCH = 64
_TEXTS_COMPARED = 32
_ROUNDS = 2

Tokens = list[list[int]]


def _library_generate(generator: Generator, texts: Sequence[str]) -> Tokens:
    """The library's own sampling, with the same top k, temperature, length and ban on repeats."""
    decoding, batch = generator.decoding, generator.pad(texts)
    with quiet_transformers(), seeded(decoding.seed):
        output = generator.network.generate(
            **batch,
            do_sample=True,
            top_k=decoding.top_k,
            temperature=decoding.temperature,
            min_new_tokens=decoding.max_new_tokens,
            max_new_tokens=decoding.max_new_tokens,
            no_repeat_ngram_size=NO_REPEAT,
            pad_token_id=generator.tokenizer.pad_token_id,
        )
    return output[:, -decoding.max_new_tokens :].tolist()


def _in_corpus_order(texts: Sequence[str]) -> list[Sequence[str]]:
    return [texts[rows] for rows in parts(len(texts), _PLAIN_BATCH)]


def _timed(
    write: Callable[..., Tokens], batches: Callable[..., Any], texts: Sequence[str]
) -> dict[str, float]:
    started = time.process_time()
    n_tokens = sum(len(row) for batch in batches(texts) for row in write(batch))
    seconds = time.process_time() - started
    return {
        "tokens": n_tokens,
        "seconds": round(seconds, 3),
        "tokens_per_second": round(n_tokens / seconds, 1),
    }


@torch.inference_mode()
def next_token_probabilities(generator: Generator, text: str, tokens: Sequence[int]) -> torch.Tensor:
    """The model's distribution, over its whole list, before each of ``tokens``."""
    prompt, written = torch.tensor([generator.prompt_ids(text)]), torch.tensor([tokens])
    if generator.continues_prompt:
        logits = generator.network(torch.cat([prompt, written[:, :-1]], dim=1)).logits
    else:
        logits = generator.network(prompt, labels=written).logits
    return logits[0, -len(tokens) :].softmax(dim=1)


def total_variation(exact: Generator, rounded: Generator, texts: Sequence[str]) -> float:
    """The mean share of probability that one model moves to other tokens, along the other's continuations."""
    distances = []
    for text, tokens in zip(texts, exact.new_tokens(texts), strict=True):
        first, second = (next_token_probabilities(each, text, tokens) for each in (exact, rounded))
        distances.append((first - second).abs().sum(dim=1) / 2)
    return float(torch.cat(distances).mean())


def measure(corpus: Corpus, imaginer: Imaginer) -> dict[str, Any]:
    """Time each engine on the CPU, one after another and past every cache. Loading is timed apart."""
    generators, set_up = {}, {}
    for precision in ("float32", "int8"):
        started = time.process_time()
        generators[precision] = Generator(
            imaginer.model, imaginer._decoding(), torch.device("cpu"), precision
        )
        # The first call reads the weights from disk.
        generators[precision].new_tokens(corpus.texts[:1])
        set_up[precision] = round(time.process_time() - started, 1)
    exact, rounded = generators.values()
    engines: dict[str, tuple[Callable[..., Tokens], Callable[..., Any]]] = {
        "generate": (partial(_library_generate, exact), _in_corpus_order),
        "Imaginer, float32": (exact.new_tokens, exact.batches),
        "Imaginer, int8": (rounded.new_tokens, rounded.batches),
    }
    rounds = [
        {name: _timed(*engine, corpus.texts) for name, engine in engines.items()} for _ in range(_ROUNDS)
    ]
    return {
        "format_version": FORMAT_VERSION,
        "corpus": corpus.name,
        "n_texts": len(corpus.texts),
        "settings": imagination_settings(imaginer) | {"plain_batch_size": _PLAIN_BATCH},
        "engines": {name: min((one[name] for one in rounds), key=itemgetter("seconds")) for name in engines},
        "set_up_seconds": set_up,
        "int8_total_variation": round(total_variation(exact, rounded, corpus.texts[:_TEXTS_COMPARED]), 5),
        "hardware": hardware() | {"gpu": None},
        "commit": current_commit(),
        "date": date.today().isoformat(),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Time the generation engines and store the result.")
    parser.add_argument("--model", default=Imaginer().model)
    parser.add_argument("--corpus", default="tagmynews", choices=NAMES)
    parser.add_argument("--texts", type=int, default=384, help="the size of the sample")
    parser.add_argument("--output", type=Path, default=STORED, help="by default, the package's own file")
    options = parser.parse_args(arguments)
    check_integer("--texts", options.texts, 1)
    corpus = sample_of(load_benchmark(options.corpus), options.texts)
    with one_thread():
        result = measure(corpus, Imaginer(options.model, num_beams=1))
    with atomic_file(options.output) as draft:
        draft.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
    for name, timing in result["engines"].items():
        print(f"{name}: {timing['tokens_per_second']:,.0f} tokens a second")


if __name__ == "__main__":
    main()
