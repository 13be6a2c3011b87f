"""COTC and its baselines on the encoder of Li et al. (2024), in chapter 6."""

from typing import Any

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


def _published_cotc(corpus: str) -> dict[str, Any]:
    init, epsilon2 = PUBLISHED_INIT[corpus], PUBLISHED_EPSILON2[corpus]
    return {"preset": "paper", "init": init, "clean": False, "epsilon2": epsilon2}


def _as_published(corpus: str) -> list[Experiment]:
    """One seed, since a run takes a CPU hours."""
    transport = {"epsilon2": PUBLISHED_EPSILON2[corpus]}
    variants: Variants = {
        "paper": ("cotc", _published_cotc(corpus)),
        "RSTC": ("rstc", {"fine_tune": True, **transport}),
        "SCCL": ("sccl", {"fine_tune": True}),
    }
    return _on_it(variants, corpus, 1)


_RSTC_ON_TWEET = {"recipe": "authors", "epsilon2": PUBLISHED_EPSILON2["tweet"]}
_AUTHORS_FINE_TUNED: Variants = {
    "RSTC, fine-tuned": ("rstc", _RSTC_ON_TWEET | {"fine_tune": True}),
    "SCCL, fine-tuned": ("sccl", {"recipe": "authors", "fine_tune": True}),
}
# The first epochs of the published run, which goes on until under 1% of the texts change cluster.
_STOPPED_EARLY: Variants = {
    "paper, stopped early": ("cotc", _published_cotc("googlenews_t") | {"settings": {"tolerance": 0.03}})
}

STUDIES = {
    "authors_recipes": _on_it({"RSTC, frozen": ("rstc", _RSTC_ON_TWEET)} | _AUTHORS_FINE_TUNED, "tweet", 1),
    "stopped_early": _on_it(_STOPPED_EARLY, "googlenews_t", 1),
    "paper_encoder": [run for corpus in PAPER_CORPORA for run in _frozen(corpus)],
    "as_published": [run for corpus in PAPER_CORPORA[::-1] for run in _as_published(corpus)],
}
