"""The released names of the commands that now live in ``shorttext_book.experiments``."""

import runpy
import sys
from pathlib import Path


def forward(command: str) -> None:
    # On a machine with no network, the commands run from a clone that is not installed.
    sys.path.append(str(Path(__file__).parents[2] / "book"))
    runpy.run_module(f"shorttext_book.experiments.{command}", run_name="__main__", alter_sys=True)
