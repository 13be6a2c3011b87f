"""Footers, greetings and templates, found from the corpus itself (chapter 11).

Boilerplate is added to whole texts, whatever they are about. So a passage that many texts repeat is boilerplate
only if taking it away leaves texts like any others. If it leaves nothing, a name, or texts on one subject, then it
may be the message. Losing that is worse than keeping a footer, so the passage stays, and is reported as doubtful.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from .languages import ENGLISH
from .passages import LONG, NUMBER, Passage, Wording, size

_MIN_TEXTS = 5
_FEW, _NEARLY_ALL = 0.1, 0.8
_MAX_LIKENESS = 2
_PHRASE, _NOTICE = 3, 15  # words

_HANDLE = re.compile(r"(?<![\w@])@\w+")
_ADDRESSEE = re.compile(r"\W*(?:rt )?(@\w+)")

Place = tuple[int, int, int]  # a text, and the words at which a passage starts and stops


def _nearly_all(facts: Iterable[bool]) -> bool:
    return fmean(facts) >= _NEARLY_ALL


def _content(words: Iterable[str | None]) -> list[str]:
    return [word for word in words if word and word != NUMBER and word not in ENGLISH]


class _Corpus:
    """Texts as words. In ``free``, the words that a candidate has claimed are None."""

    def __init__(self, texts: Sequence[str], ignore_words: Sequence[str]) -> None:
        self.ignored = {word for phrase in ignore_words for word in Wording(phrase).words}
        self.texts = [Wording(text) for text in texts]
        self.free: list[list[str | None]] = [list(text.words) for text in self.texts]

    def word(self, row: int, place: int) -> str | None:
        return self.free[row][place] if 0 <= place < len(self.free[row]) else None

    def words(self, places: list[Place]) -> list[str]:
        row, start, stop = places[0]
        return self.texts[row].words[start:stop]

    def breaks_at(self, row: int, place: int) -> bool:
        return self.texts[row].breaks_at(place) or not (self.word(row, place - 1) and self.word(row, place))

    def share(self, places: list[Place]) -> float:
        return len({row for row, _, _ in places}) / len(self.texts)

    def weight(self, places: list[Place]) -> float:
        """The words that a passage adds to the average text."""
        return self.share(places) * size(self.words(places))

    def plain_words(self, row: int, words: Sequence[str | None], start: int = 0) -> float:
        """How many of the given words of a text, from ``start`` on, are neither names nor numbers."""
        pairs = zip(words[start:], self.texts[row].initials[start:], strict=True)
        return size([word for word, initial in pairs if word and word != NUMBER and not initial.isupper()])

    def is_among_stock(self, places: list[Place]) -> bool:
        """Whether most of a passage's texts are made wholly of repeated passages."""
        return fmean(not _content(self.free[row]) for row, _, _ in places) > 0.5

    def repeated(self, places: list[Place]) -> list[Place]:
        """Those of the places that are still free, if enough texts have one."""
        places = [(row, start, stop) for row, start, stop in places if all(self.free[row][start:stop])]
        return places if len({row for row, _, _ in places}) >= _MIN_TEXTS else []

    def claim(self, places: list[Place]) -> list[Place]:
        for row, start, stop in places:
            self.free[row][start:stop] = [None] * (stop - start)
        return places


def _grown(corpus: _Corpus, places: list[Place]) -> list[Place]:
    """Lengthen a passage at both ends for as long as its texts go on in the same way."""
    for left, right in ((1, 0), (0, 1)):
        while True:
            beside = [corpus.word(row, start - 1 if left else stop) for row, start, stop in places]
            word, count = Counter(beside).most_common(1)[0]
            if word is None or count < (1 - _FEW) * len(places):
                break
            agreeing = (place for place, other in zip(places, beside, strict=True) if other == word)
            places = [(row, start - left, stop + right) for row, start, stop in agreeing]
    # A number that ends the texts is theirs, however many of them have one.
    row, start, stop = places[0]
    while stop - start > _PHRASE and corpus.word(row, start) == NUMBER and any(corpus.free[row][:start]):
        places, start = [(row, start + 1, stop) for row, start, stop in places], start + 1
    return places


