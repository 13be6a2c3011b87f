"""The one scale on which chapters 6 and 9 judge a paper's claims, and the one sign of a difference."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import t

REPRODUCED, SMALLER = "reproduced", "reproduced, but smaller"
NOT_REPRODUCED, INCONCLUSIVE, NOT_TESTED = "not reproduced", "inconclusive", "not tested"
MIN_SEEDS = 3


@dataclass(frozen=True)
class Difference:
    """A method's mean score minus its baseline's, with a 95% interval. What cannot be computed is NaN."""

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
    """``method`` minus ``baseline``, given one score for each seed. The interval is Welch's, from three seeds up."""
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


def paired_difference(method: pd.Series, baseline: pd.Series) -> Difference:
    """The same for runs that are paired by their index, a seed or a corpus. One with no partner is left out."""
    changes = (method - baseline).dropna()
    mean, n_pairs = float(changes.mean()), len(changes)
    margin = float(t.ppf(0.975, n_pairs - 1) * changes.sem()) if n_pairs >= MIN_SEEDS else np.nan
    return Difference(mean, mean - margin, mean + margin, n_pairs)


def verdict(
    ours: Difference, claimed: int = +1, published: float = np.nan, weak_baseline: bool = False
) -> str:
    """Judge the claim that a difference has the sign ``claimed``. ``published`` is the paper's, if on our scale.

    An interval that holds zero counts against the claim only if it also rules out the published difference.
    A win over a ``weak_baseline``, which falls far short of its own publication, shows nothing.
    """
    if not ours.n_seeds:
        return NOT_TESTED
    falls_short = published > ours.high if claimed > 0 else published < ours.low
    if ours.sign == claimed:
        return INCONCLUSIVE if weak_baseline else SMALLER if falls_short else REPRODUCED
    return NOT_REPRODUCED if ours.sign or falls_short else INCONCLUSIVE


def on_all(verdicts: Iterable[str]) -> str:
    """The verdict on a claim that covers several corpora: one failure refutes it, and success needs them all."""
    found = set(verdicts)
    if found <= {NOT_TESTED}:
        return NOT_TESTED
    if found <= {REPRODUCED, SMALLER}:
        return SMALLER if SMALLER in found else REPRODUCED
    return NOT_REPRODUCED if NOT_REPRODUCED in found else INCONCLUSIVE
