"""Several themes for a text. People's codes stand in for the analyst, and a labelled row gives all its codes.

Of a coded corpus's 2,000 texts, 1,500 are fitted and may be asked about, and the other 500 are scored by micro-F1.
The codes' names are the codebook. Questions come in rounds of 50 up to 200 labels, and then in rounds of 100.
"""

import warnings
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from shorttext_core import TextWarning, ThemeModel
from shorttext_core.graphs.smoothing import centred
from shorttext_core.text.encoders import DEFAULT_ENCODER
from shorttext_core.themes.settings import Settings

from .baselines.guided import Task, tuned_on_pairs
from .coded_corpora import N_FITTED, CodedCorpus
from .guided import calibration

METHODS = ("coded",)
_N_LABELS = (50, 100, 150, 200, 300, 400)


def current_settings(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {**arguments, **({"themes": asdict(Settings())} if arguments["learner"] == "theme_model" else {})}


def one_against_rest(features: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A logistic regression for each theme, with balanced classes."""
    given = np.zeros(codes.shape, dtype=bool)
    for code in np.flatnonzero(codes[rows].any(axis=0) & ~codes[rows].all(axis=0)):
        model = LogisticRegression(class_weight="balanced").fit(features[rows], codes[rows, code])
        given[:, code] = model.predict(features)
    return given


def _theme_model(corpus: CodedCorpus, protocol: str, result: dict[str, Any]) -> dict[int, np.ndarray]:
    fitted, scored = corpus.texts[:N_FITTED], corpus.texts[N_FITTED:]
    model = ThemeModel(corpus.code_names, multi_label=True, verbose=False).fit(fitted)
    known: list[list[str] | None] = [None] * N_FITTED
    given = {0: model.predict(scored)}
    for before, n in zip((0, *_N_LABELS), _N_LABELS, strict=False):
        for row in model.questions(fitted, n - before) if protocol == "asked" else range(before, n):
            known[row] = corpus.names_of(row)
        given[n] = model.update(fitted, known=known).predict(scored)
        if n == 200:
            result["calibration"] = calibration(model.predict_proba(scored), corpus.codes[N_FITTED:])
    return given


def score(method: str, corpus: CodedCorpus, seed: int, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The texts are in a random order, so the first rows are random ones."""
    result: dict[str, Any] = {"settings": current_settings(method, corpus.name, arguments)}
    task, codes = Task(corpus.texts, corpus.code_names, DEFAULT_ENCODER, seed), corpus.codes
    if arguments["learner"] == "theme_model":
        with warnings.catch_warnings(action="ignore", category=TextWarning):
            given = _theme_model(corpus, arguments["protocol"], result)
    elif arguments["learner"] == "setfit":
        rows = np.arange(200)
        are_alike = (codes[rows, None] & codes[rows]).any(axis=2)
        tuned = tuned_on_pairs(task, rows, are_alike, arguments["n_pairs"])
        given = {200: one_against_rest(centred(tuned), codes, rows)[N_FITTED:]}
    else:
        given = {
            n: one_against_rest(centred(task.embeddings), codes, np.arange(n))[N_FITTED:] for n in _N_LABELS
        }
    f1 = {n: round(float(f1_score(codes[N_FITTED:], one, average="micro")), 4) for n, one in given.items()}
    scores = {f"f1_{n}": f1[n] for n in (200, 400) if n in f1}
    return result | {"scores": scores, "curve": {"n_labels": list(f1), "f1": list(f1.values())}}
