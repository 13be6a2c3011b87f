"""Independent jobs, run wherever the caller's joblib configuration says: here, in processes, or on Dask."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import TypeVar

import torch
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import MultiprocessingBackend, get_active_backend
from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")


def _with_place(work: Callable[[Job], Result], is_forked: bool, place: int, job: Job) -> tuple[int, Result]:
    # A forked worker would wait for ever on OpenMP threads that only its parent has.
    with threadpool_limits(1) if is_forked else nullcontext():
        if is_forked:
            torch.set_num_threads(1)
        return place, work(job)


def run_jobs(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, as it finishes. The caller stores the results, so workers need no shared disk."""
    jobs = list(jobs)
    is_forked = isinstance(get_active_backend()[0], MultiprocessingBackend) and effective_n_jobs(None) > 1
    # That backend also hands nothing back until all is done.
    streams = get_active_backend()[0].supports_return_generator
    parallel = Parallel(return_as="generator_unordered" if streams else "list", batch_size=1)
    for place, result in parallel(delayed(_with_place)(work, is_forked, *pair) for pair in enumerate(jobs)):
        yield jobs[place], result
