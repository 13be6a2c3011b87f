"""The files of one run: the user's table with its new columns, the report and the saved models."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd

from .._inputs import warn
from ..io.atomic import atomic_file, atomic_folder, sole_writer
from ..io.models import check_replaceable
from ..io.tables import TextTable
from ..io.tables.columns import HEADERS, listed, name_key
from ..io.tables.earlier_runs import COUNTS_SHEET, TYPED, earlier_columns, typed_names
from .sheets import write_csv, write_workbook

AnyPath = str | os.PathLike[str]

_HEADERS_FILE = "headers.csv"
_SOMETIMES_WRITTEN = (
    *("clusters.xlsx", "questions.csv", "questions.xlsx", "counts.csv", _HEADERS_FILE),
    *("model", "topic_model"),
)


def with_columns(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """``frame`` with new columns on its right, or in the place of an earlier run's.

    A name that the user has taken gets ``_2``, or the next free number.
    """
    result, earlier = frame.copy(deep=False), earlier_columns(frame)
    if replaced := [earlier[name] for name in columns if name in earlier]:
        warn(f"The columns {listed(replaced)} are from an earlier run, and now hold this one's results.")
    if "cluster_name" in columns and any(typed := typed_names(frame)):
        pairs = zip(typed, columns["cluster_name"], strict=True)
        if any(name and name_key(name) != name_key(new) for name, new in pairs) or TYPED in earlier:
            warn(f"The names that were typed over {earlier['cluster_name']!r} are kept in {TYPED!r}.")
            columns = {**columns, TYPED: typed}
    for name, values in columns.items():
        free = next(n for n in chain([name], (f"{name}_{i}" for i in count(2))) if n not in result.columns)
        if free != name and name not in earlier:
            warn(f"The file already has a column {name!r}. It is kept, and the new one is {free!r}.")
        result[earlier.get(name, free)] = values
    return result


def _headers(frame: pd.DataFrame) -> pd.DataFrame:
    rows = {f"header row {number}": row for number, row in enumerate(frame.attrs[HEADERS], 1)}
    return pd.DataFrame({"column": list(frame.columns), **rows})


def _is_within(path: Path, target: Path) -> bool:
    # samefile sees through links, and through case where the file system ignores it.
    return target.exists() and any(
        place.exists() and place.samefile(target) for place in (path.resolve(), *path.resolve().parents)
    )


class Outputs:
    """Where a run writes. Making one checks every clash, so that none comes to light after a long fit.

    ``tables`` names the further tables that the run may write, such as ``"questions"``. No output may replace
    ``input_path``, ``model_path`` or ``other_inputs``. A model that is read from ``folder/model`` stays as it is.
    """

    def __init__(
        self,
        folder: AnyPath,
        table: TextTable,
        input_path: AnyPath | None = None,
        model_path: AnyPath | None = None,
        *,
        has_topics: bool = False,
        tables: Sequence[str] = (),
        other_inputs: Iterable[AnyPath | None] = (),
    ) -> None:
        self.folder, self._table = Path(folder).expanduser(), table
        saved = Path(model_path).expanduser() if model_path else None
        own_model = self.folder / "model"
        self._keeps_model = bool(
            saved and saved.exists() and own_model.exists() and saved.samefile(own_model)
        )
        self._inputs = [Path(path).expanduser() for path in (input_path, model_path, *other_inputs) if path]
        self._tables = list(tables)
        self._folders = [*["model"] * (not self._keeps_model), *["topic_model"] * has_topics]

        self._check_clashes(self._files(tables))
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise OSError(
                f"Cannot write to {self.folder} ({error.strerror}). Choose another output_dir."
            ) from None

    def _files(self, tables: Iterable[str]) -> list[str]:
        suffixes = (".csv", ".xlsx") if self._table.sheet else (".csv",)
        sheets = [name + suffix for name in ("clusters", *tables) for suffix in suffixes]
        return [*sheets, *[_HEADERS_FILE] * (HEADERS in self._table.frame.attrs), "report.html"]

    def _check_clashes(self, files: Sequence[str]) -> None:
        for target in (self.folder / name for name in (*files, *self._folders)):
            for path in self._inputs:
                if _is_within(path, target) or _is_within(target, path):
                    raise ValueError(
                        f"Writing {target} would change the input {path}. Choose another output_dir."
                    )
        for name in files:
            if (self.folder / name).is_dir():
                raise IsADirectoryError(f"{self.folder / name} is a folder. Choose another output_dir.")
        for name in self._folders:
            check_replaceable(self.folder / name)

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in (*self._files(self._tables), *self._folders)]

    def write(
        self,
        columns: Mapping[str, Any],
        report: str,
        model: Any,
        topic_model: Any = None,
        *,
        verbatim: bool = False,
        counts: pd.DataFrame | None = None,
        tables: Mapping[str, pd.DataFrame] | None = None,
    ) -> list[Path]:
        """Write everything and return the paths. No earlier file is replaced until all are whole.

        ``counts`` is the workbook's second sheet. Each of ``tables`` is a file of that name. No index is written.
        """
        files = self._files(tables := tables or {})
        self._check_clashes(files)
        frames = {"clusters": with_columns(self._table.frame, columns), **tables}
        models = {"model": model, "topic_model": topic_model}
        saved = [name for name in self._folders if models[name] is not None]
        absent = sorted({*_SOMETIMES_WRITTEN, *self._files(self._tables)} - {*files, *saved})
        with ExitStack() as stack:
            # clusters.csv is locked first and freed last, so another run waits for the whole set.
            drafts = {name: stack.enter_context(atomic_file(self.folder / name)) for name in files}
            for name, frame in frames.items():
                write_csv(frame, drafts[f"{name}.csv"], verbatim=verbatim)
                if self._table.sheet:
                    write_workbook(self._sheets(name, frame, counts), drafts[f"{name}.xlsx"])
            if _HEADERS_FILE in drafts:
                write_csv(_headers(self._table.frame), drafts[_HEADERS_FILE], verbatim=verbatim)
                warn(f"The exported table has one header row. All of the file's are in {_HEADERS_FILE}.")
            drafts["report.html"].write_text(report, encoding="utf-8", errors="replace", newline="")
            for name in saved:
                models[name].save(stack.enter_context(atomic_folder(self.folder / name)))
            for name in absent:  # a killed run may have left drafts of these too
                stack.enter_context(sole_writer(self.folder / name))

        if self._keeps_model:
            warn(f"{self.folder / 'model'} is this run's input, so it was left as it is.")
        for path in (self.folder / name for name in absent):
            if path.exists() and not any(_is_within(read, path) for read in self._inputs):
                warn(f"{path} is not from this run.")
        return [self.folder / name for name in (*files, *saved)]

    def _sheets(self, name: str, frame: pd.DataFrame, counts: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
        if name != "clusters":
            return {name.capitalize(): frame}
        title = "Clusters" if self._table.sheet == COUNTS_SHEET else str(self._table.sheet)
        return {title: frame} | ({} if counts is None else {COUNTS_SHEET: counts})
