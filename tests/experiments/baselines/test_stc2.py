import numpy as np
import torch
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from shorttext_book.experiments.baselines.stc2 import (
    FoldedConvolution,
    heat_kernel_graph,
    k_max,
    locality_preserving_indexing,
)
from shorttext_core.graphs.neighbours import nearest_neighbours


def test_lpi_solves_the_laplacian_problem_of_the_heat_kernel():
    vectors = normalize(np.random.default_rng(0).random((40, 6)) ** 3)
    graph = heat_kernel_graph(*nearest_neighbours(vectors, 4))
    distances = ((vectors[:, None] - vectors) ** 2).sum(axis=2)
    is_near = distances.argsort(axis=1).argsort(axis=1) <= 4
    weights = np.exp(-distances / 2) * (is_near | is_near.T) * (1 - np.eye(40))
    np.testing.assert_allclose(graph.toarray(), weights, atol=1e-5)

    degrees = np.diag(weights.sum(axis=1))
    _, directions = linalg.eigh(vectors.T @ (degrees - weights) @ vectors, vectors.T @ degrees @ vectors)
    found = locality_preserving_indexing(sparse.csr_matrix(vectors), graph, 3)
    cosines = (normalize(found.T) * normalize((vectors @ directions[:, :3]).T)).sum(axis=1)
    assert (np.abs(cosines) > 0.999).all()


def test_the_folded_convolution_is_numpys_wide_one_summed_over_pairs_of_rows():
    torch.manual_seed(0)
    layer, maps = FoldedConvolution(4, 2, 3), torch.randn(4, 2, 1, 5)
    filters = layer.weight.detach().view(2, 3, 3, 2, 2).numpy()
    expected = np.zeros((2, 3, 7))
    for row, out, into in np.ndindex(4, 3, 2):
        expected[row // 2, out] += np.convolve(
            maps[row, into, 0].numpy(), filters[row // 2, out, :, row % 2, into]
        )
    np.testing.assert_allclose(layer(maps).detach()[:, :, 0], expected, atol=1e-5)


def test_k_max_keeps_the_order_of_the_words():
    assert k_max(torch.tensor([[3.0, 1, 9, 0, 5], [4, 8, 2, 6, 1]]), 3).tolist() == [[3, 9, 5], [4, 8, 6]]
