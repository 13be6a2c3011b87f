"""Topic models fitted on one vocabulary and scored in one way."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

from .._checks import check_choice, check_integer
from .._inputs import is_non_answer
from ..imagination import Imaginer
from ..io.benchmarks import Corpus
from ..lcsntm import LCSNTM
from ..metrics import cwe, irbo, npmi
from ..text.encoders import DEFAULT_ENCODER, embed
from ..text.words import Vocabulary
from ..topic_training import TopicSettings
from .imagined import imagination_settings, load_extended

METHODS = ("lcsntm", "ctm", "lda")
TOP_WORDS = 10

# Preprocessing, not tuning: these bring the vocabularies close to Table 2 of Akash et al. (2023).
_MIN_TEXTS = {"tagmynews": 5, "stackoverflow": 7, "web_snippets": 6}
_DEFAULT_MIN_TEXTS = 3
_TOKEN = re.compile("[a-z]{2,}")


class BenchmarkWords(Vocabulary):
    """A vocabulary whose tokens are runs of two or more letters from a to z."""

    def counts(self, texts: Sequence[str]) -> sparse.csr_matrix:
        return CountVectorizer(
            token_pattern=_TOKEN.pattern, vocabulary=self.words, dtype=np.float32
        ).transform(texts)


@dataclass(frozen=True)
class TopicData:
    """A corpus less the texts that preprocessing leaves empty, with the words that every model gets."""

    corpus: Corpus
    vocabulary: BenchmarkWords
    counts: sparse.csr_matrix
    min_texts: int

    @property
    def documents(self) -> list[list[str]]:
        """Each text's words: the reference corpus of NPMI."""
        return [[self.vocabulary.words[column] for column in row] for row in self.counts.tolil().rows]


@dataclass(frozen=True)
class FittedTopics:
    """What every method gives: keywords, one row of proportions for each text, and how it was set."""

    model: Any
    keywords: list[list[str]]
    proportions: np.ndarray
    settings: dict[str, Any]


class _OnBenchmarkWords(LCSNTM):
    benchmark_words: Vocabulary

    def _learn_vocabulary(self, texts: Sequence[str], settings: TopicSettings) -> Vocabulary:
        return self.benchmark_words


def prepare(corpus: Corpus, min_texts: int | None = None) -> TopicData:
    """Keep the lower-cased runs of letters that are not stop words and occur in ``min_texts`` texts."""
    min_texts = _MIN_TEXTS.get(corpus.name, _DEFAULT_MIN_TEXTS) if min_texts is None else min_texts
    check_integer("min_texts", min_texts, 1)
    vectorizer = CountVectorizer(token_pattern=_TOKEN.pattern, stop_words="english", min_df=min_texts)
    counts = vectorizer.fit_transform(corpus.texts).astype(np.float32)
    words = vectorizer.get_feature_names_out().tolist()
    rows = [row for row in np.flatnonzero(counts.getnnz(axis=1)) if not is_non_answer(corpus.texts[row])]
    kept = Corpus(
        corpus.name,
        [corpus.texts[row] for row in rows],
        corpus.labels[rows],
        corpus.label_names,
        corpus.credit,
    )
    return TopicData(kept, BenchmarkWords(words, np.ones(len(words))), counts[rows], min_texts)


def _fit_lda(data: TopicData, seed: int, n_topics: int, options: dict[str, Any]) -> FittedTopics:
    for name in options:
        check_choice("A setting of lda", name, ("n_topics", "min_texts", "max_iter"))
    max_iter = options.get("max_iter", 200)
    # The paper's limit on iterations, with scikit-learn's own test of convergence switched on.
    model = LatentDirichletAllocation(n_topics, max_iter=max_iter, evaluate_every=5, random_state=seed)
    proportions = model.fit_transform(data.counts.astype(float))
    best = np.argsort(-model.components_, axis=1, kind="stable")[:, :TOP_WORDS]
    keywords = [[data.vocabulary.words[column] for column in row] for row in best]
    return FittedTopics(model, keywords, proportions, {"max_iter": max_iter})


