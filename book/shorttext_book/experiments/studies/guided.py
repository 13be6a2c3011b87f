"""The guided runs of chapter 12."""

from shorttext_core.io.field import FIELD

from ..coded_corpora import CODED
from ..records import Experiment
from .grid import Variants, grid

_ENGLISH = [name for name in FIELD if not name.startswith(("de_", "ja_"))]
_LEARNERS = {"Plain": "plain", "Probe": "probe", "BERTopic": "bertopic", "SetFit": "setfit", "COTC": "cotc"}


_CODED: Variants = {
    "ThemeModel, its own questions": ("coded", {"learner": "theme_model", "protocol": "asked"}),
    "ThemeModel, random rows": ("coded", {"learner": "theme_model", "protocol": "random"}),
    "Plain, random rows": ("coded", {"learner": "plain"}),
}


def _runs(
    protocol: str, labels: list[str], corpora: list[str], n_seeds: int, **more: bool
) -> list[Experiment]:
    variants = {
        label: ("guided", {"protocol": protocol, "learner": _LEARNERS[label], **more}) for label in labels
    }
    return grid(variants, corpora, n_seeds)


STUDIES = {
    "guided_examples": _runs("examples", ["Plain", "Probe", "BERTopic", "COTC"], list(FIELD), 3)
    + _runs("examples", ["SetFit"], _ENGLISH, 1),
    "guided_asked": _runs("asked", ["Probe", "COTC"], list(FIELD), 1),
    "guided_asked_unseen": _runs("asked", ["Probe", "COTC"], list(FIELD), 1, unseen=True),
    "guided_random": _runs("random", ["Plain", "COTC"], list(FIELD), 1, unseen=True),
    "guided_names": _runs("names", ["Plain", "Probe", "BERTopic", "COTC"], _ENGLISH, 1),
    "coded": grid(_CODED, CODED, 2)
    + grid({"SetFit, random rows": ("coded", {"learner": "setfit", "n_pairs": 5})}, CODED, 1),
    "halves": grid(
        {"Unguided": ("update", {"protocol": "halves"}), "Guided": ("update", {"protocol": "guided_halves"})},
        FIELD,
        2,
    ),
    "corrections": grid({"COTC": ("update", {"protocol": "corrections"})}, FIELD, 1),
    "new_theme": grid(
        {"COTC": ("update", {"protocol": "new_theme"})}, [*FIELD, "banking77_test", "tweet"], 3
    ),
}
