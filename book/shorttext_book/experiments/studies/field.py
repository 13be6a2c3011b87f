"""COTC and its peers on the field corpora, in chapter 6."""

from collections.abc import Iterable
from dataclasses import replace

from shorttext_core.io.field import FIELD
from shorttext_core.text.encoders import MULTILINGUAL_ENCODER

from ..records import Experiment
from .grid import Variants, grid

FIELD_CORPORA = tuple(FIELD)
_NOT_ENGLISH = ("de_xsid_intents", "ja_sib200")
_ENGLISH = tuple(name for name in FIELD_CORPORA if name not in _NOT_ENGLISH)


def same_encoder(
    variants: Variants, corpora: Iterable[str] = FIELD_CORPORA, n_seeds: int = 3
) -> list[Experiment]:
    """Every method gets the encoder that COTC would choose."""
    return [
        replace(run, arguments={**run.arguments, "encoder": MULTILINGUAL_ENCODER})
        if run.corpus in _NOT_ENGLISH
        else run
        for run in grid(variants, corpora, n_seeds)
    ]


STUDIES = {
    "field": same_encoder({"COTC": ("cotc", {}), "K-Means": ("kmeans", {}), "BERTopic": ("bertopic", {})}),
    "field_smoothed": same_encoder(
        {"Smoothed K-Means": ("smoothed_kmeans", {}), "Smoothed linkage": ("smoothed_linkage", {})}
    ),
    "field_auto": same_encoder(
        {
            "COTC, K chosen": ("cotc", {"n_clusters": "auto"}),
            "BERTopic's default": ("bertopic_default", {}),
            "EVoC": ("evoc", {}),
        }
    ),
    "field_stability": same_encoder({"Nine tenths": ("cotc", {"n_clusters": "auto", "corpus_share": 0.9})}),
    "field_sizes": same_encoder(
        {sizes.title(): ("cotc", {"settings": {"cluster_sizes": sizes}}) for sizes in ("even", "uneven")},
        (*FIELD_CORPORA, "tweet", "banking77_test", "tagmynews"),
        n_seeds=1,
    ),
    "field_encoder": grid({"all-mpnet-base-v2": ("cotc", {"encoder": "all-mpnet-base-v2"})}, _ENGLISH, 3),
}
