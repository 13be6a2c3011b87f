"""A label as a cell of a sheet: how names are joined, and which themes a typed cell means."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from .._inputs import is_non_answer, warn
from .._options import option
from ..themes.names import near_misses, theme_key
from .masking import mask
from .row_keys import RowKey
from .wording import counted, is_quotation, some

if TYPE_CHECKING:
    from ..themes.model import ThemeModel

YOUR_THEME = "your_theme"
NO_THEME = "(no theme)"
NONE_OF_THEM = {theme_key(name) for name in (NO_THEME, "no theme", "(none)", "(no answer)", "(non-response)")}

# What people type to pass over a row or to agree with a guess, besides the non-responses.
_REMARK = re.compile(
    r"[\W_]*(?:unsure|tb[cd]|todo|skipped|y|n|yes|ok|correct|wrong|same|ditto|true|false)?[\W_]*"
)
_BETWEEN_NAMES = re.compile(r"[,/&+|，、]| and ")
_UNACCENTED = str.maketrans("łŁđĐı", "lLdDi", "".join(map(chr, range(0x300, 0x370))))


def join_names(names: Sequence[str]) -> str:
    """The names with semicolons between them. One that holds a semicolon stands in quotation marks."""
    quoted = [
        '"' + name.replace('"', '""') + '"' if re.search('^"|[;；\n]', name) else name for name in names
    ]
    return "; ".join(quoted) or NO_THEME


def split_names(cell: str) -> list[str]:
    """The reverse of ``join_names``. A line break parts names too."""
    lines = csv.reader(
        cell.replace("；", ";").splitlines(keepends=True), delimiter=";", skipinitialspace=True
    )
    return [name.strip() for line in lines for name in line if theme_key(name) not in {"", *NONE_OF_THEM}]


@lru_cache(4096)
def could_be(cell: str, original: str) -> bool:
    """Whether ``cell`` is ``original``, or what a code page that lacks some of its letters leaves of it."""

    def matches(damaged: str, whole: str) -> bool:
        # An emoji leaves two question marks.
        runs = re.findall(r"\?+|[^?]+", damaged.replace("\ufffd", "?"))
        lost = "[^\x00->@-\x7f]{{{},{}}}"
        parts = (lost.format((len(r) + 1) // 2, len(r)) if r[0] == "?" else re.escape(r) for r in runs)
        return bool(re.fullmatch("".join(parts), whole))

    if cell == original or original.isascii():
        return cell == original or theme_key(cell) == theme_key(original)
    plain = (theme_key(unicodedata.normalize("NFD", one).translate(_UNACCENTED)) for one in (cell, original))
    return matches(" ".join(cell.split()), " ".join(original.split())) or matches(*plain)


def is_remark(cell: str) -> bool:
    """Whether a cell that names no theme is a way to pass over a row, such as "?", "n/a" or "skip"."""
    return is_non_answer(cell) or cell == "-1" or bool(_REMARK.fullmatch(cell.lower()))


def _unquoted(name: str) -> str:
    """The words of a quotation, which few people will type with its marks and its ellipsis."""
    return theme_key(name).strip('"').rstrip(".!?")


def _words(name: str) -> list[str]:
    return [
        theme_key(word) for word in re.split(r'[\s_/&,.()“”"-]+', name) if word.lower() not in ("", "and")
    ]


@dataclass(frozen=True)
class Typed:
    """A cell in which someone typed a label."""

    text: str
    cell: str
    source: str
    row: int  # as a spreadsheet numbers it, under a header in row 1
    key: RowKey | None = field(default=None, compare=False)
    letters: frozenset[str] = frozenset()  # those that the sheet holds, and so has not lost

    def __str__(self) -> str:
        return f"{self.cell!r} in row {self.row} of {self.source}"


@dataclass(frozen=True)
class ThemeNames:
    """The themes that a cell can name."""

    current: Sequence[str] = ()
    # Today's name for one that was renamed or merged away; None if it was dropped.
    former: Mapping[str, str | None] = field(default_factory=dict)
    ids: Mapping[int, str] = field(default_factory=dict)
    drafts: Collection[str] = ()  # names that the model made up, which a user's shorter one may well replace
    multi_label: bool = False

    @classmethod
    def of(cls, model: "ThemeModel") -> "ThemeNames":
        ids = dict(zip(map(int, model.theme_ids_), model.themes_, strict=True))
        former = {mask(name): name for name in ids.values()} | {
            old: ids.get(n) for old, n in model.former_names_.items()
        }
        return cls([*ids.values()], former, ids, model.drafted_names_, model.multi_label)

    def today(self, name: str) -> str | None:
        """The theme that has or had this name; ``""`` if it was dropped, and None if there never was one."""
        pairs = (*zip(self.current, self.current, strict=True), *self.former.items())
        found = (today or "" for known, today in pairs if theme_key(known) == theme_key(name))
        return name if name in self.current else next(found, None)

    def meant(self, name: str) -> list[str] | None:
        """The themes that a piece of a cell names outright; None if it names none."""
        ids = {f"{number}{end}": theme for number, theme in self.ids.items() for end in ("", ".0")}
        for named in (name, ids.get(name, name)):
            if (today := self.today(named)) is not None:
                return [today] if today else []
        if name in ids:
            return [ids[name]]
        quotations = filter(is_quotation, (*self.current, *self.former))
        if quoted := [one for one in quotations if _unquoted(one) == _unquoted(name) != ""]:
            return self.meant(quoted[0])
        # Names may hold these marks too, so they part a cell only where every part is a theme.
        for mark in _BETWEEN_NAMES.finditer(name[:500]):
            first, rest = name[: mark.start()].strip(), name[mark.end() :].strip()
            is_one = theme_key(first) in map(theme_key, (*self.current, *self.former, *ids))
            if is_one and (others := self.meant(rest)) is not None:
                return [*(self.meant(first) or ()), *others]
        return None

    def _alike(self, name: str, letters: frozenset[str]) -> list[str]:
        """The themes from which ``name`` differs only in accents, punctuation, or letters that the sheet lost."""
        return [
            known
            for known in self.current
            if _words(known) == _words(name) != []
            or (could_be(name, known) and (any(map(str.isalpha, name)) or not letters >= set(known)))
        ]

    def _slips(self, name: str) -> list[str]:
        """The themes that ``name`` may misspell, shorten, or list beside an unknown one."""
        key, words = theme_key(name), set(_words(name))
        return near_misses(name, self.current) or [
            known
            for known in self.current
            if known not in self.drafts
            and (
                words <= set(_words(known))
                or (len(key) > 3 and theme_key(known).startswith(key) and not key[-1].isdigit())
                or theme_key(known) in map(theme_key, name.split(","))
            )
        ]

    def read(self, cells: Iterable[Typed]) -> dict[Typed, list[str]]:
        """The names that each cell means. A cell that is no label is left out."""
        labels, unused, doubts = dict[Typed, list[str]](), list[Typed](), dict[str, str]()
        new, uses = dict[str, str](), Counter[str]()
        for typed in cells:
            names = list[str]()
            pieces = [typed.cell] if self.meant(typed.cell) else split_names(typed.cell)
            for name in pieces:
                if (meant := self.meant(name)) is not None:
                    names += meant
                elif len(alike := self._alike(name, typed.letters)) == 1:
                    warn(f"{name!r} was read as {alike[0]!r}.")
                    names += alike
                elif not alike and is_remark(name):
                    unused.append(typed)
                elif alike or re.search(r"\?[\w?]|\ufffd", name):
                    doubts.setdefault(name, f"{typed} has lost letters, so save the sheet as UTF-8 or .xlsx")
                elif self.ids and re.fullmatch(r"-?\d+", name):
                    doubts.setdefault(name, f"{typed} is no theme's id")
                elif slips := self._slips(name):
                    doubts.setdefault(name, f"{typed} may mean {some(slips, 3)}")
                else:
                    names.append(new.setdefault(theme_key(name), name))
                    uses[names[-1]] += 1
            if names or not pieces:
                labels[typed] = list(dict.fromkeys(names))
            elif typed not in unused[-1:]:
                unused.append(typed)
        for name in (name for name, count in uses.items() if count == 1):
            if slips := near_misses(name, [other for other in uses if uses[other] > 1]):
                doubts[name] = f"{name!r}, typed once, may mean {some(slips, 3)}"
        if doubts:
            raise ValueError(
                f"Some labels are unclear: {'; '.join(list(doubts.values())[:12])}. Correct them; or, if such a "
                f"name is a new theme, list it in {option('themes')}."
            )
        if not self.multi_label and (several := [typed for typed in labels if len(labels[typed]) > 1]):
            raise ValueError(
                f"{several[0]} names several themes. Keep one, or allow several with {option('multi_label', True)}."
            )
        if unused:
            warn(
                f"Remarks and the names of dropped themes are not labels, and were ignored in "
                f"{counted(len(unused), 'cell')}: {some([*dict.fromkeys(one.cell for one in unused)])}. The first is "
                f"{unused[0]}. For a text that has no theme, type {NO_THEME}. If such a word is a theme's name, "
                f"list it in {option('themes')}."
            )
        return labels


NO_MODEL = ThemeNames()
