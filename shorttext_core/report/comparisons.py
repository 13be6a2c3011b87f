"""The themes set against a column of dates, groups or known labels, or against other themes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._options import option
from ..io.tables import TextTable
from ..io.tables.cells import column_texts
from ..io.tables.columns import find_column, name_key, positions_named
from ..io.tables.limits import UnreadableError
from ..metrics import clustering_accuracy, nmi
from ..themes.names import theme_key
from .findings import Findings
from .label_cells import NO_MODEL, ThemeNames
from .masking import mask
from .periods import periods_of
from .wording import some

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


def columns_of(
    table: TextTable, names: object, parameter: str, themes: ThemeNames = NO_MODEL
) -> list[pd.Series | str]:
    """The columns in a list, or in a string with commas between them, unless that is itself a name.

    A name that is no column's may mean one of ``themes``, as it would in a label. It gives the theme's present name.
    """

    def theme_named(name: object) -> str | None:
        meant = None if positions_named(table.frame, name) else themes.meant(str(name))
        return meant[0] if meant and len(meant) == 1 else None

    def resolve(name: object) -> pd.Series | str:
        if (theme := theme_named(name)) and themes.multi_label:
            return theme
        try:
            return column_of(table, name, parameter)
        except ValueError as error:
            if theme:
                raise ValueError(
                    f"{error} A breakdown by a theme needs {option('multi_label', True)}."
                ) from None
            if themes.multi_label and themes.current:
                raise ValueError(
                    f"{error} It may also name one of the themes, {some(themes.current, 40)}."
                ) from None
            raise

    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [] if names is None else [names]
    found: list[pd.Series | str] = []
    for name in names:
        is_list = isinstance(name, str) and not positions_named(table.frame, name) and not theme_named(name)
        found += map(resolve, filter(None, map(str.strip, str(name).split(","))) if is_list else [name])
    return list({getattr(one, "name", one): one for one in found}.values())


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
    """In a breakdown by themes, the other themes are the groups, and the named ones are counted within them."""

    column: str
    members: pd.DataFrame  # whether each input row is a response in each group
    shares: pd.DataFrame  # of each theme (by id) in each group
    counts: pd.DataFrame  # the rows of each theme (by id) that are in each group, or have each named theme
    is_time: bool = False
    is_themes: bool = False

    @property
    def totals(self) -> pd.Series:
        return self.members.sum()

    @property
    def named(self) -> list[str]:
        """The groups but those of the rows that have no value, or a rare one."""
        return [group for group in self.members if group not in (OTHER, BLANK)]

    @property
    def is_trend(self) -> bool:
        return self.is_time and len(self.named) > 1


def mean_probabilities(findings: Findings, members: pd.DataFrame, ids: Sequence[int]) -> pd.DataFrame:
    """Of each of the themes ``ids`` in each group."""
    return findings.probabilities[ids].T @ members.astype(float) / members.sum()


def _counts(findings: Findings, members: pd.DataFrame) -> pd.DataFrame:
    counts = {group: findings.assigned[is_member].sum() for group, is_member in members.items()}
    return pd.DataFrame(counts).loc[findings.clusters.index]


def break_down(findings: Findings, values: pd.Series, *, masked: bool = False) -> Breakdown:
    groups, is_time = groups_of(values, masked=masked)
    members = pd.get_dummies(groups.where(findings.rows["is_response"]).cat.remove_unused_categories())
    members, column = members.rename(columns=str), " ".join(str(values.name).split())
    shares = mean_probabilities(findings, members, findings.clusters.index).pipe(findings.corrected)
    return Breakdown(mask(column) if masked else column, members, shares, _counts(findings, members), is_time)


def _by_themes(findings: Findings, names: Sequence[str]) -> Breakdown:
    known = {theme_key(name): theme for theme, name in findings.description.themes["name"].items()}
    if unknown := [name for name in names if theme_key(name) not in known]:
        raise ValueError(f"A breakdown names {some(unknown)}, which is neither a column nor a theme.")
    ids = list(dict.fromkeys(known[theme_key(name)] for name in names))
    members = findings.assigned[findings.clusters.index.drop(ids)].loc[:, lambda members: members.any()]
    shares = mean_probabilities(findings, members, ids).pipe(findings.corrected)
    counts = _counts(findings, findings.assigned[ids]).rename(columns=findings.name)
    return Breakdown(" / ".join(counts), members, shares, counts, is_themes=True)


def breakdowns_of(
    findings: Findings, wanted: Sequence[pd.Series | str], *, masked: bool = False
) -> list[Breakdown]:
    """One breakdown for each column that ``columns_of`` found, and one for all its themes."""
    found = [break_down(findings, one, masked=masked) for one in wanted if not isinstance(one, str)]
    themes = [one for one in wanted if isinstance(one, str)]
    return [*found, _by_themes(findings, themes)] if themes else found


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
