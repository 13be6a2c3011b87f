"""A theme's share of a file: the model's probabilities, corrected by a random sample of true labels (chapter 13)."""

from typing import NamedTuple

import numpy as np

Z = 1.959964  # for 95%

# An audit of n rows that shows no mistake then leaves room for a mistake in 2.77 / n of the rows. So many escape
# 6% of audits; with one imagined mistake it would be 14%.
IMAGINED_MISTAKES = 2


class Shares(NamedTuple):
    share: np.ndarray
    low: np.ndarray
    high: np.ndarray


def corrected_shares(
    probabilities: np.ndarray, is_labelled: np.ndarray, audited: np.ndarray, truth: np.ndarray
) -> Shares:
    """Each theme's share of the rows, with a 95% interval that holds however bad the probabilities are.

    ``probabilities`` is rows × themes, and holds the labels of the labelled rows. ``audited`` are the positions
    of a simple random sample of the other rows, and ``truth`` their labels, as audited rows × themes.
    """
    unlabelled = probabilities[~is_labelled].astype(float)
    n_rows, n_unlabelled, n = len(probabilities), len(unlabelled), len(audited)
    residuals = truth - probabilities[audited].astype(float)
    bias = residuals.mean(axis=0)
    count = probabilities.sum(axis=0, dtype=float) + n_unlabelled * bias

    def reach(imagined_residual: np.ndarray) -> np.ndarray:
        """In rows, as if the audit had also met mistakes of this size."""
        squares = ((residuals - bias) ** 2).sum(axis=0) + IMAGINED_MISTAKES * (imagined_residual - bias) ** 2
        unseen = (n_unlabelled - n) / max(n_unlabelled - 1, 1)
        return Z * n_unlabelled * np.sqrt(unseen * squares) / (n + IMAGINED_MISTAKES)

    # The theme may hide in any row, but the model can overcount it only where it puts its probability.
    miss = 1 - unlabelled.min(axis=0)
    false_alarm = -(unlabelled**2).sum(axis=0) / np.maximum(unlabelled.sum(axis=0), 1e-12)

    fewest = probabilities[is_labelled].sum(axis=0, dtype=float) + truth.sum(axis=0)
    most = fewest + n_unlabelled - n
    count = count.clip(fewest, most)
    ends = (count, count - reach(false_alarm), count + reach(miss))
    return Shares(*(end.clip(fewest, most) / n_rows for end in ends))
