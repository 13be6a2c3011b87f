"""Which languages a corpus is in, judged by its stop words, and what follows from that (chapters 1 and 11)."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache

import regex
import stopwordsiso
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .._inputs import warn
from .encoders import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from .tokens import tokenize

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
# The English encoders read most such characters, emoji included, as one unknown token.
_NOT_LATIN = regex.compile(r"[[\p{L}\p{Extended_Pictographic}]--\p{Latin}]", regex.VERSION1)


@cache
def _languages_by_stop_word() -> dict[str, list[str]]:
    languages = defaultdict(list)
    # The Breton list holds hundreds of French and English words.
    for language in sorted(stopwordsiso.langs() - {"en", "br"}):
        for word in stopwordsiso.stopwords(language):
            if word.isalpha() and (len(word) > 1 or not word.isascii()):
                languages[word].append(language)
    for word in ENGLISH:
        languages[word].append("en")
    return dict(languages)


def _sample(items: Sequence) -> Sequence:
    return items[:: max(1, len(items) // _SAMPLE_SIZE)]


def language_shares(documents: Sequence[Collection[str]]) -> dict[str, float]:
    """The share of texts in each language other than English, leaving out those under 5%.

    A text votes only if two of its tokens, and more than in English, are stop words of one language.
    """
    table, sample = _languages_by_stop_word(), _sample(documents)
    hits = [
        Counter(language for token in set(tokens) for language in table.get(token, ())) for tokens in sample
    ]
    overall = Counter(language for counts in hits for language in counts.elements())
    votes: Counter[str] = Counter()
    for tokens, counts in zip(sample, hits, strict=True):
        best = max(counts, key=lambda language: (counts[language], overall[language], language), default="en")
        if (
            counts[best] > counts["en"]
            and counts[best] >= min(2, len(tokens) / 2)
            and counts[best] >= len(tokens) / 8
        ):
            votes[best] += 1
    return {
        language: n / len(sample) for language, n in votes.items() if n >= max(2, _MIN_SHARE * len(sample))
    }


def stop_words(documents: Sequence[Collection[str]]) -> frozenset[str]:
    """The English stop words, and those of every other language that the tokenised texts are in."""
    return frozenset(
        ENGLISH | (stopwordsiso.stopwords(list(language_shares(documents))) - _TOPICAL_ELSEWHERE)
    )


def choose_encoder(encoder: str | os.PathLike[str], texts: Sequence[str]) -> str:
    """Resolve ``"auto"`` to the default encoder, or to a multilingual one if the texts are not in English."""
    name, sample = os.fspath(encoder), _sample(texts)
    is_english_only = name.rpartition("/")[2].startswith("all-")
    if name != "auto" and not is_english_only:
        return name
    other_script = sum(len(_NOT_LATIN.findall(text)) > len(text) / 4 for text in sample) / len(sample)
    other_language = sum(language_shares([tokenize(text) for text in sample]).values())
    is_foreign = max(other_script, other_language) >= _FOREIGN_SHARE_FOR_MULTILINGUAL
    if name == "auto":
        return MULTILINGUAL_ENCODER if is_foreign else DEFAULT_ENCODER
    if is_foreign:
        warn(
            f"Many of these texts are not in English, the only language that {name} knows. "
            f"Pass a multilingual encoder, such as encoder={MULTILINGUAL_ENCODER!r}."
        )
    return name
