"""Which languages a corpus is in, and what follows from that (chapters 1 and 11)."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, lru_cache

import numpy as np
import py3langid
import regex
import stopwordsiso
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .._inputs import warn
from .encoders import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from .tokens import one_spelling, tokenize

# scikit-learn's list holds words that carry the topic of many a ticket or headline, and lacks contractions.
_TOPICAL = (
    "amount back bill bottom call detail empty fill fire front full interest mill move name show side system \
thick thin top"
)
_CONVERSATIONAL = (
    "i'm i've i'd i'll you're you've you'll we're we've we'll they're they've isn't aren't wasn't \
weren't don't doesn't didn't can't couldn't won't wouldn't shouldn't haven't hasn't hadn't im ive dont doesnt didnt \
isnt does did doing just really hi hello hey thanks thank pls plz ok got let having"
)
_MARKUP = "http https www amp gt lt quot nbsp href rt"
ENGLISH = (ENGLISH_STOP_WORDS - set(_TOPICAL.split())) | set(f"{_CONVERSATIONAL} {_MARKUP}".split())

# The same fault in the lists of other languages.
_TOPICAL_ELSEWHERE = set(
    """cuenta trabajo empleo estado tiempo lugar valor retour valeur zeit recht uhr conta trabalho tempo
    sistema apoio lavoro casa""".split()  # noqa: SIM905
)

_SAMPLE_SIZE = 2000
_MIN_SHARE = 0.05
_FOREIGN_SHARE_FOR_MULTILINGUAL = 0.2
_TEXTS_IDENTIFIED, _CHARACTERS_IDENTIFIED = 400, 200
# In nats: a few short answers pass it, and English ones picked for looking foreign do not.
_MIN_EVIDENCE = 30
# The English encoders read most such characters as one unknown token.
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)
# Learned English looks like Latin, and the Breton list holds hundreds of French and English words.
_LANGUAGES = sorted(stopwordsiso.langs() - {"en", "la", "br", "eo"})


@cache
def _only_english() -> frozenset[str]:
    return frozenset(ENGLISH - stopwordsiso.stopwords(_LANGUAGES) | {"the"})


def _sample(items: Sequence, n_items: int = _SAMPLE_SIZE) -> list:
    # At random, since every third row of a file may be in another language.
    return [items[row] for row in np.random.default_rng(0).permutation(len(items))[:n_items]]


@lru_cache(maxsize=4 * _TEXTS_IDENTIFIED)
def _evidence(text: str) -> np.ndarray:
    """For each language, the log of how much likelier it makes the text than English does."""
    scores = dict(py3langid.rank(text))
    return np.array([scores.get(language, -np.inf) - scores["en"] for language in _LANGUAGES])


def language_shares(documents: Sequence[Collection[str]]) -> dict[str, float]:
    """The share of the tokenised texts in each language other than English, leaving out those under 5%.

    Two words are too few to name a language, so the texts are judged together: the language that best
    explains those left takes them, if it is also what they look like when joined.
    """
    sample = [words for document in _sample(documents) if (words := set(filter(str.isalpha, document)))]
    # The identifier takes most of a second to load, which a corpus that is plainly English is spared.
    lean = Counter[str]()
    for words in sample:
        (lean.update if words & _only_english() else lean.subtract)(words)
    english = {word for word, count in lean.items() if count >= 0}
    doubtful = [
        words for words in sample if not words & _only_english() and len(words & english) <= len(words) / 2
    ]
    if len(doubtful) < max(2, _MIN_SHARE * len(sample)):
        return {}
    texts = [" ".join(sorted(words))[:_CHARACTERS_IDENTIFIED] for words in doubtful[:_TEXTS_IDENTIFIED]]
    evidence, weight = np.array([_evidence(text) for text in texts]), len(doubtful) / len(texts) / len(sample)
    shares: dict[str, float] = {}
    while True:
        best = int(evidence.clip(min=0).sum(axis=0).argmax())
        # A text that is far likelier in a third language waits for that one.
        taken = (evidence[:, best] > 0) & (evidence[:, best] >= evidence.max(axis=1) / 2)
        if taken.sum() < max(2, _MIN_SHARE / weight):
            return shares
        joined = _evidence(" ".join(text for text, is_taken in zip(texts, taken, strict=True) if is_taken))
        if joined[best] >= max(_MIN_EVIDENCE, 0.8 * joined.max()):
            shares[_LANGUAGES[best]] = float(taken.sum() * weight)
        evidence[taken], evidence[:, best] = 0, 0


def stop_words(documents: Sequence[Collection[str]]) -> frozenset[str]:
    """The English stop words, and those of every other language that the tokenised texts are in."""
    foreign = stopwordsiso.stopwords(list(language_shares(documents))) - _TOPICAL_ELSEWHERE
    return frozenset(ENGLISH | set(map(one_spelling, foreign)))


def _is_foreign(texts: Sequence[str]) -> bool:
    sample = _sample(texts)
    other_script = sum(len(_NOT_LATIN.findall(text)) > len(text) / 4 for text in sample) / max(1, len(sample))
    other_language = sum(language_shares([tokenize(text) for text in sample]).values())
    return max(other_script, other_language) >= _FOREIGN_SHARE_FOR_MULTILINGUAL


def choose_encoder(encoder: str | os.PathLike[str], texts: Sequence[str]) -> str:
    """Resolve ``"auto"`` to the default encoder, or to a multilingual one if the texts are not in English."""
    if (name := os.fspath(encoder)) != "auto":
        return name
    return MULTILINGUAL_ENCODER if _is_foreign(texts) else DEFAULT_ENCODER


def warn_if_foreign(encoder: str, texts: Sequence[str]) -> None:
    if os.path.basename(encoder).startswith("all-") and _is_foreign(texts):
        warn(
            f"Many of these texts are not in English, the only language that {encoder} knows, so their themes are "
            f"unreliable. Fit a new model with a multilingual encoder, such as {MULTILINGUAL_ENCODER}."
        )
