"""The guided runs of chapter 12."""

from shorttext_core.io.field import FIELD

from ..records import Experiment
from .grid import grid

_ENGLISH = [name for name in FIELD if not name.startswith(("de_", "ja_"))]
_LEARNERS = {"Plain": "plain", "Probe": "probe", "BERTopic": "bertopic", "SetFit": "setfit", "COTC": "cotc"}


def _runs(protocol: str, labels: list[str], corpora: list[str], n_seeds: int) -> list[Experiment]:
    variants = {label: ("guided", {"protocol": protocol, "learner": _LEARNERS[label]}) for label in labels}
    return grid(variants, corpora, n_seeds)


STUDIES = {
    "guided_examples": _runs("examples", ["Plain", "Probe", "BERTopic", "COTC"], list(FIELD), 3)
    + _runs("examples", ["SetFit"], list(FIELD), 1),
    "guided_asked": _runs("asked", ["Probe", "COTC"], list(FIELD), 1),
    "guided_random": _runs("random", ["Plain", "COTC"], list(FIELD), 1),
    "guided_names": _runs("names", ["Plain", "Probe", "BERTopic", "COTC"], _ENGLISH, 1),
    "corrections": grid({"COTC": ("update", {"protocol": "corrections"})}, FIELD, 1),
    "new_theme": grid(
        {"COTC": ("update", {"protocol": "new_theme"})}, [*FIELD, "banking77_test", "tweet"], 3
    ),
}
