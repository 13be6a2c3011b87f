"""K-Means_IC: K-Means improved by iterative classification (Rakib et al., 2020)."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from shorttext_core._checks import check_integer

from .inputs import checked_texts, tfidf_of
from .isolation import isolation_depths
from .kmeans import TfidfKMeans

_OUTLIER_SHARE = 0.1
_KEPT_SHARES = (0.7, 0.85)
_SOLVER_STEPS = 15


def trusted_rows(
    labels: np.ndarray, depths: np.ndarray, most: int, random: np.random.Generator
) -> np.ndarray:
    """A mask of each cluster less its most isolated tenth, and then cut at random to ``most`` texts."""
    is_trusted = np.zeros(len(labels), dtype=bool)
    for cluster in np.unique(labels):
        members = np.flatnonzero(labels == cluster)
        inliers = members[np.argsort(depths[members], kind="stable")][int(_OUTLIER_SHARE * len(members)) :]
        is_trusted[random.permutation(inliers)[:most]] = True
    return is_trusted


@dataclass(eq=False, repr=False)
class IterativeClassification(ClusterMixin, BaseEstimator):
    """Start from TF-IDF K-Means. In each round, a classifier of the trusted texts reassigns the others.

    A cluster's trusted texts are those that an isolation forest does not find odd, cut to P·N/K texts with P
    drawn anew from 0.7 to 0.85, as in the authors' code. The classifier is logistic regression on TF-IDF.

    To save time, there are 10 rounds of 5 trees, where the authors have 50 of 100; the classifier stops after
    15 steps of L-BFGS; and the forest sees each cluster whole. The words are COTC's 2,048, not all of them.
    """

    n_clusters: int = 8
    _: KW_ONLY
    n_rounds: int = 10
    n_trees: int = 5
    random_state: int = 0

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        check_integer("n_rounds", self.n_rounds, 0)
        check_integer("n_trees", self.n_trees, 1)
        texts, random = checked_texts(X, self.n_clusters), np.random.default_rng(self.random_state)
        tfidf = tfidf_of(texts)
        labels = TfidfKMeans(self.n_clusters, random_state=self.random_state).fit(texts).labels_
        for _ in range(self.n_rounds):
            most = max(1, int(random.uniform(*_KEPT_SHARES) * len(texts) / self.n_clusters))
            trusted = trusted_rows(
                labels, isolation_depths(tfidf, labels, self.n_trees, random), most, random
            )
            if trusted.all() or np.ptp(labels) == 0:
                break
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                classifier = LogisticRegression(max_iter=_SOLVER_STEPS).fit(tfidf[trusted], labels[trusted])
            labels[~trusted] = classifier.predict(tfidf[~trusted])
        self.labels_ = labels
        return self
