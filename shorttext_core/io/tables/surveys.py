"""The further header rows of a survey's export: a question under each code, or the parts of each question."""

import re
from collections.abc import Sequence
from typing import Any

from ..._inputs import is_non_answer
from .columns import cell_text, is_blank, is_value, name_key

Rows = Sequence[list[Any]]

_MAX_HEADER_ROWS = 4
_JSON_OBJECT = re.compile(r'\{\s*["\'].*\}')
_CODE = re.compile(r"[A-Za-z]{1,3}_?\d\w*(?:\.\w+)*")


def _cells(row: list[Any]) -> dict[int, Any]:
    return {position: cell for position, cell in enumerate(row) if not is_blank(cell)}


def _columns(rows: Rows) -> dict[int, list[Any]]:
    columns: dict[int, list[Any]] = {}
    for row in rows:
        for position, cell in _cells(row).items():
            columns.setdefault(position, []).append(cell)
    return columns


def _of_values(rows: Rows, least: float = 1) -> set[int]:
    """The columns that hold numbers or dates alone, and at least so many."""
    return {p for p, cells in _columns(rows).items() if len(cells) >= least and all(map(is_value, cells))}


def _is_machine_made(row: list[Any]) -> bool:
    """Whether a row is what no respondent types: a JSON object in each cell, or the name of a kind of question."""
    texts = [cell_text(cell).strip() for cell in _cells(row).values()]
    return bool(texts) and (
        all(map(_JSON_OBJECT.fullmatch, texts)) or "open-ended response" in map(name_key, texts)
    )


def lacks_an_id(rows: Rows) -> bool:
    """Whether the second row starts late, and lacks every number or date that all the later ones have."""
    head, second, below = _cells(rows[0]), _cells(rows[1]), [row for row in rows[2:] if _cells(row)]
    always = _of_values(below, least=max(2, 0.9 * len(below))) & set(head)
    return len(head) > 1 and bool(always) and not always & set(second) and min(second, default=0) > min(head)


def is_sparse_second_header(rows: Rows) -> bool:
    """Whether the second row lacks an id, and names parts of the first's questions."""
    head, second = _cells(rows[0]), _cells(rows[1])
    names_parts = any(p not in head or name_key(cell) == "response" for p, cell in second.items())
    return lacks_an_id(rows) and names_parts


def _describes_columns(rows: Rows) -> bool:
    """Whether the second row has words where the answers have none, or spells out the first."""
    head, second, below = _cells(rows[0]), _cells(rows[1]), rows[2:]
    if not second or any(map(is_value, second.values())):
        return False
    answers = _columns(below)
    labels = {
        p: cell for p, cell in second.items() if not is_non_answer(cell) and cell not in answers.get(p, [])
    }
    signs = _of_values(below, least=2) & set(labels)
    for position, label in labels.items():
        name, cells = name_key(head.get(position, "")), answers.get(position, [])
        is_question = label.rstrip().endswith(("?", ":")) and bool(_CODE.fullmatch(name))
        is_question &= sum(cell_text(cell).endswith("?") for cell in cells) <= len(cells) / 5
        if is_question or re.sub(r"[\W_]", "", name) == re.sub(r"[\W_]", "", name_key(label)):
            signs.add(position)
    is_coded = any(_CODE.fullmatch(name_key(head.get(p, ""))) for p in set(labels) - signs)
    n_signs = len(signs) + (is_coded and len(labels) == len(head) > 1)
    return n_signs >= min(2, len(head)) and len(labels) > len(second) / 2


def count_header_rows(rows: Rows, may_infer: bool = True) -> int:
    """How many rows from the first on are headers. Without ``may_infer``, only those that are beyond doubt."""
    made = [index for index, row in enumerate(rows) if index and _is_machine_made(row)]
    if made and made[-1] < _MAX_HEADER_ROWS and (len(made) == 1 or made[-1] < len(rows) - 1):
        return made[-1] + 1
    if may_infer and len(rows) > 2:
        return 1 + (is_sparse_second_header(rows) or _describes_columns(rows))
    return 1


def column_names(heads: Sequence[list[str]]) -> list[str]:
    """The first row. A question that spans several columns names only its first, so the others get their part."""
    names, question = [], ""
    for name, part in zip(heads[0], heads[1] if len(heads) > 1 else [""] * len(heads[0]), strict=True):
        question = name or question
        names.append(name or (f"{question} - {part}" if question and part else part))
    return names
