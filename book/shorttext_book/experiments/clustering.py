"""Clustering methods, fitted on texts alone and then scored against the true classes."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from shorttext_core._inputs import TextWarning
from shorttext_core.cotc import COTC
from shorttext_core.cotc.settings import resolve_settings
from shorttext_core.graphs.partitions import sample_rows
from shorttext_core.io.benchmarks import Corpus, load_benchmark
from shorttext_core.metrics import clustering_accuracy, nmi
from shorttext_core.text.encoders import DEFAULT_ENCODER

from .baselines.clusterers import BASELINES
from .corpora import subset

METHODS = {"cotc": COTC, **BASELINES}

# These arguments change the corpus, not the method.
_CORPUS_ARGUMENTS = ("corpus_sample", "corpus_share", "noise")


def _estimator_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in _CORPUS_ARGUMENTS}


def current_settings(method: str, corpus_name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting that a run would have today, less those that the corpus and the seed supply."""
    settings = METHODS[method]().set_params(**_estimator_arguments(arguments)).get_params()
    if method == "cotc":
        settings["settings"] = asdict(resolve_settings(settings["preset"], settings["settings"]))
        settings["encoder"] = arguments.get("encoder", DEFAULT_ENCODER)
    for name in ("n_clusters", "class_names", "random_state", "verbose"):
        settings.pop(name, None)
    return settings


def sampled(corpus: Corpus, size: int) -> Corpus:
    """The same rows for every seed and method, in the corpus's order and with any copies."""
    return subset(corpus, sample_rows(len(corpus.texts), size, seed=0))


def noise_texts(corpus: Corpus, source: str, share: float, seed: int | None) -> list[str]:
    """Texts of another corpus, ``share`` as many as this one holds. A larger share adds to a smaller one's."""
    pool = load_benchmark(source).texts
    rows = np.random.default_rng(seed).permutation(len(pool))[: round(share * len(corpus.texts))]
    return [pool[row] for row in rows]


def agreement(true: np.ndarray, labels: np.ndarray, prefix: str = "") -> dict[str, float]:
    """ACC and NMI, as shares. Labels beyond the true ones belong to added noise, and are not scored."""
    labels = labels[: len(true)]
    return {f"{prefix}acc": clustering_accuracy(true, labels), f"{prefix}nmi": nmi(true, labels)}


def fit(method: str, corpus: Corpus, seed: int | None, arguments: Mapping[str, Any]) -> Any:
    """Fit with the true number of classes, unless ``arguments`` says otherwise."""
    model = METHODS[method](len(corpus.label_names), random_state=seed)
    supplied = {"verbose": False, "class_names": corpus.label_names}
    model.set_params(**{name: value for name, value in supplied.items() if name in model.get_params()})
    noise = noise_texts(corpus, **arguments["noise"], seed=seed) if "noise" in arguments else []
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        return model.set_params(**_estimator_arguments(arguments)).fit(corpus.texts + noise)


def describe(model: Any, corpus: Corpus, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A fitted model's part of a record."""
    result = {"settings": model.get_params(), "scores": agreement(corpus.labels, model.labels_)}
    if hasattr(model, "choices_"):
        result["choices"] = dict(model.choices_)
    if hasattr(model, "placed_labels_"):
        result["scores"].update(agreement(corpus.labels, model.placed_labels_, "placed_"))
    if isinstance(model, COTC):
        result["scores"].update(agreement(corpus.labels, model.history_["labels"].iloc[0], "start_"))
        result["settings"].update(
            settings=asdict(model._settings), encoder=arguments.get("encoder", model.encoder_)
        )
        result["choices"].update(epochs=len(model.history_) - 1, encoder_precision=model.encoder_precision_)
        result["epochs"] = [
            {"stage": epoch.stage, "changed": epoch.changed, **agreement(corpus.labels, epoch.labels)}
            for epoch in model.history_.iloc[1:].itertuples()
        ]
        if model.k_criterion_ is not None:
            result["k_criterion"] = model.k_criterion_.round(5).to_dict("list")
    return result


def score(method: str, corpus: Corpus, seed: int | None, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Fit and score one method.

    Beside the method's own, ``arguments`` may hold ``corpus_sample``, a number of texts; ``corpus_share``, a
    share of the texts that each seed draws anew; and ``noise``, as in ``{"source": "biomedical", "share": 0.01}``.
    """
    if "corpus_sample" in arguments:
        corpus = sampled(corpus, arguments["corpus_sample"])
    if "corpus_share" in arguments:
        n_texts = len(corpus.texts)
        corpus = subset(corpus, sample_rows(n_texts, round(arguments["corpus_share"] * n_texts), seed or 0))
    return describe(fit(method, corpus, seed, arguments), corpus, arguments)
