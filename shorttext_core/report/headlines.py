"""The findings that open the report. A difference is stated only if chance would rarely produce it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from markupsafe import Markup
from scipy.stats import hypergeom

from .comparisons import Breakdown
from .findings import Findings
from .wording import clip, counted, whole_percent

_LEVEL = 0.05
# In a large file, chance explains no difference at all, however small.
_MIN_POINTS, _MIN_RATIO = 0.02, 1.25
_N_NAMED = 3
_NOTABLE_UNFITTING, _NOTABLE_ASIDE = 0.03, 0.1


@dataclass(frozen=True)
class Headline:
    section: str  # the id of the part of the page that shows more
    sentence: Markup


def differences(inside: pd.Series, outside: pd.Series, n_comparisons: int = 1) -> pd.DataFrame:
    """Each cluster's share of two sets of texts, the largest change first, and whether the change ``is_real``.

    That is Fisher's exact test, with Bonferroni's correction for all clusters of all ``n_comparisons``.
    """
    n_inside, n_outside = int(inside.sum()), int(outside.sum())
    shares = pd.DataFrame({"inside": inside / max(n_inside, 1), "outside": outside / max(n_outside, 1)})
    chance = hypergeom(n_inside + n_outside, (inside + outside).to_numpy(), n_inside)
    p_values = 2 * np.minimum(chance.cdf(inside.to_numpy()), chance.sf(inside.to_numpy() - 1))
    change = shares["inside"] - shares["outside"]
    is_large = (change.abs() >= _MIN_POINTS) & (shares.max(axis=1) >= _MIN_RATIO * shares.min(axis=1))
    shares = shares.assign(
        change=change, is_real=is_large & (p_values * len(inside) * n_comparisons < _LEVEL)
    )
    return shares.sort_values("change", key=abs, ascending=False, kind="stable")


def changes(findings: Findings) -> pd.DataFrame | None:
    """``differences`` between this file and the model's last, with each theme's size ``before`` and ``is_new``."""
    if findings.previous_sizes is None:
        return None
    sizes = findings.clusters["size"]
    before = findings.previous_sizes.reindex(sizes.index, fill_value=0)
    is_new = pd.Series(~sizes.index.isin(findings.previous_sizes.index), sizes.index)
    return differences(sizes, before).assign(before=before, is_new=is_new)


def _theme(findings: Findings, cluster: int) -> Markup:
    return Markup('<a href="#cluster-{}"><bdi>{}</bdi></a>').format(cluster, clip(findings.name(cluster), 80))


def _with_shares(findings: Findings, clusters: Sequence[int]) -> Markup:
    shares = findings.clusters["share"]
    named = [Markup("{} ({})").format(_theme(findings, one), whole_percent(shares[one])) for one in clusters]
    *others, last = named[:_N_NAMED] + [f"{len(named) - _N_NAMED} more"] * (len(named) > _N_NAMED)
    return Markup("{} and {}").format(Markup(", ").join(others), last) if others else Markup(last)


def _largest(findings: Findings) -> Markup:
    sizes = findings.clusters["size"]
    if (sizes > 0).sum() == 1:
        return Markup("Every text is in one theme, {}.").format(_theme(findings, sizes.index[0]))
    # Of themes that are level, none may be passed over as smaller.
    cut = sizes.iloc[min(_N_NAMED, len(sizes) - 1)]
    if not (largest := sizes.index[sizes > cut].tolist()):
        return Markup("No theme leads: the largest hold {} each.").format(counted(cut, "text"))
    opening = "The largest theme is" if len(largest) == 1 else "The largest themes are"
    return Markup("{} {}.").format(opening, _with_shares(findings, largest))


def _moves(findings: Findings, found: pd.DataFrame, template: str, **words: str) -> Iterator[Markup]:
    """A sentence on the largest real rise, and one on the largest real fall."""
    real = found[found["is_real"]]
    for verb, moved in (("rose", real[real["change"] > 0]), ("fell", real[real["change"] < 0])):
        for one in moved.head(1).itertuples():
            shares = {"before": whole_percent(one.outside), "now": whole_percent(one.inside)}
            yield Markup(template).format(theme=_theme(findings, one.Index), verb=verb, **shares, **words)


def _since_last_time(findings: Findings) -> Iterator[Markup]:
    if (found := changes(findings)) is None:
        return
    if new := found.index[found["is_new"] & (found["inside"] > 0)].tolist():
        yield Markup("New since the previous file: {}.").format(_with_shares(findings, new))
    template = "{theme} {verb} from {before} of texts in the previous file to {now}."
    yield from _moves(findings, found[~found["is_new"]], template)
    if not new and not found["is_real"].any():
        yield Markup("No theme has clearly grown or shrunk since the previous file.")


def _span(periods: Sequence[str]) -> str:
    return periods[0] if len(periods) == 1 else f"{periods[0]} to {periods[-1]}"


def _trend(findings: Findings, counts: pd.DataFrame) -> Iterator[Markup]:
    """The later half of the texts against the earlier half."""
    running = counts.sum().cumsum().to_numpy()
    middle = 1 + int(np.abs(running[:-1] - running[-1] / 2).argmin())
    earlier, later = counts.iloc[:, :middle], counts.iloc[:, middle:]
    found = differences(later.sum(axis=1), earlier.sum(axis=1), n_comparisons=2)
    template = "{theme} {verb} from {before} of texts ({earlier}) to {now} ({later})."
    yield from _moves(findings, found, template, earlier=_span(earlier.columns), later=_span(later.columns))


def _standing_out(findings: Findings, breakdown: Breakdown) -> Iterator[Markup]:
    """The theme and the group that go together most."""
    counts = breakdown.counts
    total, groups = counts.sum(axis=1), breakdown.named.columns
    found = [
        (one.change * np.sqrt(counts[group].sum()), group, one)
        for group in groups
        for one in differences(counts[group], total - counts[group], 2 * len(groups)).itertuples()
        if one.is_real and one.change > 0
    ]
    if found:
        _, group, one = max(found, key=lambda candidate: candidate[0])
        template = (
            "{theme} peaked at {inside} of texts ({group}), against {outside} at other times."
            if breakdown.is_time
            else "Where <bdi>{column}</bdi> is “<bdi>{group}</bdi>”, {theme} is {inside} of texts, "
            "against {outside} elsewhere."
        )
        yield Markup(template).format(
            theme=_theme(findings, one.Index),
            column=clip(breakdown.column, 60),
            group=clip(group, 60),
            inside=whole_percent(one.inside),
            outside=whole_percent(one.outside),
        )


def headlines(findings: Findings, breakdowns: Sequence[Breakdown] = ()) -> list[Headline]:
    found = [Headline("overview", _largest(findings))]
    found += [Headline("changes", sentence) for sentence in _since_last_time(findings)]
    for number, breakdown in enumerate(breakdowns):
        sentences = list(_trend(findings, breakdown.named)) if breakdown.is_trend else []
        sentences = sentences or list(_standing_out(findings, breakdown))
        found += [Headline(breakdown_id(number), sentence) for sentence in sentences]
    n_rows, n_unfitting = len(findings.rows), int(findings.rows["fits_no_theme"].sum())
    if (share := n_unfitting / findings.n_texts) >= _NOTABLE_UNFITTING:
        verb = "fits" if n_unfitting == 1 else "fit"
        sentence = Markup("{} ({}) {} no theme well.")
        found.append(
            Headline("unfitting", sentence.format(counted(n_unfitting, "text"), whole_percent(share), verb))
        )
    if (share := 1 - findings.n_texts / n_rows) >= _NOTABLE_ASIDE:
        sentence = Markup("{} of the {} give no answer, and are counted apart.")
        found.append(Headline("aside", sentence.format(whole_percent(share), counted(n_rows, "row"))))
    return found


def breakdown_id(number: int) -> str:
    return f"breakdown-{number + 1}" if number else "breakdown"
