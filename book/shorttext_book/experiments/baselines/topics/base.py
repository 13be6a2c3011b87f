"""LCSNTM's interface, for a model that reads nothing but bags of words."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from shorttext_core._checks import check_integer
from shorttext_core._inputs import as_texts
from shorttext_core._runtime import RandomState, resolve_seed
from shorttext_core.lcsntm.keywords import top_words
from shorttext_core.text.words import Vocabulary


class BagOfWordsModel(TransformerMixin, BaseEstimator, ABC):
    """``components_`` holds each word's weight in each topic. Without a ``vocabulary``, one is learned."""

    n_topics: int
    vocabulary: Vocabulary | None
    random_state: RandomState

    @abstractmethod
    def _fit(self, counts: sparse.csr_matrix, seed: int) -> np.ndarray:
        """Learn the topics and return their weights."""

    @abstractmethod
    def _proportions(self, counts: sparse.csr_matrix) -> np.ndarray: ...

    def fit(self, X: Iterable[Any], y: Any = None) -> Self:
        check_integer("n_topics", self.n_topics, 2)
        texts = as_texts(X)
        vocabulary = self.vocabulary or Vocabulary.from_texts(texts)
        counts = vocabulary.counts(texts)
        counts = counts[counts.getnnz(axis=1) > 0]
        if counts.shape[0] < self.n_topics:
            raise ValueError(
                f"n_topics is {self.n_topics}, but only {counts.shape[0]} texts hold a word of the vocabulary."
            )
        self.components_ = self._fit(counts, resolve_seed(self.random_state))
        self._vocabulary, self.vocabulary_ = vocabulary, list(vocabulary.words)
        return self

    def transform(self, X: Iterable[Any]) -> np.ndarray:
        """Topic proportions. A row sums to 1, or to 0 for a text with no known word."""
        check_is_fitted(self)
        counts = self._vocabulary.counts(as_texts(X))
        proportions = np.zeros((counts.shape[0], len(self.components_)))
        if (has_words := counts.getnnz(axis=1) > 0).any():
            proportions[has_words] = self._proportions(counts[has_words])
        return proportions

    def keywords(self, n: int = 10) -> list[list[str]]:
        """For each topic, its ``n`` heaviest words."""
        check_is_fitted(self)
        check_integer("n", n, 1)
        return top_words(self.components_, self.vocabulary_, n)
