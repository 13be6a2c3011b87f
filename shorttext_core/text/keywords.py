"""Keywords that read well: phrases where the texts have them, and no near-duplicates."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np
import snowballstemmer

from .languages import language_shares, stop_words
from .names import LEFTOVERS, MAX_LENGTH, PARTICLES, Spellings, candidate_names, find_leftovers, typical_names
from .tokens import is_word, tokens_with_gaps

_WORDS_KEPT = 200
_LONGEST_PHRASE = 3
# A phrase stands in for a word when it accounts for this share of the word's texts.
_PHRASE_SHARE = 0.4
_TEXTS_FOR_A_NAME, _WORDS_FOR_A_NAME, _TEXTS_FOR_SPELLINGS = 400, 30, 5_000
_JOINS = (" ", "-", "")
_VERBS_WITH_IN = {"log", "logged", "logging", "sign", "signed", "signing", "check"}
# Words that say little alone. They count for less, but may be part of a phrase.
_VAGUE = set(
    """able actually came come comes coming gets getting goes going gone good know like likes little look looks lot
    make makes making need needed needs possible quite said say says seen sure tell thing things think told took
    tried try trying use used using want wanted wants way went""".split()  # noqa: SIM905
)
_VAGUE_WEIGHT = 0.25
_STEMMERS = {
    "en": "english", "de": "german", "fr": "french", "es": "spanish", "it": "italian", "pt": "portuguese",
    "nl": "dutch", "ru": "russian", "sv": "swedish", "da": "danish", "no": "norwegian", "fi": "finnish",
}  # fmt: skip


@dataclass
class ClusterTerms:
    """What is kept of a cluster's texts to describe it. Two of them add up, for a merged cluster."""

    scores: Counter[str] = field(default_factory=Counter)  # for words
    counts: Counter[str] = field(default_factory=Counter)  # texts that hold each word or phrase
    phrases: dict[str, list[str]] = field(default_factory=dict)  # each phrase's words
    language: str = "en"
    names: dict[str, float] = field(default_factory=dict)  # candidates, with their worth

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> "ClusterTerms":
        return cls(**{**content, "scores": Counter(content["scores"]), "counts": Counter(content["counts"])})

    def __add__(self, other: "ClusterTerms") -> "ClusterTerms":
        scores = Counter(self.scores) + Counter(other.scores)
        counts = Counter(self.counts) + Counter(other.counts)
        names = Counter(self.names) + Counter(other.names)
        if self.names and other.names:
            first, second = sorted(
                (max(one.names, key=one.names.__getitem__) for one in (self, other)), key=lambda n: -names[n]
            )
            if first != second and len(joined := f"{first} / {second}") <= MAX_LENGTH:
                names[joined] = names[first] + names[second]
        return ClusterTerms(scores, counts, self.phrases | other.phrases, self.language, dict(names))

    def name(self, taken: Collection[str] = ()) -> str:
        """The best name that differs from those ``taken`` by more than its case.

        Terms that were saved without candidates are named by a list of their first keywords.
        """
        if not self.names:
            return name_cluster(self.keywords(5), taken)
        return _first_free(sorted(self.names, key=lambda name: -self.names[name]), taken)

    def keywords(self, n_keywords: int, phrases: bool = True) -> list[str]:
        chosen: list[str] = []
        covered: set[str] = set()
        for word in sorted(self.scores, key=lambda word: (-self.scores[word], word)):
            if _stem(word, self.language) in covered:
                continue
            keyword = self._phrase_for(word, covered) if phrases else word
            chosen.append(keyword)
            covered.update(_stem(part, self.language) for part in self.phrases.get(keyword, [word]))
            if len(chosen) == n_keywords:
                break
        return chosen

    def _phrase_for(self, word: str, covered: set[str]) -> str:
        """The word, or the phrase that it mostly occurs in, unless that repeats a word already shown."""
        candidates = [
            phrase
            for phrase, words in self.phrases.items()
            if word in words
            and self.counts[phrase] >= _PHRASE_SHARE * self.counts[word]
            and not any(_stem(part, self.language) in covered for part in words)
        ]
        # A longer phrase wins if it is nearly as common.
        return max(candidates, key=lambda p: (self.counts[p] * 1.3 ** len(self.phrases[p]), p), default=word)


@lru_cache(maxsize=2**16)
def _stem(word: str, language: str) -> str:
    stem = snowballstemmer.stemmer(_STEMMERS.get(language, "english")).stemWord(word.lstrip("#@"))
    # "cafe" and "café" are one word, but marks on other alphabets' letters tell words apart.
    letters = unicodedata.normalize("NFD", stem)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return plain if plain.isascii() else stem


