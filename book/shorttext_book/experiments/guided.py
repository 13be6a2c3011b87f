"""Guided runs. The true classes stand in for the analyst, and a run gets only the answers that its protocol states.

``examples``: three random texts of each class. ``asked``: 2K answers to the learner's questions and then rounds of
K/2, scored at 4K and followed to 6K. ``random``: as many, at random. ``names``: the classes' names and no answer.
The list of themes is closed, and accuracy is measured on the texts that were not labelled. That flatters a learner
who asks about the hard ones, so with ``unseen`` a quarter of the texts cannot be asked about, and only they are scored.
"""

import warnings
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from shorttext_core._inputs import TextWarning
from shorttext_core.cotc import COTC
from shorttext_core.io.benchmarks import Corpus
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


def calibration(probabilities: np.ndarray, is_true: np.ndarray) -> dict[str, list[float]]:
    """For each tenth of the range of probability: the statements made, their summed probability, and the true ones."""
    tenths = np.minimum(probabilities.ravel() * 10, 9).astype(int)
    columns = {"n": None, "expected": probabilities.ravel(), "true": is_true.ravel()}
    return {name: np.bincount(tenths, weights, 10).round(2).tolist() for name, weights in columns.items()}


class _GuidedCOTC:
    """COTC through its public calls: one fit, and an update for each later round. It sees only ``rows``."""

    def __init__(self, corpus: Corpus, rows: np.ndarray, seed: int) -> None:
        self.corpus, self.rows, self.texts = corpus, rows, [corpus.texts[row] for row in rows]
        self.model, self.is_guided = COTC(verbose=False, random_state=seed), False

    def ask(self, n: int) -> np.ndarray:
        if not self.is_guided:
            self.model.fit(self.texts)
        return self.rows[self.model.questions(self.texts, n)]

    def learn(self, answers: np.ndarray) -> np.ndarray:
        names = self.corpus.label_names
        known = [names[answer] if answer >= 0 else None for answer in answers[self.rows]]
        if self.is_guided:
            self.model.update(self.texts, known=known)
        elif answers.max() < 0:
            self.model.set_params(n_clusters=len(names), themes=names).fit(self.texts)
        else:
            self.model.set_params(n_clusters=len(set(known) - {None})).fit(self.texts, known=known)
        self.is_guided, probabilities = True, self.model.predict_proba(self.corpus.texts)
        self.confidence = probabilities.max(axis=1)
        classes = np.array([names.index(name) for name in self.model.cluster_names_.values()])
        return np.where(self.confidence > 0, classes[probabilities.argmax(axis=1)], -1)


def score(method: str, corpus: Corpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    protocol, learner = arguments["protocol"], arguments.get("learner", "cotc")
    random, n_classes = np.random.default_rng(seed), len(corpus.label_names)
    words = [reading(name, "") for name in corpus.label_names]
    answers, order = np.full(len(corpus.texts), -1), random.permutation(len(corpus.texts))
    is_unseen = np.isin(
        corpus.texts, [corpus.texts[row] for row in order[::4]] if arguments.get("unseen") else [""]
    )
    order, result, curve = order[~is_unseen[order]], dict[str, Any](), {}
    task = Task(corpus.texts, words, choose_encoder("auto", corpus.texts), seed)
    cotc = _GuidedCOTC(corpus, np.sort(order), seed)

    def next_rows(n: int) -> np.ndarray:
        if protocol == "examples":
            return np.concatenate([order[corpus.labels[order] == k][:3] for k in range(n_classes)])
        if protocol == "asked":
            return cotc.ask(n) if learner == "cotc" else probe_questions(task, answers, n, ~is_unseen)
        return order[answers[order] < 0][:n]

    rounds = {"examples": (3,), "names": (0,)}.get(protocol, _ANSWERS_PER_CLASS)
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        for per_class in rounds:
            rows = next_rows(int(per_class * n_classes) - int((answers >= 0).sum()))
            answers[rows] = corpus.labels[rows]
            classes = cotc.learn(answers) if learner == "cotc" else LEARNERS[learner](task, answers)
            is_scored = is_unseen if arguments.get("unseen") else answers < 0
            is_right = (classes == corpus.labels)[is_scored]
            curve[per_class] = float(is_right.mean())
            if per_class == 4 or len(rounds) == 1:
                result["scores"] = {"acc": curve[per_class]}
                if learner == "cotc":
                    result["calibration"] = calibration(cotc.confidence[is_scored], is_right)
    if len(rounds) > 1:
        result["curve"] = {"answers_per_class": list(curve), "acc": [round(acc, 4) for acc in curve.values()]}
    return {"settings": current_settings(method, corpus.name, arguments), **result}
