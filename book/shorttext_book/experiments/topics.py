"""Topic models fitted on one vocabulary and scored in one way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from shorttext_core._checks import check_choice, check_integer
from shorttext_core._inputs import DistinctTexts, distinct_texts
from shorttext_core.imagination import Imaginer
from shorttext_core.imagination.estimator import _extend
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.lcsntm import LCSNTM
from shorttext_core.lcsntm.estimator import MAX_TOKENS
from shorttext_core.lcsntm.keywords import top_words, word_relevance
from shorttext_core.lcsntm.settings import CTM_NETWORK, TopicSettings, resolve_settings
from shorttext_core.metrics import irbo, npmi
from shorttext_core.text.cleaning import Cleaning
from shorttext_core.text.encoders import DEFAULT_ENCODER
from shorttext_core.text.pretrained import full_name
from shorttext_core.text.words import Vocabulary

from .baselines.topics import BTM, CLNTM, LDA, NQTM, GraphBTM
from .imagined import imagination_settings, load_continuations, load_extended, sample_of
from .topic_data import BenchmarkWords, TopicData, default_min_texts, prepare, tokens
from .topic_scores import CLASSIFIERS, TOP_WORDS, classification_accuracy, score_keywords

BASELINES = {"lda": LDA, "btm": BTM, "clntm": CLNTM, "graphbtm": GraphBTM, "nqtm": NQTM}
METHODS = ("lcsntm", "ctm", *BASELINES)

_ON_EXTENDED_TEXTS = ("lda", "clntm", "ctm")
_CONTROLS = (None, "other continuation", "other text")


@dataclass(frozen=True)
class FittedTopics:
    """What every method gives: keywords, one row of proportions for each text, and how it was set.

    ``modelled`` holds the extended texts, where it is their words that the model explains.
    """

    model: Any
    keywords: list[list[str]]
    proportions: np.ndarray
    settings: dict[str, Any]
    modelled: list[str] | None = None


class _OnBenchmarkWords(LCSNTM):
    benchmark_words: Vocabulary

    def _learn_cleaning(self, X: Iterable[Any]) -> tuple[Cleaning, DistinctTexts]:
        # Every topic model gets the same texts, and the stored imagined texts are keyed by them.
        return Cleaning(), distinct_texts(X)

    def _learn_vocabulary(self, texts: Sequence[str], settings: TopicSettings) -> Vocabulary:
        return self.benchmark_words


class _OnExtendedTexts(_OnBenchmarkWords):
    _max_tokens = dict.fromkeys(MAX_TOKENS, MAX_TOKENS["LCSNTM"])


def _resolve(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> tuple[dict, dict]:
    """What the run reads, and the model's own settings, with every default filled in."""
    check_choice("method", method, METHODS)
    options = dict(arguments)
    run = {"n_topics": options.pop("n_topics", 20)}
    run["min_texts"] = options.pop("min_texts", default_min_texts(corpus_name))
    run["n_texts"] = options.pop("n_texts", None)
    check_integer("n_topics", run["n_topics"], 2)
    check_integer("n_texts", run["n_texts"], 1, also=[None])
    if method == "lcsntm" or (method in _ON_EXTENDED_TEXTS and "imaginer" in options):
        imaginer = Imaginer(verbose=False).set_params(**options.pop("imaginer", {})).fit()
        run["imaginer"] = imagination_settings(imaginer)
        name, choices = ("control", _CONTROLS) if method == "lcsntm" else ("words", ("extended", "short"))
        run[name] = options.pop(name, choices[0])
        check_choice(name, run[name], choices)
    if method in BASELINES:
        own = BASELINES[method]().get_params()
        own = {name: own[name] for name in own if name not in ("n_topics", "vocabulary", "random_state")}
        for name in options:
            check_choice(f"A setting of {method}", name, [*run, *own])
        return run, own | options
    run["preset"] = options.pop("preset", "fast")
    run["encoder"] = full_name(options.pop("encoder", DEFAULT_ENCODER))
    if (method, run["preset"]) == ("ctm", "paper"):
        options = CTM_NETWORK | options
    own = asdict(resolve_settings(run["preset"], options))
    del own["max_words"]
    return run, own