def _phrases(pairs: Sequence[tuple[str, str]], words: set[str]) -> Iterator[tuple[str, list[str]]]:
    """Runs of adjacent tokens that start with a word and end with a word or a particle, as in "top up"."""

    def continues(place: int) -> bool:
        """Whether the token at ``place`` is a word or particle that belongs with the one before."""
        if place >= len(pairs) or pairs[place][1] not in _JOINS:
            return False
        token = pairs[place][0]
        return (
            token in words or token in PARTICLES or (token == "in" and pairs[place - 1][0] in _VERBS_WITH_IN)
        )

    for start, (first, _) in enumerate(pairs):
        if first not in words:
            continue
        phrase, parts = first, [first]
        for place, (token, gap) in enumerate(pairs[start + 1 : start + _LONGEST_PHRASE], start + 1):
            if gap not in _JOINS or token in parts:
                break
            phrase += gap + token
            if continues(place):
                parts = [*parts, token]
                # "order a virtual" is the start of something longer.
                if len(parts) == place - start + 1 or not continues(place + 1):
                    yield phrase, parts


def describe_clusters(
    texts: Sequence[str],
    labels: np.ndarray,
    typicality: np.ndarray,
    relevance: Sequence[Mapping[str, float]],
    embeddings: np.ndarray | None = None,
) -> list[ClusterTerms]:
    """Score each cluster's words by how common they are in it and how particular they are to it.

    ``relevance`` gives, for each cluster, a model's log ratio of a word's probability there to its
    probability overall. It is averaged with the observed ratio, which alone serves for other words.
    A text counts by its ``typicality``, which decides between the many ties of a small corpus.
    The texts' ``embeddings`` show whether a cluster that no words cover is one of leftovers.
    """
    tokenised = [tokens_with_gaps(text) for text in texts]
    documents = [{token for token, _ in pairs} for pairs in tokenised]
    overall = Counter(token for document in documents for token in document)
    excluded, shares = stop_words(documents), language_shares(documents)
    language = next((code for code, share in shares.items() if share > 0.5), "en")
    words = {token for token in overall if token not in excluded and is_word(token)}
    members = defaultdict(list)
    for row, label in enumerate(labels):
        members[label].append(row)

    telling = words - _VAGUE
    spellings = Spellings(texts[:: 1 + len(texts) // _TEXTS_FOR_SPELLINGS])
    leftovers = None if embeddings is None else find_leftovers(embeddings, labels)
    described = []
    for cluster in range(len(relevance)):
        rows = members[cluster]
        counts = Counter(token for row in rows for token in documents[row])
        # A cluster of stop words or emoji is described by what it does have.
        candidates = counts.keys() & words or counts.keys()
        if not candidates:
            counts = Counter(part for row in rows for part in set(texts[row].split()))
            candidates = counts.keys()
        scores, weights = {}, defaultdict[str, float](float)
        for row in rows:
            for token in documents[row]:
                weights[token] += max(float(typicality[row]), 0.01)
        for word in candidates:
            observed = math.log(counts[word] * len(texts) / (len(rows) * (overall[word] or counts[word])))
            ratio = (observed + relevance[cluster].get(word, observed)) / 2
            # A word seen once in a cluster may be there by chance.
            trust = (_VAGUE_WEIGHT if word in _VAGUE else 1) * (0.5 if counts[word] == 1 else 1)
            scores[word] = (weights[word] or counts[word]) * max(ratio, 1e-3) * trust
        kept = sorted(scores, key=lambda word: (-scores[word], word))[:_WORDS_KEPT]

        terms = ClusterTerms(Counter({word: scores[word] for word in kept}), language=language)
        terms.counts.update({word: counts[word] for word in kept})
        found = [dict(_phrases(tokenised[row], words)) for row in rows]
        parts_of = {phrase: parts for phrases in found for phrase, parts in phrases.items()}
        for phrase, count in Counter(phrase for phrases in found for phrase in phrases).items():
            parts = parts_of[phrase]
            if count >= 2 and any(0 < _PHRASE_SHARE * terms.counts[part] <= count for part in parts):
                terms.phrases[phrase], terms.counts[phrase] = parts, count
        terms.names = candidate_names(
            [tokenised[row] for row in rows[:: 1 + len(rows) // _TEXTS_FOR_A_NAME]],
            {word: scores[word] for word in kept[:_WORDS_FOR_A_NAME] if word not in _VAGUE},
            telling,
            partial(_stem, language=language),
            spellings,
        )
        most_typical_first = sorted(rows, key=lambda row: -typicality[row])
        typical = typical_names([texts[row] for row in most_typical_first], scores)
        least = min(terms.names.values(), default=max(scores.values(), default=1) / 2)
        for place, name in enumerate([LEFTOVERS] if cluster == leftovers and not terms.names else typical, 1):
            terms.names.setdefault(name, least * 0.9**place)
        described.append(terms)
    return described


def name_cluster(keywords: Sequence[str], taken: Collection[str]) -> str:
    """The first two or three keywords, or more where another cluster already has that name."""
    shortest = 3 if len(", ".join(keywords[:3])) <= MAX_LENGTH else 2
    names = [", ".join(keywords[:length]) or "empty" for length in range(shortest, shortest + 3)]
    return _first_free(names, taken)


def _first_free(names: list[str], taken: Collection[str]) -> str:
    numbered = [f"{names[0]} ({number})" for number in range(2, len(taken) + 2)]
    folded = {name.casefold() for name in taken}
    return next(name for name in names + numbered if name.casefold() not in folded)
