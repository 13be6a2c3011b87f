"""The ``shorttext`` command: chapter 11's job, with no notebook."""

import argparse
import atexit
import gc
import os
import re
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __version__
from .._options import FLAGS
from .masking import mask
from .wording import clip, counted, percent

if TYPE_CHECKING:
    from .findings import Findings
    from .job import Job

_DESCRIPTION = """\
Find the themes in a file of short texts, such as tickets or survey responses. The command writes
a report (report.html), your table with each row's theme (clusters.csv) and the model. It also
writes three sheets for you to fill in: the list of themes (codebook.csv), the rows most worth
labelling (questions.csv) and a random sample that checks the shares (audit.csv). The texts never
leave this machine."""
_EXAMPLES = """\
examples:
  Take a first look:
    shorttext may.xlsx --column Comment --breakdown Date,Site --out may
  Use your own themes, and let a text have several:
    shorttext may.xlsx --column Comment --themes "Parking, Food, Waiting time" --multi-label --out may
  Apply the edits that you made in codebook.xlsx:
    shorttext may.xlsx --column Comment --model may/model --themes may/codebook.xlsx --out may2
  Learn from the labels that you typed under your_theme in questions.xlsx:
    shorttext may.xlsx --column Comment --model may/model --answers may/questions.xlsx --out may2
  Correct the shares and get their intervals, once you have filled in audit.xlsx:
    shorttext may.xlsx --column Comment --model may2/model --audit may2/audit.xlsx --out may3
  Sort next month's file, and look for new themes in it:
    shorttext june.xlsx --column Comment --model may2/model --discover --out june"""
_STEPS = [
    ("codebook", "--themes", "To rename, merge, add or drop themes, edit"),
    ("questions", "--answers", "To improve the themes, fill in your_theme in"),
    ("audit", "--audit", "To check the shares, fill in your_theme in"),
]
# The saved model does not remember these options, so the next command repeats them.
_REPEATED = (
    *("text_column", "sheet", "header_row", "encoding", "title", "breakdown_column", "label_column"),
    *("n_questions", "n_audited", "mask", "verbatim", "seed"),
)
_N_LISTED = 12
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _number(minimum: int, *words: str) -> dict[str, Any]:
    def parse(value: str) -> int | str:
        if value not in words and not (value.isdecimal() and int(value) >= minimum):
            allowed = " or ".join([f"a whole number of {minimum} or more", *map(repr, words)])
            raise argparse.ArgumentTypeError(f"must be {allowed}; got {value!r}")
        return value if value in words else int(value)

    return {"metavar": "N", "type": parse}


def _path(value: str) -> Path:
    if not value.strip():
        raise argparse.ArgumentTypeError("must be a path; got an empty one")
    return Path(value).expanduser()


def _renaming(value: str) -> tuple[str, str]:
    old, _, new = map(str.strip, value.partition("="))
    if not old or not new:
        raise argparse.ArgumentTypeError(f"must be OLD=NEW, as in '3=Refunds'; got {value!r}")
    return old, new


