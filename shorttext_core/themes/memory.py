"""The guidance of saved models of format 2, which keep their predictions by it (the manual's page on stored formats).

Such a model remembered texts with their probabilities, and any other text followed the nearest ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from .._parts import parts

# The values of the release that wrote format 2. They must never change.
_N_NEIGHBOURS, _TEMPERATURE = 10, 0.07


@dataclass(frozen=True)
class Memory:
    keys: np.ndarray
    directions: np.ndarray  # centred embeddings of unit length, in half precision
    plan: np.ndarray  # probabilities by component, or zeros where the networks' own stand

    def recall(self, places: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """A remembered text's own row, and for any other the weighted mean of its nearest texts' rows."""
        recalled, remembered = self.plan[places], self.directions.astype(np.float32)
        n_nearest = min(_N_NEIGHBOURS, len(remembered))
        for part in parts(len(strangers := np.flatnonzero(places < 0)), 1024):
            cosines = directions[strangers[part]] @ remembered.T
            nearest = np.argpartition(cosines, -n_nearest, axis=1)[:, -n_nearest:]
            weights = softmax(np.take_along_axis(cosines, nearest, axis=1) / _TEMPERATURE, axis=1)
            recalled[strangers[part]] = np.einsum("ij,ijk->ik", weights, self.plan[nearest])
        return recalled
