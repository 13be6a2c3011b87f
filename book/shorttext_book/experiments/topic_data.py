"""The words that the topic models of the benchmark get."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from shorttext_core._checks import check_integer
from shorttext_core._inputs import is_non_answer
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.text.words import Vocabulary

from .corpora import subset

# Preprocessing, not tuning: these bring the vocabularies close to Table 2 of Akash et al. (2023).
_MIN_TEXTS = {"tagmynews": 5, "stackoverflow": 7, "web_snippets": 6}
_DEFAULT_MIN_TEXTS = 3
_TOKEN = re.compile("[a-z]{2,}")


def default_min_texts(corpus_name: str) -> int:
    return _MIN_TEXTS.get(corpus_name, _DEFAULT_MIN_TEXTS)


def tokens(texts: Sequence[str]) -> list[list[str]]:
    return [_TOKEN.findall(text.lower()) for text in texts]


class BenchmarkWords(Vocabulary):
    """A vocabulary whose tokens are runs of two or more letters from a to z."""

    @classmethod
    def learn(cls, texts: Sequence[str], **limits: Any) -> "BenchmarkWords":
        vectorizer = CountVectorizer(token_pattern=_TOKEN.pattern, stop_words="english", **limits)
        words = vectorizer.fit(texts).get_feature_names_out().tolist()
        return cls(words, np.ones(len(words)))

    def counts(self, texts: Sequence[str]) -> sparse.csr_matrix:
        return CountVectorizer(
            token_pattern=_TOKEN.pattern, vocabulary=self.words, dtype=np.float32
        ).transform(texts)


@dataclass(frozen=True)
class TopicData:
    """A corpus less the texts that preprocessing leaves empty, with the words that every model gets."""

    corpus: Corpus
    vocabulary: BenchmarkWords
    counts: sparse.csr_matrix
    min_texts: int

    @cached_property
    def documents(self) -> list[list[str]]:
        """Each text's tokens, the rare ones too: the reference corpus of NPMI."""
        return tokens(self.corpus.texts)


def prepare(corpus: Corpus, min_texts: int | None = None) -> TopicData:
    """Keep the lower-cased runs of letters that are not stop words and occur in ``min_texts`` texts."""
    min_texts = default_min_texts(corpus.name) if min_texts is None else min_texts
    check_integer("min_texts", min_texts, 1)
    vocabulary = BenchmarkWords.learn(corpus.texts, min_df=min_texts)
    counts = vocabulary.counts(corpus.texts)
    with_words = np.flatnonzero(counts.getnnz(axis=1)).tolist()
    rows = [row for row in with_words if not is_non_answer(corpus.texts[row])]
    return TopicData(subset(corpus, rows), vocabulary, counts[rows], min_texts)
