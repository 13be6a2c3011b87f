"""The one scale on which chapters 6 and 9 judge a paper's claims, and the one sign of a difference."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.stats import t

REPRODUCED, NOT_REPRODUCED, NOT_TESTED = "reproduced", "not reproduced", "not tested"
MIN_SEEDS = 3


@dataclass(frozen=True)
class Difference:
    """A method's mean score less its baseline's, with a 95% interval. What cannot be computed is NaN."""

    mean: float
    low: float
    high: float
    n_seeds: int

    @property
    def sign(self) -> int:
        """+1 or -1 if the whole interval lies on that side of zero, and otherwise 0."""
        return int(self.low > 0) - int(self.high < 0)

    def __format__(self, precision: str) -> str:
        if not self.n_seeds:
            return "not run"
        precision = precision or ".3f"
        mean = f"{self.mean:+z{precision}}".replace("-", "−")
        if self.n_seeds < MIN_SEEDS:
            return f"{mean} ({self.n_seeds} seed{'s' * (self.n_seeds > 1)})"
        return f"{mean} ± {self.high - self.mean:{precision}}"


def difference(method: Iterable[float], baseline: Iterable[float]) -> Difference:
    """``method`` less ``baseline``, given one score for each seed. The interval is Welch's, from three seeds up."""
    first, second = (np.array([x for x in scores if not np.isnan(x)], float) for scores in (method, baseline))
    n_seeds = min(len(first), len(second))
    mean = float(first.mean() - second.mean()) if n_seeds else np.nan
    if n_seeds < MIN_SEEDS:
        return Difference(mean, np.nan, np.nan, n_seeds)
    if not (np.ptp(first) or np.ptp(second)):
        return Difference(mean, mean, mean, n_seeds)
    variances = np.array([scores.var(ddof=1) / len(scores) for scores in (first, second)])
    freedom = variances.sum() ** 2 / (variances**2 / [len(first) - 1, len(second) - 1]).sum()
    margin = float(t.ppf(0.975, freedom) * np.sqrt(variances.sum()))
    return Difference(mean, mean - margin, mean + margin, n_seeds)


def verdict(
    *differences: Difference, claimed: int = +1, same_comparison: bool = True, takes_hours: bool = False
) -> str:
    """Judge the claim that every one of ``differences``, one for each corpus, has the sign ``claimed``.

    One tested case that fails is enough for "not reproduced"; "reproduced" needs them all. Where one run
    ``takes_hours``, fewer than three seeds count, and the sign of the mean decides.
    """
    signs = [
        one.sign if one.n_seeds >= MIN_SEEDS else np.sign(one.mean)
        for one in differences
        if same_comparison and one.n_seeds >= (1 if takes_hours else MIN_SEEDS)
    ]
    if any(sign != claimed for sign in signs):
        return NOT_REPRODUCED
    return REPRODUCED if signs and len(signs) == len(differences) else NOT_TESTED
