"""Latent Dirichlet allocation (Blei et al., 2003), from scikit-learn."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.preprocessing import normalize

from shorttext_core._checks import check_integer
from shorttext_core._runtime import RandomState
from shorttext_core.text.words import Vocabulary

from .base import BagOfWordsModel

_MAX_PASSES = 200


@dataclass(eq=False, repr=False)
class LDA(BagOfWordsModel):
    """Online variational Bayes, for as many whole passes as it takes to read ``n_readings`` texts.

    The variational update takes about a half off every count, which with the usual priors of 1 / K ties each
    word of a short text to the first topic that it meets. So a half is added to both priors.
    """

    n_topics: int = 20
    _: KW_ONLY
    n_readings: int = 60000
    vocabulary: Vocabulary | None = None
    random_state: RandomState = None

    def _fit(self, counts: sparse.csr_matrix, seed: int) -> np.ndarray:
        check_integer("n_readings", self.n_readings, 1)
        n_texts = counts.shape[0]
        self._model = LatentDirichletAllocation(
            self.n_topics,
            doc_topic_prior=1 / self.n_topics + 0.5,
            topic_word_prior=1 / self.n_topics + 0.5,
            learning_decay=0.51,
            learning_offset=2,
            mean_change_tol=0.01,
            total_samples=n_texts,
            batch_size=512,
            random_state=seed,
        )
        random = np.random.default_rng(seed)
        for _ in range(min(math.ceil(self.n_readings / n_texts), _MAX_PASSES)):
            # scikit-learn does not shuffle, and a corpus may be sorted by subject.
            self._model.partial_fit(counts[random.permutation(n_texts)].astype(float))
        return self._model.components_

    def _proportions(self, counts: sparse.csr_matrix) -> np.ndarray:
        # The topics' shares of the text's own words: so heavy a prior would drown them.
        with_prior = self._model.transform(counts.astype(float), normalize=False)
        return normalize(with_prior - self._model.doc_topic_prior, "l1")
