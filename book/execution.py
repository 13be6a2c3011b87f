"""Running chapters through papermill, and knowing when the last run still stands."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import nbformat
from nbformat import NotebookNode

import shorttext_book
import shorttext_core
from shorttext_core.io.atomic import atomic_file
from shorttext_core.io.cache import settings_hash
from shorttext_core.io.downloads import FILES, CorpusUnavailableError, fetch

RUN_FORMAT = 1
PACKAGES = (Path(shorttext_core.__file__).parent, Path(shorttext_book.__file__).parent)

_RUN_TIME = re.compile(r"Run time:.*?([\w.]+) (second|minute|hour)")
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS, start=1)}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600}

# One thread each, because processes that compete for cores run many times slower.
_KERNEL_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "JUPYTER_PREFER_ENV_PATH": "1",
}


class BuildError(Exception):
    """A failure whose message is all that the reader needs."""


def without_colour(log: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", log)


def read_notebook(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The author's code cells, without the one that papermill injects."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in cells if "injected-parameters" not in cell.metadata.get("tags", [])]


def stated_seconds(notebook: NotebookNode) -> float:
    """The run time at the top of a chapter, or 0 if it states none."""
    if not (found := _RUN_TIME.search(notebook.cells[0].source)):
        return 0
    amount, unit = found.groups()
    return (float(amount) if amount[0].isdigit() else _NUMBERS.get(amount, 1)) * _SECONDS[unit]


def reachable_corpora() -> list[str]:
    """Fetch every corpus file now, so that a chapter cannot lose one that this list promises."""

    def can_fetch(file_name: str) -> bool:
        try:
            return bool(fetch(file_name))
        except CorpusUnavailableError:
            return False
        except ValueError as error:
            raise BuildError(str(error)) from error

    with ThreadPoolExecutor(len(FILES)) as pool:
        return [name for name, fetched in zip(FILES, pool.map(can_fetch, FILES), strict=True) if fetched]


def shared_inputs(corpora: Sequence[str], packages: Sequence[Path] = PACKAGES) -> str:
    """A hash of all that a run depends on, apart from the chapter's own code."""
    return settings_hash(
        {
            "format": RUN_FORMAT,
            "package": {
                path.relative_to(package.parent).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
                for package in packages
                for path in package.rglob("*")
                if path.is_file() and "__pycache__" not in path.parts
            },
            "python": sys.version,
            "dependencies": sorted({f"{found.name}=={found.version}" for found in distributions()}),
            "corpora": list(corpora),
        }
    )


@dataclass(frozen=True)
class Chapter:
    """A notebook, and the folder that keeps its last successful run."""

    source: Path
    runs: Path

    @property
    def name(self) -> str:
        return self.source.stem

    @property
    def last_run(self) -> Path:
        return self.runs / self.source.name

    @property
    def report(self) -> Path:
        """Where the report of the last run is kept, if it wrote one."""
        return self.runs / f"{self.name}.html"

    def is_current(self, inputs: str | None) -> bool:
        """Whether the last run had this code and, unless None, these inputs. Prose does not count."""
        try:
            run, source = read_notebook(self.last_run), read_notebook(self.source)
        except (OSError, ValueError):
            return False
        ran, written = ([cell.source for cell in code_cells(each)] for each in (run, source))
        return ran == written and inputs in (None, run.metadata.get("inputs"))

    def run(self, inputs: str) -> float:
        """Run in an empty folder, keep the result if it succeeds, and return the seconds taken."""
        attempt = self.runs / f"{self.name}.unfinished.ipynb"
        self.runs.mkdir(parents=True, exist_ok=True)
        attempt.unlink(missing_ok=True)
        command = [
            sys.executable,
            "-m",
            "papermill",
            "--no-progress-bar",
            "--no-request-save-on-cell-execute",
        ]
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            process = subprocess.run(
                [*command, self.source.resolve(), attempt.resolve()],
                cwd=folder,
                env=_kernel_environment(),
                capture_output=True,
                text=True,
                errors="replace",
            )
            if process.returncode:
                raise BuildError(f"{self.name} failed {_cause(attempt, process.stderr)}")
            self.report.unlink(missing_ok=True)
            if report := min(Path(folder).rglob("report.html"), default=None):
                shutil.copyfile(report, self.report)
        run = read_notebook(attempt)
        run.metadata["inputs"] = inputs
        with atomic_file(self.last_run) as draft:
            nbformat.write(run, draft)
        attempt.unlink()
        return time.monotonic() - start


def _kernel_environment() -> dict[str, str]:
    # The kernel starts in another folder, where a relative path would point nowhere.
    names = [name for name in ("SHORTTEXT_DATA", "SHORTTEXT_CACHE") if os.environ.get(name)]
    folders = {name: str(Path(os.environ[name]).expanduser().resolve()) for name in names}
    return {**os.environ, **_KERNEL_ENVIRONMENT, **folders}


def _cause(attempt: Path, log: str) -> str:
    cells = code_cells(read_notebook(attempt)) if attempt.exists() else []
    for number, cell in enumerate(cells, start=1):
        for error in (output for output in cell.outputs if output.output_type == "error"):
            code = textwrap.indent(cell.source, "    ")
            message = without_colour(f"{error.ename}: {error.evalue}")
            return f"in code cell {number}:\n\n{code}\n\n{message}\n\nThe traceback is in {attempt}"
    last_lines = "\n".join(without_colour(log).strip().splitlines()[-3:])
    return f"outside its cells; the kernel may have run out of memory. Papermill said:\n\n{last_lines}"


def run_chapters(chapters: Sequence[Chapter], inputs: str, jobs: int) -> None:
    """Run the longest first. One failure does not stop the others, whose runs are kept."""

    def run(chapter: Chapter) -> None:
        print(f"{chapter.name}: running", flush=True)
        print(f"{chapter.name}: ran in {chapter.run(inputs):.0f} s", flush=True)

    queue = sorted(chapters, key=lambda chapter: -stated_seconds(read_notebook(chapter.source)))
    failed = []
    pool = ThreadPoolExecutor(jobs)
    try:
        names = {pool.submit(run, chapter): chapter.name for chapter in queue}
        for finished in as_completed(names):
            try:
                finished.result()
            except BuildError as error:
                print(f"\n{error}\n", file=sys.stderr, flush=True)
                failed.append(names[finished])
    finally:
        pool.shutdown(cancel_futures=True)
    if failed:
        raise BuildError(f"The book was not rendered, because of the error above in {', '.join(failed)}.")
