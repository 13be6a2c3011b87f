"""The report: one HTML file that needs nothing else and asks the network for nothing."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from .. import __version__
from ..io.tables import TextTable
from ..text.markup import strip_markup
from .comparisons import Breakdown, Scores
from .findings import Findings
from .headlines import changes, comparisons, since_last_time
from .maps import cluster_colours
from .masking import mask
from .topics import Topics
from .wording import clip, counted, is_quotation, percent, points, whole_percent

# A share of fewer texts than this is mostly chance.
_FEW_TEXTS = 20
_N_PAIRS = 8


def _readable(text: str) -> str:
    """A text as the page shows it. Of one that is wrapped in HTML, the start would be nothing but tags."""
    is_wrapped = text.startswith("<") and text.endswith(">")
    return (is_wrapped and strip_markup(text).strip()) or text


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _allowed(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _colours(findings: Findings) -> dict[int, str]:
    colours = cluster_colours(findings.clusters.index.max() + 1)
    return {cluster: colours[cluster] for cluster in findings.clusters.index.tolist()}


def _explorer_data(findings: Findings) -> dict[str, object]:
    sample, positions = findings.sample, np.asarray(findings.positions, dtype=float)
    positions = (positions - positions.min(axis=0)) / np.maximum(np.ptp(positions, axis=0), 1e-9)
    description, rows = findings.description, sample["row"].to_numpy()
    ids = description.themes.index.tolist()
    return {
        "clusters": [
            {"id": cluster, "name": findings.name(cluster), "colour": colour}
            for cluster, colour in _colours(findings).items()
        ],
        "text": sample["text"].map(_readable).tolist(),
        "themes": [
            [(ids[place], round(float(chances[place]), 2)) for place in np.flatnonzero(assigned)]
            for chances, assigned in zip(description.scores[rows], description.assigned[rows], strict=True)
        ],
        "unfitting": sample["fits_no_theme"].astype(int).tolist(),
        "labelled": description.is_labelled[rows].astype(int).tolist(),
        "copies": sample["copies"].tolist(),
        "row": rows.tolist(),
        "x": positions[:, 0].round(4).tolist(),
        "y": positions[:, 1].round(4).tolist(),
    }


def _broad_themes(findings: Findings) -> list[pd.DataFrame]:
    """The clusters under each broad theme, the largest theme first."""
    groups = [group for _, group in findings.clusters.groupby("parent", sort=False)]
    return sorted(groups, key=lambda group: -group["share"].sum()) if findings.has_broad_themes else []


def _pairs(findings: Findings) -> list[tuple[int, int, int]]:
    """The two themes that most often share a text, with the number of such texts."""
    several = findings.assigned[findings.assigned.sum(axis=1) > 1].astype(float)
    counts = (several.T @ several).stack().astype(int).nlargest(several.shape[1] + 2 * _N_PAIRS)
    return [(one, other, n) for (one, other), n in counts.items() if one < other and n > 1][:_N_PAIRS]


def render_report(
    findings: Findings,
    table: TextTable,
    title: str,
    *,
    breakdowns: Sequence[Breakdown] = (),
    scores: Scores | None = None,
    topics: Topics | None = None,
    settings: Mapping[str, object] | None = None,
    notice: str = "",
    caution: str = "",
    masked: bool = False,
) -> str:
    """The page has ``notice`` at its top, ``caution`` before the findings, and ``settings`` at its foot."""
    clean = mask if masked else str
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.tests["quotation"] = is_quotation
    environment.filters |= {
        "clip": clip,
        "readable": _readable,
        "percent": percent,
        "whole_percent": whole_percent,
        "points": points,
        "counted": counted,
        "number": "{:,}".format,
        "clean": lambda value: clean(str(value)),
    }
    # A browser hashes a script after it has turned every line end into a line feed.
    scripts = [script.replace("\r\n", "\n") for script in (get_plotlyjs(), _asset("explorer.js"))]
    n_sections = len(breakdowns) + bool(findings.description.previous_total)
    changed, model = changes(findings, n_sections), findings.description.model
    return environment.get_template("report.html").render(
        findings=findings,
        clusters=list(findings.clusters.itertuples()),
        colours=_colours(findings),
        data=_explorer_data(findings),
        table=table,
        title=title,
        broad_themes=_broad_themes(findings),
        changes=changed,
        since_last_time=[] if changed is None else since_last_time(changed),
        pairs=_pairs(findings),
        breakdowns=[(one, comparisons(findings, one, breakdowns, n_sections)) for one in breakdowns],
        few=_FEW_TEXTS,
        model=model,
        encoder=Path(model.encoder_ or "").name,
        version=__version__,
        scores=scores,
        topics=topics,
        settings=settings or {},
        notice=notice,
        caution=caution,
        masked=masked,
        style=Markup(_asset("report.css")),
        scripts=[Markup(script) for script in scripts],
        allowed_scripts=Markup(" ".join(map(_allowed, scripts))),
    )
