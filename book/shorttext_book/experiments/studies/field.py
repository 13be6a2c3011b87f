"""COTC and its peers on the field corpora, in chapter 6."""

from collections.abc import Iterable
from dataclasses import replace

from shorttext_core.io.field import FIELD, HELD_OUT
from shorttext_core.text.encoders import MULTILINGUAL_ENCODER

from ..records import Experiment
from .cotc import LARGER_ENCODERS
from .grid import Variants, grid

FIELD_CORPORA, HELD_OUT_CORPORA = tuple(FIELD), tuple(HELD_OUT)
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


_GIVEN_K: Variants = {"COTC": ("cotc", {}), "K-Means": ("kmeans", {}), "BERTopic": ("bertopic", {})}
_SMOOTHED: Variants = {
    "Smoothed K-Means": ("smoothed_kmeans", {}),
    "Smoothed linkage": ("smoothed_linkage", {}),
}
_CHOOSING_K: Variants = {
    "COTC, K chosen": ("cotc", {"n_clusters": "auto"}),
    "BERTopic's default": ("bertopic_default", {}),
    "EVoC": ("evoc", {}),
}

STUDIES = {
    "held_out": grid(_GIVEN_K | _SMOOTHED, HELD_OUT_CORPORA, 3),
    "held_out_auto": grid(_CHOOSING_K, HELD_OUT_CORPORA, 3),
    "held_out_parts": grid({"All variants": ("start_parts", {})}, HELD_OUT_CORPORA, 3),
    "field": same_encoder(_GIVEN_K),
    "field_smoothed": same_encoder(_SMOOTHED),
    "field_auto": same_encoder(_CHOOSING_K),
    "field_stability": same_encoder({"Nine tenths": ("cotc", {"n_clusters": "auto", "corpus_share": 0.9})}),
    "field_sizes": same_encoder(
        {sizes.title(): ("cotc", {"settings": {"cluster_sizes": sizes}}) for sizes in ("even", "uneven")},
        (*FIELD_CORPORA, "tweet", "banking77_test", "tagmynews"),
        n_seeds=1,
    ),
    "field_encoder": grid(LARGER_ENCODERS, _ENGLISH, 3),
}
