"""Labels come back: in the questions, in an exported table, or in any table of texts and their themes."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from .._inputs import TextWarning, warn
from .._options import option
from ..io.tables import TextTable
from ..io.tables.cells import column_texts
from ..io.tables.columns import is_text_name, is_wordy, positions_named
from ..io.tables.limits import UnreadableError
from ..io.tables.reader import read_table, text_positions
from ..themes.names import theme_key
from .comparisons import cells_of
from .earlier_runs import COUNTS_SHEET, TYPED, earlier_columns, released_keys, retyped_themes, typed_over
from .label_cells import NO_MODEL, YOUR_THEME, ThemeNames, Typed, could_be, split_names
from .masking import mask
from .row_keys import AUDIT, CODEBOOK, KEY, cells_under, column_named, digest, keys_in
from .wording import clip, counted, some

_USUAL_COLUMNS = ("theme", "label", "category")
_SHEETS = ("questions.csv", "questions.xlsx", "clusters.csv", "clusters.xlsx")


@dataclass
class Returned:
    """What was typed in some sheets."""

    cells: list[Typed] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)  # themes of which every row was retyped
    ids: dict[int, str] = field(default_factory=dict)  # the names that went out with each id

    def __or__(self, other: "Returned") -> "Returned":
        return Returned(self.cells + other.cells, self.renamed | other.renamed, self.ids | other.ids)


def input_columns(frame: pd.DataFrame, asked: Sequence[Any]) -> list[int]:
    """Where an input's texts are. In an export, they stand before what the run added."""
    added = [list(frame.columns).index(head) for head in earlier_columns(frame).values()]
    return text_positions(frame if asked else frame.iloc[:, : min(added, default=0) or None], asked)


def _sheet_positions(own: Sequence[str], labels: object, frame: pd.DataFrame, _: object) -> list[int]:
    """Where a sheet's texts are: in the input's ``own`` columns, under "text", or wherever else it has them."""
    heads = [
        column_named(frame, name) for name in ("row", YOUR_THEME, "best_guess", "next_best", *_USUAL_COLUMNS)
    ]
    taken = {
        at for at, head in enumerate(frame.columns) if head in (*heads, *earlier_columns(frame).values())
    }
    taken |= set(positions_named(frame, labels))
    # The questions have a "column 1" too, but not the input's.
    for columns in (["text"], own) if column_named(frame, "best_guess") else (own, ["text"]):
        with suppress(UnreadableError):
            if (found := text_positions(frame, columns)) and (columns[0] in frame or not taken & set(found)):
                return found
    if column_named(frame, KEY):
        return []
    with suppress(UnreadableError):
        free = [at for at in range(frame.shape[1]) if at not in taken]
        found = [free[at] for at in text_positions(frame.iloc[:, free], [])]
        if is_text_name(frame.columns[found[0]]) or is_wordy(column_texts(frame.iloc[:, found[0]])):
            return found
    raise UnreadableError(
        f"it has no column of texts. Head it {some(own)} or 'text'. It has {some(list(frame))}."
    )


def label_column(frame: pd.DataFrame) -> str | None:
    return column_named(frame, YOUR_THEME, *_USUAL_COLUMNS)


def read_sheet(path: Path, text_columns: Sequence[str], labels: object = None) -> TextTable:
    wanted = [*text_columns, "text", YOUR_THEME, KEY]
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        return read_table(path, wanted, partial(_sheet_positions, text_columns, labels))


def typed_in(
    table: TextTable,
    source: str,
    column: object = None,
    themes: ThemeNames = NO_MODEL,
    sizes: Mapping[int, int] = {},
) -> Returned:
    """The labels under ``your_theme`` or in ``column``, and those typed over an exported result."""
    frame, keys = table.frame, keys_in(table.frame, source)
    if column is None:
        beside = cells_under(frame, column_named(frame, YOUR_THEME))
    else:
        beside = list(cells_of(frame, column, option("answers_column")))
    if not (earlier := earlier_columns(frame)) and not any(beside):
        return Returned()
    if not any(keys):
        keys = released_keys(frame, themes, sizes)
    over = typed_over(frame, keys, source)
    retyped = retyped_themes(keys, over) if themes.ids else {}
    wholly = {old: next(iter(new)) for old, new in retyped.items() if len(new) == 1}

    def renamed(names: Iterable[str]) -> set[str]:
        return {theme_key(wholly.get(name, name)) for name in names}

    kept = cells_under(frame, earlier.get(TYPED))
    letters = frozenset("".join(map(str, frame.to_numpy().ravel())))
    typed, keyed = [], {key.text for key in keys if key}
    pairs = {(key.text, digest(text)) for key, text in zip(keys, table.texts, strict=True) if key}
    for row, (text, key, cells) in enumerate(zip(table.texts, keys, over, strict=True)):
        if key and wholly:
            cells = [one for one in cells if renamed(split_names(one)) != renamed(key.cells)]
        cells = list(filter(None, dict.fromkeys([beside[row], *(cells or [kept[row]])])))
        if cells and key and text and "?" not in text and digest(text) in keyed - {key.text}:
            raise ValueError(
                f"Row {row + 2} of {source} has the key of another row, so some columns were sorted without the "
                f"others. Undo that, or delete the column {KEY}."
            )
        if cells and key and key.text != digest(text) and (key.text, key.text) in pairs:
            key = None  # a row that was copied, to hold another text
        typed += [Typed(text, cell, source, row + 2, key, letters) for cell in cells]
    ids = {key.number: key.cells[0] for key in keys if key and key.cells and key.number >= 0}
    return Returned(typed, {old: new.most_common(1)[0][0] for old, new in retyped.items()}, ids)


