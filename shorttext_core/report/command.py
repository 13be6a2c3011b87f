"""The ``shorttext`` command: chapter 11's job, with no notebook."""

import argparse
import re
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __version__
from .masking import mask
from .wording import clip, counted, percent

if TYPE_CHECKING:
    from .job import Job

_DESCRIPTION = """\
Find the themes in a file of short texts, such as tickets or survey answers. Writes report.html,
your table with each row's theme (clusters.csv), the rows most worth answering (questions.csv)
and the model. The texts stay on this machine."""
_EXAMPLES = """\
examples:
  a first look
    shorttext may.xlsx --column Comment --breakdown Date,Site --out may
  with your own themes
    shorttext may.xlsx --column Comment --themes "Parking, Food, Waiting time" --out may
  after typing themes under your_theme in questions.xlsx or clusters.xlsx
    shorttext may.xlsx --column Comment --model may/model --answers may/questions.xlsx --out may2
  next month, with any new themes
    shorttext june.xlsx --column Comment --model may2/model --discover --out june"""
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
        ("--breakdown", "breakdown_column", _NAMES, "columns to count the themes by; dates give a trend"),
        ("--labels", "label_column", _NAME, "a column of known categories to score the themes against"),
        ("--questions", "n_questions", _number(0), "how many rows to put in questions.csv (default: 40)"),
        ("--mask", "mask", _SWITCH, "hide e-mail addresses and long numbers, except in your own table"),
        ("--verbatim", "verbatim", _SWITCH, "do not guard CSV cells against being run as formulas"),
    ],
    "steering": [
        ("--clusters", "n_clusters", _number(2, "auto"), "the number of themes (default: auto)"),
        ("--themes", "themes", {"metavar": "CODEBOOK"}, "names with commas, or a file of names and descriptions"),
        ("--answers", "answers_path", _FILES, "a table with themes typed beside texts; may be repeated"),
        ("--answers-column", "answers_column", _NAME, "their column, there or in FILE (default: your_theme)"),
        ("--model", "model_path", _FOLDER, "an earlier run's model/, whose ids, names and answers stay"),
        ("--discover", "discover", _SWITCH, "with --model, open new themes for groups of texts that fit none"),
        ("--rename", "rename", _RENAMINGS, "by name or id; themes given one name merge; may be repeated"),
    ],
    "the method": [
        ("--no-clean", "clean", {"action": "store_false"}, "keep markup, repeated passages and non-answers"),
        ("--ignore-words", "ignore_words", {"metavar": "WORDS"}, "words to leave out, with commas between them"),
        ("--topics", "n_topics", _number(2), "also find N topics, of which a text may mix several"),
        ("--imagine", "imagine", _SWITCH, "for the topics, extend each text with a language model (slow)"),
        ("--encoder", "encoder", _NAME, "a sentence encoder's name or folder; with --model, its new place"),
        ("--seed", "seed", _number(0), "the same seed gives the same themes (default: 0)"),
    ],
}  # fmt: skip
_FLAG_OF = {name: flag for group in _OPTIONS.values() for flag, name, _, _ in group}
# A message's words for the options. What stands in quotation marks or in a path is the user's.
_OPTION_IN_MESSAGE = re.compile(
    r"""(?<!\w)(?P<quoted>'[^']*'|"[^"]*")|(?<![\w/\\.-])"""
    rf"(?P<name>{'|'.join(name for name in _FLAG_OF if '_' in name)}|^discover|^imagine|^rename|clean(?==False))"
    r"(?:=False)?(?![\w/\\]|\.\w)"
)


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


def _with_flags(message: str) -> str:
    return _OPTION_IN_MESSAGE.sub(lambda match: match["quoted"] or _FLAG_OF[match["name"]], message)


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
            _say(f"  note: {_with_flags(note)}")


def _summary(job: "Job", seconds: float) -> Iterator[str]:
    clusters, folder = job.findings.clusters, job.options.output_dir
    used = [counted(len(job.answers), "answer")] * bool(job.answers)
    used += [f"a codebook of {counted(len(job.codebook), 'theme')}"] * bool(job.codebook)
    yield (
        f"\n{counted(job.findings.n_texts, 'text')} in {counted(len(clusters), 'theme')}"
        f"{', with ' * bool(used)}{' and '.join(used)} ({seconds:.0f} s)"
    )
    before = job.findings.previous_sizes
    is_new = ~clusters.index.isin(clusters.index if before is None else before.index)
    listed = [
        (one, new)
        for n, (one, new) in enumerate(zip(clusters.itertuples(), is_new, strict=True))
        if n < _N_LISTED or new
    ]
    for one, new in listed:
        yield f"{one.size:>9,} {percent(one.share):>6}  {clip(one.name, 60)}{'  (new)' * int(new)}"
    if len(clusters) > len(listed):
        yield f"{'':18}and {len(clusters) - len(listed)} more"
    if job.scores:
        yield f"Against {job.scores.column!r}: ACC {job.scores.accuracy:.1%}, NMI {job.scores.nmi:.1%}"
    yield f"\nWrote {', '.join(path.name + '/' * path.is_dir() for path in job.paths)} in {folder}"
    yield f"Open {folder / 'report.html'}"
    sheets = [path for path in job.paths if path.stem == "questions"]
    if sheets and (folder / "model") in job.paths:
        sheet, model = (shlex.quote(str(path)) for path in (max(sheets), folder / "model"))
        yield "To improve the themes, fill in your_theme in the questions and run again with a new --out and"
        yield f"  --model {model} --answers {sheet}"


def main(arguments: Sequence[str] | None = None) -> int:
    started, given = time.monotonic(), vars(parser().parse_args(arguments))
    shows_traceback = given.pop("traceback", False)
    for name in {"text_column", "breakdown_column"} & given.keys():
        given[name] = given[name][0] if len(given[name]) == 1 else given[name]
    given["rename"] = dict(given.get("rename", ()))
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
        _say(f"shorttext: error: {_with_flags(mask(message) if given.get('mask') else message)}")
        return 1
    for line in _summary(job, time.monotonic() - started):
        _say(line, sys.stdout)
    return 0


if __name__ == "__main__":
    sys.exit(main())
