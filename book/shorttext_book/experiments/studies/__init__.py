"""The experiments behind each table of the book."""

from collections.abc import Collection
from typing import Any

from shorttext_core._checks import check_choice

from ..records import Experiment
from . import baselines, cotc, field, guided, imagined_clustering, paper_encoder, parts, topics
from .field import FIELD_CORPORA, HELD_OUT_CORPORA
from .grid import CORPORA, PAPER_CORPORA, SMALL_CORPORA

__all__ = [
    "CORPORA",
    "FIELD_CORPORA",
    "HELD_OUT_CORPORA",
    "PAPER_CORPORA",
    "SMALL_CORPORA",
    "STUDIES",
    "select",
]

STUDIES = (
    cotc.STUDIES
    | field.STUDIES
    | parts.STUDIES
    | baselines.STUDIES
    | paper_encoder.STUDIES
    | topics.STUDIES
    | imagined_clustering.STUDIES
    | guided.STUDIES
)


def select(
    studies: Collection[Any] | None,
    corpora: Collection[Any] | None = None,
    methods: Collection[Any] | None = None,
    seeds: Collection[Any] | None = None,
) -> list[Experiment]:
    """The runs that match, each once. ``None`` matches all; a method is a name or a table's label."""
    methods = methods and [topics.FORMER_LABELS.get(method, method) for method in methods]
    for study in studies or ():
        check_choice("study", study, STUDIES)
    runs = [run for study in studies or STUDIES for run in STUDIES[study]]
    for name, wanted, values_of in (
        ("corpus", corpora, lambda run: {run.corpus}),
        ("method", methods, lambda run: {run.method, run.label}),
        ("seed", seeds, lambda run: {run.seed}),
    ):
        if wanted:
            offered = sorted(set().union(*map(values_of, runs)))
            if not (runs := [run for run in runs if values_of(run) & set(wanted)]):
                raise ValueError(f"No such run has the {name} {list(wanted)}. The choices are {offered}.")
    return list({run.path(""): run for run in runs}.values())
