"""The report: one HTML file that needs nothing else and asks the network for nothing."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from .. import __version__
from ..io.tables import TextTable
from .comparisons import Scores, Topics
from .findings import Findings
from .maps import cluster_colours
from .masking import mask

MAX_SHOWN_CHARACTERS = 400


def clip(text: str, length: int = MAX_SHOWN_CHARACTERS) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _allowed(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _colours(findings: Findings) -> dict[int, str]:
    colours = cluster_colours(findings.clusters.index.max() + 1)
    return {cluster: colours[cluster] for cluster in findings.clusters.index.tolist()}


def _explorer_data(findings: Findings) -> dict[str, Any]:
    sample, positions = findings.sample, np.asarray(findings.positions, dtype=float)
    positions = (positions - positions.min(axis=0)) / np.maximum(np.ptp(positions, axis=0), 1e-9)
    return {
        "clusters": [
            {"id": cluster, "name": findings.name(cluster), "colour": colour}
            for cluster, colour in _colours(findings).items()
        ],
        "text": sample["text"].map(clip).tolist(),
        "cluster": sample["cluster"].tolist(),
        "copies": sample["copies"].tolist(),
        "row": sample["row"].tolist(),
        "confidence": sample["confidence"].round(2).tolist(),
        "x": positions[:, 0].round(4).tolist(),
        "y": positions[:, 1].round(4).tolist(),
    }


def render_report(
    findings: Findings,
    table: TextTable,
    title: str,
    *,
    breakdown: pd.DataFrame | None = None,
    scores: Scores | None = None,
    topics: Topics | None = None,
    settings: Mapping[str, object] | None = None,
    notice: str = "",
    masked: bool = False,
) -> str:
    """The page. ``settings`` are listed at its foot, and ``notice`` stands at its top."""
    clean = mask if masked else str
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "clip": clip,
        "percent": percent,
        "counted": _counted,
        "number": "{:,}".format,
        "clean": lambda value: clean(str(value)),
    }
    # A browser hashes a script after it has turned every line end into a line feed.
    scripts = [script.replace("\r\n", "\n") for script in (get_plotlyjs(), _asset("explorer.js"))]
    return environment.from_string(_asset("report.html")).render(
        findings=findings,
        clusters=list(findings.clusters.itertuples()),
        colours=_colours(findings),
        data=_explorer_data(findings),
        table=table,
        title=title,
        breakdown=breakdown,
        scores=scores,
        topics=topics,
        settings={**(settings or {}), "Made with": f"shorttext_core {__version__}"},
        notice=notice,
        masked=masked,
        shown_characters=MAX_SHOWN_CHARACTERS,
        style=Markup(_asset("report.css")),
        scripts=[Markup(script) for script in scripts],
        allowed_scripts=Markup(" ".join(map(_allowed, scripts))),
    )
