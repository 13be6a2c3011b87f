import numpy as np
from scipy import sparse

from shorttext_core.lcsntm import neighbours as topic_neighbours
from shorttext_core.lcsntm.neighbours import first_partition, neighbour_means
from shorttext_core.metrics import clustering_accuracy


def test_neighbours_found_in_blocks_share_the_topic_and_give_its_partition(monkeypatch):
    monkeypatch.setattr(topic_neighbours, "_TEXTS_PER_BLOCK", 100)
    monkeypatch.setattr(topic_neighbours, "_MAX_TEXTS_FOR_START", 200)
    # Of four topics, the embeddings tell apart two halves, and the words the two topics of each half.
    random, labels = np.random.default_rng(0), np.arange(1000) % 4
    embeddings = (np.eye(8)[labels // 2] + random.normal(0, 0.1, (1000, 8))).astype(np.float32)
    counts = sparse.csr_matrix(random.poisson(2, (1000, 10)) * (np.arange(10) // 5 == labels[:, None] % 2))
    means = neighbour_means(counts, embeddings, 5, 4, seed=0)
    assert (means.getnnz(axis=1) == 5).all() and not means.diagonal().any()
    assert sparse.csgraph.connected_components(means)[0] == 3 * 4
    np.testing.assert_allclose(means @ np.eye(4)[labels], np.eye(4)[labels], atol=1e-6)
    assert clustering_accuracy(labels, first_partition(counts, embeddings, means, 4, seed=0)) == 1