def _is_stuck_on(corpus: _Corpus, places: list[Place]) -> bool:
    """Whether a passage was put before or after whole texts, though no punctuation says so."""
    words, (row, start, stop) = corpus.words(places), places[0]
    opens = _nearly_all(not corpus.word(row, start - 1) for row, start, _ in places)
    closes = _nearly_all(not corpus.word(row, stop) for row, _, stop in places)
    if size(words) < _PHRASE or size(_content(words)) < 2 or not (opens or closes):
        return False
    if corpus.share(places) >= _NEARLY_ALL:
        return True
    if closes and _nearly_all(corpus.texts[row].starts_afresh(start) for row, start, _ in places):
        return True
    # "Good morning, how can" is a greeting and the start of a question.
    if any(corpus.breaks_at(row, stop - step if opens else start + step) for step in range(1, _PHRASE)):
        return False
    # The rest must begin, or end, as other texts do. What follows "How do I" does not.
    carriers, way = {row for row, _, _ in places}, 1 if opens else -1
    ends = Counter(
        next(filter(None, free[::way]), "") for row, free in enumerate(corpus.free) if row not in carriers
    )
    usual = sum(count for count in ends.values() if count > 1) / ends.total()
    found = fmean(corpus.word(row, stop if opens else start - 1) in ends for row, start, stop in places)
    return (opens or corpus.share(places) >= _FEW) and found >= _NEARLY_ALL * usual


def _runs(corpus: _Corpus) -> list[tuple[list[Place], bool]]:
    """Repeated runs of words that are long or stand apart, or else run on into whole texts, which the flag says."""
    seeds = defaultdict(list)
    for row, text in enumerate(corpus.texts):
        for start in range(len(text.words) - _PHRASE + 1):
            seeds[tuple(text.words[start : start + _PHRASE])].append((row, start, start + _PHRASE))
    found = []
    for seed in sorted((seed for seed in seeds.values() if len(seed) >= _MIN_TEXTS), key=len, reverse=True):
        if (places := corpus.repeated(seed)) and (places := corpus.repeated(_grown(corpus, places))):
            apart = [
                corpus.breaks_at(row, start) and corpus.breaks_at(row, stop) for row, start, stop in places
            ]
            runs_on = not all(apart) and _is_stuck_on(corpus, places)
            if size(corpus.words(places)) >= LONG or _nearly_all(apart) or runs_on:
                found.append((corpus.claim(places), runs_on))
    return found


def _clauses(corpus: _Corpus) -> list[tuple[list[Place], bool]]:
    """Repeated clauses of any length, such as "Hi team," or "Subject:", among what the runs left."""
    clauses = defaultdict(list)
    for row, words in enumerate(corpus.free):
        is_one_clause = all(words) and not corpus.texts[row].has_breaks
        cuts = (0, len(words)) if is_one_clause else range(len(words) + 1)
        for start, stop in pairwise(place for place in cuts if corpus.breaks_at(row, place)):
            clauses[tuple(words[start:stop])].append((row, start, stop))
            if corpus.texts[row].gap(stop).startswith(":") and corpus.word(row, stop) == NUMBER:
                clauses[tuple(words[start : stop + 1])].append((row, start, stop + 1))
            # A form's label may follow the field before it with no punctuation.
            if stop - start > 1 and corpus.texts[row].gap(stop).startswith(":"):
                clauses[tuple(words[stop - 1 : stop])].append((row, stop - 1, stop))
    by_length = (clauses[words] for words in sorted(clauses, key=len, reverse=True))
    return [(corpus.claim(places), False) for clause in by_length if (places := corpus.repeated(clause))]


def _mix_well(texts: list[list[str]], is_carrier: np.ndarray) -> bool:
    """Whether neither group of texts is much more alike within itself than with the other, by mean TF-IDF cosine."""
    weights = TfidfVectorizer(analyzer=list, binary=True).fit_transform([*texts, [""]])[:-1]
    means, within = [], []
    for group in (weights[is_carrier], weights[~is_carrier]):
        total, n = np.asarray(group.sum(axis=0)).ravel(), group.shape[0]
        means.append(total / n)
        within.append((total @ total - group.multiply(group).sum()) / (n * (n - 1)))
    return max(within) < _MAX_LIKENESS * means[0] @ means[1]


def _is_label(corpus: _Corpus, places: list[Place]) -> bool:
    return _nearly_all(bool({*":]|：】"} & {*corpus.texts[row].gap(stop)}) for row, _, stop in places)


