"""COTC and its baselines on the encoder of Li et al. (2024), in chapter 6."""

from ..records import Experiment
from .baselines import PUBLISHED_EPSILON2, PUBLISHED_INIT
from .grid import PAPER_CORPORA, Variants, grid

PAPER_ENCODER = "sentence-transformers/distilbert-base-nli-stsb-mean-tokens"


def _on_it(variants: Variants, corpus: str, n_seeds: int) -> list[Experiment]:
    named = {label: (method, own | {"encoder": PAPER_ENCODER}) for label, (method, own) in variants.items()}
    return grid(named, [corpus], n_seeds)


def _frozen(corpus: str) -> list[Experiment]:
    transport = {"epsilon2": PUBLISHED_EPSILON2[corpus]}
    return _on_it({"K-Means": ("kmeans", {}), "RSTC": ("rstc", transport), "COTC": ("cotc", {})}, corpus, 3)


def _as_published(corpus: str) -> list[Experiment]:
    """One seed, since a run takes a CPU hours."""
    transport = {"epsilon2": PUBLISHED_EPSILON2[corpus]}
    variants: Variants = {
        "paper": ("cotc", {"preset": "paper", "init": PUBLISHED_INIT[corpus], "clean": False, **transport}),
        "RSTC": ("rstc", {"fine_tune": True, **transport}),
        "SCCL": ("sccl", {"fine_tune": True}),
    }
    return _on_it(variants, corpus, 1)


_RSTC_ON_TWEET = {"recipe": "authors", "epsilon2": PUBLISHED_EPSILON2["tweet"]}
_AUTHORS_FINE_TUNED: Variants = {
    "RSTC, fine-tuned": ("rstc", _RSTC_ON_TWEET | {"fine_tune": True}),
    "SCCL, fine-tuned": ("sccl", {"recipe": "authors", "fine_tune": True}),
}

STUDIES = {
    "authors_recipes": _on_it({"RSTC, frozen": ("rstc", _RSTC_ON_TWEET)} | _AUTHORS_FINE_TUNED, "tweet", 1),
    "paper_encoder": [run for corpus in PAPER_CORPORA for run in _frozen(corpus)],
    "as_published": [run for corpus in PAPER_CORPORA[::-1] for run in _as_published(corpus)],
}
