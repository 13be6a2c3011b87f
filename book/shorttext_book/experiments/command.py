"""Run the book's studies: python -m shorttext_book.experiments --help."""

import argparse
import multiprocessing
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from joblib import parallel_config

from shorttext_core._checks import optional_import
from shorttext_core.io.benchmarks import NAMES

from .coded_corpora import CODED
from .offline import opened, prepare
from .records import PACKAGED_RECORDS, Experiment, read_record
from .run import run_experiments, stale_settings
from .studies import PAPER_CORPORA, STUDIES, select


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m shorttext_book.experiments", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run what the studies still lack, writing a record for each run")
    run.add_argument("studies", nargs="+", choices=STUDIES)
    run.add_argument("--corpora", nargs="+", choices=[*NAMES, *CODED], help="only these corpora")
    run.add_argument("--methods", nargs="+", help="only these methods or table labels")
    run.add_argument("--seeds", nargs="+", type=int, help="only these seeds")
    run.add_argument("--records", type=Path, default=PACKAGED_RECORDS, help="default: the book's own records")
    run.add_argument("--prepared", type=Path, help="use this prepared folder, and no network")
    run.add_argument("--minutes", type=float, help="stop after this long; the next call goes on from there")
    run.add_argument("--remake-stale", action="store_true", help="also replace the records that are stale")
    where = run.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, default=1, help="this many runs at a time, sharing the cores")
    where.add_argument("--scheduler", help="send the runs to the Dask cluster at this address")
    pack = commands.add_parser("prepare", help="pack the encoder, corpora and views for an offline machine")
    pack.add_argument("folder", type=Path)
    pack.add_argument("--corpora", nargs="+", choices=NAMES, default=PAPER_CORPORA)
    pack.add_argument("--no-views", action="store_true", help="enough for the fast preset")
    pack.add_argument("--encoders", nargs="+", default=(), help="pack these beside the default encoder")
    return parser


def _run_all(experiments: list[Experiment], options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        local = stack.enter_context(opened(options.prepared)) if options.prepared else {}
        if options.scheduler:
            with optional_import("Dask", "dask"):
                from distributed import Client
            stack.enter_context(Client(options.scheduler))
            stack.enter_context(parallel_config("dask"))
        elif options.jobs != 1:
            stack.enter_context(parallel_config(n_jobs=options.jobs))
        for experiment, record in run_experiments(experiments, options.records, **local):
            scores = "  ".join(f"{name} {value:.3f}" for name, value in record["scores"].items())
            where = f"{experiment.label}, {experiment.corpus}, seed {experiment.seed}"
            took = f"{record['seconds']:.0f} s" if "seconds" in record else "resumed"
            print(f"{where}: {scores}  ({took})", flush=True)


def _run_or_explain(experiments: list[Experiment], options: argparse.Namespace) -> None:
    try:
        _run_all(experiments, options)
    except (OSError, ValueError, ImportError) as error:
        sys.exit(str(error))


def _missing_and_stale(chosen: list[Experiment], folder: Path) -> tuple[list[Experiment], list[Experiment]]:
    missing = [one for one in chosen if not one.path(folder).exists()]
    try:
        stale = [
            one for one in chosen if one not in missing and stale_settings(read_record(one.path(folder)))
        ]
    except ValueError as error:
        sys.exit(str(error))
    return missing, stale


def main(argv: Sequence[str] | None = None) -> int:
    started, parser = time.monotonic(), _parser()
    options = parser.parse_args(argv)
    if options.command == "prepare":
        size = prepare(
            options.folder, options.corpora, with_views=not options.no_views, other_encoders=options.encoders
        )
        print(f"{options.folder} is ready: {size / 2**20:.1f} MiB.")
        return 0

    try:
        chosen = select(options.studies, options.corpora, options.methods, options.seeds)
    except ValueError as error:
        parser.error(str(error))
    if options.scheduler and options.prepared:
        parser.error("a cluster's workers cannot read a prepared folder; drop --scheduler or --prepared")
    if options.jobs != 1 and options.minutes is not None:
        parser.error("--minutes can stop only one process; drop it or --jobs")
    missing, stale = _missing_and_stale(chosen, options.records)
    work = (missing + stale if options.remake_stale else missing, options)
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
    missing, stale = _missing_and_stale(chosen, options.records)
    print(f"{len(chosen) - len(missing)} of {len(chosen)} runs are recorded in {options.records}.")
    if stale:
        print(
            f"{len(stale)} of them were made with other settings than today's; --remake-stale replaces them."
        )
    return 0
