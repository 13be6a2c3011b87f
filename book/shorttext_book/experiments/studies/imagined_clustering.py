"""COTC with imagined texts, in chapter 10."""

from ..records import Experiment
from .grid import Variants, grid
from .topics import FLAN_T5

# The arguments under which each corpus's continuations ship.
IMAGINERS = FLAN_T5 | {"tweet": {"precision": "int8"}}
_CORPORA = ("tweet", "tagmynews", "stackoverflow")
_WAYS = {"As a view": "view", "As neighbours": "neighbours", "As extra words": "words"}
_CONTROLS: Variants = {
    "Own neighbours": ("imagined_cotc", {"way": "own neighbours"}),
    "Plain COTC": ("imagined_cotc", {"way": "plain"}),
}


def _ways(corpus: str) -> Variants:
    return {
        label: ("imagined_cotc", {"way": way, "imaginer": IMAGINERS[corpus]}) for label, way in _WAYS.items()
    } | _CONTROLS


_AS_TOPICS: Variants = {"COTC": ("cotc_topics", {})}

STUDIES: dict[str, list[Experiment]] = {
    "imagined_clustering": [run for corpus in _CORPORA for run in grid(_ways(corpus), [corpus], 3)],
    "cotc_as_topics": grid(_AS_TOPICS, ["tagmynews", "stackoverflow", "web_snippets"], 1),
}