def _fit_neural(
    data: TopicData, seed: int, n_topics: int, options: dict[str, Any], imagines: bool
) -> FittedTopics:
    texts = extended = data.corpus.texts
    preset, encoder = options.pop("preset", "fast"), options.pop("encoder", DEFAULT_ENCODER)
    used = {"preset": preset}
    if imagines:
        imaginer = Imaginer(verbose=False).set_params(**options.pop("imaginer", {})).fit()
        used["imaginer"] = imagination_settings(imaginer)
    model = _OnBenchmarkWords(
        n_topics, preset=preset, encoder=encoder, settings=options, verbose=False, random_state=seed
    )
    model.benchmark_words = data.vocabulary
    if imagines:
        model._checked_settings()  # before what may be hours of imagining
        extended = load_extended(data.corpus, imaginer)
    proportions = model.fit_transform(texts, extended=extended)
    used.update(model.settings_, encoder=model.encoder_)
    del used["max_words"]
    return FittedTopics(model, model.keywords(TOP_WORDS), proportions, used)


def fit_topics(
    method: str, data: TopicData, seed: int, settings: Mapping[str, Any] | None = None
) -> FittedTopics:
    """Fit one method. It never sees the labels. ``score_topic_model`` describes ``settings``."""
    check_choice("method", method, METHODS)
    options = dict(settings or {})
    check_integer("n_topics", n_topics := options.pop("n_topics", 20), 2)
    if method == "lda":
        fitted = _fit_lda(data, seed, n_topics, options)
    else:
        fitted = _fit_neural(data, seed, n_topics, options, imagines=method == "lcsntm")
    fitted.settings.update(n_topics=n_topics, min_texts=data.min_texts)
    return fitted


def classification_accuracy(features: np.ndarray, labels: np.ndarray) -> float:
    """The five-fold accuracy of logistic regression, on folds that are the same for every model."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return float(cross_val_score(LogisticRegression(max_iter=1000), features, labels, cv=folds).mean())


def score_topics(fitted: FittedTopics, data: TopicData) -> dict[str, float]:
    """Coherence, diversity and accuracy. CWE's word vectors are the default encoder's, one word at a time."""
    keywords, documents = fitted.keywords, data.documents
    words = data.vocabulary.words
    return {
        "npmi": npmi(keywords, documents),
        "npmi_unseen_zero": npmi(keywords, documents, unseen="zero"),
        "cwe": cwe(keywords, dict(zip(words, embed(words), strict=True))),
        "irbo": irbo(keywords),
        "accuracy": classification_accuracy(fitted.proportions, data.corpus.labels),
    }


def score_topic_model(
    method: str, corpus: Corpus, seed: int, settings: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Fit and score one topic model.

    Parameters
    ----------
    method : {"lcsntm", "ctm", "lda"}
    corpus : Corpus
    seed : int
        Seeds the topic model. The imagined texts have their own seed, so all runs read the same ones.
    settings : dict, optional
        For every method, ``n_topics`` (20) and ``min_texts``. For LDA, ``max_iter``. For CTM and LCSNTM,
        ``preset``, ``encoder`` and any of LCSNTM's ``settings``. For LCSNTM, ``imaginer``: a dict of
        Imaginer's arguments.

    Returns
    -------
    dict
        ``"settings"``, fully resolved, which repeat the run when passed back; and ``"scores"``: ``npmi``,
        ``npmi_unseen_zero``, ``cwe``, ``irbo`` and ``accuracy``, the last as a share between 0 and 1.
    """
    options = dict(settings or {})
    data = prepare(corpus, options.pop("min_texts", None))
    fitted = fit_topics(method, data, seed, options)
    return {"settings": fitted.settings, "scores": score_topics(fitted, data)}
