"""The clusters set against something else: a column of groups, a column of labels, or a topic model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import as_texts, distinct_texts, warn
from ..io.tables import TextTable
from ..io.tables.columns import cell_text, find_column
from ..io.tables.limits import UnreadableError
from ..metrics import clustering_accuracy, nmi
from .findings import NO_ANSWER, Findings, varied
from .masking import mask

BLANK, OTHER = "(blank)", "(other)"

_MAX_GROUPS = 13
_MAX_NUMBERS = 24  # so few are codes or hours, which ranges would blur
_MOSTLY = 0.9
_DATE = re.compile(
    r"(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4}|\d{4}[-/.]\d\d?[-/.]\d)(?:[T, ].*)?"
)
_DATE_FORMATS = (
    *(f"{order} {year}" for year in ("%Y", "%y") for order in ("%d %m", "%m %d", "%d %b", "%d %B")),
    *("%Y %m %d", "%b %d %Y", "%B %d %Y"),
)
_PERIODS = {"D": "%d %b %Y", "W": "week of %d %b %Y", "M": "%b %Y", "Q": "", "Y": "%Y"}


def column_of(table: TextTable, name: object, parameter: str) -> pd.Series | None:
    """A column as trimmed strings, or None if none is named. ``parameter`` is what an error blames."""
    if name is None:
        return None
    try:
        column = table.frame.iloc[:, find_column(table.frame, name)]
    except UnreadableError as error:
        raise ValueError(f"{parameter} does not fit the file: {error}") from None
    texts = as_texts(value if isinstance(value, float) else cell_text(value) for value in column.tolist())
    values = pd.Series([text.strip() for text in texts], name=column.name, dtype=object)
    if not values.any():
        raise ValueError(f"{parameter} is {column.name!r}, and that column is empty.")
    return values


def _dates(values: pd.Series) -> pd.Series | None:
    """The dates in ``values``, if nearly all are dates and they can be read in only one way."""
    days = values.map(lambda value: re.sub(r"[-/., ]+", " ", m[1]) if (m := _DATE.fullmatch(value)) else None)
    readings = [pd.to_datetime(days, format=layout, errors="coerce") for layout in _DATE_FORMATS]
    most = max(reading.count() for reading in readings)
    best, *rivals = (reading for reading in readings if reading.count() == most)
    if most < _MOSTLY * (values != "").sum():
        return None
    if differing := [rival for rival in rivals if not rival.equals(best)]:
        example = values[(best != differing[0]) & best.notna()].iloc[0]
        message = (
            f"In {values.name!r}, {example!r} could have the day or the month first, so the dates were not "
            "grouped. Write them as 2024-01-31."
        )
        warn(message)
        return None
    return best


def _periods(dates: pd.Series) -> pd.Series:
    """Days, weeks, months, quarters or years: the finest that gives few enough columns."""
    unit = next((unit for unit in _PERIODS if dates.dt.to_period(unit).nunique() <= _MAX_GROUPS), "Y")
    periods = dates.dt.to_period(unit).astype("category")
    return periods.cat.rename_categories(
        lambda period: period.start_time.strftime(_PERIODS[unit]) or f"Q{period.quarter} {period.year}"
    )


def _ranges(numbers: pd.Series) -> pd.Series:
    bins = numbers if numbers.nunique() <= _MAX_NUMBERS else pd.qcut(numbers, 5, duplicates="drop")
    ends = numbers.groupby(bins, observed=True).agg(["min", "max"])
    labels = [" to ".join(dict.fromkeys(f"{end:.15g}" for end in pair)) for pair in ends.to_numpy()]
    return pd.Series(pd.Categorical.from_codes(ends.index.get_indexer(bins), labels), numbers.index)


def _commonest(values: pd.Series) -> pd.Series:
    """The most frequent values, where spellings that differ only in case count as one."""
    spelling: dict[str, str] = {}
    for value in values.value_counts().index:
        spelling.setdefault(value.casefold(), value)
    values = values.map(lambda value: spelling[value.casefold()])
    kept = values[values != ""].value_counts().index[:_MAX_GROUPS]
    return values.where(values.isin(kept)).astype(pd.CategoricalDtype(kept))


def groups_of(values: pd.Series, *, masked: bool = False) -> pd.Series:
    """A few ordered groups: periods for dates, ranges for numbers, and otherwise the commonest values."""
    if (dates := _dates(values)) is not None:
        groups = _periods(dates)
    else:
        values = values.map(mask) if masked else values
        numbers = pd.to_numeric(values, errors="coerce")
        is_numeric = np.isfinite(numbers).sum() > 0.6 * (values != "").sum()
        is_code = values.str.match(r"0\d").any()
        groups = (
            _ranges(numbers.where(np.isfinite(numbers))) if is_numeric and not is_code else _commonest(values)
        )
    groups = groups.cat.set_categories(list(dict.fromkeys([*groups.cat.categories, OTHER, BLANK])))
    return groups.fillna(OTHER).mask(values == "", BLANK).rename(values.name)


def break_down(findings: Findings, values: pd.Series, *, masked: bool = False) -> pd.DataFrame:
    """How many texts of each cluster (rows, by id) fall in each group of ``values`` (columns)."""
    groups = groups_of(values, masked=masked)
    answered = findings.rows["cluster"] >= 0
    counts = pd.crosstab(findings.rows["cluster"][answered], groups[answered])
    return counts.loc[findings.clusters.index, counts.any()]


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


@dataclass(frozen=True, eq=False)
class Topics:
    rows: pd.DataFrame  # for each input row, its strongest topic: topic, topic_name
    topics: pd.DataFrame  # largest first, by id: name, share, keywords, typical
    is_imagined: bool


def examine_topics(model: Any, texts: Sequence[str]) -> Topics:
    """What a fitted LCSNTM finds in ``texts``. A topic's share is its mean weight."""
    distinct = distinct_texts(texts, warn=False)
    weights, keywords = model.transform(distinct.texts), model.keywords(8)
    names = [", ".join(words[:3]) for words in keywords]
    topics = pd.DataFrame(
        {
            "name": names,
            "share": np.average(weights, axis=0, weights=distinct.copies),
            "keywords": keywords,
            "typical": [varied([distinct.texts[i] for i in np.argsort(-w)[:50]], 3) for w in weights.T],
        }
    )
    rows = pd.DataFrame({"topic": distinct.expand(weights.argmax(axis=1), fill=-1)})
    rows["topic_name"] = rows["topic"].map(dict(enumerate(names)) | {-1: NO_ANSWER})
    return Topics(
        rows, topics.rename_axis("topic").sort_values("share", ascending=False), model.imaginer is not None
    )
