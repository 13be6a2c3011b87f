import numpy as np
import pytest
from scipy import sparse, stats

from shorttext_core.lcsntm.keywords import top_words, word_relevance


@pytest.mark.parametrize("temperature", [1, 2])
def test_a_topics_relevances_sum_to_its_divergence_from_the_corpus(temperature):
    random = np.random.default_rng(0)
    theta, counts = random.dirichlet(np.ones(3), 20), random.poisson(1, (20, 6))
    shares = theta ** (1 / temperature) / (theta ** (1 / temperature)).sum(axis=1, keepdims=True)
    expected = [stats.entropy(share @ counts, counts.sum(axis=0)) for share in shares.T]
    np.testing.assert_allclose(
        word_relevance(theta, sparse.csr_matrix(counts), temperature).sum(axis=1), expected
    )


def test_ties_keep_the_order_of_the_vocabulary():
    assert top_words(np.array([[1, 3, 1], [0, 0, 2]]), ["a", "b", "c"], 2) == [["b", "a"], ["c", "a"]]
