"""The clusters set against another column: of dates, of groups, or of known labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..io.tables import TextTable
from ..io.tables.cells import column_texts
from ..io.tables.columns import find_column, name_key, positions_named
from ..io.tables.limits import UnreadableError
from ..metrics import clustering_accuracy, nmi
from .findings import Findings
from .masking import mask
from .periods import periods_of

BLANK, OTHER = "(blank)", "(other)"

_MAX_GROUPS = 13
_MAX_NUMBERS = 24  # so few are codes or hours, which ranges would blur


def cells_of(frame: pd.DataFrame, name: object, parameter: str) -> pd.Series:
    """A column as trimmed strings. ``parameter`` is what an error blames."""
    try:
        column = frame.iloc[:, find_column(frame, name)]
        return pd.Series(column_texts(column), name=column.name, dtype=object)
    except UnreadableError as error:
        raise ValueError(f"{parameter} does not fit the file: {error}") from None


def column_of(table: TextTable, name: object, parameter: str) -> pd.Series:
    """``cells_of`` a column that must hold something."""
    values = cells_of(table.frame, name, parameter)
    if not values.any():
        raise ValueError(f"{parameter} is {values.name!r}, and that column is empty.")
    return values


def columns_of(table: TextTable, names: Any, parameter: str) -> list[pd.Series]:
    """The columns in a list, or in a string with commas between them, unless that is itself a column's name."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [] if names is None else [names]
    columns = []
    for name in names:
        is_list = isinstance(name, str) and not positions_named(table.frame, name)
        parts = filter(None, map(str.strip, name.split(","))) if is_list else [name]
        columns += [column_of(table, part, parameter) for part in parts]
    return list({column.name: column for column in columns}.values())


def _ranges(numbers: pd.Series) -> pd.Series:
    bins = numbers if numbers.nunique() <= _MAX_NUMBERS else pd.qcut(numbers, 5, duplicates="drop")
    ends = numbers.groupby(bins, observed=True).agg(["min", "max"])
    labels = [" to ".join(dict.fromkeys(f"{end:.15g}" for end in pair)) for pair in ends.to_numpy()]
    return pd.Series(pd.Categorical.from_codes(ends.index.get_indexer(bins), labels), numbers.index)


def _commonest(values: pd.Series) -> pd.Series:
    """The most frequent values, where spellings that differ only in case or spacing count as one."""
    spelling: dict[str, str] = {}
    for value in values.value_counts().index:
        spelling.setdefault(name_key(value), " ".join(value.split()))
    values = values.map({value: spelling[name_key(value)] for value in values.unique()})
    kept = values[values != ""].value_counts().index[:_MAX_GROUPS]
    return values.where(values.isin(kept)).astype(pd.CategoricalDtype(kept))


def groups_of(values: pd.Series, *, masked: bool = False) -> tuple[pd.Series, bool]:
    """A few groups, and whether they are periods. Numbers give ranges, and all else its commonest values."""
    groups = periods = periods_of(values)
    if groups is None:
        values = values.map(mask) if masked else values
        numbers = pd.to_numeric(values, errors="coerce")
        is_numeric = np.isfinite(numbers).sum() > 0.6 * (values != "").sum()
        is_code = values.str.match(r"0\d").any()
        groups = (
            _ranges(numbers.where(np.isfinite(numbers))) if is_numeric and not is_code else _commonest(values)
        )
    groups = groups.cat.set_categories(list(dict.fromkeys([*groups.cat.categories, OTHER, BLANK])))
    return groups.fillna(OTHER).mask(values == "", BLANK).rename(values.name), periods is not None


@dataclass(frozen=True, eq=False)
class Breakdown:
    column: str
    counts: pd.DataFrame  # texts of each cluster (rows, by id) in each group (columns)
    is_time: bool

    @property
    def named(self) -> pd.DataFrame:
        """The counts without the rows that have no value, or a rare one."""
        return self.counts.drop(columns=[OTHER, BLANK], errors="ignore")

    @property
    def is_trend(self) -> bool:
        return self.is_time and self.named.shape[1] > 1


def break_down(findings: Findings, values: pd.Series, *, masked: bool = False) -> Breakdown:
    groups, is_time = groups_of(values, masked=masked)
    answered = findings.rows["cluster"] >= 0
    counts = pd.crosstab(findings.rows["cluster"][answered], groups[answered])
    counts = counts.loc[:, counts.any()].reindex(findings.clusters.index, fill_value=0)
    column = " ".join(str(values.name).split())
    return Breakdown(mask(column) if masked else column, counts.rename(columns=str), is_time)


@dataclass(frozen=True, eq=False)
class Scores:
    column: str
    n_texts: int
    n_labels: int
    accuracy: float
    nmi: float
    matches: pd.DataFrame  # for each cluster, by id: its commonest label, and that label's share


def score(findings: Findings, labels: pd.Series, *, masked: bool = False) -> Scores:
    """Compare the clusters with known labels, over the rows that have both."""
    both = (findings.rows["cluster"] >= 0) & (labels != "")
    if not both.any():
        raise ValueError(f"No row has both a text and a value in {labels.name!r}.")
    clusters, known = findings.rows["cluster"][both], labels[both]
    shares = known.groupby(clusters).value_counts(normalize=True).groupby(level=0).head(1)
    commonest = shares.index.get_level_values(1).map(mask if masked else str)
    matches = pd.DataFrame({"label": commonest, "share": shares.to_numpy()}, shares.index.get_level_values(0))
    matches = matches.reindex(findings.clusters.index).dropna()
    codes, distinct = pd.factorize(known)
    accuracy, information = clustering_accuracy(codes, clusters), nmi(codes, clusters)
    return Scores(str(labels.name), len(known), len(distinct), accuracy, information, matches)
