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
    from .job import Job

_DESCRIPTION = """\
Find the themes in a file of short texts, such as tickets or survey responses. Writes report.html,
your table with each row's theme (clusters.csv), the model, and three sheets to fill in: the
codebook, the rows most worth labelling (questions.csv) and a random sample that checks the
shares (audit.csv). The texts stay on this machine."""
_EXAMPLES = """\
examples:
  a first look
    shorttext may.xlsx --column Comment --breakdown Date,Site --out may
  with your own themes, of which a text may have several
    shorttext may.xlsx --column Comment --themes "Parking, Food, Waiting time" --multi-label --out may
  after renaming, merging, adding or dropping themes in codebook.xlsx
    shorttext may.xlsx --column Comment --model may/model --themes may/codebook.xlsx --out may2
  after typing themes under your_theme in questions.xlsx or clusters.xlsx
    shorttext may.xlsx --column Comment --model may/model --answers may/questions.xlsx --out may2
  after filling in audit.xlsx, for shares with intervals
    shorttext may.xlsx --column Comment --model may2/model --audit may2/audit.xlsx --out may3
  next month, with any new themes
    shorttext june.xlsx --column Comment --model may2/model --discover --out june"""
_STEPS = [
    ("codebook", "--themes", "To rename, merge, add or drop themes, edit"),
    ("questions", "--answers", "To improve the themes, fill in your_theme in"),
    ("audit", "--audit", "To check the shares, fill in your_theme in"),
]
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
    "the file": [
        ("--column", "text_column", _NAMES, "the column of texts, or several to join (default: found)"),
        ("--sheet", "sheet", _NAME, "a workbook's sheet (default: found)"),
        ("--header-row", "header_row", _number(0, "auto"), "counted from 1; 0 for none (default: found)"),
        ("--encoding", "encoding", _NAME, "such as cp1251 (default: detected)"),
    ],
    "the outputs": [
        ("--out", "output_dir", _FOLDER, "the folder to write to (default: output)"),
        ("--title", "title", {"metavar": "TEXT"}, "the report's title"),
        ("--breakdown", "breakdown_column", _NAMES, "columns, or themes, to count the themes by; dates give a trend"),
        ("--labels", "label_column", _NAME, "a column of known categories to score the themes against"),
        ("--questions", "n_questions", _number(0), "how many rows to put in questions.csv (default: 40)"),
        ("--audit", "audit_path", {"metavar": "FILE", "type": _path}, "a filled-in audit sheet, to check the shares"),
        ("--audit-rows", "n_audited", _number(1), "how many rows to put in audit.csv (default: 150)"),
        ("--mask", "mask", _SWITCH, "hide e-mail addresses and long numbers, except in your own table"),
        ("--verbatim", "verbatim", _SWITCH, "do not guard CSV cells against being run as formulas"),
    ],
    "steering": [
        ("--clusters", "n_clusters", _number(2, "auto"), "the number of themes (default: auto)"),
        ("--themes", "themes", {"metavar": "CODEBOOK"}, "names with commas, a file, or an edited codebook sheet"),
        ("--multi-label", "multi_label", _SWITCH, "let a text have several themes, or none"),
        ("--answers", "answers_path", _FILES, "a table with themes typed beside texts; may be repeated"),
        ("--answers-column", "answers_column", _NAME, "their column, there or in FILE (default: your_theme)"),
        ("--model", "model_path", _FOLDER, "an earlier run's model/, whose ids, names and labels stay"),
        ("--discover", "discover", _SWITCH, "with --model, open new themes for groups of texts that fit none"),
        ("--rename", "rename", _RENAMINGS, "by name or id; one name merges themes, and (no theme) drops one"),
    ],
    "the method": [
        ("--no-clean", "clean", {"action": "store_false"}, "keep markup, repeated passages and non-responses"),
        ("--keep", "keep", _TEXTS, "a passage or non-response to read after all; may be repeated"),
        ("--drop", "drop", _TEXTS, "a passage to leave out wherever it stands; may be repeated"),
        ("--ignore-words", "ignore_words", {"metavar": "WORDS"}, "words to leave out, with commas between them"),
        ("--topics", "n_topics", _number(2), "also find N topics, of which a text may mix several"),
        ("--imagine", "imagine", _SWITCH, "for the topics, extend each text with a language model (slow)"),
        ("--encoder", "encoder", _NAME, "a sentence encoder's name or folder; with --model, its new place"),
        ("--seed", "seed", _number(0), "the same seed gives the same themes (default: 0)"),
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
        "input_path", metavar="FILE", type=_path, help="a CSV, TXT, JSON, Excel or Parquet file"
    )
    made.add_argument("--version", action="version", version=f"shorttext {__version__}")
    made.add_argument("--traceback", action="store_true", help="on an error, show where it was raised")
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
    line = ["shorttext", options.input_path]
    for name in ("text_column", "sheet", "header_row", "encoding", "title", "breakdown_column"):
        if (value := getattr(options, name)) not in (None, "auto"):
            line += [
                part
                for one in (value if isinstance(value, list) else [value])
                for part in (_FLAG_OF[name], one)
            ]
    line += ["--mask"] * options.mask + ["--model", options.output_dir / "model"]
    line += ["--out", free if options.output_dir.is_absolute() else os.path.relpath(free)]
    for stem, flag, purpose in _STEPS:
        if sheets := [path for path in job.paths if path.stem == stem]:
            yield f"\n{purpose} {max(sheets).name}, and run"
            yield "  " + " ".join(map(_quoted, [*line, flag, max(sheets)]))


def _summary(job: "Job", seconds: float) -> Iterator[str]:
    clusters, folder, model = job.findings.clusters, job.options.output_dir, job.theme_model
    used = [counted(model.n_labels_, "label")] * bool(model.n_labels_)
    used += [f"a codebook of {counted(len({one.name for one in job.codebook}), 'theme')}"] * bool(
        job.codebook
    )
    yield (
        f"\n{counted(job.findings.n_texts, 'text')} in {counted(len(clusters), 'theme')}"
        f"{', with ' * bool(used)}{' and '.join(used)} ({seconds:.0f} s)"
    )
    if job.options.model_path and (job.labels or job.options.discover):
        yield str(model.last_round_)
    before = job.findings.previous_sizes
    is_new = ~clusters.index.isin(clusters.index if before is None else before.index)
    listed = [
        (one, new)
        for n, (one, new) in enumerate(zip(clusters.itertuples(), is_new, strict=True))
        if n < _N_LISTED or new
    ]
    for one, new in listed:
        interval = f" ({one.low:6.1%} to {one.high:6.1%})" if one.low >= 0 else ""
        yield f"{one.size:>9,} {percent(one.share):>6}{interval}  {clip(one.name, 60)}{'  (new)' * int(new)}"
    if len(clusters) > len(listed):
        yield f"{'':18}and {len(clusters) - len(listed)} more"
    yield job.findings.audit.verdict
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
            "shorttext: stopped. Earlier outputs are whole, and the same command picks up the embeddings made."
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
