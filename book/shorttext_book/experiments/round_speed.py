"""How long a round of labels takes through the command, here and in another checkout, in one run.

To remake the stored result::

    git worktree add ../released a94cb67
    python -m shorttext_book.experiments.round_speed ../released
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

import shorttext_core

from .coded_corpora import CodedCorpus, load_coded
from .records import FORMAT_VERSION, current_commit, hardware

STORED = Path(__file__).with_name("round_speed.json")


def _timed(checkout: Path, folder: Path, *options: str) -> dict[str, float]:
    """One run in a new process, so that its imports count. Each checkout has a cache of its own."""
    line = [
        sys.executable,
        "-m",
        "shorttext_core.report.command",
        "may.xlsx",
        "--column",
        "Comment",
        *options,
    ]
    environment = os.environ | {"PYTHONPATH": str(checkout), "SHORTTEXT_CACHE": str(folder / "cache")}
    started, before = time.perf_counter(), os.times()
    subprocess.run(line, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    cpu_seconds = sum(os.times()[2:4]) - sum(before[2:4])
    return {"seconds": round(time.perf_counter() - started, 2), "cpu_seconds": round(cpu_seconds, 2)}


def _prepare(checkout: Path, folder: Path, corpus: CodedCorpus) -> None:
    """Fit with the corpus's codebook, and label each of the questions with its first code."""
    folder.mkdir()
    pd.DataFrame({"Comment": corpus.texts}).to_excel(folder / "may.xlsx", index=False)
    (folder / "codes.json").write_text(json.dumps(corpus.code_names), encoding="utf-8")
    _timed(checkout, folder, "--themes", "codes.json", "--out", "first")
    sheet = pd.read_csv(folder / "first" / "questions.csv")
    sheet["your_theme"] = ["".join(corpus.names_of(row - 2)[:1]) for row in sheet["row"]]
    sheet.to_excel(folder / "labels.xlsx", index=False)


def measure(other: Path, repeats: int) -> dict[str, Any]:
    corpus = load_coded("nhs_coded")
    checkouts = {"other": other.resolve(), "this": Path(shorttext_core.__file__).parents[1]}
    rounds: dict[str, list[dict[str, float]]] = {name: [] for name in checkouts}
    with tempfile.TemporaryDirectory() as scratch:
        for name, checkout in checkouts.items():
            _prepare(checkout, Path(scratch, name), corpus)
        for repeat in range(repeats):  # in turn, so that other work on the machine slows both
            for name, checkout in checkouts.items():
                options = ["--model", "first/model", "--answers", "labels.xlsx", "--out", f"round{repeat}"]
                rounds[name].append(_timed(checkout, Path(scratch, name), *options))
    medians = {name: pd.DataFrame(times).median() for name, times in rounds.items()}
    commit = subprocess.run(
        ["git", "rev-parse", "--short", "HEAD"], cwd=other, capture_output=True, text=True
    )
    return {
        "format_version": FORMAT_VERSION,
        "corpus": corpus.name,
        "n_texts": len(corpus.texts),
        "rounds": rounds,
        "ratio_of_medians": (medians["this"] / medians["other"]).round(3).to_dict(),
        "other_commit": commit.stdout.strip() or None,
        "commit": current_commit(),
        "hardware": hardware(),
        "date": date.today().isoformat(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--out", type=Path, default=STORED)
    arguments = parser.parse_args()
    result = json.dumps(measure(arguments.other, arguments.repeats), indent=1)
    arguments.out.write_text(result + "\n", encoding="utf-8")
    print(result)


if __name__ == "__main__":
    main()
