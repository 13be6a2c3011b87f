"""The stage that decides what a model reads of each text (chapter 11). The texts themselves are never changed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import emoji
import numpy as np
import regex

from .._checks import check_choice
from .._inputs import DistinctTexts, as_texts, distinct_texts, is_non_answer, warn
from .boilerplate import find_boilerplate
from .markup import strip_markup
from .non_answers import says_nothing
from .passages import Passage, remove_passages
from .tokens import UNSPACED

STEPS = ("markup", "boilerplate", "emoji", "non_answers")
# All that models of format 1 did: set aside a fixed list of phrases such as "n/a".
_STOCK_PHRASES = "stock_phrases"

_MAX_MARKUP, _MAX_TEXT = 200_000, 10_000  # characters
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 2_000, 1_000_000
_PASSAGES_IN_NOTE = 10
_LETTER = regex.compile(r"[\p{L}--\p{Emoji}]", regex.VERSION1)
_VISIBLE = regex.compile(r"[^\s\p{Cf}]")
_SKIN_TONE = regex.compile(r"\p{Emoji_Modifier}")


def _name_emoji(text: str) -> str:
    """An English encoder reads all emoji as one unknown token, so a text with no word gets their names."""
    if text.isascii() or _LETTER.search(text):
        return text
    found = dict.fromkeys(one["emoji"] for one in emoji.emoji_list(_SKIN_TONE.sub("", text)))
    return ", ".join(re.sub("[:_]+", " ", emoji.demojize(one)).strip() for one in found) or text


@dataclass(frozen=True, repr=False)
class Cleaning:
    """What a fitted model leaves out of the texts that it reads. ``read(text)`` shows the result.

    Attributes
    ----------
    steps : tuple of str
    ignore_words : tuple of str
    passages : tuple
        The boilerplate. Each has its ``text``, and the ``share`` of the distinct texts that held it.
    changed : dict of str to int
        How many of the fit's distinct texts each step changed or set aside.
    spared : tuple of str
        Texts that are read as they are, though a step would set them aside, because someone gave them a theme.
    """

    steps: tuple[str, ...] = (_STOCK_PHRASES,)
    ignore_words: tuple[str, ...] = ()
    passages: tuple[Passage, ...] = ()
    changed: dict[str, int] = field(default_factory=dict)
    spared: tuple[str, ...] = ()

    @cached_property
    def _spared(self) -> frozenset[str]:
        return frozenset(self.spared)

    @cached_property
    def _ignored(self) -> regex.Pattern[str]:
        longest_first = sorted(self.ignore_words, key=len, reverse=True)
        words = "|".join(r"\s+".join(map(regex.escape, word.split())) for word in longest_first)
        letter = rf"[\w--[{UNSPACED}]]"
        edge = rf"(?:(?<!{letter})|(?!{letter}))"
        return regex.compile(rf"(?<!{letter}['’])[@#]?{edge}(?:{words})(?:['’]s)?{edge}", regex.I | regex.V1)

    def _stages(self, text: str) -> Iterator[tuple[str, str]]:
        """Each step that is switched on, and the text after it."""
        if "markup" in self.steps:
            shown = strip_markup(head := text[:_MAX_MARKUP])
            yield "markup", (text := text if shown == head else shown)
        if self.passages:
            yield "boilerplate", (text := remove_passages(text[:_MAX_TEXT], self.passages) + text[_MAX_TEXT:])
        if self.ignore_words:
            yield "ignore_words", (text := self._ignored.sub("", text))
        if "emoji" in self.steps:
            yield "emoji", (text := _name_emoji(text))
        if "non_answers" in self.steps:
            yield "non_answers", "" if says_nothing(text) else text
        elif _STOCK_PHRASES in self.steps:
            yield "non_answers", "" if is_non_answer(text) else text

    def apply(self, text: str) -> tuple[str, list[str]]:
        """The text that is left, or ``""`` if it is set aside, and the steps that changed it."""
        text, steps = text.strip(), []
        if self.spared and " ".join(text.split()) in self._spared:
            return text, []
        for step, after in self._stages(text):
            if after != text:
                text = after
                steps.append(step)
        return text.strip() if _VISIBLE.search(text) else "", steps

    def read(self, text: str) -> str:
        """A text as the model reads it; ``""`` if the model sets it aside."""
        if not isinstance(text, str):
            raise TypeError(f"read takes one text; got a {type(text).__name__}.")
        return "".join(distinct_texts([text], warn=False, cleaning=self).texts)

    def sparing(self, texts: Iterable[str]) -> "Cleaning":
        """A copy that reads as they are those of the texts that it would set aside. A blank stays blank."""
        aside = (
            " ".join(text.split()) for text in texts if _VISIBLE.search(text) and not self.apply(text)[0]
        )
        return replace(self, spared=tuple(dict.fromkeys([*self.spared, *aside])))

    def with_boilerplate_of(self, texts: Sequence[str], *, sparing: Iterable[str] = ()) -> "Cleaning":
        """A copy that also knows the passages of these texts, less any that would change a text in ``sparing``.

        Every other text is read as before, unless it holds one of the new passages.
        """
        if "boilerplate" not in self.steps:
            return self
        distinct = list(dict.fromkeys(texts))
        drawn = np.random.default_rng(0).permutation(len(distinct))[:_SAMPLE_TEXTS]
        reader = replace(self, steps=tuple(step for step in self.steps if step != "emoji"), ignore_words=())
        sample = [
            text
            for text in dict.fromkeys(reader.apply(distinct[row])[0][:_MAX_TEXT] for row in drawn)
            if text
        ]
        n_texts = np.searchsorted(np.cumsum([len(text) for text in sample]), _SAMPLE_CHARACTERS)
        spared = [reader.apply(text)[0] for text in sparing]
        new = [
            passage
            for passage in find_boilerplate(sample[:n_texts])
            if all(remove_passages(text, [passage]) == text for text in spared)
        ]
        return replace(self, passages=(*self.passages, *new))

    def fit_rows(self, texts: Sequence[str]) -> tuple["Cleaning", DistinctTexts]:
        """Read the texts of a fit, count what changed, and say in one note what was removed."""
        rows = distinct_texts(texts, cleaning=self)
        notes = []
        if n_texts := rows.changed["markup"]:
            notes.append(f"HTML was removed from {n_texts:,} distinct texts.")
        if n_texts := rows.changed["boilerplate"]:
            listed = self._listed()
            if len(listed) > _PASSAGES_IN_NOTE:
                listed[_PASSAGES_IN_NOTE:] = [f"and {len(listed) - _PASSAGES_IN_NOTE} more"]
            notes.append(
                f"Repeated passages were left out of {n_texts:,} distinct texts: {'; '.join(listed)}."
            )
        if notes:
            warn(f"{' '.join(notes)} This changes only what the model reads; clean=False switches it off.")
        return replace(self, changed=dict(rows.changed)), rows

    def _listed(self) -> list[str]:
        return [f'"{one.text[:80]}{"…" * (len(one.text) > 80)}" ({one.share:.0%})' for one in self.passages]

    def __repr__(self) -> str:
        lines = [f"Cleaning(steps={list(self.steps)}, ignore_words={list(self.ignore_words)})"]
        lines += [f"  {step}: {count:,} distinct texts" for step, count in self.changed.items()]
        return "\n".join(lines + [f"  leaves out {passage}" for passage in self._listed()])

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, content: Mapping[str, Any] | None) -> "Cleaning":
        """``None`` stands for a model of format 1, which had no such stage."""
        if content is None:
            return cls()
        for step in content["steps"]:
            check_choice("A step of cleaning", step, [*STEPS, _STOCK_PHRASES])
        passages = tuple(Passage(**passage) for passage in content["passages"])
        lists = {name: tuple(content[name]) for name in ("steps", "ignore_words")}
        spared = tuple(content.get("spared", ()))
        return cls(**lists, passages=passages, changed=dict(content["changed"]), spared=spared)


def _strings(name: str, values: Any, expected: str) -> list[str]:
    # An iterator would be empty at the next fit.
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping | Iterator)
    if not is_list or not all(isinstance(value, str) for value in values):
        raise ValueError(f"{name} must be {expected}; got {values!r}.")
    return sorted({str(value).strip() for value in values} - {""})


def clean_texts(
    values: Any, clean: Any = True, ignore_words: Any = None, answered: Iterable[str] = ()
) -> tuple[Cleaning, DistinctTexts]:
    """Learn the stage from the texts of a fit, given an estimator's two arguments, and read them through it.

    No text in ``answered`` is set aside, unless it is blank.
    """
    if isinstance(clean, bool | np.bool_):
        clean = STEPS if clean else ()
    chosen = _strings("clean", clean, f"True, False or a list of steps from {list(STEPS)}")
    for step in chosen:
        check_choice("A step of clean", step, STEPS)
    words = (
        []
        if ignore_words is None
        else _strings("ignore_words", ignore_words, "a list of words, as in ['acme']")
    )
    cleaning, texts = (
        Cleaning(tuple(step for step in STEPS if step in chosen), tuple(words)),
        as_texts(values),
    )
    return cleaning.with_boilerplate_of(texts).sparing(answered).fit_rows(texts)
