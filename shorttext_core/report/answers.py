"""The spreadsheet loop: the rows most worth answering go out, and the themes typed beside rows come back."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .._inputs import TextWarning, warn
from ..io.tables import TextTable, read_texts
from ..io.tables.cells import column_texts
from ..io.tables.columns import matching, name_key
from ..io.tables.earlier_runs import TYPED, earlier_columns, typed_names
from .comparisons import cells_of
from .findings import NO_ANSWER, Findings
from .masking import mask
from .wording import clip, counted, some

YOUR_THEME = "your_theme"

_USUAL_COLUMNS = ("theme", "label", "category")
_KEY_LENGTH = 20_000  # well within what a workbook's cell holds
_SHEETS = ("questions.csv", "questions.xlsx", "clusters.csv", "clusters.xlsx")


@dataclass(frozen=True)
class Answer:
    text: str
    theme: str
    source: str
    row: int  # as a spreadsheet numbers it, under a header in row 1

    def __str__(self) -> str:
        return f"{self.theme!r} in row {self.row} of {self.source}"


class Typed(NamedTuple):
    answers: list[Answer]
    renamed: dict[str, str]  # by cluster id


def theme_key(name: str) -> str:
    return name_key(name).replace(" ", "")


def question_sheet(findings: Findings) -> pd.DataFrame:
    asked = findings.questions
    return pd.DataFrame(
        {
            "row": asked["row"] + 2,
            "text": asked["text"],
            YOUR_THEME: "",
            "best_guess": asked["cluster"].map(findings.name),
            "next_best": asked["runner_up"].map(findings.name),
        }
    )


def _typed_over(frame: pd.DataFrame, model: Any) -> tuple[list[str], dict[str, str]]:
    """For each row the name typed over ``cluster_name``, and new names for the ids whose rows all have one.

    Without the ``model`` that wrote the table, the commonest name of each id has to stand for its own.
    """
    if model is None or not (earlier := earlier_columns(frame)):
        return typed_names(frame), {}
    ids, names = (pd.Series(column_texts(frame[earlier[name]])) for name in ("cluster", "cluster_name"))
    own = {str(cluster): name for cluster, name in model.cluster_names_.items()}
    keys = names.map({name: theme_key(mask(name)) for name in set(names)})
    is_own = keys == ids.map({cluster: theme_key(mask(name)) for cluster, name in own.items()})
    is_excerpt = len(frame) < len(model.labels_) / 2
    if not is_excerpt and ids[is_own].nunique() < len(own) / 2:
        return typed_names(frame), {}
    sizes = Counter(map(str, model.labels_.tolist()))
    renamed = {
        cluster: typed.iloc[0]
        for cluster, typed in names[~is_own & (names != "")].groupby(ids)
        if cluster in own and 1 < len(typed) == sizes[cluster] and keys[typed.index].nunique() == 1
    }
    kept = column_texts(frame[TYPED]) if TYPED in earlier else [""] * len(frame)
    return names.mask(is_own | ids.isin(list(renamed)), pd.Series(kept)).tolist(), renamed


def answers_in(table: TextTable, source: str, column: object = None, model: Any = None) -> Typed:
    """The themes under ``your_theme`` or in ``column``, and those typed over an exported name."""
    over, renamed = _typed_over(table.frame, model)
    if column is None and matching(list(table.frame.columns), YOUR_THEME):
        column = YOUR_THEME
    beside = [""] * len(over) if column is None else cells_of(table.frame, column, "answers_column")
    answers = [
        Answer(text, theme, source, row)
        for row, (text, *themes) in enumerate(zip(table.texts, beside, over, strict=True), 2)
        for theme in dict.fromkeys(themes)
        if theme and theme != NO_ANSWER
    ]
    return Typed(answers, renamed)


def _read_sheet(path: Path, text_columns: Sequence[str]) -> TextTable:
    """A table whose texts are in the input's columns, as in an export, or else wherever it has them."""
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        for columns in (text_columns, "text"):
            with suppress(ValueError):
                table = read_texts(path, columns)
                # The sheet of questions has a "column 1" too, but not the input's.
                return (
                    read_texts(path, "text") if {"text", "best_guess"} <= set(table.frame.columns) else table
                )
        return read_texts(path)