def _could_be_anyones(corpus: _Corpus, places: list[Place]) -> bool:
    """Whether people may have written a few words themselves. What is added keeps to one end, in words of its own."""
    words = corpus.words(places)
    if size(words) >= LONG or not (content := _content(words)) or _is_label(corpus, places):
        return False
    opens = _nearly_all(not any(corpus.free[row][:start]) for row, start, _ in places)
    closes = _nearly_all(
        start > 0 and corpus.plain_words(row, corpus.free[row], stop) < _PHRASE for row, start, stop in places
    )
    elsewhere = Counter(word for free in corpus.free for word in free if word in content)
    is_everyday = min(elsewhere[word] for word in content) > len(places) / 2
    return is_everyday or not (closes or (opens and not corpus.is_among_stock(places)))


def _leaves_ordinary_texts(corpus: _Corpus, places: list[Place], rests: list[list[str | None]]) -> bool:
    words, is_carrier = corpus.words(places), np.isin(range(len(rests)), [row for row, _, _ in places])
    content = [_content(rest) for rest in rests]
    if (~is_carrier).sum() < _MIN_TEXTS:
        return fmean(map(bool, content)) > 0.5  # it tells no texts apart
    plain = np.array([corpus.plain_words(row, rest) for row, rest in enumerate(rests)])
    leaves_names = _nearly_all(not plain[row] and size(content[row]) <= _PHRASE for row, _, _ in places)
    shortfall = np.mean(plain[~is_carrier] >= _PHRASE) - np.mean(plain[is_carrier] >= _PHRASE)
    if _content(words) and (leaves_names or shortfall > 1 - _NEARLY_ALL):
        return False
    # A notice would outweigh the texts that it follows, so it goes even if only one department sends it.
    if corpus.share(places) >= _NEARLY_ALL or (size(words) >= _NOTICE and corpus.weight(places) >= 1):
        return True
    # A word that the model will not read, such as a company's handle, must not make its texts look like one subject.
    read = [[word for word in some if word not in corpus.ignored] for some in content]
    return not _could_be_anyones(corpus, places) and _mix_well(read, is_carrier)


def find_boilerplate(
    texts: Sequence[str], sent: Iterable[tuple[str, int]], n_texts: int, ignore_words: Sequence[str]
) -> tuple[list[Passage], list[Passage]]:
    """The boilerplate and the doubtful passages of a sample of ``n_texts`` distinct texts, the commonest first.

    ``sent`` has the commonest texts, each with its number of rows.
    """
    corpus, alone = _Corpus(texts, ignore_words), Counter[tuple[str, ...]]()
    for text, count in sent:
        alone[tuple(Wording(text).words)] += count
    candidates = sorted(_runs(corpus) + _clauses(corpus), key=lambda candidate: -len(candidate[0]))
    left: list[list[str | None]] = [list(text.words) for text in corpus.texts]
    boilerplate, doubtful = list[Passage](), list[Passage]()
    for places, runs_on in candidates:
        words, share = corpus.words(places), corpus.share(places)
        # A lone "No," or "Yes," is content.
        is_lone_word = len(words) == 1 and not _content(words) and not _is_label(corpus, places)
        if corpus.weight(places) < _FEW or (is_lone_word and share < 0.5) or set(words) == {NUMBER}:
            continue
        without = [list(text) for text in left]
        for row, start, stop in places:
            without[row][start:stop] = [None] * (stop - start)
        # A greeting and a signature that go together must not make their texts look alike, so the rest of a
        # text is what no candidate has claimed, where there is any.
        rests = [free if _content(free) else rest for free, rest in zip(corpus.free, without, strict=True)]
        is_sent_alone = alone[tuple(words)] >= max(3, _FEW * share * n_texts)
        row, start, stop = places[0]
        text = corpus.texts[row].text[slice(*corpus.texts[row].span(start, stop))]
        passage = Passage(" ".join(text.split()), round(share, 4), runs_on)
        if not is_sent_alone and _leaves_ordinary_texts(corpus, places, rests):
            boilerplate.append(passage)
            left = without
        elif len(set(words) - {NUMBER}) > 1 and not corpus.is_among_stock(places):
            doubtful.append(passage)
    return boilerplate, doubtful


def find_handles(texts: Sequence[str]) -> list[str]:
    """The @handles that one text in a hundred holds, in lower case."""
    counts = Counter(handle for text in texts for handle in dict.fromkeys(_HANDLE.findall(text.casefold())))
    return [handle for handle, n in counts.most_common() if n >= max(_MIN_TEXTS, len(texts) / 100)]


def are_addressees(handles: Sequence[str], texts: Sequence[str]) -> bool:
    """Whether most texts open with one of the handles, which then say to whom people write and not what about."""
    openings = (_ADDRESSEE.match(text.casefold()) for text in texts)
    return sum(opening[1] in handles for opening in openings if opening) > len(texts) / 2
