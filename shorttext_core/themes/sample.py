"""Texts that a model holds, with their embeddings (chapter 12)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._inputs import DistinctTexts
from ..graphs.partitions import sample_rows
from ..io.cache import text_hash


def keys_of(texts: Sequence[str]) -> np.ndarray:
    return np.array([int(text_hash(text)[:15], 16) for text in texts], dtype=np.int64)


def places_of(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each key's place in ``among``, or -1."""
    place_of = {key: place for place, key in enumerate(among.tolist())}
    return np.array([place_of.get(key, -1) for key in keys.tolist()], dtype=int)


@dataclass(frozen=True)
class Sample:
    """Distinct texts, as the model reads them. Of those that formats 1 and 2 held, the wording is unknown: ``""``."""

    texts: list[str]
    keys: np.ndarray
    embeddings: np.ndarray
    copies: np.ndarray

    @classmethod
    def of(cls, rows: DistinctTexts, embeddings: np.ndarray) -> "Sample":
        return cls(rows.texts, keys_of(rows.texts), embeddings, rows.copies)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: np.ndarray | slice) -> "Sample":
        texts = self.texts[rows] if isinstance(rows, slice) else [self.texts[row] for row in rows]
        return Sample(texts, self.keys[rows], self.embeddings[rows], self.copies[rows])

    def followed_by(self, other: "Sample") -> "Sample":
        arrays = ([getattr(self, name), getattr(other, name)] for name in ("keys", "embeddings", "copies"))
        return Sample(self.texts + other.texts, *map(np.concatenate, arrays)) if len(other) else self

    def __add__(self, later: "Sample") -> "Sample":
        """Both, in the order of their keys. A text in both is as the later one has it."""
        both = later.followed_by(self)
        return both[np.unique(both.keys, return_index=True)[1]]

    def where(self, is_kept: np.ndarray) -> "Sample":
        return self[np.flatnonzero(is_kept)]

    def first(self, size: int) -> "Sample":
        """The texts with the lowest keys: a random sample that does not depend on the order of the rows."""
        return self[np.argsort(self.keys)[:size]]

    def joined(self, later: "Sample", size: int) -> "Sample":
        """At most ``size`` texts of both, of which the later ones may take half or more."""
        earlier = self.where(~np.isin(self.keys, later.keys))
        later = later.first(max(size // 2, size - len(earlier)))
        return earlier.first(size - len(later)) + later

    def of_rows(self, size: int) -> "Sample":
        """All the texts if they are few, and otherwise those of ``size`` random rows, to estimate shares from."""
        if len(self) <= size:
            return self
        of_row = np.repeat(np.arange(len(self)), self.copies)
        drawn, copies = np.unique(of_row[sample_rows(len(of_row), size, seed=0)], return_counts=True)
        return replace(self[drawn], copies=copies)
