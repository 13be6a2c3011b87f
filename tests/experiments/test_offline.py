import os
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

import shorttext_core
from shorttext_book.experiments import offline
from shorttext_core.text import augmentation

RUN = """
import sys
from pathlib import Path
from shorttext_book.experiments import command, offline
from shorttext_book.experiments.records import Experiment
from shorttext_book.experiments.run import run_experiment

brief = {"vae_epochs": 1, "head_steps": 5, "frozen_epochs": 1, "min_steps_per_epoch": 1, "fine_tune_epochs": 1}
with offline.opened(Path("prepared")) as local:
    run_experiment(Experiment("cotc", "support", 0, {"preset": "full", "settings": brief}), Path(), **local)
"""


def link_with_requirements(name, site):
    installed = distribution(name)
    entries = {file.parts[0] for file in installed.files} - {"..", "__pycache__"}
    if new := [entry for entry in entries if not (site / entry).exists()]:
        for entry in new:
            (site / entry).symlink_to(installed.locate_file(entry))
        for needed in map(Requirement, installed.requires or []):
            if not needed.marker or needed.marker.evaluate({"extra": ""}):
                link_with_requirements(needed.name, site)


def test_a_text_is_augmented_both_as_it_is_and_cleaned(support, monkeypatch):
    texts = ["Fish &amp; chips  are late", "My card is lost"]
    monkeypatch.setattr(offline, "load_benchmark", lambda _: replace(support, texts=texts))
    assert set(offline.texts_to_augment("any")) >= {*texts, "Fish & chips are late"}


def test_a_prepared_folder_needs_only_four_libraries_and_no_network(tmp_path, tiny_encoder, monkeypatch):
    class Unchanged:
        def substitute(self, texts):
            return texts

    monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(augmentation, "_augmenter", lambda *_: Unchanged())
    monkeypatch.setattr(offline, "DEFAULT_ENCODER", tiny_encoder)
    offline.prepare(tmp_path / "prepared", ["support"])

    (site := tmp_path / "site").mkdir()
    for name in ("torch", "transformers", "scikit-learn", "pandas"):
        link_with_requirements(name, site)
    clone = Path(shorttext_core.__file__).parents[1]
    paths = [tmp_path / "prepared" / "packages", site, clone, clone / "book"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), "HF_HUB_OFFLINE": "1"}
    subprocess.run([sys.executable, "-S", "-c", RUN], cwd=tmp_path, env=environment, check=True)
    assert len(list(tmp_path.glob("cotc-*.json"))) == 1