def read_answers(path: Path, text_columns: Sequence[str], column: object = None, model: Any = None) -> Typed:
    """The answers in the sheet of questions, an exported table, or any table of texts and their themes."""
    table = _read_sheet(path, text_columns)
    names = list(table.frame.columns)
    if column is None and not matching(names, YOUR_THEME) and not matching(names, "cluster_name"):
        column = next((name for name in _USUAL_COLUMNS if matching(names, name)), None)
    if any(typed := answers_in(table, path.name, column, model)):
        return typed
    raise ValueError(
        f"{path.name} holds no answers. Type themes under {column or YOUR_THEME!r} and save the file, "
        f"or set answers_column to one of {some(names, 40)}."
    )


def _spaced(text: str) -> str:
    return " ".join(text.split())[:_KEY_LENGTH]


def _as_saved_at_worst(text: str) -> str:
    """What is left when a spreadsheet saves in a code page that lacks some letters; "" if that is too little."""
    plain = " ".join(re.findall("[A-Za-z0-9]+", text))
    return plain[:_KEY_LENGTH] if len(plain) > len(text) / 2 else ""


def _find_texts(answers: Sequence[Answer], texts: Sequence[str]) -> list[str | None]:
    """For each answer, the text that it is about. A sheet may be sorted or cut, so rows would not tell."""
    found: list[str | None] = [None] * len(answers)
    keys: list[Callable[[str], str]] = [_spaced, lambda text: _spaced(mask(text)), _as_saved_at_worst]
    for key in keys:
        if None in found:
            by_key = {key(text): text for text in reversed(texts)} | {"": None}
            found = [text or by_key.get(key(one.text)) for text, one in zip(found, answers, strict=True)]
    return found


def known_themes(
    answers: Sequence[Answer], texts: Sequence[str], prepare: Callable[[str], str] = str
) -> tuple[list[str | None], dict[str, str]]:
    """A theme or None for each of ``texts``, and the themes of answered texts that are not among them.

    ``prepare`` is what was done to ``texts`` since they were read, such as masking.
    """
    answers = [Answer(prepare(one.text), one.theme, one.source, one.row) for one in answers]
    if blank := [answer for answer in answers if not answer.text]:
        warn(f"{counted(len(blank), 'answer')} beside no text cannot be used, such as {blank[0]}.")
    answers = [answer for answer in answers if answer.text]
    by_text: dict[str, Answer] = {}
    clashes = []
    for answer, text in zip(answers, _find_texts(answers, texts), strict=True):
        earlier = by_text.setdefault(_spaced(text or answer.text), answer)
        if theme_key(earlier.theme) != theme_key(answer.theme):
            clashes.append(f"{clip(answer.text, 60)!r} is {earlier} and {answer}")
    if clashes:
        more = f"; and {len(clashes) - 5} more" if len(clashes) > 5 else ""
        raise ValueError(
            f"The answers contradict each other: {'; '.join(clashes[:5])}{more}. Give each text one theme."
        )
    keys = list(map(_spaced, texts))
    present = set(keys)
    known = [by_text[key].theme if key in by_text else None for key in keys]
    return known, {answer.text: answer.theme for key, answer in by_text.items() if key not in present}


def check_no_answer_is_lost(folder: Path, table: TextTable, kept: Iterable[tuple[str, str]]) -> None:
    """Raise if themes were typed in the sheets in ``folder`` that are not among the ``kept`` texts and themes."""
    typed = []
    for path in filter(Path.is_file, (folder / name for name in _SHEETS)):
        for columns in (table.columns, ["column 1"]):
            try:
                typed += answers_in(_read_sheet(path, columns), str(path)).answers
                break
            except ValueError:
                continue
    safe = {(_spaced(mask(text)), theme_key(theme)) for text, theme in kept} if typed else set()
    if lost := [
        one for one in typed if one.text and (_spaced(mask(one.text)), theme_key(one.theme)) not in safe
    ]:
        raise FileExistsError(
            f"This run would overwrite {counted(len(lost), 'typed answer')}, such as {lost[0]}. "
            "Choose another output_dir, and pass that file as answers_path to use them; or delete the file."
        )
