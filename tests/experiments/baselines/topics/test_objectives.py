from itertools import permutations

import numpy as np
import pytest
import torch
from scipy import sparse

from shorttext_book.experiments.baselines.topics.clntm import contrastive_loss, salient_and_slight
from shorttext_book.experiments.baselines.topics.graphbtm import biterm_graphs
from shorttext_book.experiments.baselines.topics.nqtm import negative_loss, quantise
from shorttext_core.lcsntm.network import Logits, sum_of_word_vectors
from shorttext_core.lcsntm.training import as_bags


@pytest.fixture(autouse=True, params=range(2))
def counts(request):
    torch.manual_seed(request.param)
    dense = torch.poisson(torch.full((7, 40), 0.1))
    dense[0], dense[1:, 0] = 1, 1
    return sparse.csr_matrix(dense.numpy())


def test_clntm_blurs_the_ends_of_each_texts_ranking(counts):
    idf, bags = torch.rand(40), as_bags(counts)
    salient, slight = salient_and_slight(bags, idf)
    for start, end in zip(counts.indptr, counts.indptr[1:], strict=False):
        ranked = sorted(range(start, end), key=lambda entry: -bags.counts[entry] * idf[bags.words[entry]])
        n = min(15, len(ranked) // 2)
        assert salient[ranked].tolist() == [True] * n + [False] * (len(ranked) - n)
        assert slight[ranked].tolist() == [False] * (len(ranked) - n) + [True] * n


def test_clntm_contrast_is_the_published_ratio():
    z, positive, negative = torch.randn(3, 5, 4)
    near, far = (z * positive).sum(dim=1).exp(), (z * negative).sum(dim=1).exp()
    torch.testing.assert_close(
        contrastive_loss(z, positive, negative, 1.3), -(near / (near + 1.3 * far)).log()
    )


def test_nqtm_snaps_to_the_largest_topic_and_passes_the_gradient_through():
    theta, codes = torch.randn(6, 4).softmax(dim=1).requires_grad_(), torch.eye(4, requires_grad=True)
    snapped, loss = quantise(theta, codes)
    torch.testing.assert_close(snapped, codes[theta.argmax(dim=1)])
    torch.testing.assert_close(torch.autograd.grad(snapped, theta, weights := torch.randn(6, 4))[0], weights)
    on_theta, on_codes = torch.autograd.grad(loss, (theta, codes))
    torch.testing.assert_close(on_theta, 0.1 * 2 * (theta - snapped) / 24)
    torch.testing.assert_close(on_codes, snapped.T @ (2 * (snapped - theta) / 24))


def test_nqtm_penalises_the_top_words_of_the_other_topics():
    theta, beta = torch.randn(5, 3).softmax(dim=1), torch.randn(3, 9)
    expected = [
        -sum((1 - p[word]).log() for k in range(3) if k != own for word in beta[k].argsort()[-2:])
        for p, own in zip((theta @ beta).softmax(dim=1), theta.argmax(dim=1), strict=True)
    ]
    torch.testing.assert_close(negative_loss(Logits(theta, beta.T), theta, beta, 2), torch.stack(expected))


def test_graphbtm_convolves_each_graph_as_a_dense_matrix_would(counts):
    graphs, weights = biterm_graphs(counts, 3), torch.randn(40, 2)
    convolved = sum_of_word_vectors(graphs.adjacency, sum_of_word_vectors(graphs.features, weights))
    for graph in range(3):
        pairs = torch.zeros(40, 40)
        for row in counts[3 * graph : 3 * graph + 3].toarray().astype(int):
            for u, v in permutations(np.repeat(np.arange(40), row), 2):
                pairs[u, v] += 1
        scale = (pairs.sum(dim=1) + 1).rsqrt()
        expected = scale[:, None] * (pairs + torch.eye(40)) * scale @ pairs @ weights
        nodes = slice(*graphs.degrees.offsets[graph : graph + 2])
        torch.testing.assert_close(convolved[nodes], expected[graphs.degrees.words[nodes]])
        torch.testing.assert_close(
            graphs.degrees.counts[nodes], pairs.sum(dim=1)[graphs.degrees.words[nodes]]
        )
