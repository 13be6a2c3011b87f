"""What several baselines read: checked texts, TF-IDF and its graph.

The last eight corpora's results are kept, as a study asks for them again for each method and seed. They are
shared, so callers must not change them.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from shorttext_core._checks import check_integer
from shorttext_core._inputs import as_texts
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.text.words import Vocabulary

Texts = tuple[str, ...]

# The size of the TF-IDF view in Li et al. (2024).
MAX_WORDS = 2048
N_NEIGHBOURS = 15

remembered = lru_cache(maxsize=8)


def checked_texts(X: Any, n_clusters: int) -> Texts:
    check_integer("n_clusters", n_clusters, 2)
    texts = tuple(as_texts(X))
    if (n_distinct := len(set(texts))) < n_clusters:
        raise ValueError(f"n_clusters is {n_clusters}, but there are only {n_distinct} distinct texts.")
    return texts


@remembered
def tfidf_of(texts: Texts) -> sparse.csr_matrix:
    """The same TF-IDF view as COTC's."""
    vocabulary = Vocabulary.from_texts(texts, max_words=MAX_WORDS)
    if not vocabulary.words:
        raise ValueError("This method needs TF-IDF, but no word other than a stop word occurs in two texts.")
    return vocabulary.tfidf(texts)


@remembered
def tfidf_neighbours(texts: Texts) -> tuple[np.ndarray, np.ndarray]:
    """The indices and cosines of each text's nearest texts by TF-IDF, best first; -1 where there is none."""
    return nearest_neighbours(tfidf_of(texts), N_NEIGHBOURS)
