"""How alike two texts are, by meaning, by their letters and by their neighbours in a pool (chapter 12).

A text of the pool is described by the same rule as any other, but that it is not its own neighbour.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._parts import parts
from .sample import Sample, places_of
from .settings import Settings

_GRAM_SIZES, _BLOCK, _DENSE_COLUMNS = (3, 4, 5), 1024, 512


def _table(rows: Sequence[Sequence[str]], column_of: dict[str, int], grows: bool) -> sparse.csr_matrix:
    """A 1 for each item of each row. With ``grows``, ``column_of`` takes in the items that it lacks."""
    if grows:
        found = [[column_of.setdefault(item, len(column_of)) for item in row] for row in rows]
    else:
        found = [[column_of[item] for item in row if item in column_of] for row in rows]
    columns, ends = [column for row in found for column in row], np.cumsum([0, *map(len, found)])
    return sparse.csr_matrix((np.ones(len(columns), np.float32), columns, ends), (len(rows), len(column_of)))


def _letters(texts: Sequence[str], column_of: dict[str, int], grows: bool = False) -> sparse.csr_matrix:
    """Which runs of letters each text has. They match across typos and inflections, in any script.

    Each distinct word is cut up once, which makes this five times as fast as scikit-learn's ``char_wb``.
    """
    words: dict[str, int] = {}
    has_word = _table([text.lower().split() for text in texts], words, grows=True)
    padded = [f" {word} " for word in words]
    grams = [[word[at : at + n] for n in _GRAM_SIZES for at in range(len(word) - n + 1)] for word in padded]
    letters = has_word @ _table(grams, column_of, grows)
    letters.data[:] = 1
    return letters


def _products(first: sparse.csr_matrix, second: sparse.csr_matrix) -> np.ndarray:
    """``first @ second.T``. Nearly all the work is in the commonest columns, which are multiplied as dense."""
    order = np.argsort(-second.getnnz(axis=0), kind="stable")
    common, rare = order[:_DENSE_COLUMNS], order[_DENSE_COLUMNS:]
    dense = first[:, common].toarray() @ second[:, common].toarray().T
    return dense + (first[:, rare] @ second[:, rare].T).toarray()


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)


class Features(NamedTuple):
    """One row for each of some texts."""

    meaning: np.ndarray  # the centred embedding
    smoothed: np.ndarray  # meaning and spelling, averaged twice with the neighbours'
    letters: sparse.csr_matrix
    neighbours: sparse.csr_matrix  # a row holds the weights of a mean over texts of the pool
    peculiar: np.ndarray  # what sets the meaning apart from the text's cluster in a draft; else the meaning
    openness: np.ndarray  # from 0, where a draft holds fully, to 1

    def of(self, rows: np.ndarray | slice) -> "Features":
        return Features._make(one[rows] for one in self)


class Likeness:
    def __init__(self, pool: Sample, settings: Settings) -> None:
        self.pool, self.settings, self._centre = pool, settings, pool.embeddings.mean(axis=0)
        # In a small pool, ten neighbours would reach across whole themes.
        self._n_neighbours = max(1, min(settings.n_neighbours, round(len(pool) ** 0.5 / 2), len(pool) // 6))
        meaning, letters = unit(pool.embeddings - self._centre), self._learn_letters()
        self._learn_spelling(meaning, letters)
        self._plain = self._side_by_side(meaning, letters)
        places, blocks = np.arange(len(pool)), parts(len(pool), _BLOCK)
        self._reach = np.concatenate([self._nearest(self._plain[rows], places[rows])[1] for rows in blocks])
        links = self._links(self._plain, places)
        self._once = self._averaged(self._plain, links, self._plain)
        self.features = self._features(meaning, letters, self._plain, links)

    def _learn_letters(self) -> sparse.csr_matrix:
        seen: dict[str, int] = {}
        letters = _letters(self.pool.texts, seen, grows=True)
        counts = letters.getnnz(axis=0)
        shared = np.flatnonzero(counts > 1)
        grams = np.array(list(seen), dtype=object)[shared]
        self._column_of = {gram: column for column, gram in enumerate(grams)}
        self._triples = np.flatnonzero([len(gram) == 3 for gram in grams])
        self._idf = (1 + np.log((1 + len(self.pool)) / (1 + counts[shared]))).astype(np.float32)
        self._usual_length = max(counts[shared].sum() / len(self.pool), 1.0)
        return letters[:, shared]

    def _tfidf(
        self, letters: sparse.csr_matrix, columns: np.ndarray | slice = slice(None)
    ) -> sparse.csr_matrix:
        weighted = letters[:, columns].multiply(self._idf[columns]).tocsr()
        return normalize(weighted) if all(weighted.shape) else weighted

    def _learn_spelling(self, meaning: np.ndarray, letters: sparse.csr_matrix) -> None:
        """The leading directions of the letter triples, by power iteration from a fixed random start."""
        tfidf = self._tfidf(letters, self._triples)
        size = min(self.settings.spelling_size, *tfidf.shape)
        start = np.random.RandomState(0).standard_normal((tfidf.shape[0], size)).astype(np.float32)
        self._basis = np.linalg.qr(tfidf.T @ np.linalg.qr(tfidf @ (tfidf.T @ start))[0])[0]
        spelling = tfidf @ self._basis
        self._spelling_centre = spelling.mean(axis=0)
        # Spelling counts only as far as texts of like meaning share it, which serial numbers do not.
        spelling, cosines = unit(spelling - self._spelling_centre), meaning[:_BLOCK] @ meaning.T
        np.fill_diagonal(cosines, -1)
        by_spelling = np.vdot(spelling[:_BLOCK], spelling[cosines.argmax(axis=1)])
        shared = by_spelling / max(cosines.max(axis=1).sum(), 1e-6)
        self._spelling_weight = np.float32(np.clip(2 * shared, 0, 1))

    def _side_by_side(self, meaning: np.ndarray, letters: sparse.csr_matrix) -> np.ndarray:
        spelling = unit(self._tfidf(letters, self._triples) @ self._basis - self._spelling_centre)
        has_letters = (letters.getnnz(axis=1) > 0)[:, None]
        return unit(np.hstack([meaning, self._spelling_weight * has_letters * spelling]))

    def _nearest(self, plain: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cosines with the pool, and for each text the cosine that its nearest neighbours lie above."""
        cosines = plain @ self._plain.T
        cosines[places >= 0, places[places >= 0]] = -2
        # Halfway to the next text, so that rounding cannot change who is a neighbour.
        n_next = min(self._n_neighbours + 1, len(self.pool))
        nearest = np.sort(np.partition(cosines, -n_next, axis=1)[:, -n_next:], axis=1)
        return cosines, nearest[:, :2].mean(axis=1)

    def _links(self, plain: np.ndarray, places: np.ndarray) -> sparse.csr_matrix:
        """1 for each of a text's nearest neighbours, and 1 for each text of the pool that would have it as one."""
        blocks = []
        for rows in parts(len(plain), _BLOCK):
            cosines, reach = self._nearest(plain[rows], places[rows])
            counts = np.add(cosines > reach[:, None], cosines > self._reach, dtype=np.int8)
            blocks.append(sparse.csr_matrix(counts, dtype=np.float32))
        return sparse.vstack(blocks, format="csr")

    @staticmethod
    def _averaged(own: np.ndarray, links: sparse.csr_matrix, others: np.ndarray) -> np.ndarray:
        return (own + links @ others) / (1 + np.asarray(links.sum(axis=1)))

    def _features(
        self, meaning: np.ndarray, letters: sparse.csr_matrix, plain: np.ndarray, links: sparse.csr_matrix
    ) -> Features:
        twice = self._averaged(self._averaged(plain, links, self._plain), links, self._once)
        return Features(
            meaning, unit(twice), letters, normalize(links, "l1"), meaning, np.ones(len(meaning), np.float32)
        )

    def read(self, texts: Sample) -> Features:
        places = places_of(texts.keys, self.pool.keys)
        if (places >= 0).all() and np.array_equal(texts.embeddings, self.pool.embeddings[places]):
            return self.features.of(places)
        meaning, letters = unit(texts.embeddings - self._centre), _letters(texts.texts, self._column_of)
        plain = self._side_by_side(meaning, letters)
        return self._features(meaning, letters, plain, self._links(plain, places))

    def closeness(self, first: Features, second: Features, sharpness: float = 1.0) -> np.ndarray:
        """exp(sharpness (cosine - 1)), where the cosine is a mean of the plain one and the smoothed one."""
        share = self.settings.smoothed_share
        cosines = (1 - share) * first.meaning @ second.meaning.T + share * first.smoothed @ second.smoothed.T
        return np.exp(sharpness * (cosines - 1))

    def kernel(self, first: Features, second: Features) -> np.ndarray:
        """Closeness and shared runs of letters, as far as a draft leaves both texts open; and a narrow term."""
        scale = float(self.settings.letter_weight / self._usual_length)
        broad = self.closeness(first, second) + scale * _products(first.letters, second.letters)
        cosines = first.peculiar @ second.peculiar.T
        narrow = self.settings.narrow_weight * cosines * (1 + cosines) / 2
        return first.openness[:, None] * broad * second.openness + narrow

    def letter_cosines(self, features: Features, words: Sequence[str]) -> np.ndarray:
        return (self._tfidf(features.letters) @ self._tfidf(_letters(words, self._column_of)).T).toarray()
