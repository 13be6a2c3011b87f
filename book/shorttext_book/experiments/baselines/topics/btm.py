"""The biterm topic model (Yan et al., 2013), from bitermplus."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import sparse

from shorttext_core._checks import check_integer, optional_import
from shorttext_core._runtime import RandomState
from shorttext_core.text.words import Vocabulary

from .base import BagOfWordsModel


def _word_ids(counts: sparse.csr_matrix) -> list[np.ndarray]:
    return [
        np.repeat(counts.indices[start:end], counts.data[start:end].astype(int)).astype(np.int32)
        for start, end in zip(counts.indptr, counts.indptr[1:], strict=False)
    ]


@dataclass(eq=False, repr=False)
class BTM(BagOfWordsModel):
    """Gibbs sampling of one topic for each pair of words in a text, with α = 50 / K and β = 0.01."""

    n_topics: int = 20
    _: KW_ONLY
    n_sweeps: int = 100
    vocabulary: Vocabulary | None = None
    random_state: RandomState = None

    def _fit(self, counts: sparse.csr_matrix, seed: int) -> np.ndarray:
        check_integer("n_sweeps", self.n_sweeps, 1)
        with optional_import("bitermplus", "baselines"):
            import bitermplus

        documents = _word_ids(counts)
        window = max(2, *map(len, documents))
        self._model = bitermplus.BTM(
            counts.astype(int),
            np.arange(counts.shape[1]).astype(str),
            T=self.n_topics,
            alpha=50 / self.n_topics,
            beta=0.01,
            seed=seed,
            win=window,
        )
        biterms = bitermplus.get_biterms(documents, win=window, as_array=True)
        self._model.fit(biterms, iterations=self.n_sweeps, verbose=False)
        return np.array(self._model.matrix_topics_words_)

    def _proportions(self, counts: sparse.csr_matrix) -> np.ndarray:
        return self._model.transform(_word_ids(counts), verbose=False)
