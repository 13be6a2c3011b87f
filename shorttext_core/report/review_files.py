"""What a review keeps on disk: a sheet of labels, an audit sheet, and the edits to the themes (see book/review.md)."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .._checks import check_format_version
from ..io.atomic import atomic_file
from .answers import read_sheet
from .audit_sheet import audit_sheet
from .label_cells import YOUR_THEME, join_names, split_names
from .row_keys import KEY, QUESTION, RowKey, cells_under, digest, file_digest, keys_in
from .sheets import write_csv

FORMAT_VERSION = 1
_NO_EDITS: dict[str, Any] = {"format_version": FORMAT_VERSION, "edits": []}
_FOREIGN = "{} is not as a review wrote it, and would be overwritten. Pass another path."

Labels = dict[str, list[str] | None]  # by text; None for one that was skipped


class Work(NamedTuple):
    """Never changed in place, so that an earlier one can be put back."""

    labels: Labels
    audit: Labels
    edits: list[dict[str, Any]]


def _cell(names: list[str] | None) -> str:
    return "" if names is None else join_names(names)


class ReviewFiles:
    def __init__(self, path: Path, texts: Sequence[str]) -> None:
        if path.suffix.lower() != ".csv":
            raise ValueError(f"path must name a .csv file, such as 'labels.csv'; got {str(path)!r}.")
        # A sheet cannot tell apart texts that differ only in their spacing, so one stands for all.
        digests = list(map(digest, texts))
        self._text_of = dict(zip(digests, texts, strict=True))
        self.labels, self.texts = path.resolve(), [self._text_of[one] for one in digests]
        self.audit = self.labels.with_name(f"{path.stem}-audit.csv")
        self.edits = self.labels.with_name(f"{path.stem}-themes.json")
        self._as_left = self._contents()

    def _contents(self) -> list[bytes | None]:
        return [
            path.read_bytes() if path.exists() else None for path in (self.labels, self.audit, self.edits)
        ]

    def _read_sheet(self, path: Path) -> Labels:
        if not path.exists():
            return {}
        try:
            sheet = read_sheet(path, ["text"])
        except ValueError as error:
            raise ValueError(_FOREIGN.format(path)) from error
        if set(sheet.frame) - {"row"} != {"text", YOUR_THEME, KEY}:
            raise ValueError(_FOREIGN.format(path))
        keys, labels = keys_in(sheet.frame, path.name), Labels()
        if path == self.audit and {key.check for key in keys if key} - {file_digest(self.texts)}:
            raise ValueError(f"{path} is the audit of other texts, and says nothing of these. Move it away.")
        for key, text, cell in zip(keys, sheet.texts, cells_under(sheet.frame, YOUR_THEME), strict=True):
            if cell or path == self.labels:
                labels[self._text_of.get(key.text if key else digest(text), text)] = (
                    split_names(cell) if cell else None
                )
        return labels

    def read(self) -> Work:
        stored = json.loads(self.edits.read_bytes()) if self.edits.exists() else _NO_EDITS
        if "format_version" not in stored:
            raise ValueError(_FOREIGN.format(self.edits))
        check_format_version(self.edits, stored["format_version"], FORMAT_VERSION)
        return Work(self._read_sheet(self.labels), self._read_sheet(self.audit), stored["edits"])

    def write(self, work: Work, before: Work, drawn: Sequence[int]) -> None:
        """Replace the files whose part of the work has changed."""
        if self._contents() != self._as_left:
            raise ValueError(
                f"{self.labels.name} was changed by something else. Run the cell again to go on."
            )
        # The edits go first: an edited model still understands the old names, but not the other way round.
        if work.edits != before.edits:
            with atomic_file(self.edits) as draft:
                draft.write_text(json.dumps(_NO_EDITS | {"edits": work.edits}))
        if not work.labels:
            self.labels.unlink(missing_ok=True)  # a sheet with no rows could not be read
        elif work.labels != before.labels:
            rows = [
                (t, _cell(names), str(RowKey(QUESTION, digest(t), -1, 0))) for t, names in work.labels.items()
            ]
            with atomic_file(self.labels) as draft:
                write_csv(pd.DataFrame(rows, columns=["text", YOUR_THEME, KEY]), draft)
        if work.audit != before.audit:
            cells = {row: _cell(work.audit.get(self.texts[row])) for row in drawn}
            with atomic_file(self.audit) as draft:
                write_csv(audit_sheet(self.texts, drawn, cells), draft)
        self._as_left = self._contents()
