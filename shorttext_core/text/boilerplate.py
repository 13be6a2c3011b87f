"""Footers, greetings and templates, found from the corpus itself (chapter 11).

Boilerplate is added to a text whatever the text is about. So a passage that many texts repeat is boilerplate if
it stands apart from the rest of those texts, and that rest is no more alike than any texts are. A theme's own
phrase, such as "where is my order", fails: the texts that hold it go on about orders, or say nothing else.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from .languages import ENGLISH
from .passages import LONG, NUMBER, Passage, Wording, size

_MIN_TEXTS, _MIN_SHARE = 5, 0.01
# People write "Thanks" or "What can I do?" of their own accord, and in a few texts it sways nothing.
_MIN_SHARE_IF_SHORT, _MIN_SHARE_IF_SLIGHT, _MIN_SHARE_IF_STOP_WORD = 0.02, 0.05, 0.5
# A notice outweighs the text that it follows, so it goes even if only one department sends it.
_NOTICE_WORDS, _NOTICE_SHARE = 15, 0.05
_NEARLY_ALL = 0.8
_AGREEMENT = 0.9
_MAX_LIKENESS = 2
_NAME_WORDS = 4  # what may follow "Kind regards"
_SEED_WORDS = 3

Place = tuple[int, int, int]  # a text, and the words at which a passage starts and stops


@dataclass
class _Candidate:
    words: list[str]
    places: list[Place]
    runs_on: bool

    @property
    def carriers(self) -> list[int]:
        return sorted({row for row, _, _ in self.places})


def _content(words: Sequence[str | None]) -> list[str]:
    return [word for word in words if word and word != NUMBER and word not in ENGLISH]


class _Corpus:
    """Texts as words. In ``free``, the words that a candidate has claimed are None."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = [Wording(text) for text in texts]
        self.free: list[list[str | None]] = [list(text.words) for text in self.texts]
        self.min_texts = max(_MIN_TEXTS, _MIN_SHARE * len(texts))

    def word(self, row: int, place: int) -> str | None:
        return self.free[row][place] if 0 <= place < len(self.free[row]) else None

    def breaks_at(self, row: int, place: int) -> bool:
        return self.texts[row].breaks_at(place) or not (self.word(row, place - 1) and self.word(row, place))

    def share(self, places: list[Place]) -> float:
        return len({row for row, _, _ in places}) / len(self.texts)

    def repeated(self, places: list[Place]) -> list[Place]:
        """Those of the places that are still free, if enough texts have one."""
        places = [(row, start, stop) for row, start, stop in places if all(self.free[row][start:stop])]
        return places if len({row for row, _, _ in places}) >= self.min_texts else []

    def claim(self, places: list[Place], runs_on: bool) -> _Candidate:
        for row, start, stop in places:
            self.free[row][start:stop] = [None] * (stop - start)
        return _Candidate(self.texts[row].words[start:stop], places, runs_on)


def _grown(corpus: _Corpus, places: list[Place]) -> list[Place]:
    """Lengthen a passage at both ends for as long as nearly all its texts go on in the same way."""
    for left, right in ((1, 0), (0, 1)):
        while True:
            beside = [corpus.word(row, start - 1 if left else stop) for row, start, stop in places]
            word, count = Counter(beside).most_common(1)[0]
            if word is None or count < _AGREEMENT * len(places):
                break
            agreeing = (place for place, other in zip(places, beside, strict=True) if other == word)
            places = [(row, start - left, stop + right) for row, start, stop in agreeing]
    # A number that ends the texts is theirs, however many of them have one.
    row, start, stop = places[0]
    while stop - start > _SEED_WORDS and corpus.word(row, start) == NUMBER and any(corpus.free[row][:start]):
        places, start = [(row, start + 1, stop) for row, start, stop in places], start + 1
    return places


def _leaves_whole_texts(corpus: _Corpus, places: list[Place], *, opening: bool) -> bool:
    """Whether the rest begins, or ends, as other texts do. What follows "How do I" does not."""
    carriers = {row for row, _, _ in places}
    others = [
        words if opening else words[::-1] for row, words in enumerate(corpus.free) if row not in carriers
    ]
    end_words = Counter(next(filter(None, words), "") for words in others)
    usual = sum(count for count in end_words.values() if count > 1) / max(1, len(others))
    beside = (corpus.word(row, stop if opening else start - 1) for row, start, stop in places)
    return fmean(word in end_words for word in beside) >= _NEARLY_ALL * usual


