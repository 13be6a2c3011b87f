"""Isolation forests (Liu et al., 2008) for every cluster at once.

scikit-learn's would grow each tree of each cluster in a call of its own, which with 152 clusters takes many
seconds for every round of iterative classification.
"""

import numpy as np
from scipy import sparse
from scipy.special import digamma


def _remaining_depth(sizes: np.ndarray) -> np.ndarray:
    """The mean depth of a random binary tree with that many leaves: 2 (1/2 + ... + 1/n)."""
    return 2 * (digamma(sizes + 1) + np.euler_gamma - 1)


def isolation_depths(
    vectors: sparse.csr_matrix, labels: np.ndarray, n_trees: int, random: np.random.Generator
) -> np.ndarray:
    """The mean number of random cuts that part each row from the rest of its cluster. Outliers need few."""
    entries = vectors.tocoo()
    rows, columns = entries.row.astype(np.intp), entries.col.astype(np.intp)
    limits = np.ceil(np.log2(np.bincount(labels)[labels]))
    depths = np.zeros(len(labels))
    for _ in range(n_trees):
        nodes = labels
        for level in range(int(limits.max())):
            n_nodes, entry_nodes = int(nodes.max()) + 1, nodes[rows]
            # The word of highest random rank in a node is a uniform choice among the words present there.
            ranks, best = random.permutation(vectors.shape[1])[columns], np.full(n_nodes, -1)
            np.maximum.at(best, entry_nodes, ranks)
            chosen = np.flatnonzero(ranks == best[entry_nodes])
            values = np.zeros(len(labels))
            values[rows[chosen]] = entries.data[chosen]

            low, high = np.full(n_nodes, values.max()), np.full(n_nodes, values.min())
            np.minimum.at(low, nodes, values)
            np.maximum.at(high, nodes, values)
            cuts = low + random.random(n_nodes) * (high - low)
            is_cut = (low < high)[nodes] & (level < limits)
            depths += is_cut
            children = 2 * nodes + (is_cut & (values > cuts[nodes]))
            nodes = (np.bincount(children) > 0).cumsum()[children] - 1
        depths += _remaining_depth(np.bincount(nodes))[nodes]
    return depths / n_trees
