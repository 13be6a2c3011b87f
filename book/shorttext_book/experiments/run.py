"""Running experiments into their records, and telling whether a record is stale."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from threadpoolctl import threadpool_limits

from shorttext_core._checks import check_choice
from shorttext_core._jobs import run_jobs
from shorttext_core.io.benchmarks import load_benchmark
from shorttext_core.text.encoders import DEFAULT_ENCODER

from . import (
    case_study,
    clustering,
    coded,
    cotc_parts,
    exchange,
    guided,
    imagined_clustering,
    start_parts,
    topics,
    updates,
)
from .coded_corpora import load_coded
from .cold import score_cold
from .offline import copy_of
from .records import PACKAGED_RECORDS, Experiment, Folder, current_commit, hardware, read_record, write_record

# Each offers METHODS, score(method, corpus, seed, arguments) and current_settings(method, corpus name, arguments).
FAMILIES = (
    clustering,
    coded,
    cotc_parts,
    start_parts,
    exchange,
    case_study,
    topics,
    imagined_clustering,
    guided,
    updates,
)

# A record names a prepared folder's encoder with this ending, in place of a path on one machine.
_FROM_COPY = ", from half-precision weights"

# Settings that the earliest records do not list, with the values that made those records.
_UNLISTED = {
    "separate_networks": False,
    "tfidf_weight_in_graph": 0.5, "usual_epsilon2": 0.01, "weak_epsilon2": 0.001, "moved_by_transport": 0.02,
    "vae_kl_weight": 0.1, "head_epochs": None, "exact_search_size": 25_000, "encoder_precision": "float32",
    "clean": False, "falling_rates": False, "recipe": "simplified",
}  # fmt: skip


def _family(method: str) -> ModuleType:
    families = {name: family for family in FAMILIES for name in family.METHODS}
    check_choice("method", method, families)
    return families[method]


def _measure(experiment: Experiment, encoder_copy: Folder | None, commit: str | None) -> dict[str, Any]:
    family, arguments = _family(experiment.method), dict(experiment.arguments)
    corpus = (
        load_coded(experiment.corpus, experiment.seed)
        if family is coded
        else load_benchmark(experiment.corpus)
    )
    copied = None
    if encoder_copy is not None:
        encoder = str(family.current_settings(experiment.method, corpus.name, arguments).get("encoder"))
        folder = Path(encoder_copy) if encoder == DEFAULT_ENCODER else copy_of(encoder, encoder_copy)
        if encoder == DEFAULT_ENCODER or folder.exists():
            copied, arguments["encoder"] = encoder, str(folder)
    context = {"hardware": hardware(), "commit": commit or current_commit(), "date": date.today().isoformat()}
    started, cpu_started = time.perf_counter(), time.process_time()
    if experiment.cold:
        result = score_cold(experiment.method, experiment.corpus, experiment.seed, arguments)
    else:
        # Numba, under BERTopic and EVoC, gives PyTorch every core for good. This puts the limits back.
        with threadpool_limits(None):
            result = family.score(experiment.method, corpus, experiment.seed, arguments)
        # The last part of an interrupted run would pass for the cost of all of it.
        if not result.get("choices", {}).get("resumed"):
            result["seconds"] = round(time.perf_counter() - started, 1)
            result["cpu_seconds"] = round(time.process_time() - cpu_started, 1)
    if copied:
        result["settings"]["encoder"] = copied + _FROM_COPY
    return {**result, **context}


def run_experiment(
    experiment: Experiment,
    folder: Folder = PACKAGED_RECORDS,
    *,
    rerun: bool = False,
    encoder_copy: Folder | None = None,
    commit: str | None = None,
) -> dict[str, Any]:
    """Return the experiment's record from ``folder``, running it first if there is none or ``rerun`` is set.

    A prepared folder supplies ``encoder_copy``, the default encoder in half precision, and ``commit``.
    """
    if experiment.path(folder).exists() and not rerun:
        return read_record(experiment.path(folder))
    return write_record(experiment, _measure(experiment, encoder_copy, commit), folder)


def run_experiments(
    experiments: Iterable[Experiment],
    folder: Folder,
    *,
    encoder_copy: Folder | None = None,
    commit: str | None = None,
) -> Iterator[tuple[Experiment, dict[str, Any]]]:
    """Run all of these through joblib, writing each record as it arrives."""
    work = partial(_measure, encoder_copy=encoder_copy, commit=commit or current_commit())
    for experiment, result in run_jobs(work, experiments):
        yield experiment, write_record(experiment, result, folder)


def _differences(then: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    if now.keys() & {"epsilon1", "init", "recipe"}:
        then = {**_UNLISTED, **then}
    for name in sorted(then.keys() & now.keys()):
        if isinstance(then[name], Mapping) and isinstance(now[name], Mapping):
            yield from _differences(then[name], now[name])
        elif then[name] != now[name]:
            yield name


def stale_settings(record: Mapping[str, Any]) -> list[str]:
    """The settings for which the same run would take another value today. A record with none is current.

    A setting that is newer than the record counts only if ``_UNLISTED`` says what it was.
    """
    method, then = record["method"], dict(record["settings"])
    if isinstance(then.get("encoder"), str):
        then["encoder"] = then["encoder"].removesuffix(_FROM_COPY)
    today = _family(method).current_settings(method, record["corpus"], record["arguments"])
    return list(_differences(then, json.loads(json.dumps(today))))