def _is_stuck_on(corpus: _Corpus, words: list[str], places: list[Place]) -> bool:
    """Whether a passage was put before or after whole texts, though no punctuation says so."""
    opens = fmean(not corpus.word(row, start - 1) for row, start, _ in places) >= _NEARLY_ALL
    closes = fmean(not corpus.word(row, stop) for row, _, stop in places) >= _NEARLY_ALL
    if size(words) < _SEED_WORDS or size(_content(words)) < 2 or not (opens or closes):
        return False
    if corpus.share(places) >= _NEARLY_ALL:
        return True
    # "Good morning, how can" is only a greeting that many other words follow too.
    row, start, _ = places[0]
    cuts = [cut for cut in range(1, len(words)) if corpus.breaks_at(row, start + cut)]
    for cut in cuts + [1 if closes else 2] * (len(words) == _SEED_WORDS):
        core = " ".join(words[cut:] if closes else words[:cut])
        if sum(f" {core} " in f" {' '.join(text.words)} " for text in corpus.texts) >= 2 * len(places):
            return False
    if closes and fmean(corpus.texts[row].starts_afresh(start) for row, start, _ in places) >= _NEARLY_ALL:
        return True
    # Sentences end in too many ways for a few texts to show that they were whole.
    is_common = opens or corpus.share(places) >= 2 * _MIN_SHARE_IF_SLIGHT
    return is_common and _leaves_whole_texts(corpus, places, opening=opens)


def _runs(corpus: _Corpus) -> list[_Candidate]:
    """Repeated runs of three words or more that are long, or stand apart, or are stuck to an end of a text."""
    seeds = defaultdict(list)
    for row, text in enumerate(corpus.texts):
        for start in range(len(text.words) - _SEED_WORDS + 1):
            seeds[tuple(text.words[start : start + _SEED_WORDS])].append((row, start, start + _SEED_WORDS))
    found = []
    for seed in sorted(
        (seed for seed in seeds.values() if len(seed) >= corpus.min_texts), key=len, reverse=True
    ):
        if not (places := corpus.repeated(seed)) or not (places := corpus.repeated(_grown(corpus, places))):
            continue
        words = corpus.texts[places[0][0]].words[slice(*places[0][1:])]
        apart = fmean(
            corpus.breaks_at(row, start) and corpus.breaks_at(row, stop) for row, start, stop in places
        )
        is_stuck_on = _is_stuck_on(corpus, words, places)
        if size(words) >= LONG or apart >= _NEARLY_ALL or is_stuck_on:
            found.append(corpus.claim(places, runs_on=is_stuck_on and apart < 1))
    return found


def _clauses(corpus: _Corpus) -> list[_Candidate]:
    """Repeated clauses of any length, such as "Hi team," or "Subject:", among what the runs left."""
    clauses = defaultdict(list)
    for row, words in enumerate(corpus.free):
        is_one_clause = all(words) and not corpus.texts[row].has_breaks
        places = (0, len(words)) if is_one_clause else range(len(words) + 1)
        breaks = [place for place in places if corpus.breaks_at(row, place)]
        for start, stop in pairwise(breaks):
            clauses[tuple(words[start:stop])].append((row, start, stop))
            if corpus.texts[row].gap(stop).startswith(":") and corpus.word(row, stop) == NUMBER:
                clauses[tuple(words[start : stop + 1])].append((row, start, stop + 1))
            # A form's label may follow the field before it with no punctuation.
            if stop - start > 1 and corpus.texts[row].gap(stop).startswith(":"):
                clauses[tuple(words[stop - 1 : stop])].append((row, stop - 1, stop))
    by_length = (clauses[words] for words in sorted(clauses, key=len, reverse=True))
    return [
        corpus.claim(repeated, runs_on=False)
        for clause in by_length
        if len(clause) >= corpus.min_texts and (repeated := corpus.repeated(clause))
    ]


