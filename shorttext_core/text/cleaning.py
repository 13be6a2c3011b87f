"""The stage that decides what a model reads of each text (chapter 11). The texts themselves are never changed."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import emoji
import numpy as np
import regex

from .._checks import check_choice
from .._inputs import DistinctTexts, as_texts, distinct_texts, is_non_answer, warn
from .boilerplate import are_addressees, find_boilerplate, find_handles
from .markup import strip_markup
from .non_answers import says_nothing
from .passages import NUMBER, Passage, Wording, remove_passages
from .tokens import UNSPACED

Clean = bool | Sequence[str] | Mapping[str, bool | Sequence[str]]

STEPS = ("markup", "boilerplate", "emoji", "non_answers")
# A saved model keeps the rules for markup and non-responses that it was fitted with.
VERSION = 2
# All that models of format 1 did: set aside a fixed list of phrases such as "n/a".
_STOCK_PHRASES = "stock_phrases"

_MAX_MARKUP, _MAX_TEXT = 200_000, 10_000  # characters
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 2_000, 1_000_000
_PASSAGES_IN_NOTE = 10
_HOW = "pass it to --{0}, or in Python to clean={{'{0}': [...]}} or a fitted model's cleaning_.revised({0}=[...])."
_TO_KEEP = f"To have one read, {_HOW.format('keep')}"
_TO_DROP = f"If one is not, and the themes follow it, {_HOW.format('drop')}"
_LETTER = regex.compile(r"[\p{L}--\p{Emoji}]", regex.VERSION1)
_VISIBLE = regex.compile(r"[^\s\p{Cf}]")
_SKIN_TONE = regex.compile(r"\p{Emoji_Modifier}")


def _name_emoji(text: str) -> str:
    """An English encoder reads all emoji as one unknown token, so a text with no word gets their names."""
    if text.isascii() or _LETTER.search(text):
        return text
    found = dict.fromkeys(one["emoji"] for one in emoji.emoji_list(_SKIN_TONE.sub("", text)))
    return ", ".join(re.sub("[:_]+", " ", emoji.demojize(one)).strip() for one in found) or text


def _key(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split()).rstrip(".!") or text


def _strings(name: str, values: Any, expected: str = "a list of strings, as in ['acme']") -> list[str]:
    # An iterator would be empty at the next fit.
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping | Iterator)
    if not is_list or not all(isinstance(value, str) for value in values):
        raise ValueError(f"{name} must be {expected}; got {values!r}.")
    return sorted({str(value).strip() for value in values} - {""})


def _few(items: Sequence[str]) -> str:
    more = len(items) - _PASSAGES_IN_NOTE
    return "; ".join(items[:_PASSAGES_IN_NOTE]) + (f"; and {more} more" if more > 0 else "")


@dataclass(frozen=True, repr=False)
class Cleaning:
    """What a fitted model leaves out of the texts that it reads. ``read(text)`` shows the result.

    Attributes
    ----------
    steps : tuple of str
    ignore_words : tuple of str
        Those that were asked for, and the @handles to which most of the texts were addressed.
    passages : tuple
        The boilerplate. Each has its ``text``, and the ``share`` of the distinct texts that held it.
    changed : dict of str to int
        How many of the fit's distinct texts each step changed or set aside.
    spared : tuple of str
        Texts that are read as they are, though a step would set them aside, because someone gave them a theme.
    kept : tuple of str
        The passages and texts that the user asked to keep.
    doubtful : tuple of str
        Repeated passages of the last file that are read because they may be content. They are not saved.
    """

    steps: tuple[str, ...] = (_STOCK_PHRASES,)
    ignore_words: tuple[str, ...] = ()
    passages: tuple[Passage, ...] = ()
    changed: dict[str, int] = field(default_factory=dict)
    spared: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    doubtful: tuple[str, ...] = field(default=(), compare=False)
    version: int = VERSION

    @classmethod
    def asked_for(cls, clean: Clean = True, ignore_words: Sequence[str] | None = None) -> "Cleaning":
        """The stage that an estimator's two arguments describe, before it has seen a text."""
        given: Mapping[str, Any] = clean if isinstance(clean, Mapping) else {"steps": clean}
        for key in given:
            check_choice("A key of clean", key, ("steps", "keep", "drop"))
        if isinstance(steps := given.get("steps", True), bool | np.bool_):
            steps = STEPS if steps else ()
        chosen = _strings("clean", steps, f"True, False or a list of steps from {list(STEPS)}")
        for step in chosen:
            check_choice("A step of clean", step, STEPS)
        words = _strings("ignore_words", [] if ignore_words is None else ignore_words)
        cleaning = cls(tuple(step for step in STEPS if step in chosen), tuple(words))
        return cleaning.revised(keep=given.get("keep", ()), drop=given.get("drop", ()))

    @cached_property
    def _kept(self) -> frozenset[str]:
        return frozenset(map(_key, self.kept))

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
            shown = strip_markup(head := text[:_MAX_MARKUP], self.version)
            yield "markup", (text := text if shown == head else shown)
        if self.passages:
            yield "boilerplate", (text := remove_passages(text[:_MAX_TEXT], self.passages) + text[_MAX_TEXT:])
        if self.ignore_words:
            yield "ignore_words", (text := self._ignored.sub("", text))
        if "emoji" in self.steps:
            yield "emoji", (text := _name_emoji(text))
        if "non_answers" in self.steps:
            yield "non_answers", "" if says_nothing(text, self.version) else text
        elif _STOCK_PHRASES in self.steps:
            yield "non_answers", "" if is_non_answer(text) else text

    def apply(self, text: str) -> tuple[str, list[str]]:
        """The text that is left, or ``""`` if it is set aside, and the steps that changed it."""
        text, steps = text.strip(), []
        if self.spared and " ".join(text.split()) in self._spared:
            return text, []
        for step, after in self._stages(text):
            if after != text:
                if self.kept and _key(text) in self._kept:
                    break
                text = after
                steps.append(step)
        return text.strip() if _VISIBLE.search(text) else "", steps

    def read(self, text: str) -> str:
        """A text as the model reads it; ``""`` if the model sets it aside."""
        if not isinstance(text, str):
            raise TypeError(f"read takes one text; got a {type(text).__name__}.")
        return "".join(distinct_texts([text], warn=False, cleaning=self).texts)

    def revised(self, *, keep: Sequence[str] = (), drop: Sequence[str] = ()) -> "Cleaning":
        """A copy with your own decisions, which later files do not overrule. Assign it to a model's ``cleaning_``.

        ``keep`` lists passages to read after all, and texts to take back from the non-responses. The first words
        of a long passage are enough. ``drop`` lists passages or words to leave out wherever they stand.
        """
        keep, drop = _strings("keep", keep), _strings("drop", drop)
        if both := [text for text in drop if _key(text) in map(_key, keep)]:
            raise ValueError(f"{both[0]!r} is named both to keep and to drop. Choose one.")
        # A passage matches with any punctuation and any numbers, which would be too loose for "C#" or "-77".
        phrases = [text for text in drop if len(text.split()) > 1 and set(Wording(text).words) - {NUMBER}]
        dropped = [Passage(" ".join(text.split()), 0, runs_on=True, anywhere=True) for text in phrases]
        passages = [passage for passage in self.passages if not any(map(passage.is_named_by, keep))]
        words = [word for word in self.ignore_words if _key(word) not in map(_key, keep)]
        kept = [text for text in self.kept if _key(text) not in map(_key, drop)]
        return replace(
            self,
            passages=tuple(dict.fromkeys(passages + dropped)),
            ignore_words=tuple(dict.fromkeys(words + [text for text in drop if text not in phrases])),
            kept=tuple(dict.fromkeys(kept + keep)),
        )._without_settled_doubts()

    def sparing(self, texts: Iterable[str]) -> "Cleaning":
        """A copy that reads as they are those of the texts that it would set aside. A blank stays blank."""
        aside = (
            " ".join(text.split()) for text in texts if _VISIBLE.search(text) and not self.apply(text)[0]
        )
        return replace(self, spared=tuple(dict.fromkeys([*self.spared, *aside])))

    def with_boilerplate_of(self, texts: Sequence[str], *, sparing: Collection[str] = ()) -> "Cleaning":
        """A copy that also knows the passages of these texts, less any that would change a text in ``sparing``.

        Every other text is read as before, unless it holds one of the new passages. A note names new doubts.
        """
        if "boilerplate" not in self.steps:
            return self
        copies = Counter(texts)
        distinct = list(copies)
        drawn = np.random.default_rng(0).permutation(len(distinct))[:_SAMPLE_TEXTS]
        reader = replace(self, steps=tuple(step for step in self.steps if step != "emoji"), ignore_words=())
        read = cache(lambda text: reader.apply(text)[0][:_MAX_TEXT])
        sample = [text for text in dict.fromkeys(read(distinct[row]) for row in drawn) if text]
        sample = sample[: np.searchsorted(np.cumsum([len(text) for text in sample]), _SAMPLE_CHARACTERS)]
        # A sample of distinct texts would miss the one text that hundreds of people sent.
        sent = [(read(text), count) for text, count in copies.most_common(_SAMPLE_TEXTS)]
        found, doubtful = (
            [passage for passage in some if not any(map(passage.is_named_by, self.kept))]
            for some in find_boilerplate(sample, sent, len(distinct), self.ignore_words)
        )
        new = [
            one for one in found if all(remove_passages(read(text), [one]) == read(text) for text in sparing)
        ]
        handles = [handle for handle in find_handles(sample) if handle not in self._kept]
        is_in_a_label = any(handle in text.casefold() for handle in handles for text in sparing)
        is_spared = self.version < 2 or is_in_a_label
        addressees = handles if are_addressees(handles, sample) and not is_spared else []
        learned = replace(
            self,
            passages=(*self.passages, *new),
            ignore_words=tuple(dict.fromkeys([*self.ignore_words, *addressees])),
            doubtful=(*handles, *(one.text for one in found + doubtful if one not in new)),
        )._without_settled_doubts()
        if fresh := [handle for handle in addressees if handle not in map(_key, self.ignore_words)]:
            warn(f"Most texts open with a handle, so these are left out: {_few(fresh)}. {_TO_KEEP}")
        if fresh := [f'"{text}"' for text in learned.doubtful if text not in self.doubtful]:
            warn(
                f"Many texts repeat these words, which are read because they may be content: {_few(fresh)}. {_TO_DROP}"
            )
        return learned

    def _without_settled_doubts(self) -> "Cleaning":
        doubts = (text for text in self.doubtful if _key(text) not in self._kept)
        return replace(self, doubtful=tuple(text for text in doubts if _LETTER.search(self.apply(text)[0])))

    def fit_rows(self, texts: Sequence[str]) -> tuple["Cleaning", DistinctTexts]:
        """Read the texts of a fit, count what changed, and say in one note what was removed."""
        rows, notes = distinct_texts(texts, cleaning=self), []
        if n_texts := rows.changed["markup"]:
            notes.append(f"HTML was removed from {n_texts:,} of the distinct texts.")
        if n_texts := rows.changed["boilerplate"]:
            listed = _few(self._listed())
            notes.append(
                f"Repeated passages were left out of {n_texts:,} of the distinct texts: {listed}. {_TO_KEEP}"
            )
        if notes:
            warn(f"{' '.join(notes)} This changes only what the model reads.")
        return replace(self, changed=dict(rows.changed)), rows

    def _listed(self) -> list[str]:
        return [
            f'"{one.text[:80]}{"…" * (len(one.text) > 80)}" ({f"{one.share:.0%}" if one.share else "as asked"})'
            for one in self.passages
        ]

    def __repr__(self) -> str:
        lines = [f"Cleaning(steps={list(self.steps)}, ignore_words={list(self.ignore_words)})"]
        lines += [f"  {step}: {count:,} distinct texts" for step, count in self.changed.items()]
        return "\n".join(lines + [f"  leaves out {passage}" for passage in self._listed()])

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "doubtful"}

    @classmethod
    def from_json(cls, content: Mapping[str, Any] | None) -> "Cleaning":
        """``None`` stands for a model of format 1, which had no such stage."""
        if content is None:
            return cls()
        for step in content["steps"]:
            check_choice("A step of cleaning", step, [*STEPS, _STOCK_PHRASES])
        check_choice("The version of cleaning", version := content.get("version", 1), range(1, VERSION + 1))
        passages = tuple(Passage(**passage) for passage in content["passages"])
        lists = {name: tuple(content.get(name, ())) for name in ("steps", "ignore_words", "spared", "kept")}
        return cls(**lists, passages=passages, changed=dict(content["changed"]), version=version)


def clean_texts(
    values: Any, clean: Clean = True, ignore_words: Sequence[str] | None = None, answered: Iterable[str] = ()
) -> tuple[Cleaning, DistinctTexts]:
    """Learn the stage from the texts of a fit, given an estimator's two arguments, and read them through it.

    No text in ``answered`` is set aside, unless it is blank.
    """
    cleaning, texts = Cleaning.asked_for(clean, ignore_words), as_texts(values)
    return cleaning.with_boilerplate_of(texts).sparing(answered).fit_rows(texts)
