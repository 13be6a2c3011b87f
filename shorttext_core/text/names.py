"""A cluster's default name: a phrase that its texts use, or two keywords, spelled as the texts spell them."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, pairwise

import regex

from .tokens import tokenize

PARTICLES = {"up", "out", "off"}
MAX_LENGTH = 45

_LONGEST = 5  # tokens
_N_LEADING, _N_KEPT = 5, 6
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


def _words_before(
    tokenised: Sequence[Sequence[tuple[str, str]]], wanted: set[str], words: set[str]
) -> dict[str, Counter[str]]:
    """The little words that come before each wanted word. Two nouns share them, and a noun and a verb do not."""
    before: dict[str, Counter[str]] = defaultdict(Counter)
    for pairs in tokenised:
        for (previous, _), (token, _) in pairwise([("", ""), *pairs]):
            if token in wanted:
                before[token].update({"": 1} if previous in words or not previous else {previous: 4})
    return before


def _cosine(one: Counter[str], other: Counter[str]) -> float:
    lengths = math.hypot(*one.values()) * math.hypot(*other.values())
    return sum(count * other[key] for key, count in one.items()) / lengths if lengths else 0


def candidate_names(
    tokenised: Sequence[Sequence[tuple[str, str]]],
    scores: Mapping[str, float],
    words: set[str],
    stem: Callable[[str], str],
    spell: Spellings,
) -> dict[str, float]:
    """The best names for a cluster of texts, each with its worth, given the ``scores`` of its keywords.

    A phrase is worth the scores of its words, less the smaller the share of their texts that use it.
    """
    worth: dict[str, float] = defaultdict(float)
    for word, score in scores.items():
        worth[stem(word)] += score * (0.3 if len(word) == 1 else 1)
    commonest = {stem(word): word for word in sorted(scores, key=scores.__getitem__)}
    leading = sorted(worth, key=worth.__getitem__, reverse=True)[:_N_LEADING]
    held = [{stem(token) for token, _ in pairs if token in scores} for pairs in tokenised]
    uses = Counter(root for roots in held for root in roots)
    together = Counter(
        frozenset(two) for roots in held for two in combinations(roots.intersection(leading), 2)
    )

    def spelled(run: Sequence[tuple[str, str]]) -> str:
        return "".join(gap + spell(token, is_first=not place) for place, (token, gap) in enumerate(run))

    names: dict[tuple[tuple[str, str], ...], float] = {}
    runs = Counter(run for pairs in tokenised for run in dict.fromkeys(_runs(pairs, words)))
    for run, count in runs.items():
        if count < min(2, len(tokenised)):
            continue
        roots = [stem(token) for token, _ in run if token in words]
        # "The staff were friendly" is some evidence for "friendly staff".
        apart = max(0, together[frozenset(roots)] - count) if len(run) == 2 else 0
        repeats = count - (len(tokenised) > 1) + _APART_WORTH * apart
        used = [uses[root] for root in roots if root in leading]
        if used and len(set(roots)) == len(roots):
            fillers = sum(token not in words and token not in PARTICLES for token, _ in run)
            support = min(1, repeats / max(1, uses[leading[0]], *used)) ** 0.25
            names[run] = sum(worth[root] for root in roots) * support * _FILLER_WORTH**fillers
            # Without the first keyword, a phrase describes only a corner of the cluster.
            names[run] *= 1 if leading[0] in roots else 0.7
    if leading:
        first, *others = (commonest[root] for root in leading)
        names[(first, ""),] = _LOOSE_WORTH * worth[leading[0]]
        before = _words_before(tokenised, {first, *others}, words)
        for other in (word for word in others if uses[stem(word)] >= min(2, len(tokenised))):
            second = worth[stem(other)] * (0.2 + 0.8 * _cosine(before[first], before[other]) ** 0.5)
            names[(first, ""), (other, " & ")] = _LOOSE_WORTH * (worth[leading[0]] + second)
    best = sorted(names, key=names.__getitem__, reverse=True)[: 3 * _N_KEPT]
    fitting = {name: names[run] for run in best[::-1] if len(name := spelled(run)) <= MAX_LENGTH}
    return dict(Counter(fitting).most_common(_N_KEPT))
