"""An audit: which rows a person should label blind, and what their labels say about the model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from .._checks import check_integer
from .description import Description
from .names import theme_key
from .shares import corrected_shares

Audited = Mapping[int, str | Iterable[str] | None]

# Two people who code the same responses seldom agree much better, so more labels have little to add.
_AS_GOOD_AS_PEOPLE = 0.8
_UNCHECKED = (
    "These shares are unchecked estimates: label a random sample of the rows, an audit, to learn their error."
)


@dataclass(frozen=True)
class Audit:
    table: pd.DataFrame  # by theme name: share, low, high, precision, recall
    n_audited: int
    n_predicted: np.ndarray  # for each theme, the audited rows behind its precision
    n_true: np.ndarray  # and those behind its recall
    notes: list[str]
    verdict: str


def audit_rows(description: Description, n: int, random_state: int | None = None) -> np.ndarray:
    """Up to ``n`` unlabelled responses, in a random order, so that any first part is a random sample too."""
    check_integer("n", n, 1)
    # All rows are shuffled, so that labelling one row does not change the draw of the others.
    order = check_random_state(random_state).permutation(len(description.is_response))
    return order[(description.is_response & ~description.is_labelled)[order]][:n]


def _truth(description: Description, audited: Audited) -> dict[int, np.ndarray]:
    """For each row that was filled in, which themes it has."""
    themes, n_rows = description.themes["name"], len(description.is_response)
    ids = {**description.model.former_names_, **dict(zip(themes, themes.index, strict=True))}
    id_of = {theme_key(name): theme for name, theme in ids.items()}
    truth: dict[int, np.ndarray] = {}
    for row, label in audited.items():
        if not isinstance(row, Integral) or not 0 <= row < n_rows:
            raise ValueError(f"The keys of audited must be positions from 0 to {n_rows - 1}; got {row!r}.")
        if not isinstance(label, Iterable) and not pd.isna(label):
            raise TypeError(f"audited[{row}] must be a theme's name, a list of names or None; got {label!r}.")
        if not isinstance(label, Iterable) or (isinstance(label, str) and not label.strip()):
            continue
        names = [label] if isinstance(label, str) else list(map(str, label))
        if unknown := [name for name in names if theme_key(name) not in id_of]:
            raise ValueError(f"audited[{row}] names {unknown[0]!r}, but the themes are {themes.tolist()}.")
        truth[int(row)] = themes.index.isin([id_of[theme_key(name)] for name in names])
        if truth[row].sum() > 1 and not description.multi_label:
            raise ValueError(f"audited[{row}] names {names}. Keep one, or use a model with multi_label=True.")
    return truth


def _notes(description: Description, drawn: list[int], filled: list[int]) -> list[str]:
    notes = []
    if len(filled) < len(drawn):
        outlook = (
            "The first rows of a random draw are a random sample too, so they still hold."
            if filled == drawn[: len(filled)]
            else "Rows were passed over: if those are the hard ones, the model looks better than it is, and "
            "the intervals may miss. Fill the gaps."
        )
        count = f"Only {len(filled):,} of the audit's {len(drawn):,} rows are labelled"
        notes.append(f"{count}, so the intervals are wider. {outlook}")
    if n := description.is_labelled[filled].sum():
        notes.append(
            f"The model has since learnt from {n:,} of the audited rows, or from copies of them. They count as "
            "labels and no longer judge it. If they were picked for being its mistakes, the rest flatter it: "
            "draw a new audit."
        )
    if n := (~description.is_response[filled]).sum():
        notes.append(f"The audit leaves out its non-responses ({n:,}), since shares are of the responses.")
    return notes


def _verdict(table: pd.DataFrame, given: np.ndarray, truth: np.ndarray) -> str:
    error = 100 * np.maximum(table["high"] - table["share"], table["share"] - table["low"])
    agreement = 2 * (given & truth).sum() / max(given.sum() + truth.sum(), 1)
    if not (given | truth).any():
        advice = "but none of those rows has a theme, so it says nothing about how well responses are sorted"
    elif agreement < _AS_GOOD_AS_PEOPLE:
        advice = (
            f"but on single responses the model agrees with it only {agreement:.0%} of the time (F1), so more "
            "labels would help"
        )
    else:
        advice = (
            f"and on single responses the model agrees with it {agreement:.0%} of the time (F1), so a larger "
            "audit would now add more than further labels"
        )
    return (
        f"By an audit of {len(truth):,} random row{'s' * (len(truth) > 1)}, a typical share is good to within "
        f"{error.median():.1f} points and the least certain to within {error.max():.1f}, {advice}."
    )


def check(description: Description, audited: Audited | None) -> Audit:
    """Judge the model by ``audited``: the drawn rows in their order, each with its names, or None if left blank."""
    audited = {} if audited is None else audited
    if not isinstance(audited, Mapping):
        raise TypeError(f"audited must be a dict, such as {{17: ['Food']}}; got a {type(audited).__name__}.")
    truth_of = _truth(description, audited)
    is_response, is_labelled = description.is_response, description.is_labelled
    rows = np.array([row for row in truth_of if is_response[row] and not is_labelled[row]], dtype=int)
    truth = np.array([truth_of[row] for row in rows], dtype=bool).reshape(len(rows), len(description.themes))
    given, probabilities = description.assigned[rows], description.probabilities[is_response]

    names = pd.Index(description.themes["name"], name="theme")
    table = pd.DataFrame(np.nan, names, ["share", "low", "high", "precision", "recall"])
    table["share"] = probabilities.sum(axis=0, dtype=float) / max(len(probabilities), 1)
    if len(rows):
        places = (np.cumsum(is_response) - 1)[rows]
        corrected = corrected_shares(probabilities, is_labelled[is_response], places, truth)
        table.iloc[:, :3] = np.transpose(corrected)
        hits = pd.Series((given & truth).sum(axis=0), names)
        table["precision"], table["recall"] = hits / given.sum(axis=0), hits / truth.sum(axis=0)
    notes = _notes(description, list(audited), list(truth_of))
    verdict = _verdict(table, given, truth) if len(rows) else _UNCHECKED
    return Audit(table, len(rows), given.sum(axis=0), truth.sum(axis=0), notes, verdict)