def current_settings(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What a record's ``settings`` would hold today, less those that only a fit can resolve."""
    run, own = _resolve(method, corpus_name, arguments)
    return run | {name: value for name, value in own.items() if value != "auto"}


def _extended_texts(corpus: Corpus, run: Mapping[str, Any]) -> list[str]:
    imaginer = Imaginer(verbose=False).set_params(**run["imaginer"])
    # One cycle through all the texts, so that none is its own other. Like the texts, it is the same in all runs.
    cycle = np.random.default_rng(0).permutation(len(corpus.texts))
    others = np.roll(cycle, 1)[cycle.argsort()]
    if run.get("control") == "other continuation":
        continuations = load_continuations(corpus, imaginer)
        return [_extend(text, continuations[other]) for text, other in zip(corpus.texts, others, strict=True)]
    extended = load_extended(corpus, imaginer)
    return [extended[other] for other in others] if run.get("control") else extended


def fit_topics(
    method: str, data: TopicData, seed: int, settings: Mapping[str, Any] | None = None
) -> FittedTopics:
    """Fit one method. It never sees the labels. ``score_topic_model`` describes ``settings``."""
    run, own = _resolve(method, data.corpus.name, {**(settings or {}), "min_texts": data.min_texts})
    extended = _extended_texts(data.corpus, run) if "imaginer" in run else data.corpus.texts
    modelled, vocabulary = extended if "words" in run else None, data.vocabulary
    if run.get("words") == "extended":
        vocabulary = BenchmarkWords.learn(extended, max_features=len(vocabulary.words))
    texts = modelled or data.corpus.texts
    if method in BASELINES:
        model = BASELINES[method](run["n_topics"], **own, vocabulary=vocabulary, random_state=seed)
        proportions = model.fit_transform(texts)
    else:
        model = (_OnExtendedTexts if modelled else _OnBenchmarkWords)(
            run["n_topics"],
            preset=run["preset"],
            encoder=run["encoder"],
            settings=own,
            verbose=False,
            random_state=seed,
        )
        model.benchmark_words = vocabulary
        proportions = model.fit_transform(texts, extended=extended)
        own = {name: model.settings_[name] for name in own}
    return FittedTopics(model, model.keywords(TOP_WORDS), proportions, run | own, modelled)


def score_topics(fitted: FittedTopics, data: TopicData) -> dict[str, float]:
    """The scores of the keywords, and the accuracy of logistic regression on the proportions."""
    accuracy = classification_accuracy(fitted.proportions, data.corpus.labels)
    return {**score_keywords(fitted.keywords, data), "accuracy": accuracy}


def score_topic_model(
    method: str, corpus: Corpus, seed: int, settings: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Fit and score one topic model.

    Parameters
    ----------
    method : {"lcsntm", "ctm", "lda", "btm", "clntm", "graphbtm", "nqtm"}
    corpus : Corpus
    seed : int
        Seeds the topic model. The imagined texts have their own seed, so all runs read the same ones.
    settings : dict, optional
        For every method, ``n_topics`` (20), ``min_texts`` and ``n_texts``, the size of a sample to use. For
        ``"ctm"`` and ``"lcsntm"``, ``encoder``, any of LCSNTM's ``settings``, and ``preset``: ``"paper"`` is the
        published model, and ``"fast"``, the default, is CTM+ or LCSNTM+. For the others, their own arguments.

        ``imaginer`` is a dict of Imaginer's arguments. Given one, LDA, CLNTM and CTM model the extended texts,
        with as many of those texts' most frequent words as the short texts have, or with ``words="short"``
        the very same words.

        LCSNTM's ``control`` spoils the imagination: ``"other continuation"`` follows each text by another's
        continuation, and ``"other text"`` replaces the whole extended text by another's.

    Returns
    -------
    dict
        ``"settings"``, fully resolved, which repeat the run when passed back; ``"keywords"``; ``"sizes"``; and
        ``"scores"``: those of ``score_keywords`` and of each classifier; ``npmi_relevance`` and
        ``irbo_relevance``, with the short texts' words ranked by relevance; and ``npmi_modelled``, counted in
        the texts that were modelled.
    """
    run, _ = _resolve(method, corpus.name, settings or {})
    data = prepare(sample_of(corpus, run["n_texts"]) if run["n_texts"] else corpus, run["min_texts"])
    fitted = fit_topics(method, data, seed, settings)
    scores = score_keywords(fitted.keywords, data)
    for name in CLASSIFIERS:
        scores[name] = classification_accuracy(fitted.proportions, data.corpus.labels, name)
    relevant = top_words(word_relevance(fitted.proportions, data.counts), data.vocabulary.words, TOP_WORDS)
    scores.update(npmi_relevance=npmi(relevant, data.documents), irbo_relevance=irbo(relevant))
    scores["npmi_modelled"] = (
        npmi(fitted.keywords, tokens(fitted.modelled)) if fitted.modelled else scores["npmi"]
    )
    n_texts, n_words = data.counts.shape
    return {
        "settings": fitted.settings,
        "scores": scores,
        "keywords": list(map(" ".join, fitted.keywords)),
        "sizes": {"texts": n_texts, "words": n_words, "mean_length": float(data.counts.sum() / n_texts)},
    }


# The name under which run.py finds each family's scorer.
score = score_topic_model
