"""How a chapter reads its studies, and reruns the cells of their tables that its parameters name."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from ..experiments.records import PACKAGED_RECORDS, Experiment, Folder, results
from ..experiments.run import run_experiment, stale_settings
from ..experiments.studies import STUDIES, select
from .notices import say


@dataclass
class Records:
    """The book's records. With ``retrain``, the chosen runs are made in ``folder`` and stand in for the book's.

    ``method`` is a method's name or a table's label. Each choice may be ``"all"``.
    """

    folder: Folder = PACKAGED_RECORDS
    retrain: bool = False
    study: str = "all"
    corpus: str = "all"
    method: str = "all"
    seed: int | str = "all"

    def __post_init__(self) -> None:
        choices = (self.study, self.corpus, self.method, self.seed)
        self._chosen = select(*(None if one == "all" else [one] for one in choices)) if self.retrain else []

    def _folder_of(self, experiment: Experiment, lacking: set[str]) -> Folder:
        if experiment not in self._chosen:
            return PACKAGED_RECORDS
        try:
            run_experiment(experiment, self.folder)
        except ImportError as error:
            lacking.add(f"{experiment.label} keeps its stored runs. {error}")
            return PACKAGED_RECORDS
        return self.folder

    def load(self, study: str) -> pd.DataFrame:
        """One row for each recorded run, as ``results`` gives them, with a column ``stale``."""
        lacking: set[str] = set()
        runs = pd.concat([results([one], self._folder_of(one, lacking)) for one in STUDIES[study]])
        runs = runs[runs["ran"]].reset_index(drop=True)
        changed = [stale_settings(run) for run in runs.to_dict("records")]
        runs["stale"] = [bool(names) for names in changed]
        for notice in sorted(lacking):
            say(f"> {notice}")
        if runs["stale"].any():
            names = ", ".join(f"`{name}`" for name in sorted(set().union(*changed)))
            say(
                f"> **Stale:** {runs['stale'].sum()} of the {len(runs)} records of `{study}` were made with "
                f"other values of {names} than today's. They are those of "
                f"{', '.join(runs.loc[runs['stale'], 'label'].unique())}."
            )
        return runs


def _differ(machines: list[dict[str, str]]) -> bool:
    """One name can cover several generations of a CPU, which their arithmetic tells apart."""
    return any(len({one[key] for one in machines if key in one}) > 1 for key in ("cpu", "fine_tunes_in"))


def machines_of(runs: Mapping[str, pd.DataFrame]) -> str:
    """A sentence that names the studies whose records come from more than one kind of CPU."""
    mixed = [f"`{name}`" for name, own in runs.items() if _differ(list(own.get("hardware", [])))]
    if not mixed:
        return "Each study was recorded on one kind of CPU."
    return f"The records of {', '.join(mixed)} come from more than one kind of CPU."
