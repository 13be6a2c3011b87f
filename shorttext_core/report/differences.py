"""The difference between two shares: its interval, whether chance explains it, and whether a mix of groups does."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import hypergeom, norm

_LEVEL = 0.05
_Z = norm.isf(_LEVEL / 2)
# In a large file, chance explains no difference at all, however small.
_MIN_POINTS, _MIN_RATIO = 0.02, 1.25


def wilson(share: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ends of Wilson's 95% interval for a share of ``n`` rows."""
    middle, half = n * share + _Z**2 / 2, _Z * np.sqrt(np.maximum(n * share * (1 - share), 0) + _Z**2 / 4)
    return np.maximum(middle - half, 0) / (n + _Z**2), (middle + half) / (n + _Z**2)


def differences(
    means: pd.DataFrame,
    sizes: ArrayLike,
    n_tests: int = 1,
    corrected: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame,
) -> pd.DataFrame:
    """Each theme's ``change`` to its share ``inside``, the first column, from that ``outside``; the largest first.

    ``low`` and ``high`` are Newcombe's 95% interval. ``is_real`` is Fisher's exact test with Bonferroni's correction
    for ``n_tests``. Both give a share the variance of a count, which a mean of probabilities cannot exceed.
    ``corrected`` turns the model's ``means`` into the shares that are shown; the test takes the model's own.
    """
    n, shares = np.asarray(sizes), corrected(means).to_numpy()
    ours, theirs = np.rint(means.to_numpy() * n).T
    urn = (np.rint(n).sum(), ours + theirs, np.rint(n[0]))
    p_values = 2 * np.minimum(hypergeom.cdf(ours, *urn), hypergeom.sf(ours - 1, *urn))
    below, above = (np.abs(end - shares) for end in wilson(shares, n))
    change = shares[:, 0] - shares[:, 1]
    is_large = (np.abs(change) >= _MIN_POINTS) & (shares.max(axis=1) >= _MIN_RATIO * shares.min(axis=1))
    columns = {
        "inside": shares[:, 0],
        "outside": shares[:, 1],
        "n_inside": n[0],
        "n_outside": n[1],
        "change": change,
        "low": change - np.hypot(below[:, 0], above[:, 1]),
        "high": change + np.hypot(above[:, 0], below[:, 1]),
        "is_real": is_large & (p_values * n_tests < _LEVEL),
    }
    return pd.DataFrame(columns, means.index).iloc[np.argsort(-np.abs(change), kind="stable")]


def at_the_same_mix(means: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two sides' means and effective sizes, from those in each group (the columns), weighed alike on both sides.

    The weights are Mantel and Haenszel's, so a group that one side lacks does not count.
    """
    if not (is_shared := sizes.all(axis=0)).any():
        return np.zeros(2), np.zeros(2)
    means, sizes = means[:, is_shared], sizes[:, is_shared]
    weights = sizes.prod(axis=0) / sizes.sum(axis=0)
    weights /= weights.sum()
    return means @ weights, 1 / (weights**2 / sizes).sum(axis=1)
