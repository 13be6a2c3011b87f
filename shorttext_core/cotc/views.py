"""The corpus as the start sees it: each view, smoothed over a graph of neighbours. Untrained (chapter 5)."""

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import ArpackError, eigsh
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..graphs.neighbours import nearest_neighbours
from ..graphs.partitions import small_groups
from ..graphs.smoothing import adjacency, centred, principal, side_by_side, smooth
from ..text.tokens import tokenize
from ..text.words import Vocabulary
from .settings import Settings

_LSA_SIZE = 128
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
        self.vocabulary = vocabulary or Vocabulary.from_texts(texts, max_words=MAX_WORDS)
        self.tfidf = self.vocabulary.tfidf(texts)
        known = set(self.vocabulary.words)
        is_known = [token in known for text in texts[:: 1 + len(texts) // 5000] for token in tokenize(text)]
        self.word_coverage = sum(is_known) / max(1, len(is_known))
        self.embeddings = centred(embeddings)
        # In a small corpus, ten neighbours would reach across whole clusters.
        self.n_neighbours = max(1, min(settings.n_neighbours, round(len(texts) ** 0.5 / 2), len(texts) // 6))

    @property
    def words_carry_the_texts(self) -> bool:
        """Whether TF-IDF sees most of what is written.

        It does in titles and headlines. Requests and complaints are mostly small words, which it drops with
        their order, though they are what tells "card not working" from "where is my card".
        """
        return self.word_coverage >= self.settings.min_word_coverage

    @property
    def graph(self) -> np.ndarray:
        """The neighbours according to the views that can be trusted."""
        return self.joint_graph if self.words_carry_the_texts else self.encoder_graph

    @cached_property
    def joint_graph(self) -> np.ndarray:
        return nearest_neighbours(
            [self.embeddings, self.tfidf],
            self.n_neighbours,
            [1, self.settings.tfidf_weight_in_graph],
            self.verbose,
            self.device,
        )[0]

    @cached_property
    def encoder_graph(self) -> np.ndarray:
        return nearest_neighbours(
            self.embeddings, self.n_neighbours, verbose=self.verbose, device=self.device
        )[0]

    @cached_property
    def meaning(self) -> np.ndarray:
        """The embeddings, smoothed over neighbours by both views."""
        return smooth(self.embeddings, self.joint_graph)

    @cached_property
    def pure_meaning(self) -> np.ndarray:
        """The embeddings, smoothed over their own neighbours."""
        return smooth(self.embeddings, self.encoder_graph)

    @cached_property
    def context(self) -> np.ndarray:
        """Each word stands for the mean embedding of the texts that use it, and each text for its words."""
        if not self.vocabulary.words:
            return self.meaning
        return smooth(
            self._centred_where_worded(self.tfidf @ normalize(self.tfidf.T @ self.embeddings)),
            self.joint_graph,
        )

    @cached_property
    def words(self) -> np.ndarray:
        """TF-IDF, reduced by a singular value decomposition and smoothed."""
        if not self.vocabulary.words:
            return np.zeros((self.n_texts, 1), dtype=np.float32)
        left, values, _ = randomized_svd(
            self.tfidf, min(_LSA_SIZE, *self.tfidf.shape), n_iter=4, random_state=self.seed
        )
        return smooth(self._centred_where_worded(normalize(left * values)), self.joint_graph)

    def _centred_where_worded(self, vectors: np.ndarray) -> np.ndarray:
        # Texts with no known word must not come to look alike for that reason.
        return centred(vectors) * (self.tfidf.getnnz(axis=1) > 0)[:, None]

    @cached_property
    def everything(self) -> np.ndarray:
        return principal(side_by_side(self.meaning, self.context, self.words), 256)

    @cached_property
    def groups(self) -> np.ndarray:
        """Tight groups of a few texts: the leaves of every merge tree."""
        return small_groups(self.everything, at_least=500)

    def spectra(self, sizes: list[int]) -> list[np.ndarray]:
        """For each size, that many leading eigenvectors of the encoder's graph: its links without its distances."""
        links, largest = adjacency(self.encoder_graph), max(sizes)
        degrees = np.asarray(links.sum(axis=1)).ravel()
        # Without the added degree, each small island would claim an eigenvector.
        scale = sparse.diags((degrees + 0.3 * degrees.mean() + 1e-6) ** -0.5)
        if self.n_texts <= max(2 * largest + 1, 500):
            vectors = np.linalg.eigh((scale @ links @ scale).toarray())[1]
        else:
            guess = np.random.default_rng(self.seed).normal(size=self.n_texts).astype(np.float32)
            try:
                vectors = eigsh(scale @ links @ scale, largest, which="LA", tol=1e-2, v0=guess)[1]
            except ArpackError:
                return [self.pure_meaning for _ in sizes]
        return [smooth(normalize(vectors[:, -size:]), self.encoder_graph) for size in sizes]
