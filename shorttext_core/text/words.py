"""A corpus's vocabulary, and the TF-IDF view built on it (chapter 1)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from .languages import stop_words
from .tokens import VERSION, is_word, tokenize


@dataclass(frozen=True)
class Vocabulary:
    """The most frequent words of a corpus, with their inverse document frequencies. It may be empty."""

    words: list[str]
    idf: np.ndarray
    tokens_version: int = field(default=VERSION, kw_only=True)
    sublinear: bool = field(default=True, kw_only=True)

    @classmethod
    def from_texts(
        cls, texts: Sequence[str], *, max_words: int | None = 2048, min_texts: int = 2
    ) -> "Vocabulary":
        """Keep the words of ``min_texts`` texts or more, less the stop words of the languages found."""
        documents = [set(tokenize(text)) for text in texts]
        frequency = Counter(token for document in documents for token in document)
        excluded = stop_words(documents)
        usable = [
            word for word, n in frequency.items() if n >= min_texts and word not in excluded and is_word(word)
        ]
        words = sorted(usable, key=lambda word: (-frequency[word], word))[:max_words]
        counts = np.array([frequency[word] for word in words], dtype=float)
        return cls(words, np.log((1 + len(texts)) / (1 + counts)) + 1)

    def most_frequent(self, n_words: int) -> "Vocabulary":
        return replace(self, words=self.words[:n_words], idf=self.idf[:n_words])

    def counts(self, texts: Sequence[str]) -> sparse.csr_matrix:
        """The bag of words: float32, of shape (texts, words)."""
        if not self.words or not len(texts):
            return sparse.csr_matrix((len(texts), len(self.words)), dtype=np.float32)
        analyzer = partial(tokenize, version=self.tokens_version)
        return CountVectorizer(analyzer=analyzer, vocabulary=self.words, dtype=np.float32).transform(texts)

    def tfidf(self, texts: Sequence[str]) -> sparse.csr_matrix:
        """The count, or if ``sublinear`` 1 + its log, times idf. Rows have unit length, or are zero."""
        weights = self.counts(texts)
        frequencies = 1 + np.log(weights.data) if self.sublinear else weights.data
        weights.data = (frequencies * self.idf[weights.indices]).astype(np.float32)
        return normalize(weights) if min(weights.shape) else weights

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "idf": self.idf.tolist()}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Vocabulary":
        return cls(
            list(content["words"]),
            np.array(content["idf"], dtype=float),
            tokens_version=content.get("tokens_version", 1),
            sublinear=content.get("sublinear", True),
        )
