"""From whatever holds a user's texts to the distinct texts that a model sees, and back to one row each."""

import inspect
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set, Sized
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

import numpy as np
import pandas as pd
import regex

from ._parts import parts

MAX_TEXTS = 2_000_000
MAX_CHARACTERS = 2_000
_ROWS_PER_PART = 32_768
# scikit-learn wraps `transform`, and calls the steps of a pipeline through joblib.
_CALLERS_BETWEEN = {"shorttext_core", "sklearn", "joblib"}

# Ways to leave a survey box empty without leaving it blank, with punctuation and spaces removed.
# Saved models and stored imagined texts depend on this very list. text/non_answers.py knows more ways.
_NON_ANSWERS = frozenset(
    """na nan nil null none no nope nothing nada nocomment nocomments noanswer noresponse noopinion noidea
    notapplicable notreally notsure nothingelse nothingtoadd nothingreally nothingmore nofeedback nonethanks
    nothanks nothankyou nofurthercomment nofurthercomments nonereally dontknow idontknow idk blank skip x xx xxx
    ka keineangabe keine keinkommentar nichts nein ras rien aucun aucune sanscommentaire pasdecommentaire
    sincomentarios ninguno ninguna nsnc nessuno niente nvt geen 无 没有 無 なし 特になし 없음 ไม่มี""".split()  # noqa: SIM905
)
_PUNCTUATION_OR_SPACE = regex.compile(r"[\p{P}\s\p{Cf}~=+|]+")
_SURROGATE = re.compile("[\ud800-\udfff]")


class TextWarning(UserWarning):
    """A warning about your texts: some were set aside or shortened, a guess was made, or the encoder may not suit."""


class Cleaner(Protocol):
    """What this module needs of ``text.cleaning.Cleaning``, which is built on it."""

    def apply(self, text: str) -> tuple[str, list[str]]: ...


def warn(message: str, category: type[Warning] = TextWarning) -> None:
    """Warn at the user's own line. Python shows a message once for each line, so one of ours would hide repeats."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _CALLERS_BETWEEN:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def is_non_answer(text: str) -> bool:
    """Whether a text is blank, only punctuation, or a stock phrase such as "n/a" or "No comment"."""
    bare = _PUNCTUATION_OR_SPACE.sub("", text[:MAX_CHARACTERS]).lower()
    return not bare or bare in _NON_ANSWERS


def _as_text(value: Any, name: str, row: int) -> str:
    if isinstance(value, str):
        # Half of an emoji, as left by a cut in JavaScript, crashes tokenizers.
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, bytes):
        raise TypeError(f"Row {row} of {name} is bytes. Decode it first, for example with .decode('utf-8').")
    if isinstance(value, Iterable):
        raise TypeError(f"Row {row} of {name} is a {type(value).__name__}. Pass one string for each text.")
    if pd.isna(value):
        return ""
    # pandas turns a column of whole numbers into floats as soon as one is missing.
    return str(int(value) if isinstance(value, float | np.floating) and float(value).is_integer() else value)


def _check_is_column(values: Any, name: str) -> None:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} is a single string. Pass a list of texts, such as [text].")
    if isinstance(values, pd.DataFrame):
        columns = list(values.columns)
        raise TypeError(f"{name} is a whole DataFrame. Pass its text column, frame[name], one of {columns}.")
    if isinstance(values, Mapping | Set) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, Series or array of texts; got a {type(values).__name__}.")
    if len(shape := getattr(values, "shape", (0,))) != 1:
        raise TypeError(f"{name} has shape {shape}. Pass one column of texts.")


def as_texts(values: Any, name: str = "X") -> list[str]:
    """One string for each row, in order. Missing values become ``""`` and numbers become text."""
    _check_is_column(values, name)
    too_many = (
        f"{name} holds more than the limit of {MAX_TEXTS:,} texts. Fit on a sample and predict in parts."
    )
    if isinstance(values, Sized) and len(values) > MAX_TEXTS:
        raise ValueError(too_many)
    texts = [_as_text(value, name, row) for row, value in enumerate(islice(values, MAX_TEXTS + 1))]
    if len(texts) > MAX_TEXTS:
        raise ValueError(too_many)
    return texts


@dataclass(frozen=True)
class DistinctTexts:
    """The distinct usable texts among the rows of an input."""

    texts: list[str]
    first_rows: np.ndarray  # for each distinct text, the input row where it first stands
    positions: np.ndarray  # for each input row, its place in `texts`, or -1 if it was set aside
    originals: list[str] = field(default_factory=list)  # before cleaning, to show to people
    changed: Counter[str] = field(default_factory=Counter)  # different inputs, by the step that changed them

    @property
    def copies(self) -> np.ndarray:
        """How many input rows hold each distinct text."""
        return np.bincount(self.positions[self.positions >= 0], minlength=len(self.texts))

    def expand(self, values: np.ndarray, fill: float = 0) -> np.ndarray:
        """From one value for each distinct text to one for each input row."""
        return np.concatenate([values, np.full((1, *values.shape[1:]), fill, values.dtype)])[self.positions]

    def select_embeddings(self, embeddings: Any, size: int | None = None, first_row: int = 0) -> np.ndarray:
        """Check a user's embeddings, one for each input row, and keep those of the distinct texts."""
        array = as_embeddings(embeddings)
        check_embeddings(array, len(self.positions), size)
        selected = np.empty((len(self.texts), array.shape[1]), dtype=np.float32)
        is_finite = np.empty(len(self.texts), dtype=bool)
        for rows in parts(len(self.texts)):
            selected[rows] = array[self.first_rows[rows]]
            is_finite[rows] = np.isfinite(selected[rows]).all(axis=1)
        if len(bad := first_row + self.first_rows[~is_finite]):
            raise ValueError(f"embeddings holds NaN or infinity in {len(bad)} rows, first in row {bad[0]}.")
        return selected


