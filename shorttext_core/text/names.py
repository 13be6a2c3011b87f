"""A cluster's default name, which must be true of most of its texts: their own words, or else a typical text."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import regex

from .tokens import tokenize

PARTICLES = {"up", "out", "off"}
MAX_LENGTH = 45
LEFTOVERS = "Miscellaneous"

_LONGEST = 5  # tokens
_N_LEADING, _N_KEPT = 5, 6
# Of a cluster's texts: those that must hold each word of its name, and those that must hold any of them.
_COMMON, _MOST = 1 / 3, 1 / 2
_JOINS = (" ", "-", "", ".")
_NEGATIONS = {"no", "not", "never"}
# A keyword, or two side by side, says less than a phrase. Each little word makes a phrase longer.
_LOOSE_WORTH, _FILLER_WORTH, _APART_WORTH = 0.5, 0.9, 0.25
_FORM = regex.compile(r"(^\W*?|[.!?:]\s+)?((?<!\w)[.#@]?\w+(?:\.(?i:net|js)\b|\+\+|#)?)", regex.MULTILINE)


class Spellings:
    """How a corpus writes its words: NHS, iPhone, C#. A capital that starts a sentence proves nothing."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._within: dict[str, Counter[str]] = defaultdict(Counter)
        self._opening: dict[str, str] = {}
        found = Counter(_FORM.findall("\n".join(text for text in texts if not text.isupper())))
        for (opening, form), count in found.most_common():
            word = form.lower() if form.isascii() else "".join(tokenize(form))
            if len(word) != len(form):
                continue
            if opening and form[0].isupper() and form[1:] == word[1:]:
                self._opening.setdefault(word, form)
            else:
                # People drop capitals more often than they add them.
                self._within[word][form] += count * (1 if form == word else 2)

    def __call__(self, word: str, *, is_first: bool = False) -> str:
        forms = self._within.get(word)
        form = max(forms, key=forms.__getitem__) if forms else word
        return self._opening.get(word, form[:1].title() + form[1:]) if is_first and form == word else form


def _runs(pairs: Sequence[tuple[str, str]], words: set[str]) -> Iterator[tuple[tuple[str, str], ...]]:
    """Stretches of a text with no punctuation, from a word or a negation to a word or a particle."""
    for start, (first, _) in enumerate(pairs):
        if first not in words and first not in _NEGATIONS:
            continue
        run = [(first, "")]
        for token, gap in pairs[start + 1 : start + _LONGEST]:
            if gap not in _JOINS:
                break
            run.append((token, gap))
            if token in words or (token in PARTICLES and run[-2][0] in words):
                yield tuple(run)


def candidate_names(
    tokenised: Sequence[Sequence[tuple[str, str]]],
    scores: Mapping[str, float],
    words: set[str],
    stem: Callable[[str], str],
    spell: Spellings,
) -> dict[str, float]:
    """The best names that the texts' words give, each with its worth, given the ``scores`` of the keywords.

    A phrase is worth the scores of its words, less the smaller the share of their texts that use it.
    """
    worth: dict[str, float] = defaultdict(float)
    for word, score in scores.items():
        worth[stem(word)] += score * (0.3 if len(word) == 1 else 1)
    commonest = {stem(word): word for word in sorted(scores, key=scores.__getitem__)}
    leading = sorted(worth, key=worth.__getitem__, reverse=True)[:_N_LEADING]

    if not leading:
        return {}
    first, *others = leading

    def root_of(token: str) -> str:
        return stem(token) if token in scores else token

    holders: dict[str, set[int]] = defaultdict(set)
    for row, pairs in enumerate(tokenised):
        for token, _ in pairs:
            holders[root_of(token)].add(row)

    def covers(*roots: str) -> bool:
        rows = [holders[root] for root in roots]
        each_is_common = min(map(len, rows)) >= _COMMON * len(tokenised)
        return each_is_common and len(set().union(*rows)) > _MOST * len(tokenised)

    def spelled(run: Sequence[tuple[str, str]]) -> str:
        return "".join(gap + spell(token, is_first=not place) for place, (token, gap) in enumerate(run))

    names: dict[tuple[tuple[str, str], ...], float] = {}
    runs = Counter(run for pairs in tokenised for run in dict.fromkeys(_runs(pairs, words)))
    for run, count in runs.items():
        roots = [root_of(token) for token, _ in run if token in words]
        signs = [token for token, _ in run if token in PARTICLES or token in _NEGATIONS]
        if count < min(2, len(tokenised)) or first not in roots or len(set(roots)) < len(roots):
            continue
        if covers(*roots) and covers(*roots, *signs):
            # "The staff were friendly" is some evidence for "friendly staff".
            apart = len(holders[roots[0]] & holders[roots[1]]) - count if len(roots) == len(run) == 2 else 0
            repeats = count - (len(tokenised) > 1) + _APART_WORTH * apart
            support = min(1, repeats / max(1, *(len(holders[root]) for root in roots))) ** 0.25
            fillers = sum(token not in words and token not in PARTICLES for token, _ in run)
            names[run] = sum(worth[root] for root in roots) * support * _FILLER_WORTH**fillers
    if covers(first):
        names[(commonest[first], ""),] = _LOOSE_WORTH * worth[first]
    for other in others:
        if not covers(first) and covers(first, other) and first[:5] != other[:5]:
            pair = (commonest[first], ""), (commonest[other], " & ")
            names[pair] = _LOOSE_WORTH * (worth[first] + worth[other])
    best = sorted(names, key=names.__getitem__, reverse=True)[: 3 * _N_KEPT]
    fitting = {name: names[run] for run in best[::-1] if len(name := spelled(run)) <= MAX_LENGTH}
    return dict(Counter(fitting).most_common(_N_KEPT))


def typical_names(texts: Sequence[str], scores: Mapping[str, float]) -> list[str]:
    """Quotations to serve as names, given the texts with the most typical first, and the keywords' ``scores``.

    Of the typical texts, the best fits whole, is more than a word or two, and is made most of keywords.
    """

    def rank(text: str) -> tuple[bool, bool, float]:
        tokens = set(tokenize(text))
        density = math.fsum(scores.get(token, 0) for token in tokens) / math.sqrt(len(tokens) + 1)
        return len(text) > room, len(tokens) < 3, -density

    room = MAX_LENGTH - 2
    # A semicolon separates the themes in a sheet's cell.
    typical = (text.replace(";", ",").rstrip(". ") or text for text in texts[: max(_N_KEPT, len(texts) // 4)])
    best = sorted(dict.fromkeys(typical), key=rank)[:_N_KEPT]
    return [
        f"“{text}”" if len(text) <= room else f"“{text[:room].rsplit(' ', 1)[0][: room - 1]}…”"
        for text in best
    ]


def find_leftovers(embeddings: np.ndarray, labels: np.ndarray) -> int | None:
    """The cluster, if there is one, whose texts are hardly nearer to each other than any two texts of the file."""
    ids, sizes = np.unique(labels, return_counts=True)
    ids, sizes = ids[sizes > 1], sizes[sizes > 1]
    if len(ids) < 2:
        return None
    spreads = np.array([embeddings[labels == one].var(axis=0, ddof=1).sum() for one in ids])
    gains = embeddings.var(axis=0, ddof=1).sum() - spreads
    shortfalls = sizes * (np.average(gains, weights=sizes) / 10 - gains)
    return int(ids[shortfalls.argmax()]) if shortfalls.max() > 0 else None
