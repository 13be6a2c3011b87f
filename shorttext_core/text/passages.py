"""A passage that texts repeat, and how it is cut out of one (chapter 11). ``boilerplate.py`` finds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from .tokens import UNSPACED

NUMBER = "0"
# A passage of this many words is not repeated by chance, wherever it stands.
LONG = 10

_CHARACTERS_PER_WORD = 3
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
# Joining fields with nothing between them gives "my cardSent from", so a capital may start a word.
_WORD = regex.compile(
    rf"[{UNSPACED}]|{_LETTER}(?:(?!(?<=\p{{Ll}}{{2}})\p{{Lu}})['’]?{_LETTER})*", regex.VERSION1
)
_BREAK = regex.compile(r"[\n\r\t|\[\]。、，！？：【】]|[.,;:!?)>*]\S*\s|\s[-–—(*_~]")
_SIGNS_BEFORE = regex.compile(r"(?:\s(?!\s*[?!.]).*|[\[(【])\Z", regex.DOTALL)
_SIGNS_AFTER = regex.compile(r".*\s|[^\[(【]*", regex.DOTALL)


def size(words: Sequence[str]) -> float:
    """A length in words. In a script without spaces, where each character is a token, a few count as one."""
    return sum(1 / _CHARACTERS_PER_WORD if _UNSPACED.match(word) else 1 for word in words)


class Wording:
    """A text's words in lower case, with all numbers alike, and what stands between them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.words = [
            word.casefold() if word.isalpha() or not any(map(str.isdigit, word)) else NUMBER
            for word in _WORD.findall(text.replace("’", "'"))
        ]

    @cached_property
    def gaps(self) -> list[tuple[int, int]]:
        """Where the gap before each word begins and ends, and the one after the last."""
        ends = [0, *(end for word in _WORD.finditer(self.text) for end in word.span()), len(self.text)]
        return list(zip(ends[::2], ends[1::2], strict=True))

    @cached_property
    def initials(self) -> list[str]:
        return [self.text[end] for _, end in self.gaps[:-1]]

    @property
    def has_breaks(self) -> bool:
        return bool(_BREAK.search(self.text))

    def gap(self, place: int) -> str:
        return self.text[slice(*self.gaps[place])]

    def breaks_at(self, place: int) -> bool:
        """Whether the text's edge, a new line or punctuation comes before the word at ``place``."""
        return place in (0, len(self.words)) or (
            self.gap(place) != " " and bool(_BREAK.search(self.gap(place)))
        )

    def starts_afresh(self, place: int) -> bool:
        """Whether a break comes before the word at ``place``, or it has a capital and the word before has none."""
        return self.breaks_at(place) or (
            self.initials[place].isupper() and not self.initials[place - 1].isupper()
        )

    def span(self, start: int, stop: int) -> tuple[int, int]:
        """The characters of some words, with their own punctuation but not that of their neighbours."""
        before, after = _SIGNS_BEFORE.search(self.gap(start)), _SIGNS_AFTER.match(self.gap(stop))
        first = 0 if not start else self.gaps[start][1] - len(before[0] if before else "")
        last = self.gaps[stop][0] + len(after[0] if after else "")
        return first, len(self.text) if stop == len(self.words) else last


@dataclass(frozen=True)
class Passage:
    text: str  # as one of the texts has it
    share: float  # of the distinct texts that it was learned from
    runs_on: bool  # whether it was seen to join a text with no punctuation between them
    anywhere: bool = False  # whether it goes even from the middle of a sentence, as the user asked

    @cached_property
    def words(self) -> list[str]:
        return Wording(self.text).words

    @cached_property
    def size(self) -> float:
        return size(self.words)

    @cached_property
    def clue(self) -> str:
        """A word that a text must hold, which is far cheaper to look for than the passage."""
        return max((part for word in self.words if word != NUMBER for part in word.split("'")), key=len)

    def is_named_by(self, text: str) -> bool:
        """Whether a user means this passage by a text: all its words, or several of them in a row."""
        words = Wording(text).words
        return words == self.words or (
            size(words) > 1 and f" {' '.join(words)}" in f" {' '.join(self.words)}"
        )


def remove_passages(text: str, passages: Sequence[Passage]) -> str:
    """The text without the passages. One that is part of a sentence ("Photos sent from my iPhone blur") stays."""
    folded = text.casefold()
    likely = sorted((passage for passage in passages if passage.clue in folded), key=lambda one: -one.size)
    if not likely:
        return text
    wording = Wording(text)
    words, n_words = wording.words, len(wording.words)
    found = [
        (start, start + len(passage.words), passage)
        for passage in likely
        for start, word in enumerate(words)
        if word == passage.words[0] and words[start : start + len(passage.words)] == passage.words
    ]
    cuts: list[tuple[int, int]] = []
    gone, edges, n_before = set[int](), {0, n_words}, -1
    # Cutting one passage may bring another to the edge.
    while len(cuts) > n_before:
        n_before = len(cuts)
        for start, stop, passage in found:
            stands_apart = all(place in edges or wording.breaks_at(place) for place in (start, stop))
            ends_text = stop in edges and passage.size >= 3
            runs_on = passage.runs_on and (start in edges or stop in edges)
            goes = stands_apart or ends_text or runs_on or passage.anywhere or passage.size >= LONG
            if goes and gone.isdisjoint(range(start, stop)):
                cuts.append(wording.span(start, stop))
                gone.update(range(start, stop))
                edges.update((start, stop))
    # "Thank you" alone is someone's whole answer.
    if not cuts or (len(gone) == n_words and size(words) < 3 and not any(one.anywhere for *_, one in found)):
        return text
    ends = [0, *(end for cut in sorted(cuts) for end in cut), len(text)]
    return "\n".join(filter(None, (text[a:b].strip() for a, b in zip(ends[::2], ends[1::2], strict=True))))
