"""Colab's path, from the notebook and the wheel as the book offers them to the archive that the reader gets back.

Colab itself is played by a module that takes uploads from one folder and puts downloads in another. Python, pip, the
wheel and the notebook are real.
"""

import io
import os
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

import pandas as pd

from colab import ROOT
from rendering import build_wheel

PRETEND_COLAB = """
import shutil, sys, types
from pathlib import Path

import nbformat
from IPython.core.interactiveshell import InteractiveShell

notebook, downloads, *uploads = map(Path, sys.argv[1:])

def upload():
    chosen = uploads.pop(0)
    shutil.copy(chosen, chosen.name)
    return {chosen.name: chosen.read_bytes()}

colab = sys.modules["google.colab"] = types.ModuleType("google.colab")
colab.files = types.SimpleNamespace(upload=upload, download=lambda file: shutil.copy(file, downloads))
shell = InteractiveShell.instance()
for cell in nbformat.read(notebook, 4).cells:
    if cell.cell_type == "code":
        shell.run_cell(cell.source, store_history=True).raise_error()
print(sys.modules["shorttext_core"].__file__)
"""


def python_without_the_package(folder):
    """An environment that sees the installed libraries, but not the .pth file that leads to this checkout."""
    venv.create(folder)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "python"


def test_a_reader_uploads_the_wheel_and_a_file_and_downloads_the_clusters(tmp_path, four_topics):
    computer, content, downloads = (tmp_path / name for name in ("computer", "content", "downloads"))
    for folder in (computer, content, downloads):
        folder.mkdir()
    wheel = build_wheel(computer)
    second_copy = wheel.rename(wheel.with_stem(f"{wheel.stem} (1)"))
    texts = four_topics[0][::2]
    pd.DataFrame({"Comment": texts}).to_csv(computer / "my answers.csv", index=False)

    notebook = ROOT / "notebooks" / "11_your_own_texts.ipynb"
    # pip reaches no index, and does not take this checkout's own entry for an installed package.
    pip = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_IGNORE_INSTALLED": "1"}
    process = subprocess.run(
        [python_without_the_package(tmp_path / "python"), "-c", PRETEND_COLAB, notebook, downloads]
        + [second_copy, computer / "my answers.csv"],
        cwd=content,
        env={
            **os.environ,
            **pip,
            "PYTHONPATH": "",
            "MPLBACKEND": "agg",
            "IPYTHONDIR": str(tmp_path / "ipython"),
        },
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    assert process.stdout.splitlines()[-1].startswith(str(tmp_path / "python"))

    (archive,) = map(zipfile.ZipFile, downloads.iterdir())
    clusters = pd.read_csv(io.BytesIO(archive.read("clusters.csv")))
    assert clusters["Comment"].tolist() == texts and clusters["cluster"].nunique() > 1
    assert b"my answers" in archive.read("report.html")
    assert any(name.startswith("model/") for name in archive.namelist())