def _likeness(rests: list[list[str]], carriers: list[int]) -> float:
    """The mean TF-IDF cosine among the carriers, over that between them and the other texts."""
    weights = TfidfVectorizer(analyzer=list, binary=True).fit_transform(rests)
    own = weights[carriers]
    inside, n = np.asarray(own.sum(axis=0)).ravel(), len(carriers)
    outside = np.asarray(weights.sum(axis=0)).ravel() - inside
    among = (inside @ inside - own.multiply(own).sum()) / (n * (n - 1))
    return among / max(inside @ outside / (n * (len(rests) - n)), 1e-9)


def _min_share(words: list[str], is_label: bool) -> float:
    if size(words) >= LONG:
        return _MIN_SHARE
    if size(words) >= _SEED_WORDS and size(_content(words)) >= 2:
        return _MIN_SHARE_IF_SHORT
    is_stop_word = len(words) == 1 and not _content(words) and not is_label
    return _MIN_SHARE_IF_STOP_WORD if is_stop_word else _MIN_SHARE_IF_SLIGHT


def _is_boilerplate(corpus: _Corpus, candidate: _Candidate, rests: list[list[str]]) -> bool:
    words, places, carriers = candidate.words, candidate.places, candidate.carriers
    share, content = corpus.share(places), _content(words)
    is_label = (
        fmean(bool({*":]|：】"} & {*corpus.texts[row].gap(stop)}) for row, _, stop in places) >= _NEARLY_ALL
    )
    if set(words) == {NUMBER} or share < _min_share(words, is_label):
        return False
    own = [tuple(rests[row]) for row in carriers]
    if median(map(len, own)) < 1 or len(set(own)) < _MIN_TEXTS:
        return False
    if share >= _NEARLY_ALL or (size(words) >= _NOTICE_WORDS and share >= _NOTICE_SHARE):
        return True
    if size(words) < LONG and not is_label:
        # Anyone might write so few words, so they must also keep to one end, and to words of their own.
        opens = fmean(not any(corpus.free[row][:start]) for row, start, _ in places) >= _NEARLY_ALL
        after = (
            size([*filter(None, corpus.free[row][stop:])]) if start else LONG for row, start, stop in places
        )
        closes = fmean(n_words <= _NAME_WORDS for n_words in after) >= _NEARLY_ALL
        elsewhere = Counter(word for free in corpus.free for word in free if word in content)
        if not (opens or closes) or (content and min(elsewhere[word] for word in content) > len(places) / 2):
            return False
        # Where little else is said, or the same things are said beside other passages, the passage is the message.
        stock = Counter(map(tuple, rests))
        signs = (fmean(stock[rest] > 1 for rest in own) > 0.5) + (median(map(len, own)) < 2)
        if content and signs >= (1 if opens else 2):
            return False
    return _likeness(rests, carriers) <= _MAX_LIKENESS


def find_boilerplate(texts: Sequence[str]) -> list[Passage]:
    """The boilerplate of some distinct texts, the commonest first."""
    corpus = _Corpus(texts)
    candidates = sorted(_runs(corpus) + _clauses(corpus), key=lambda one: -len(one.places))
    unclaimed = [_content(words) for words in corpus.free]
    left: list[list[str | None]] = [list(text.words) for text in corpus.texts]
    passages = []
    for candidate in candidates:
        without = {row: list(left[row]) for row in candidate.carriers}
        for row, start, stop in candidate.places:
            without[row][start:stop] = [None] * (stop - start)
        # A greeting and a signature that go together must not make their texts look alike, so the rest of a
        # text is what no candidate has claimed, where there is any.
        rests = [words or _content(without.get(row, left[row])) for row, words in enumerate(unclaimed)]
        if _is_boilerplate(corpus, candidate, rests):
            left = [without.get(row, words) for row, words in enumerate(left)]
            row, start, stop = candidate.places[0]
            text = corpus.texts[row].text[slice(*corpus.texts[row].span(start, stop))]
            share = round(corpus.share(candidate.places), 4)
            passages.append(Passage(" ".join(text.split()), share, candidate.runs_on))
    return passages
