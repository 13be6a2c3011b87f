"""COTC given imagined texts in three ways, none of which changes COTC, and its keywords scored as topics."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shorttext_core._checks import check_choice, check_integer
from shorttext_core._inputs import TextWarning, distinct_texts
from shorttext_core.cotc import COTC
from shorttext_core.cotc.views import MAX_WORDS
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.graphs.smoothing import centred, side_by_side, smooth
from shorttext_core.imagination import Imaginer
from shorttext_core.imagination.estimator import _extend
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.lcsntm.estimator import MAX_TOKENS
from shorttext_core.text.encoders import DEFAULT_ENCODER, embed
from shorttext_core.text.words import Vocabulary

from . import clustering
from .imagined import imagination_settings, load_continuations
from .topic_data import TopicData, prepare
from .topic_scores import TOP_WORDS, score_keywords

METHODS = ("imagined_cotc", "cotc_topics")
# The last two are controls with no imagination: the second's averaging, and the embeddings that all begin from.
WAYS = ("view", "neighbours", "words", "own neighbours", "plain")

_DEFAULTS: dict[str, dict[str, Any]] = {
    "imagined_cotc": {"way": "view", "imaginer": {}, "n_neighbours": 10, "n_words": 3},
    "cotc_topics": {"n_topics": 20},
}
# LCSNTM's limit, so that both methods read the same embeddings.
_EXTENDED_TOKENS = MAX_TOKENS["LCSNTM"]
_KEYWORDS_SEARCHED = 200


def as_view(short: np.ndarray, extended: np.ndarray) -> np.ndarray:
    """Both embeddings side by side: the cosine of two texts is then the mean of their two cosines."""
    return side_by_side(short, extended)


def over_neighbours(short: np.ndarray, guide: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Each short text's embedding, averaged with those of the texts that are its neighbours in ``guide``."""
    return smooth(short, nearest_neighbours(centred(guide), n_neighbours)[0], rounds=1)


def extra_words(texts: Sequence[str], continuations: Sequence[str], n_words: int) -> list[list[str]]:
    """For each text, the new words that weigh most in its continuation, of those that short texts use too."""
    words = Vocabulary.from_texts(texts, max_words=MAX_WORDS).words
    counts = Vocabulary(words, np.ones(len(words))).counts
    imagined, own = counts(continuations), counts(texts)
    # Rarity among continuations, which discounts the generator's favourite words.
    idf = np.log((1 + len(texts)) / (1 + imagined.getnnz(axis=0))) + 1
    chosen = []
    for row, own_row in zip(imagined, own, strict=True):
        weights = dict(zip(row.indices, (1 + np.log(row.data)) * idf[row.indices], strict=True))
        new = sorted(weights.keys() - set(own_row.indices), key=lambda word: (-weights[word], word))
        chosen.append([words[word] for word in new[:n_words]])
    return chosen


def as_topics(model: COTC, data: TopicData) -> list[list[str]]:
    """Each cluster's best keywords among the words that the topic models get."""
    allowed = set(data.vocabulary.words)
    ranked = model.keywords(_KEYWORDS_SEARCHED, phrases=False)
    topics = [[word for word in keywords if word in allowed][:TOP_WORDS] for keywords in ranked]
    return [topic for topic in topics if len(topic) > 1]


def current_settings(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting that a run would have today. COTC keeps its defaults, but for the ``encoder``."""
    check_choice("method", method, METHODS)
    settings = {**_DEFAULTS[method], "encoder": DEFAULT_ENCODER}
    for name in arguments:
        check_choice(f"A setting of {method}", name, settings)
    settings |= arguments
    for name in settings.keys() & {"n_neighbours", "n_words", "n_topics"}:
        check_integer(name, settings[name], 1)
    if method == "imagined_cotc":
        check_choice("way", settings["way"], WAYS)
        settings["imaginer"] = imagination_settings(Imaginer().set_params(**settings["imaginer"]))
    return settings | {"cotc": clustering.current_settings("cotc", corpus_name, {})}


def _inputs(corpus: Corpus, settings: Mapping[str, Any]) -> tuple[list[str], np.ndarray]:
    """The texts and the embeddings that COTC is given, one for each row of the corpus."""
    distinct, encoder, way = distinct_texts(corpus.texts, warn=False), settings["encoder"], settings["way"]
    texts, vectors = distinct.texts, embed(distinct.texts, encoder)
    if way == "own neighbours":
        vectors = over_neighbours(vectors, vectors, settings["n_neighbours"])
    elif way != "plain":
        imagined = load_continuations(corpus, Imaginer(verbose=False, **settings["imaginer"]))
        continuations = [imagined[row] for row in distinct.first_rows]
        if way == "words":
            words = extra_words(texts, continuations, settings["n_words"])
            texts = list(map(_extend, texts, map(" ".join, words)))
        else:
            extended = embed(list(map(_extend, texts, continuations)), encoder, max_tokens=_EXTENDED_TOKENS)
            is_view, n_neighbours = way == "view", settings["n_neighbours"]
            vectors = (
                as_view(vectors, extended) if is_view else over_neighbours(vectors, extended, n_neighbours)
            )
    return [texts[place] if place >= 0 else "" for place in distinct.positions], distinct.expand(vectors)


def score(method: str, corpus: Corpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Fit COTC, and score its clusters against the classes and its keywords as topics of the short texts.

    ``imagined_cotc`` has as many clusters as classes. It takes ``way``, a dict of Imaginer's arguments as
    ``imaginer``, ``n_neighbours`` and ``n_words``. ``cotc_topics`` is plain COTC with ``n_topics`` clusters, on
    the texts that the topic models get.
    """
    settings, data = current_settings(method, corpus.name, arguments), prepare(corpus)
    if method == "cotc_topics":
        corpus, n_clusters = data.corpus, settings["n_topics"]
        texts, vectors = corpus.texts, None
    else:
        n_clusters = len(corpus.label_names)
        texts, vectors = _inputs(corpus, settings)
    model = COTC(n_clusters, encoder=settings["encoder"], verbose=False, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        model.fit(texts, embeddings=vectors)
    topics = as_topics(model, data)
    scores = {
        **clustering.agreement(corpus.labels, model.labels_),
        **clustering.agreement(corpus.labels, model.history_["labels"].iloc[0], "start_"),
        **score_keywords(topics, data),
    }
    keywords = list(map(" ".join, topics))
    return {"settings": settings, "scores": scores, "choices": dict(model.choices_), "keywords": keywords}