def as_embeddings(embeddings: Any) -> np.ndarray:
    """An array is not copied, so one that is mapped from disk stays there."""
    if hasattr(embeddings, "detach"):
        embeddings = embeddings.detach().float().cpu()
    return np.asarray(embeddings.tolist() if isinstance(embeddings, pd.Series) else embeddings)


def check_embeddings(array: np.ndarray, n_rows: int, size: int | None) -> None:
    if array.ndim != 2 or len(array) != n_rows or not array.shape[1] or size not in (None, array.shape[1]):
        expected = (n_rows, size or "any")
        raise ValueError(f"embeddings must have shape {expected}, one row for each text; got {array.shape}.")
    if array.dtype.kind not in "fiu":
        raise ValueError(f"embeddings must be numbers; got dtype {array.dtype}.")


def _tidy(text: str) -> str:
    return " ".join(text[:MAX_CHARACTERS].split())


def _distinct(texts: list[str], tally: Counter[str], cleaning: Cleaner | None) -> DistinctTexts:
    place_of: dict[str, int] = {}
    outcomes: dict[str, tuple[int, str]] = {}  # for each different input, its place and what to count it as
    positions = np.full(len(texts), -1)
    first_rows, originals, changed = [], [], Counter[str]()
    for row, given in enumerate(texts):
        if given not in outcomes:
            original = given.strip()
            text, steps = cleaning.apply(original) if cleaning else (original, [])
            changed.update(steps)
            if not text or (not cleaning and is_non_answer(text)):
                is_emptied = not text and steps and steps[-1] != "non_answers"
                outcomes[given] = (
                    -1,
                    "emptied" if is_emptied else "non-response" if text or steps else "blank",
                )
            else:
                if (read := _tidy(text)) not in place_of:
                    place_of[read] = len(place_of)
                    first_rows.append(row)
                    originals.append(_tidy(original) if steps else read)
                outcomes[given] = place_of[read], "long" if len(text) > MAX_CHARACTERS else "whole"
        positions[row], outcome = outcomes[given]
        tally[outcome] += 1
    tally["rows"] += len(texts)
    return DistinctTexts(list(place_of), np.array(first_rows, dtype=int), positions, originals, changed)


def _warn_of(tally: Counter[str]) -> None:
    kinds = {
        "blank": tally["blank"],
        "with a non-response such as 'n/a'": tally["non-response"],
        "with nothing but markup, repeated passages or ignored words": tally["emptied"],
    }
    if n_aside := sum(kinds.values()):
        detail = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
        warn(f"{n_aside:,} of {tally['rows']:,} texts were set aside: {detail}.")
    if n_long := tally["long"]:
        warn(f"{n_long:,} of {tally['rows']:,} texts were truncated to {MAX_CHARACTERS:,} characters.")


def distinct_texts(
    values: Any, name: str = "X", *, warn: bool = True, cleaning: Cleaner | None = None
) -> DistinctTexts:
    """Set aside blanks and non-responses, shorten very long texts, and merge copies, with one warning a kind.

    With a model's ``cleaning``, these are the texts as that model reads them.
    """
    rows = _distinct(as_texts(values, name), tally := Counter[str](), cleaning)
    if warn:
        _warn_of(tally)
    return rows


def distinct_parts(
    values: Any, embeddings: Any, size: int, name: str = "X", *, cleaning: Cleaner | None = None
) -> Iterator[tuple[DistinctTexts, np.ndarray | None]]:
    """``distinct_texts`` and their embeddings, if any, for one part of the rows after another.

    Only a part is in memory at a time, so ``values`` may be a generator of any length.
    """
    _check_is_column(values, name)
    array = None if embeddings is None else as_embeddings(embeddings)
    if array is not None and (isinstance(values, Sized) or array.ndim != 2):
        check_embeddings(array, len(values) if isinstance(values, Sized) else sum(1 for _ in values), size)
    numbered, tally = enumerate(values), Counter[str]()
    while True:
        first = tally["rows"]
        part = [_as_text(value, name, row) for row, value in islice(numbered, _ROWS_PER_PART)]
        rows = _distinct(part, tally, cleaning)
        is_last = len(rows.positions) < _ROWS_PER_PART
        if array is None:
            yield rows, None
        else:
            if is_last or len(array) < tally["rows"]:
                check_embeddings(array, tally["rows"] + sum(1 for _ in numbered), size)
            yield rows, rows.select_embeddings(array[first : tally["rows"]], size, first)
        if is_last:
            return _warn_of(tally)
