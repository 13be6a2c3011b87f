"""The corpus as the start sees it: each view, smoothed over a graph of neighbours. Untrained (chapter 5)."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..graphs.neighbours import nearest_neighbours
from ..graphs.partitions import small_groups
from ..graphs.smoothing import centred, principal, side_by_side, smooth
from ..text.tokens import tokenize
from ..text.words import Vocabulary
from .settings import Settings

_LSA_SIZE, _SMOOTHED_SIZE = 128, 160
MAX_WORDS = 30_000


class Views:
    """Several descriptions of the same texts, each made when first asked for."""

    def __init__(
        self,
        texts: list[str],
        embeddings: np.ndarray,
        settings: Settings,
        seed: int,
        verbose: bool = False,
        vocabulary: Vocabulary | None = None,
        device: torch.device | None = None,
    ) -> None:
        self.texts, self.settings = texts, settings
        self.seed, self.n_texts, self.verbose, self.device = seed, len(texts), verbose, device
        self.vocabulary = vocabulary or replace(
            Vocabulary.from_texts(texts, max_words=MAX_WORDS), sublinear=settings.sublinear_tf
        )
        self.tfidf = self.vocabulary.tfidf(texts)
        known = set(self.vocabulary.words)
        is_known = [token in known for text in texts[:: 1 + len(texts) // 5000] for token in tokenize(text)]
        self.word_coverage = sum(is_known) / max(1, len(is_known))
        self.embeddings = centred(embeddings)
        # Requests and complaints are mostly small words, which TF-IDF drops with their order, though they are
        # what tells "card not working" from "where is my card".
        self.word_trust = min(1.0, self.word_coverage / settings.trusted_word_coverage) ** 2

    @property
    def frequent_words(self) -> sparse.csr_matrix:
        """The VAE's input. The vocabulary is in order of frequency, so the texts need not be read again."""
        fewer = len(self.vocabulary.most_frequent(self.settings.max_words).words) < len(self.vocabulary.words)
        return normalize(self.tfidf[:, : self.settings.max_words]) if fewer else self.tfidf

    def _at_most(self, n_neighbours: int) -> int:
        # In a small corpus, ten neighbours would reach across whole clusters.
        return max(1, min(n_neighbours, round(self.n_texts**0.5 / 2), self.n_texts // 6))

    def _neighbours(self, trust: float) -> np.ndarray:
        width = self._at_most(max(self.settings.n_neighbours, self.settings.start_neighbours))
        weights = [1, trust * self.settings.tfidf_weight_in_graph]
        return nearest_neighbours([self.embeddings, self.tfidf], width, weights, self.verbose, self.device)[0]

    @cached_property
    def joint_graph(self) -> np.ndarray:
        """Each text's neighbours by both views, nearest first."""
        return self._neighbours(1.0)

    @cached_property
    def trusted_graph(self) -> np.ndarray:
        """The same, with the words counting only as far as they can be trusted."""
        return self.joint_graph if self.word_trust == 1 else self._neighbours(self.word_trust)

    @property
    def graph(self) -> np.ndarray:
        """The graph that training begins with."""
        return self.trusted_graph[:, : self.settings.n_neighbours]

    @cached_property
    def context(self) -> np.ndarray:
        """Each word stands for the mean embedding of the texts that use it, and each text for its words."""
        if not self.vocabulary.words:
            return self.words
        return self._centred_where_worded(self.tfidf @ normalize(self.tfidf.T @ self.embeddings))

    @cached_property
    def words(self) -> np.ndarray:
        """TF-IDF, reduced by a singular value decomposition."""
        if not self.vocabulary.words:
            return np.zeros((self.n_texts, 1), dtype=np.float32)
        size = min(_LSA_SIZE, *self.tfidf.shape)
        left, values, _ = randomized_svd(self.tfidf, size, n_iter=3, random_state=self.seed)
        return self._centred_where_worded(normalize(left * values))

    def _centred_where_worded(self, vectors: np.ndarray) -> np.ndarray:
        # Texts with no known word must not come to look alike for that reason.
        return centred(vectors) * (self.tfidf.getnnz(axis=1) > 0)[:, None]

    def _smoothed(self, graph: np.ndarray, *views: np.ndarray) -> np.ndarray:
        vectors = principal(side_by_side(*views), _SMOOTHED_SIZE)
        graph = graph[:, : self.settings.start_neighbours]
        return smooth(vectors, graph, self.settings.smoothing_rounds, by_rank=True)

    @cached_property
    def themes(self) -> np.ndarray:
        """Meaning, context and words, smoothed. The common words of a large theme hold it together here."""
        return self._smoothed(self.joint_graph, self.embeddings, self.context, self.words)

    @cached_property
    def details(self) -> np.ndarray:
        """Meaning and the trusted share of the words, smoothed. Like themes stay further apart here."""
        return self._smoothed(self.trusted_graph, self.embeddings, self.word_trust * self.words)

    @cached_property
    def groups(self) -> np.ndarray:
        """Tight groups of a few texts: the leaves of every merge tree."""
        return small_groups(principal(self.themes, 64), at_least=500)
