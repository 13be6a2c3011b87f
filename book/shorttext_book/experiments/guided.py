"""Guided runs. The true classes stand in for the analyst, and a run gets only the answers that its protocol states.

``examples``: three random texts of each class. ``asked``: 2K answers to the learner's questions and then rounds of
K/2, scored at 4K and followed to 6K. ``random``: as many, at random. ``names``: the classes' names and no answer.
The list of themes is closed, and accuracy is measured on the texts that were not answered.
"""

import warnings
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from shorttext_core._inputs import TextWarning
from shorttext_core.cotc import COTC
from shorttext_core.io.benchmarks import Corpus
from shorttext_core.text.encoders import embed
from shorttext_core.text.languages import choose_encoder
from shorttext_core.themes.labels import reading
from shorttext_core.themes.settings import Settings

from . import clustering
from .baselines.guided import LEARNERS, Task, probe_questions

METHODS = ("guided",)
_ANSWERS_PER_CLASS = (2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6)


def current_settings(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    if arguments.get("learner", "cotc") != "cotc":
        return dict(arguments)
    return {
        **clustering.current_settings("cotc", corpus_name, {}),
        "guidance": asdict(Settings()),
        **arguments,
    }


def _accuracy(corpus: Corpus, classes: np.ndarray, answers: np.ndarray) -> float:
    return float((classes == corpus.labels)[answers < 0].mean())


class _GuidedCOTC:
    """COTC through its public calls: one fit, and an update for each later round."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        self.corpus, self.model, self.is_guided = corpus, COTC(verbose=False, random_state=seed), False

    @cached_property
    def embeddings(self) -> np.ndarray:
        """Those of the fit, so that a round need not load the encoder."""
        return embed(self.corpus.texts, self.model.encoder_, precision=self.model.encoder_precision_)

    def ask(self, n: int) -> np.ndarray:
        if not self.is_guided:
            self.model.fit(self.corpus.texts)
        return self.model.questions(self.corpus.texts, n, embeddings=self.embeddings)

    def learn(self, answers: np.ndarray) -> np.ndarray:
        texts, names = self.corpus.texts, self.corpus.label_names
        known = [names[answer] if answer >= 0 else None for answer in answers]
        if self.is_guided:
            self.model.update(texts, known=known, embeddings=self.embeddings)
        elif answers.max() < 0:
            self.model.set_params(n_clusters=len(names), themes=names).fit(texts)
        else:
            self.model.set_params(n_clusters=len(set(known) - {None})).fit(texts, known=known)
        self.is_guided = True
        return self.classes(self.model.labels_)

    def classes(self, labels: np.ndarray) -> np.ndarray:
        class_of = {
            cluster: self.corpus.label_names.index(name)
            for cluster, name in self.model.cluster_names_.items()
        }
        return np.array([class_of.get(label, -1) for label in labels])


def score(method: str, corpus: Corpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """``networks_acc`` is that of COTC's networks, after co-training from the plan that ``acc`` scores."""
    protocol, learner = arguments["protocol"], arguments.get("learner", "cotc")
    random, n_classes = np.random.default_rng(seed), len(corpus.label_names)
    words = [reading(name, "") for name in corpus.label_names]
    task, cotc = (
        Task(corpus.texts, words, choose_encoder("auto", corpus.texts), seed),
        _GuidedCOTC(corpus, seed),
    )
    answers, order, curve = np.full(len(corpus.texts), -1), random.permutation(len(corpus.texts)), {}

    def next_rows(n: int) -> np.ndarray:
        if protocol == "examples":
            return np.concatenate([order[corpus.labels[order] == k][:3] for k in range(n_classes)])
        if protocol == "asked":
            return cotc.ask(n) if learner == "cotc" else probe_questions(task, answers, n)
        return order[answers[order] < 0][:n]

    rounds = {"examples": (3,), "names": (0,)}.get(protocol, _ANSWERS_PER_CLASS)
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        for per_class in rounds:
            rows = next_rows(int(per_class * n_classes) - int((answers >= 0).sum()))
            answers[rows] = corpus.labels[rows]
            classes = cotc.learn(answers) if learner == "cotc" else LEARNERS[learner](task, answers)
            curve[per_class] = _accuracy(corpus, classes, answers)
    result: dict[str, Any] = {"settings": current_settings(method, corpus.name, arguments)}
    result["scores"] = {"acc": curve[4 if len(rounds) > 1 else rounds[0]]}
    if len(rounds) > 1:
        result["curve"] = {"answers_per_class": list(curve), "acc": [round(acc, 4) for acc in curve.values()]}
    elif learner == "cotc":
        trained = cotc.classes(cotc.model.history_["labels"].iloc[-1])
        result["scores"]["networks_acc"] = _accuracy(corpus, trained, answers)
    return result
