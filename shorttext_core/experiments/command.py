"""Run the book's studies: python -m shorttext_core.experiments --help."""

import argparse
import multiprocessing
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ..io.benchmarks import NAMES
from .records import PACKAGED_RECORDS, Experiment
from .studies import PAPER_CORPORA, STUDIES


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m shorttext_core.experiments", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run what the studies still lack, writing a record for each run")
    run.add_argument("studies", nargs="+", choices=STUDIES)
    run.add_argument("--corpora", nargs="+", choices=NAMES, help="only these corpora")
    run.add_argument("--methods", nargs="+", help="only these methods or table labels")
    run.add_argument("--seeds", nargs="+", type=int, help="only these seeds")
    run.add_argument("--records", type=Path, default=PACKAGED_RECORDS, help="default: the book's own records")
    run.add_argument("--prepared", type=Path, help="use this prepared folder, and no network")
    run.add_argument("--minutes", type=float, help="stop after this long; the next call goes on from there")
    prepare = commands.add_parser(
        "prepare", help="pack the encoder, corpora and views for an offline machine"
    )
    prepare.add_argument("folder", type=Path)
    prepare.add_argument("--corpora", nargs="+", choices=NAMES, default=PAPER_CORPORA)
    prepare.add_argument("--no-views", action="store_true", help="enough for the fast preset")
    return parser


def _run_all(experiments: list[Experiment], records: Path, prepared: Path | None) -> None:
    from .offline import opened
    from .run import run_experiment

    with ExitStack() as stack:
        local = stack.enter_context(opened(prepared)) if prepared else {}
        for experiment in experiments:
            record = run_experiment(experiment, records, **local)
            scores = "  ".join(f"{name} {value:.3f}" for name, value in record["scores"].items())
            where = f"{experiment.label}, {experiment.corpus}, seed {experiment.seed}"
            print(f"{where}: {scores}  ({record['seconds']:.0f} s)", flush=True)


def _run_or_explain(experiments: list[Experiment], records: Path, prepared: Path | None) -> None:
    try:
        _run_all(experiments, records, prepared)
    except (OSError, ValueError, ImportError) as error:
        sys.exit(str(error))


def main(argv: Sequence[str] | None = None) -> int:
    started, parser = time.monotonic(), _parser()
    options = parser.parse_args(argv)
    if options.command == "prepare":
        from .offline import prepare

        size = prepare(options.folder, options.corpora, with_views=not options.no_views)
        print(f"{options.folder} is ready: {size / 2**20:.1f} MiB.")
        return 0

    chosen = [
        experiment
        for study in options.studies
        for experiment in STUDIES[study]
        if experiment.corpus in (options.corpora or NAMES)
        and (not options.seeds or experiment.seed in options.seeds)
        and (not options.methods or {experiment.method, experiment.label} & set(options.methods))
    ]
    if not chosen:
        parser.error("no run of these studies has that corpus, method and seed")

    def missing() -> list[Experiment]:
        return [experiment for experiment in chosen if not experiment.path(options.records).exists()]

    work = (missing(), options.records, options.prepared)
    if options.minutes is None:
        _run_or_explain(*work)
    else:
        # A child process can be stopped on time even in the middle of a library call.
        child = multiprocessing.get_context("spawn").Process(target=_run_or_explain, args=work)
        child.start()
        child.join(max(0, 60 * options.minutes - (time.monotonic() - started)))
        if child.exitcode:
            return 1
        child.terminate()
        child.join()
    print(f"{len(chosen) - len(missing())} of {len(chosen)} runs are recorded in {options.records}.")
    return 0
