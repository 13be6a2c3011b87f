from itertools import combinations

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize

from shorttext_core.cotc.readout import offsets_that_fill_every_cluster
from shorttext_core.graphs import partitions
from shorttext_core.graphs.partitions import (
    MergeTree,
    cut_share,
    gap_linkage,
    settle,
    silhouette,
    small_groups,
)
from shorttext_core.graphs.smoothing import adjacency


def points(seed, n=120):
    return normalize(np.random.default_rng(seed).normal(size=(n, 6))).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("linkage", "metric"), [("average", "cosine"), ("ward", "euclidean")])
def test_the_tree_matches_scikit_learn_also_when_leaves_hold_copies(seed, linkage, metric):
    leaves = np.concatenate([np.arange(120), np.random.default_rng(seed).integers(120, size=60)])
    vectors = points(seed)[leaves]
    tree = MergeTree(vectors, leaves, linkage)
    for k in (2, 7, 30):
        expected = AgglomerativeClustering(k, metric=metric, linkage=linkage).fit_predict(vectors)
        assert adjusted_rand_score(expected, tree.cut(k)) == 1


@pytest.mark.parametrize("vectors", [points(0, 600), np.ones((600, 3), np.float32) / 3**0.5])
def test_small_groups_are_few_enough_and_many_enough(vectors, monkeypatch):
    monkeypatch.setattr(partitions, "_MAX_LEAVES", 100)
    groups = small_groups(vectors, at_least=20)
    assert 20 <= groups.max() + 1 <= 200 and np.bincount(groups).all()


@pytest.mark.parametrize("seed", range(4))
def test_silhouette_matches_scikit_learn(seed):
    vectors, labels = points(seed), np.append(np.random.default_rng(seed).integers(5, size=119), 5)
    assert silhouette(vectors, labels) == pytest.approx(
        silhouette_score(vectors, labels, metric="cosine"), abs=1e-5
    )


def test_cut_share_is_one_for_shuffled_labels_of_any_balance():
    random = np.random.default_rng(0)
    labels, graph = random.choice(3, 5000, p=[0.8, 0.15, 0.05]), random.integers(5000, size=(5000, 10))
    assert cut_share(labels, graph) == pytest.approx(1, abs=0.03)
    assert cut_share(labels, np.arange(5000)[:, None]) < 0.01


def test_an_empty_cluster_takes_the_one_text_that_suits_it_best():
    logits = np.array([[5, 0, 1], [5, 0, 4], [5, 0, 2], [0, 5, 0], [0, 5, 0]], dtype=np.float32)
    assert list((logits + offsets_that_fill_every_cluster(logits)).argmax(axis=1)) == [0, 2, 0, 1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_gap_linkage_always_takes_the_cheapest_merge(seed):
    vectors, clusters = points(seed, 24), [[row] for row in range(24)]
    tree = MergeTree(vectors, np.arange(24), gap_linkage(0.2, 0.5, 30))

    def cost(pair):
        first, second = normalize([vectors[rows].sum(axis=0) for rows in pair])
        distance, (n, m) = 1 - first @ second, map(len, pair)
        return n * m / (n + m) * distance * np.exp(30 * np.clip(distance, 0.2, 0.5))

    while len(clusters) > 2:
        first, second = min(combinations(clusters, 2), key=cost)
        clusters = [rows for rows in clusters if rows not in (first, second)] + [first + second]
        labels = tree.cut(len(clusters))
        assert all(len(set(labels[rows])) == 1 for rows in clusters)


def test_the_pull_of_size_gives_a_doubtful_text_to_the_larger_cluster():
    angles = np.array([0.0] * 50 + [1.0] * 5 + [0.48])
    vectors, labels = np.column_stack([np.cos(angles), np.sin(angles)]), np.array([0] * 50 + [1] * 6)
    assert [settle(vectors, labels, size_pull=pull)[-1] for pull in (0, 0.02)] == [1, 0]


def test_links_by_rank_add_up_both_ways():
    links = adjacency(np.array([[1, 2], [0, -1], [1, 0]]), by_rank=True).toarray()
    assert links.tolist() == [[0, 2, 1], [2, 0, 1], [1, 1, 0]]
