"""The files of one run: the user's table with its new columns, the sheets, the report and the saved models."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Protocol

import pandas as pd
from numpy.typing import ArrayLike

from .._inputs import warn
from .._options import option
from ..io.atomic import atomic_paths, sole_writer
from ..io.models import check_replaceable
from ..io.tables import TextTable
from ..io.tables.columns import HEADERS, SEPARATOR
from .earlier_runs import COUNTS_SHEET, THEME_COLUMN, earlier_columns
from .sheets import CHOICES_SHEET, write_csv, write_workbook
from .wording import some

AnyPath = str | os.PathLike[str]

_HEADERS_FILE = "headers.csv"
_SHEETS = ("clusters", "questions", "audit", "codebook")
_SOMETIMES_WRITTEN = (
    *(f"{name}.xlsx" for name in _SHEETS),
    "questions.csv",
    "counts.csv",
    _HEADERS_FILE,
    "model",
    "topic_model",
)


class Saveable(Protocol):
    def save(self, folder: Path, /) -> None: ...


def with_columns(frame: pd.DataFrame, columns: Mapping[str, ArrayLike]) -> pd.DataFrame:
    """``frame`` with new columns on its right, or in the place of an earlier run's.

    A name that the user has taken gets ``_2``, or the next free number.
    """
    earlier = earlier_columns(frame)
    # Columns of themes that have since gone would be read back as labels.
    gone = [
        head
        for name, head in earlier.items()
        if name not in columns and name.startswith((THEME_COLUMN, "themes"))
    ]
    result = frame.drop(columns=gone)
    if replaced := [earlier[name] for name in columns if name in earlier]:
        warn(f"The columns {some(replaced, 3)} are from an earlier run, and now hold this one's results.")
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
    one of the ``inputs``. The files and folders in ``spared`` stay as they are.
    """

    def __init__(
        self,
        folder: AnyPath,
        table: TextTable,
        inputs: Iterable[AnyPath | None] = (),
        *,
        tables: Sequence[str] = (),
        models: Sequence[str] = ("model",),
        spared: Sequence[str] = (),
        verbatim: bool = False,
    ) -> None:
        self.folder, self.table, self._spared = Path(folder).expanduser(), table, spared
        self._inputs = [Path(path).expanduser() for path in inputs if path]
        # A spreadsheet that saves with semicolons opens a file with commas as one column.
        has_semicolons = table.frame.attrs.get(SEPARATOR) == ";"
        has_commas = has_semicolons and any(
            re.fullmatch(r"-?\d+,\d+", str(c)) for c in table.frame.head(200).to_numpy().flat
        )
        self._write_csv = partial(
            write_csv, verbatim=verbatim, separator=",;"[has_semicolons], decimal=".,"[has_commas]
        )
        for target in (self.folder / name for name in self._names(tables, models)):
            if read := next(
                (one for one in self._inputs if _is_within(one, target) or _is_within(target, one)), None
            ):
                raise ValueError(
                    f"Writing {target} would change the input {read}. Choose another {option('output_dir')}."
                )
            if target.name in models:
                check_replaceable(target)
            elif target.is_dir():
                raise IsADirectoryError(f"{target} is a folder. Choose another {option('output_dir')}.")
            elif target.exists():
                with self._explained():
                    os.replace(target, target)  # which Windows refuses while a spreadsheet has the file open
        with self._explained():
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()

    def _names(self, tables: Iterable[str], models: Iterable[str]) -> list[str]:
        suffixes = (".csv", ".xlsx") if self.table.sheet else (".csv",)
        sheets = [name + suffix for name in ("clusters", *tables) for suffix in suffixes]
        names = [*sheets, *[_HEADERS_FILE] * (HEADERS in self.table.frame.attrs), "report.html", *models]
        return [name for name in names if name not in self._spared]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            files = [Path(name) for name in (error.filename, error.filename2) if isinstance(name, str | Path)]
            if isinstance(error, PermissionError) and (
                held := [one for one in files if one.is_file() and one.name[0] != "."]
            ):
                raise PermissionError(
                    f"Close {held[0].name} in {self.folder} if it is open, and run again; or choose another "
                    f"{option('output_dir')}. It cannot be replaced, and nothing was changed."
                ) from error
            raise OSError(
                f"Cannot write to {self.folder} ({error.strerror or error}). Any earlier outputs there are whole. "
                f"Make room, or choose another {option('output_dir')}."
            ) from error

    def write(
        self,
        columns: Mapping[str, ArrayLike],
        report: str,
        models: Mapping[str, Saveable],
        tables: Mapping[str, pd.DataFrame] = {},
        choices: Sequence[str] = (),
    ) -> list[Path]:
        """Write everything and return the paths. Either all the earlier files are replaced, or none is.

        Each of ``tables`` is a file, but a workbook has "counts" as its second sheet. ``choices`` fill the drop-down.
        """
        frames = {"clusters": with_columns(self.table.frame, columns), **tables}
        second = {COUNTS_SHEET: frames.pop("counts")} if self.table.sheet and "counts" in frames else {}
        paths = [self.folder / name for name in self._names([*frames][1:], models)]
        absent = [self.folder / name for name in _SOMETIMES_WRITTEN if self.folder / name not in paths]
        if HEADERS in self.table.frame.attrs:
            frames["headers"] = _headers(self.table.frame)
            warn(f"The exported table has one header row. All of the file's are in {_HEADERS_FILE}.")
        # clusters.csv is locked first and freed last, so another run waits for the whole set.
        with (
            self._explained(),
            atomic_paths([path.resolve() for path in paths]) as drafts,
            ExitStack() as stack,
        ):
            for path, draft in zip(paths, drafts, strict=True):
                if path.suffix == ".csv":
                    self._write_csv(frames[path.stem], draft)
                elif path.name == "clusters.xlsx":
                    title = (
                        "Clusters"
                        if self.table.sheet in (COUNTS_SHEET, CHOICES_SHEET)
                        else str(self.table.sheet)
                    )
                    write_workbook({title: frames["clusters"], **second}, draft, choices)
                elif path.suffix == ".xlsx":
                    write_workbook({path.stem.capitalize(): frames[path.stem]}, draft, choices)
                elif path.suffix == ".html":
                    draft.write_text(report, encoding="utf-8", errors="replace", newline="")
                else:
                    models[path.name].save(draft)
            for path in absent:  # a killed run may have left drafts of these too
                stack.enter_context(sole_writer(path))

        for name in self._spared:
            warn(f"{self.folder / name} is this run's input or holds your own work, so it was left as it is.")
        for path in absent:
            if (
                path.exists()
                and path.name not in self._spared
                and not any(_is_within(read, path) for read in self._inputs)
            ):
                warn(f"{path} is not from this run.")
        return paths
