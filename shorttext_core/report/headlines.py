"""The comparisons that open the report: those that chance would rarely produce, each checked like for like."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .comparisons import Breakdown, mean_probabilities
from .differences import at_the_same_mix, differences
from .findings import Findings

_MAX_CHECKED = 8


@dataclass(frozen=True, eq=False)
class Check:
    """A comparison made again within the groups of another breakdown."""

    column: str
    gap: pd.Series  # a row of `differences`, with both sides at the same mix of groups
    groups: pd.DataFrame  # for each group: inside, outside, n_inside, n_outside
    outcome: str  # "holds"; "mix" if the mix explains most of it; "open" if the rows cannot tell which


@dataclass(frozen=True, eq=False)
class Comparison:
    kind: str  # "file", "trend", "peak", "group" or "theme"
    gap: pd.Series  # a row of `differences`, which is named by its theme's id
    inside: Sequence[str] = ()  # the groups on each side; none outside stands for all other responses
    outside: Sequence[str] = ()
    checks: Sequence[Check] = ()

    @property
    def objection(self) -> Check | None:
        return next(
            (one for outcome in ("mix", "open") for one in self.checks if one.outcome == outcome), None
        )


def changes(findings: Findings, n_sections: int = 1) -> pd.DataFrame | None:
    """``differences`` between this file and the model's last, and whether each theme ``is_new``."""
    previous, n_previous = findings.description.previous_shares, findings.description.previous_total
    if not previous or not n_previous:
        return None
    means = findings.clusters[["mean"]].assign(before=pd.Series(previous)).fillna(0)
    found = differences(means, [findings.n_texts, n_previous], len(means) * n_sections, findings.corrected)
    return found.assign(is_new=~found.index.isin(list(previous)))


def _real(found: pd.DataFrame, sign: int) -> list[pd.Series]:
    return [gap for _, gap in found[found["is_real"] & (sign * found["change"] > 0)].iterrows()]


def since_last_time(found: pd.DataFrame) -> list[Comparison]:
    return [Comparison("file", gap) for sign in (1, -1) for gap in _real(found[~found["is_new"]], sign)[:1]]


def _sides(
    findings: Findings, breakdown: Breakdown, inside: Sequence[str], outside: Sequence[str]
) -> pd.DataFrame:
    is_inside = breakdown.members[inside].any(axis=1)
    is_outside = breakdown.members[outside].any(axis=1) if outside else findings.rows["is_response"]
    return pd.DataFrame({"inside": is_inside, "outside": is_outside & ~is_inside})


def _compare(findings: Findings, breakdown: Breakdown, sides: pd.DataFrame, n_splits: int) -> pd.DataFrame:
    means = mean_probabilities(findings, sides, breakdown.shares.index).fillna(0)
    return differences(means, sides.sum(), n_splits * len(means), findings.corrected)


def _check(findings: Findings, gap: pd.Series, sides: pd.DataFrame, other: Breakdown) -> Check:
    each_side, chances = sides.to_numpy(float).T, findings.probabilities[gap.name].to_numpy()
    sizes = each_side @ other.members.to_numpy()
    means = (each_side * chances) @ other.members.to_numpy() / np.where(sizes, sizes, np.nan)
    level, n_effective = at_the_same_mix(means, sizes)
    within = differences(pd.DataFrame([level], [gap.name]), n_effective, corrected=findings.corrected).iloc[0]
    shares = findings.corrected(pd.DataFrame(means, [gap.name] * 2))
    groups = pd.DataFrame(np.vstack([shares, sizes]).T, other.members.columns, gap.index[:4])
    least, left, most = sorted(within[end] / gap["change"] for end in ("low", "change", "high"))
    outcome = "mix" if left < 0.5 and most < 1 else "holds" if least > 0 else "open"
    return Check(other.column, within, groups, outcome)


def _trends(findings: Findings, breakdown: Breakdown, n_sections: int) -> list[list[Comparison]]:
    """The rises and the falls from the earlier half of the responses to the later half."""
    periods = breakdown.named
    running = breakdown.totals[periods].cumsum().to_numpy()
    middle = 1 + int(np.abs(running[:-1] - running[-1] / 2).argmin())
    halves = periods[middle:], periods[:middle]
    found = _compare(findings, breakdown, _sides(findings, breakdown, *halves), 2 * n_sections)
    return [[Comparison("trend", gap, *halves) for gap in _real(found, sign)] for sign in (1, -1)]


def _standing_out(findings: Findings, breakdown: Breakdown, n_sections: int) -> list[Comparison]:
    """Each theme that is commoner in a group than outside it, those that go together most first."""
    kind, found = "peak" if breakdown.is_trend else "theme" if breakdown.is_themes else "group", []
    for group in breakdown.named:
        others = [other for other in breakdown.named if other != group and breakdown.is_trend]
        sides = _sides(findings, breakdown, [group], others)
        gaps = _compare(findings, breakdown, sides, 2 * len(breakdown.named) * n_sections)
        found += [Comparison(kind, gap, [group], others) for gap in _real(gaps, 1)]
    return sorted(found, key=lambda one: -one.gap["change"] * np.sqrt(one.gap["n_inside"]))


def comparisons(
    findings: Findings, breakdown: Breakdown, breakdowns: Sequence[Breakdown], n_sections: int
) -> list[Comparison]:
    """The largest rise and fall, or else the group that stands out most; where one fails, also the next that holds.

    The report's ``n_sections`` sets of comparisons share one 5% chance of a false finding.
    """
    others = [other for other in breakdowns if other is not breakdown and not other.is_themes]

    def leading(candidates: Sequence[Comparison]) -> Iterator[Comparison]:
        for rank, one in enumerate(candidates[:_MAX_CHECKED]):
            sides = _sides(findings, breakdown, one.inside, one.outside)
            one = replace(one, checks=[_check(findings, one.gap, sides, other) for other in others])
            if not rank or not one.objection:
                yield one
            if not one.objection:
                return

    trends = _trends(findings, breakdown, n_sections) if breakdown.is_trend else []
    found = [one for candidates in trends for one in leading(candidates)]
    if not found:
        # Each theme that a breakdown names, such as Praise and Complaint, gets a finding of its own.
        sets: dict[object, list[Comparison]] = defaultdict(list)
        for one in _standing_out(findings, breakdown, n_sections):
            sets[one.gap.name if breakdown.is_themes else None].append(one)
        found = [one for candidates in sets.values() for one in leading(candidates)]
    return sorted(found, key=lambda one: one.objection is not None)
