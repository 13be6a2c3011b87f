"""Run records: one small JSON file for each method, corpus, setting and seed."""

import json
import os
import platform
import subprocess
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from shorttext_core._checks import check_format_version
from shorttext_core.io.atomic import atomic_file
from shorttext_core.io.cache import settings_hash

FORMAT_VERSION = 1
PACKAGED_RECORDS = Path(__file__).with_name("results")

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Experiment:
    """One run. ``arguments`` holds only what differs from the method's defaults; ``label`` is for tables.

    With ``cold``, the run is timed from raw texts, in a fresh process with an empty embedding cache.
    """

    method: str
    corpus: str
    seed: int = 0
    arguments: dict[str, Any] = field(default_factory=dict)
    cold: bool = False
    label: str = field(default="", compare=False)

    def path(self, folder: Folder) -> Path:
        variant = f"-{settings_hash(self.arguments)[:8]}" if self.arguments else ""
        return Path(folder) / f"{self.method}{variant}{'-cold' * self.cold}-{self.corpus}-{self.seed}.json"


def hardware() -> dict[str, Any]:
    import torch

    from shorttext_core._runtime import reduced_precision, resolve_device

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    precision = reduced_precision(resolve_device("auto")) or torch.float32
    return {
        "cpu": names[0] if names else platform.processor() or platform.machine(),
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "fine_tunes_in": str(precision).removeprefix("torch."),
    }


def current_commit() -> str | None:
    """The checkout's commit, or None for an installed package."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        return None
    try:
        return subprocess.check_output(
            ["git", "-C", root, "rev-parse", "--short=12", "HEAD"], text=True
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def write_record(experiment: Experiment, result: dict[str, Any], folder: Folder) -> dict[str, Any]:
    identity = {key: value for key, value in asdict(experiment).items() if key != "label"}
    record = {"format_version": FORMAT_VERSION, **identity, **result}
    with atomic_file(experiment.path(folder)) as draft:
        draft.write_text(json.dumps(record) + "\n", encoding="utf-8")
    return record


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        version = int(record["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a run record ({error!r}). Delete it to run it again.") from error
    check_format_version(path, version, FORMAT_VERSION)
    return record


def results(experiments: Iterable[Experiment], folder: Folder = PACKAGED_RECORDS) -> pd.DataFrame:
    """One row for each experiment, with a column for each score. ``ran`` is False where there is no record."""
    rows = []
    for experiment in experiments:
        path = experiment.path(folder)
        record = read_record(path) if path.exists() else {}
        scores = record.pop("scores", {})
        rows.append({**asdict(experiment), **record, **scores, "ran": bool(record)})
    return pd.DataFrame(rows)