def _note_names_on_counts(path: Path, exported: Mapping[int, str]) -> None:
    with suppress(ValueError):  # most workbooks have no such sheet
        counts = read_table(path, "cluster_name", text_positions, sheet=COUNTS_SHEET)
        names = {str(number): name for number, name in exported.items()}
        for number, name in zip(cells_under(counts.frame, "cluster"), counts.texts, strict=True):
            if not could_be(name, names.get(number, name)):
                warn(
                    f"{name!r} on the sheet {COUNTS_SHEET!r} is not used. Rename themes in the codebook sheet."
                )


def read_labels(
    path: Path, text_columns: Sequence[str], column: object, themes: ThemeNames, sizes: Mapping[int, int]
) -> Returned:
    """``typed_in`` a file, which must hold some labels."""
    table = read_sheet(path, text_columns, column)
    kinds = {key.sheet for key in keys_in(table.frame, path.name) if key}
    if AUDIT in kinds:
        warn(
            f"{path.name} is an audit. Its rows now teach the model, and so can no longer judge it: fill in this "
            f"run's new audit sheet. To judge without teaching, pass an audit as {option('audit_path')}."
        )
    if CODEBOOK in kinds:
        raise ValueError(f"{path.name} is a codebook. Pass it as {option('themes')}.")
    if column is None and not earlier_columns(table.frame):
        column = label_column(table.frame)
    returned = typed_in(table, path.name, column, themes, sizes)
    if table.sheet and earlier_columns(table.frame):
        _note_names_on_counts(path, returned.ids)
    if not returned.cells and not returned.renamed:
        raise ValueError(
            f"{path.name} holds no labels. Type themes under {column or YOUR_THEME!r} and save the file, "
            f"or set {option('answers_column')} to one of {some(list(table.frame), 40)}."
        )
    return returned


def find_rows(cells: Sequence[Typed], texts: Sequence[str]) -> list[list[int]]:
    """For each cell the rows of ``texts`` that hold its text, by its key or else by the very same words."""
    found: list[list[int]] = [[] for _ in cells]
    for form in (str, mask):  # a sheet may have gone out masked
        rows_of: dict[str, list[int]] = {}
        for row, text in enumerate(texts if not all(found) else ()):
            if text:
                rows_of.setdefault(digest(form(text)), []).append(row)
        for rows, one in zip(found, cells, strict=True):
            rows[:] = (
                rows or rows_of.get(one.key.text if one.key else "") or rows_of.get(digest(one.text), [])
            )
    for rows, one in zip(found, cells, strict=True):
        if not rows and not (one.key and one.key.text) and re.search("[?\ufffd]", one.text):
            rows += [row for row, text in enumerate(texts) if not text.isascii() and could_be(one.text, text)]
            if len({texts[row] for row in rows}) > 1:
                raise ValueError(
                    f"The text beside {one} has lost letters, and fits several rows. Save it as UTF-8."
                )
    return found


def place_labels(
    labels: Mapping[Typed, list[str]], texts: Sequence[str]
) -> tuple[list[list[str] | None], dict[str, list[str]]]:
    """A label or None for each of ``texts``, and the labels of texts that are not among them."""
    known: list[list[str] | None] = [None] * len(texts)
    first, examples, clashes, blank = dict[int | str, Typed](), {}, [], []
    for typed, rows in zip(labels, find_rows(list(labels), texts), strict=True):
        if not rows and not typed.text:
            blank.append(typed)
        elif set(labels[earlier := first.setdefault(rows[0] if rows else typed.text, typed)]) != set(
            labels[typed]
        ):
            clashes.append(f"{clip(typed.text, 60)!r} is {earlier} and {typed}")
        elif not rows:
            examples[typed.text] = labels[typed]
        for row in rows:
            known[row] = labels[typed]
    if blank:
        warn(f"{counted(len(blank), 'label')} beside no text cannot be used, such as {blank[0]}.")
    if clashes:
        more = f"; and {len(clashes) - 5} more" if len(clashes) > 5 else ""
        raise ValueError(
            f"The labels contradict each other: {'; '.join(clashes[:5])}{more}. Give each text one label."
        )
    return known, examples


def check_no_label_is_lost(
    folder: Path, text_columns: Sequence[str], kept: Iterable[tuple[str, str]]
) -> None:
    """Raise if labels were typed in the sheets in ``folder`` that are not among the ``kept`` texts and cells."""
    typed = []
    for path in filter(Path.is_file, (folder / name for name in _SHEETS)):
        with suppress(ValueError), warnings.catch_warnings(action="ignore", category=TextWarning):
            typed += typed_in(read_sheet(path, [*text_columns]), str(path)).cells

    def pair(text: str, cell: str) -> tuple[str, frozenset[str]]:
        return digest(mask(text)), frozenset(map(theme_key, split_names(cell)))

    safe = {pair(*one) for one in kept} if typed else set()
    if lost := [one for one in typed if pair(one.text, one.cell) not in safe]:
        raise FileExistsError(
            f"This run would overwrite {counted(len(lost), 'typed label')}, such as {lost[0]}. Choose another "
            f"{option('output_dir')}, and pass that file as {option('answers_path')} to use them; or delete the file."
        )
