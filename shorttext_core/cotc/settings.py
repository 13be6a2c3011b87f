"""Every number in COTC's training, and the three presets (chapter 5)."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from .._checks import check_choice, check_integer, check_number, resolve_preset

_CHOICES = {
    "cluster_sizes": ("auto", "even", "uneven"),
    "encoder_precision": ("auto", "float32", "int8"),
    "architecture": ("small", "paper"),
    "objective": ("unified", "joint", "alternating"),
    "vae_graph": ("both", "tfidf"),
}
_MAY_BE_ZERO = {
    "embedding_dropout", "elbo_weight", "alignment_weight", "tolerance",
    "vae_epochs", "frozen_epochs", "fine_tune_epochs", "whole_corpus_epochs",
    "tfidf_weight_in_graph", "smoothing_rounds", "gap_steepness", "size_pull",
}  # fmt: skip


@dataclass(frozen=True)
class Settings:
    """The defaults are the ``fast`` preset. Equation numbers are those of Li et al. (2024)."""

    # The two views.
    max_tokens: int = 128
    encoder_precision: str = "auto"  # int8 for 2,000 texts or more on an x86 CPU, otherwise float32
    max_words: int = 2048
    sublinear_tf: bool = True
    n_neighbours: int = 10
    tfidf_weight_in_graph: float = 0.5
    trusted_word_coverage: float = 0.55  # under this share of known words, TF-IDF counts for less
    augmenter: str = "distilbert/distilbert-base-uncased"

    # The start. Its clusters are "even" or "uneven" in size; "auto" compares `unevenness` with `uneven_above`.
    start_neighbours: int = 15
    smoothing_rounds: int = 3
    cluster_sizes: str = "auto"
    uneven_above: float = 0.125
    near_distance: float = 0.2  # by cosine: nearer clusters are one theme, and those beyond the next are two
    far_distance: float = 0.5
    gap_steepness: float = 30.0
    size_pull: float = 0.02

    # Choosing K. The prior is log-normal about a multiple of √N. Evidence counts for more in a larger corpus.
    k_prior_factor: float = 0.45
    k_prior_width: float = 1.3
    k_evidence_weight: float = 3.3
    k_believed_from: int = 2000
    k_scale_ratio: float = 3.0

    # The networks. "paper" is Tables 10 and 11; "small" has one shared layer on each side.
    architecture: str = "small"
    embedding_dropout: float = 0.2
    standardised: bool = True  # the heads read embeddings less the corpus's mean, and over its spread

    # The objective.
    objective: str = "unified"  # eq 22; or "joint" (eq 19), or "alternating" (eq 10 and 18)
    exchange_graphs: bool = True  # False: neither module learns from the other's neighbours
    elbo_weight: float = 0.1  # λ1
    alignment_weight: float = 1.0  # λ2; the unified objective has none
    temperature: float = 0.5
    gumbel_temperature: float | None = None  # None takes the exact sum over clusters
    epsilon1: float = 0.1
    usual_epsilon2: float = 0.01
    weak_epsilon2: float = 0.001  # taken where the usual one would move more than this share of the start:
    moved_by_transport: float = 0.02

    # Pre-training. The VAE learns its words and a fixed graph; the heads learn the start.
    vae_epochs: int = 2
    vae_graph: str = "both"  # or "tfidf"
    vae_kl_weight: float = 0.1
    head_steps: int = 300
    head_epochs: int | None = 6  # a small corpus needs fewer steps; None sets no limit
    start_rate: float = 8e-3
    pretrain_projection: bool = True  # False: only the cluster head learns, by cross-entropy alone

    # Co-training: first with the encoder frozen, then fine-tuning it. Each stage stops early once
    # fewer than `tolerance` of the texts change cluster in an epoch.
    frozen_epochs: int = 4
    fine_tune_epochs: int = 0
    min_steps_per_epoch: int = 6
    tolerance: float = 0.005
    label_refreshes: int = 8
    graph_refreshes: int = 2
    exact_search_size: int = 5000  # on a CPU, the graphs of more texts are refreshed from an index
    batch_size: int = 128
    encoder_rate: float = 5e-6
    head_rate: float = 2e-3
    vae_rate: float = 6e-3
    mixture_rate: float = 1e-3
    falling_rates: bool = True  # the heads' rate falls to zero over a stage, to quiet small batches

    # Take neighbours from the starting graph as far as the TF-IDF graph proves less reliable.
    anchored: bool = True

    # A larger corpus is first fitted on a sample of this size, and then trained whole for a few epochs.
    sample_size: int = 25_000
    sampled_per_cluster: int = 10
    whole_corpus_epochs: int = 1
    whole_corpus_size: int = 250_000  # those epochs see no more texts than this; the others are only assigned
    whole_label_refreshes: int = 4  # few, since the sample has done the early, quick learning
    whole_graph_refreshes: int = 1
    anchor_size: int = 96

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if name in _CHOICES:
                check_choice(name, value, _CHOICES[name])
            elif field.type is bool:
                check_choice(name, value, (True, False))
            elif field.type is int:
                check_integer(name, value, 0 if name in _MAY_BE_ZERO else 1)
            elif name == "head_epochs":
                check_integer(name, value, 1, also=[None])
            elif name == "embedding_dropout":
                check_number(name, value, allow_zero=True, below=1)
            elif field.type is not str:
                may_be_none = [None] if name == "gumbel_temperature" else []
                check_number(name, value, allow_zero=name in _MAY_BE_ZERO, also=may_be_none)


PRESETS = {
    "fast": Settings(),
    "full": Settings(fine_tune_epochs=10),
    "paper": Settings(
        max_tokens=32,
        sublinear_tf=False,
        architecture="paper",
        standardised=False,
        embedding_dropout=0.0,
        gumbel_temperature=0.5,
        vae_epochs=50,
        vae_graph="tfidf",
        head_steps=100,
        head_epochs=None,
        start_rate=5e-4,
        pretrain_projection=False,
        frozen_epochs=0,
        fine_tune_epochs=25,
        min_steps_per_epoch=1,
        tolerance=0.01,
        label_refreshes=100,
        graph_refreshes=100,
        exact_search_size=25_000,
        head_rate=5e-4,
        vae_rate=1e-3,
        mixture_rate=1e-5,
        falling_rates=False,
        anchored=False,
    ),
}


def resolve_settings(preset: str, overrides: Mapping[str, Any] | None) -> Settings:
    return resolve_preset(PRESETS, preset, overrides)
