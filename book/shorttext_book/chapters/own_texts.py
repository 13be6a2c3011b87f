"""What the chapter on a user's own texts needs from Jupyter: notices, safe tables, uploads."""

import html
import io
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stderr, suppress
from dataclasses import fields
from importlib import resources
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from shorttext_core.report.job import Options
from shorttext_core.report.wording import clip, percent

from .parameters import optional_names, path

# Keeps MathJax from reading "$5 and $6" as a formula.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


def _as_html(text: str, tag: str = "p") -> HTML:
    return HTML(f'<{tag} class="{_NO_MATH}">{html.escape(text)}</{tag}>')


def tell(text: str) -> None:
    """Show a sentence that may hold a user's words, which Markdown would interpret."""
    display(_as_html(text))


def show(frame: pd.DataFrame, max_rows: int = 15) -> None:
    """Show the top of a table, with lists spelled out and every cell as plain text."""

    def shown(name: object, value: Any) -> str:
        if name in ("share", "low", "high", "precision", "recall"):
            return "" if pd.isna(value) else percent(value)
        text = ", ".join(value) if isinstance(value, list) else value
        return f"{value:.2f}" if isinstance(value, float) else clip(str(text), 120)

    top = frame.head(max_rows).apply(lambda column: column.map(lambda value: shown(column.name, value)))
    table = top.to_html(border=0, index=frame.index.name is not None, index_names=False, justify="left")
    table = table.replace("<td>", '<td style="text-align:left">').replace(
        "<th>", '<th style="text-align:left">'
    )
    rest = f"<p>… and {len(frame) - max_rows:,} more.</p>" if len(frame) > max_rows else ""
    display(HTML(f'<div class="{_NO_MATH}" style="overflow-x:auto">{table}{rest}</div>'))


def _terminal() -> int | None:
    """The terminal that papermill was started in. JupyterLab's has nobody watching it."""
    with suppress(OSError):
        if "JPY_SESSION_NAME" not in os.environ and os.isatty(descriptor := sys.stderr.fileno()):
            return descriptor
    return None


class _StatusLine(io.TextIOBase):
    """A stream that shows only its latest line, in one output that is emptied at the end."""

    def __init__(self, doing: str) -> None:
        self._doing, self._output = doing, display(_as_html(f"{doing}…", "pre"), display_id=True)
        self._terminal = _terminal()

    def write(self, text: str) -> int:
        if self._terminal is not None:
            os.write(self._terminal, text.encode(errors="replace"))
        if self._output and (lines := text.strip().splitlines()):
            self._output.update(_as_html(f"{self._doing}…\n{lines[-1]}", "pre"))
        return len(text)

    def finish(self, notes: Sequence[str]) -> None:
        if self._output:
            self._output.update(HTML("".join(_as_html(f"Note: {note}").data for note in notes)))
        self._output = None


@contextmanager
def step(doing: str, notes: Sequence[str]) -> Iterator[None]:
    """Show progress while the block runs, and leave behind only the ``notes`` that it has gathered by then."""
    status = _StatusLine(doing)
    try:
        with redirect_stderr(status):  # type: ignore[type-var]
            yield
    finally:
        status.finish(notes)


def quiet_step(doing: str, notes: Sequence[str]) -> AbstractContextManager[None]:
    """A ``step`` that leaves nothing behind."""
    return step(doing, ())


def passages(parameter: str, value: Any) -> list[str]:
    """One passage or a list. papermill turns a passage such as -99 into a number."""
    given = optional_names(parameter, value)
    return [str(one) for one in (given if isinstance(given, list) else [given]) if one is not None]


def paths(parameter: str, value: Any) -> list[Path]:
    values = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return [path(parameter, one) for one in values]


def file_or_names(parameter: str, value: Any) -> Any:
    return value if isinstance(value, os.PathLike) else optional_names(parameter, value)


def options_from(namespace: dict[str, Any]) -> Options:
    """The job's options, from the chapter's parameters of the same names. Renaming has a cell of its own."""
    return Options(**{one.name: namespace[one.name] for one in fields(Options) if one.name != "rename"})


def embedded_file() -> Path:
    return Path(str(resources.files("shorttext_core.io") / "support_messages.csv"))


def on_colab() -> bool:
    return "google.colab" in sys.modules


def upload() -> Path | None:
    """Ask for one file on Colab; None if the reader cancels."""
    from google.colab import files

    names = list(files.upload())
    if len(names) > 1:
        raise ValueError(f"Upload one file, or set input_path to one of {names}.")
    return Path(names[0]) if names else None


def download(outputs: Sequence[Path]) -> None:
    """Send the outputs from Colab's machine, which forgets them, to the reader's as one archive."""
    from google.colab import files

    archive = Path(tempfile.mkdtemp()) / "clusters.zip"
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as bundle:
        for output in outputs:
            for file in sorted(output.rglob("*")) if output.is_dir() else [output]:
                bundle.write(file, file.relative_to(output.parent))
    files.download(str(archive))
