import numpy as np
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.ensemble import IsolationForest

from shorttext_book.experiments.baselines import iterative_classification
from shorttext_book.experiments.baselines.isolation import isolation_depths
from shorttext_book.experiments.baselines.iterative_classification import (
    IterativeClassification,
    trusted_rows,
)


def test_isolation_depths_are_scikit_learns_within_each_cluster():
    random, labels = np.random.default_rng(0), np.tile([0, 2], 60)
    density = random.uniform(0.05, 0.6, (120, 1))
    vectors = sparse.csr_matrix(random.random((120, 20)) * (random.random((120, 20)) < density))
    depths = isolation_depths(vectors, labels, 150, random)
    for members in (labels == 0, labels == 2):
        dense = vectors[members].toarray()
        scores = -IsolationForest(n_estimators=100, random_state=0).fit(dense).score_samples(dense)
        # The score is 2 ** (-depth / c), where c is the mean depth of a random tree of 60 leaves.
        expected = -np.log2(scores) * 2 * (1 / np.arange(2, 61)).sum()
        assert spearmanr(depths[members], expected).statistic > 0.9
        assert abs(depths[members].mean() / expected.mean() - 1) < 0.05


def test_a_cluster_loses_its_most_isolated_tenth_and_then_its_excess():
    labels, depths = np.repeat([0, 1, 2], [50, 20, 1]), np.arange(71.0)
    trusted = trusted_rows(labels, depths, 30, np.random.default_rng(0))
    assert np.bincount(labels[trusted]).tolist() == [30, 18, 1]
    assert not trusted[[0, 1, 2, 3, 4, 50, 51]].any()


def test_the_rounds_mend_a_damaged_start(monkeypatch):
    random, true = np.random.default_rng(0), np.repeat([0, 1], 50)
    texts = [" ".join(f"{'xy'[label]}word{n}" for n in random.choice(8, 4, False)) for label in true]

    class Damaged(iterative_classification.TfidfKMeans):
        def fit(self, texts):
            self.labels_ = np.where(np.arange(100) % 5, true, 1 - true)
            return self

    monkeypatch.setattr(iterative_classification, "TfidfKMeans", Damaged)
    assert np.array_equal(IterativeClassification(2).fit(texts).labels_, true)
