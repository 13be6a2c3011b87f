"""The report: one HTML file that needs nothing else and asks the network for nothing."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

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
from .headlines import breakdown_id, changes, headlines
from .maps import cluster_colours
from .masking import mask
from .topics import Topics
from .wording import MAX_SHOWN_CHARACTERS, clip, counted, percent, whole_percent

# A share of fewer texts than this is mostly chance.
_FEW_TEXTS = 20


def _quoted(text: str, length: int = MAX_SHOWN_CHARACTERS) -> str:
    """A text as the page shows it. Of one that is wrapped in HTML, the start would be nothing but tags."""
    is_wrapped = text.startswith("<") and text.endswith(">")
    return clip((is_wrapped and strip_markup(text).strip()) or text, length)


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
        "text": sample["text"].map(_quoted).tolist(),
        "cluster": sample["cluster"].tolist(),
        "second": sample["second"].tolist(),
        "unfitting": sample["fits_no_theme"].astype(int).tolist(),
        "copies": sample["copies"].tolist(),
        "row": sample["row"].tolist(),
        "confidence": sample["confidence"].round(2).tolist(),
        "x": positions[:, 0].round(4).tolist(),
        "y": positions[:, 1].round(4).tolist(),
    }


def _broad_themes(findings: Findings) -> list[pd.DataFrame]:
    """The clusters under each broad theme, the largest theme first."""
    groups = [group for _, group in findings.clusters.groupby("parent", sort=False)]
    return sorted(groups, key=lambda group: -group["size"].sum()) if findings.has_broad_themes else []


def _pairs(findings: Findings) -> list[tuple[int, int, int]]:
    """The two themes that most often share a text, with the number of such texts."""
    both = findings.rows.loc[findings.rows["second"] >= 0, ["cluster", "second"]].to_numpy()
    counts = pd.DataFrame(np.sort(both, axis=1)).value_counts()
    return [(one, other, count) for (one, other), count in counts[counts > 1].head(8).items()]


def _method(model: Any) -> dict[str, object]:
    encoder = Path(model.encoder_).name if model.encoder_ else "none; embeddings were given"
    return {"Encoder": encoder, "Seed": model.random_state, "Made with": f"shorttext_core {__version__}"}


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
    masked: bool = False,
) -> str:
    """The page. ``settings`` are listed at its foot, and ``notice`` stands at its top."""
    clean = mask if masked else str
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "clip": clip,
        "quoted": _quoted,
        "percent": percent,
        "whole_percent": whole_percent,
        "counted": counted,
        "number": "{:,}".format,
        "clean": lambda value: clean(str(value)),
    }
    # A browser hashes a script after it has turned every line end into a line feed.
    scripts = [script.replace("\r\n", "\n") for script in (get_plotlyjs(), _asset("explorer.js"))]
    return environment.get_template("report.html").render(
        findings=findings,
        clusters=list(findings.clusters.itertuples()),
        colours=_colours(findings),
        data=_explorer_data(findings),
        table=table,
        title=title,
        headlines=headlines(findings, breakdowns),
        broad_themes=_broad_themes(findings),
        changes=changes(findings),
        pairs=_pairs(findings),
        breakdowns={breakdown_id(number): breakdown for number, breakdown in enumerate(breakdowns)},
        few=_FEW_TEXTS,
        cleaning=findings.model.cleaning_,
        scores=scores,
        topics=topics,
        settings={**(settings or {}), **_method(findings.model)},
        notice=notice,
        masked=masked,
        shown_characters=MAX_SHOWN_CHARACTERS,
        style=Markup(_asset("report.css")),
        scripts=[Markup(script) for script in scripts],
        allowed_scripts=Markup(" ".join(map(_allowed, scripts))),
    )