_NAME, _NAMES = {"metavar": "NAME"}, {"metavar": "NAMES", "action": "append"}
_FOLDER, _SWITCH = {"metavar": "FOLDER", "type": _path}, {"action": "store_true"}
_FILES = {"metavar": "FILE", "type": _path, "action": "append"}
_TEXTS = {"metavar": "TEXT", "action": "append"}
_RENAMINGS = {"metavar": "OLD=NEW", "type": _renaming, "action": "append"}
# Each flag, the job's name for it, how it is parsed, and its help.
_OPTIONS: dict[str, list[tuple[str, str, dict[str, Any], str]]] = {
    "reading the file": [
        ("--column", "text_column", _NAMES, "Read the texts from this column, or join several (default: detected)."),
        ("--sheet", "sheet", _NAME, "Read this sheet of a workbook (default: detected)."),
        ("--header-row", "header_row", _number(0, "auto"),
         "Take row N, counted from 1, as the header; 0 means none (default: detected)."),
        ("--encoding", "encoding", _NAME, "Read a text file in this encoding, such as cp1251 (default: detected)."),
    ],
    "the outputs": [
        ("--out", "output_dir", _FOLDER, "Write the outputs to this folder (default: output)."),
        ("--title", "title", {"metavar": "TEXT"}, "Give the report this title."),
        ("--breakdown", "breakdown_column", _NAMES,
         "Count the themes by these columns; dates give a trend. With --multi-label, a theme may be named too."),
        ("--labels", "label_column", _NAME, "Score the themes against this column of known categories."),
        ("--questions", "n_questions", _number(0), "Put N rows in questions.csv (default: 40)."),
        ("--audit", "audit_path", {"metavar": "FILE", "type": _path},
         "Correct the shares with this filled-in audit sheet, and give them 95%% intervals."),
        ("--audit-rows", "n_audited", _number(1), "Put N rows in audit.csv (default: 150)."),
        ("--mask", "mask", _SWITCH, "Hide e-mail addresses and long numbers everywhere but in your own table."),
        ("--verbatim", "verbatim", _SWITCH, "Do not put an apostrophe before CSV cells that look like formulas."),
    ],
    "guiding the themes": [
        ("--clusters", "n_clusters", _number(2, "auto"), "Find N themes (default: auto)."),
        ("--themes", "themes", {"metavar": "CODEBOOK"},
         "Use these themes: names separated by commas, a file of names, or an edited codebook sheet."),
        ("--multi-label", "multi_label", _SWITCH, "Let a text have several themes, or none."),
        ("--answers", "answers_path", _FILES, "Learn from the labels in this table. It may be repeated."),
        ("--answers-column", "answers_column", _NAME,
         "Read the labels from this column of --answers, or else of the input (default: your_theme)."),
        ("--model", "model_path", _FOLDER, "Continue from an earlier run's model/, with its themes and labels."),
        ("--discover", "discover", _SWITCH, "With --model, open new themes for groups of texts that fit none."),
        ("--rename", "rename", _RENAMINGS,
         "Rename a theme, given by its name or id. Themes with one name merge, and (no theme) drops a theme."),
    ],
    "the method": [
        ("--no-clean", "clean", {"action": "store_false"}, "Keep markup, repeated passages and non-responses."),
        ("--keep", "keep", _TEXTS, "Do not let cleaning remove this passage or non-response. It may be repeated."),
        ("--drop", "drop", _TEXTS, "Remove this passage from every text. It may be repeated."),
        ("--ignore-words", "ignore_words", {"metavar": "WORDS"}, "Ignore these words, separated by commas."),
        ("--topics", "n_topics", _number(2), "Also fit a topic model with N topics, of which a text may mix several."),
        ("--imagine", "imagine", _SWITCH, "For the topics, extend each text with a language model. This is slow."),
        ("--encoder", "encoder", _NAME,
         "Use this sentence encoder, by name or folder. With --model, give it only if the encoder has moved."),
        ("--seed", "seed", _number(0), "Set the random seed. The same seed gives the same themes (default: 0)."),
    ],
}  # fmt: skip
_FLAG_OF = {name: flag for group in _OPTIONS.values() for flag, name, _, _ in group}


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        prog="shorttext",
        usage="shorttext FILE [--column NAME] [--out FOLDER] [more options; see --help]",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    made.add_argument(
        "input_path",
        metavar="FILE",
        type=_path,
        help="The texts, in a CSV, TXT, JSON, Excel or Parquet file.",
    )
    made.add_argument("--version", action="version", version=f"shorttext {__version__}")
    made.add_argument("--traceback", action="store_true", help="After an error, show where it was raised.")
    for title, options in _OPTIONS.items():
        group = made.add_argument_group(title)
        for flag, name, how, explanation in options:
            group.add_argument(flag, dest=name, help=explanation, **how)
    return made


def _say(line: str, stream: Any = None) -> None:
    # A text must not steer the terminal, nor fail in one that lacks its letters.
    stream = stream or sys.stderr
    encoding = stream.encoding or "utf-8"
    print(_CONTROL.sub(" ", line).encode(encoding, "replace").decode(encoding), file=stream, flush=True)


@contextmanager
def _display(doing: str, notes: list[str]) -> Iterator[None]:
    _say(f"{doing}...")
    try:
        yield
    finally:
        for note in notes:
            _say(f"  note: {note}")


def _quoted(argument: object) -> str:
    """As cmd.exe, PowerShell and a POSIX shell all read it. Only what the last would expand needs its quotes."""
    if re.fullmatch(r"[\w./\\:-]+" if os.name == "nt" else r"[\w./:-]+", text := str(argument)):
        return text
    return shlex.quote(text) if os.name != "nt" and re.search(r'["$`!]|\\$|\\\\', text) else f'"{text}"'


