"""The scores of Tables 3 and 4 of Akash et al. (2023), for keywords and for topic proportions."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB

from shorttext_core.metrics import cwe, irbo, npmi
from shorttext_core.text.encoders import embed

from .topic_data import TopicData

TOP_WORDS = 10
_TEXTS_PER_TREE = 2000

# As in the paper's appendix A, except that its forest has 200 trees, each grown on as many texts as there are.
CLASSIFIERS = {
    "accuracy": lambda n_texts: LogisticRegression(max_iter=1000),
    "accuracy_bayes": lambda n_texts: MultinomialNB(),
    "accuracy_svm": lambda n_texts: SGDClassifier(loss="hinge", max_iter=5, random_state=0),
    "accuracy_forest": lambda n_texts: RandomForestClassifier(
        50,
        max_depth=3,
        max_samples=_TEXTS_PER_TREE if n_texts > 2 * _TEXTS_PER_TREE else None,
        random_state=0,
    ),
}


def classification_accuracy(features: np.ndarray, labels: np.ndarray, classifier: str = "accuracy") -> float:
    """Five-fold accuracy, by default of logistic regression, on folds that are the same for every model."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    with warnings.catch_warnings():
        if classifier == "accuracy_svm":  # the paper stops it after five passes, converged or not
            warnings.simplefilter("ignore", ConvergenceWarning)
        return float(cross_val_score(CLASSIFIERS[classifier](len(labels)), features, labels, cv=folds).mean())


def score_keywords(keywords: Sequence[Sequence[str]], data: TopicData) -> dict[str, float]:
    """Coherence in the short texts, diversity, and ``absent``: the share of keywords that no short text holds.

    CWE's word vectors are the default encoder's, one word at a time.
    """
    listed = [word for topic in keywords for word in topic[:TOP_WORDS]]
    words, present = sorted(set(listed)), set().union(*data.documents)
    return {
        "npmi": npmi(keywords, data.documents),
        "npmi_unseen_zero": npmi(keywords, data.documents, unseen="zero"),
        "cwe": cwe(keywords, dict(zip(words, embed(words), strict=True))),
        "irbo": irbo(keywords),
        "absent": float(np.mean([word not in present for word in listed])),
    }
