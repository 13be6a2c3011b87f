"""The one function that runs an experiment and writes its record."""

import time
from datetime import date
from typing import Any

from .._checks import check_choice
from ..io.benchmarks import load_benchmark
from ..text.encoders import DEFAULT_ENCODER
from . import clustering, topics
from .cold import score_cold
from .records import PACKAGED_RECORDS, Experiment, Folder, current_commit, hardware, read_record, write_record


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
    check_choice("method", experiment.method, [*clustering.METHODS, *topics.METHODS])
    if experiment.path(folder).exists() and not rerun:
        return read_record(experiment.path(folder))

    corpus, arguments = load_benchmark(experiment.corpus), dict(experiment.arguments)
    uses_copy = encoder_copy is not None and "encoder" not in arguments
    if uses_copy:
        arguments["encoder"] = str(encoder_copy)
    context = {"hardware": hardware(), "commit": commit or current_commit(), "date": date.today().isoformat()}
    started, cpu_started = time.perf_counter(), time.process_time()
    if experiment.cold:
        result = score_cold(experiment.method, experiment.corpus, experiment.seed, arguments)
    else:
        score = (
            topics.score_topic_model if experiment.method in topics.METHODS else clustering.score_clustering
        )
        result = score(experiment.method, corpus, experiment.seed, arguments)
        result["seconds"] = round(time.perf_counter() - started, 1)
        result["cpu_seconds"] = round(time.process_time() - cpu_started, 1)
    if uses_copy:
        result["settings"]["encoder"] = f"{DEFAULT_ENCODER}, from half-precision weights"
    return write_record(experiment, {**result, **context}, folder)