def _next_steps(job: "Job") -> Iterator[str]:
    options, folder = job.options, job.options.output_dir.expanduser().resolve()
    stem = re.sub(r"-round\d+$", "", folder.name)
    free = next(one for n in count(2) if not (one := folder.parent / f"{stem}-round{n}").exists())
    line: list[object] = ["shorttext", options.input_path]
    for name in _REPEATED:
        if (value := getattr(options, name)) != getattr(type(options), name):
            for one in value if isinstance(value, list) else [value]:
                line += [_FLAG_OF[name]] if one is True else [_FLAG_OF[name], one]
    line += ["--model", options.output_dir / "model"]
    line += ["--out", free if options.output_dir.is_absolute() else os.path.relpath(free)]
    is_audited = job.findings.audit.n_audited >= options.n_audited
    for stem, flag, purpose in _STEPS:
        sheets = [path for path in job.paths if path.stem == stem]
        if sheets and not (stem == "audit" and is_audited):
            # Without the audit, the next report would go back to unchecked shares.
            audit = ["--audit", options.audit_path] if options.audit_path and stem != "audit" else []
            yield f"\n{purpose} {max(sheets).name}, and run"
            yield "  " + " ".join(map(_quoted, [*line, *audit, flag, max(sheets)]))


def _theme_lines(findings: "Findings") -> Iterator[str]:
    """The largest themes, and any that are new since the previous file."""
    themes, before = findings.clusters, findings.previous_sizes
    new = set() if before is None else set(themes.index.difference(before.index))
    listed = [one for rank, one in enumerate(themes.itertuples()) if rank < _N_LISTED or one.Index in new]
    is_audited = bool(findings.audit.n_audited)
    yield f"{'texts':>9} {'share':>6}{'        95% interval' * is_audited}  theme"
    for one in listed:
        interval = f"    {one.low:6.1%} to {one.high:6.1%}" * is_audited
        share = percent(max(one.share, 1e-9))  # that the model found none is no proof of 0.0%
        yield f"{one.size:>9,} {share:>6}{interval}  {clip(one.name, 60)}{'  (new)' * (one.Index in new)}"
    if len(themes) > len(listed):
        yield f"{'':{38 if is_audited else 18}}and {len(themes) - len(listed)} more"
    if findings.description.multi_label:
        yield "A text may have several themes, so the shares can add up to more than 100%."
    yield findings.audit.verdict


def _summary(job: "Job", seconds: float) -> Iterator[str]:
    findings, folder, model = job.findings, job.options.output_dir, job.theme_model
    used = [counted(model.n_labels_, "label")] if model.n_labels_ else []
    if job.codebook:
        used.append(f"a codebook of {counted(len({one.name for one in job.codebook}), 'theme')}")
    yield (
        f"\n{counted(findings.n_texts, 'text')} in {counted(len(findings.clusters), 'theme')}"
        f"{', with ' * bool(used)}{' and '.join(used)} ({seconds:.0f} s)"
    )
    if job.options.model_path and (job.labels or job.options.discover):
        yield str(model.last_round_)
    yield from _theme_lines(findings)
    if job.scores:
        yield f"Against {job.scores.column!r}: ACC {job.scores.accuracy:.1%}, NMI {job.scores.nmi:.1%}"
    yield f"\nWrote {', '.join(path.name + '/' * path.is_dir() for path in job.paths)} in {folder}"
    yield f"Open {folder / 'report.html'}"
    if (folder / "model") in job.paths:
        yield from _next_steps(job)


def main(arguments: Sequence[str] | None = None) -> int:
    started, given = time.monotonic(), vars(parser().parse_args(arguments))
    shows_traceback = given.pop("traceback", False)
    for name in {"text_column", "breakdown_column"} & given.keys():
        given[name] = given[name][0] if len(given[name]) == 1 else given[name]
    given["rename"] = dict(given.get("rename", ()))
    token, thresholds = FLAGS.set(_FLAG_OF), gc.get_threshold()
    # Searching torch's objects for cycles, on import and on exit, took a sixth of a round of labels.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        from .job import Options, run_job

        job = run_job(Options(**given), _display)
    except KeyboardInterrupt:
        _say(
            "shorttext: stopped. Earlier outputs are intact, and another run will reuse the embeddings so far."
        )
        return 130
    except Exception as error:
        if shows_traceback:
            raise
        is_explained = isinstance(error, ValueError | OSError | ImportError)
        message = str(error) if is_explained else f"{error!r}. Add --traceback to see where this was raised."
        _say(f"shorttext: error: {mask(message) if given.get('mask') else message}")
        return 1
    finally:
        FLAGS.reset(token)
        gc.set_threshold(*thresholds)
    for line in _summary(job, time.monotonic() - started):
        _say(line, sys.stdout)
    return 0


if __name__ == "__main__":
    sys.exit(main())
