"""Texts that a model remembers, with the rows of the plan that guidance gave them (chapter 12).

The networks never change after a fit. What later answers change is kept here, so nothing else moves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from .._parts import parts
from ..graphs.top_k import top_of_each_row
from ..io.cache import text_hash
from .guidance import GUIDANCE

_MOST_UNCHANGED = 20_000


def keys_of(texts: Sequence[str]) -> np.ndarray:
    return np.array([int(text_hash(text)[:15], 16) for text in texts], dtype=np.int64)


@dataclass(frozen=True)
class Memory:
    """One row for each remembered text, the latest last."""

    keys: np.ndarray
    directions: np.ndarray  # centred embeddings of unit length, in half precision
    plan: np.ndarray  # probabilities by component, or zeros where the networks' own stand
    is_answer: np.ndarray
    is_familiar: np.ndarray  # whether the themes were found with this text in view

    @classmethod
    def of(cls, texts: Sequence[str], directions: np.ndarray) -> "Memory":
        plan, none = np.zeros((len(texts), 0), np.float32), np.zeros(len(texts), bool)
        return cls(keys_of(texts), directions.astype(np.float16), plan, none, none)

    def widened(self, n_components: int) -> "Memory":
        return replace(self, plan=np.pad(self.plan, ((0, 0), (0, n_components - self.plan.shape[1]))))

    def places(self, keys: np.ndarray) -> np.ndarray:
        """Each key's row here, or -1."""
        place_of = {key: place for place, key in enumerate(self.keys.tolist())}
        return np.array([place_of.get(key, -1) for key in keys.tolist()], dtype=int)

    def answers(self, keys: np.ndarray) -> np.ndarray:
        """The component that the user gave each text, or -1."""
        return np.append(np.where(self.is_answer, self.plan.argmax(axis=1), -1), -1)[self.places(keys)]

    def joined(self, later: "Memory") -> "Memory":
        """Both memories. A text in both is as the later one has it, and stays familiar if it was."""
        was_familiar = np.append(self.is_familiar, False)[self.places(later.keys)]
        later, is_kept = (
            replace(later, is_familiar=later.is_familiar | was_familiar),
            ~np.isin(self.keys, later.keys),
        )
        both = {name: np.concatenate([old[is_kept], vars(later)[name]]) for name, old in vars(self).items()}
        forgotten = np.flatnonzero(~both["plan"].any(axis=1))[:-_MOST_UNCHANGED]
        return Memory(**{name: np.delete(values, forgotten, axis=0) for name, values in both.items()})

    def recall(self, places: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """A remembered text's own row, and for any other the weighted mean of its nearest texts' rows."""
        recalled, remembered = self.plan[places], torch.from_numpy(self.directions).float()
        for part in parts(len(strangers := np.flatnonzero(places < 0)), 1024):
            block = torch.from_numpy(directions[strangers[part]]) @ remembered.T
            cosines, nearest = top_of_each_row(block, min(GUIDANCE.n_neighbours, len(remembered)))
            weights = (cosines / GUIDANCE.recall_temperature).softmax(dim=1).numpy()
            recalled[strangers[part]] = np.einsum("ij,ijk->ik", weights, self.plan[nearest.numpy()])
        return recalled
