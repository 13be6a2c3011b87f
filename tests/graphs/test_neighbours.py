import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity

from shorttext_core.graphs import neighbours
from shorttext_core.graphs.neighbours import approximate_neighbours, nearest_neighbours


@pytest.mark.parametrize("n_texts", [30, 1003])
def test_two_views_match_the_full_similarity_matrix(n_texts, monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK_ENTRIES", 100_000)
    dense = np.random.default_rng(0).normal(size=(n_texts, 8))
    words = sparse.random(n_texts, 40, density=0.1, format="csr", random_state=0)
    full = cosine_similarity(dense) + 0.5 * cosine_similarity(words)
    np.fill_diagonal(full, -np.inf)
    indices, similarities = nearest_neighbours([dense, words], 5, [1, 0.5])
    np.testing.assert_allclose(similarities, -np.sort(-full)[:, :5], atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(full, indices, 1), similarities, atol=1e-5)


def test_a_copy_is_a_neighbour_and_a_zero_row_has_none():
    words = sparse.csr_matrix([[1.0, 0], [1, 0], [0, 0], [0, 1]])
    assert nearest_neighbours(words, 2)[0].tolist() == [[1, -1], [0, -1], [-1, -1], [-1, -1]]


def test_the_index_finds_most_true_neighbours_and_never_the_text_itself():
    vectors = np.random.default_rng(0).normal(size=(2000, 8)).astype(np.float32)
    vectors[:20], vectors[20] = vectors[0], 0
    found, exact = approximate_neighbours(vectors, 5), nearest_neighbours(vectors, 5)[0]
    assert (found[21:, :, None] == exact[21:, None, :]).any(axis=2).mean() > 0.95
    assert (found != np.arange(2000)[:, None]).all() and (found[:20] < 20).all()
    assert (found[20] == -1).all() and 20 not in found
