"""COTC and its baselines on the encoder of Li et al. (2024), in chapter 6."""

from typing import Any

from ..records import Experiment
from .baselines import PUBLISHED_EPSILON2, PUBLISHED_INIT
from .cotc import ABLATION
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


def _table_2(corpus: str) -> list[Experiment]:
    """The paper's ablation, fine-tuned. Joint is the method as published."""
    variants: Variants = {
        name: ("cotc_parts", _published_cotc(corpus) | {"settings": ABLATION[name]})
        for name in ("Joint", "Basis", "Graph", "Align")
    }
    return _on_it(variants, corpus, 1)


def _by_the_authors(corpus: str) -> list[Experiment]:
    rstc = {"recipe": "authors", "epsilon2": PUBLISHED_EPSILON2[corpus]}
    variants: Variants = {
        **({"RSTC, frozen": ("rstc", rstc)} if corpus == "tweet" else {}),
        "RSTC, fine-tuned": ("rstc", rstc | {"fine_tune": True}),
        "SCCL, fine-tuned": ("sccl", {"recipe": "authors", "fine_tune": True}),
    }
    return _on_it(variants, corpus, 1)


# The first epochs of the published run, which goes on until under 1% of the texts change cluster.
_STOPPED_EARLY: Variants = {
    "paper, stopped early": ("cotc", _published_cotc("googlenews_t") | {"settings": {"tolerance": 0.03}})
}

STUDIES = {
    "authors_recipes": [run for corpus in PAPER_CORPORA[::-1] for run in _by_the_authors(corpus)],
    "ablation_fine_tuned": [run for corpus in PAPER_CORPORA[::-1] for run in _table_2(corpus)],
    "stopped_early": _on_it(_STOPPED_EARLY, "googlenews_t", 1),
    "paper_encoder": [run for corpus in PAPER_CORPORA for run in _frozen(corpus)],
    "as_published": [run for corpus in PAPER_CORPORA[::-1] for run in _as_published(corpus)],
}
