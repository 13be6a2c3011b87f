"""The corpora of the clustering studies, and the product of variants, corpora and seeds."""

from collections.abc import Iterable
from typing import Any

from ..records import Experiment

# A table's label: the method and its arguments.
Variants = dict[str, tuple[str, dict[str, Any]]]

PAPER_CORPORA = (
    "agnews", "search_snippets", "stackoverflow", "biomedical",
    "googlenews_ts", "googlenews_t", "googlenews_s", "tweet",
)  # fmt: skip
CORPORA = (*PAPER_CORPORA, "banking77_test", "tagmynews")
# One corpus for each kind of start, all small enough for many runs on a CPU.
SMALL_CORPORA = ("tweet", "banking77_test", "tagmynews")


def grid(variants: Variants, corpora: Iterable[str], n_seeds: int, cold: bool = False) -> list[Experiment]:
    return [
        Experiment(method, corpus, seed, arguments, cold, label)
        for seed in range(n_seeds)
        for corpus in corpora
        for label, (method, arguments) in variants.items()
    ]
