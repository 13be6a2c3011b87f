"""The quick start as a newcomer follows it."""

import os
import re
import subprocess
import sys

import pandas as pd

from execution import read_notebook
from rendering import source_of


def visible_code(cell):
    if cell.cell_type == "markdown":
        return re.findall(r"```python\n(.*?)```", cell.source, re.DOTALL)
    return [] if {"hide-cell", "hide-input"} & set(cell.metadata.get("tags", [])) else [cell.source]


def test_the_visible_code_runs_when_it_is_pasted_in_order(tmp_path, four_topics):
    pd.DataFrame({"Comment": four_topics[0]}).to_excel(tmp_path / "tickets.xlsx", index=False)
    cells = read_notebook(source_of("notebooks/00_quick_start")).cells
    (tmp_path / "pasted.py").write_text(
        "\n".join(code for cell in cells for code in visible_code(cell)), "utf-8"
    )
    process = subprocess.run(
        [sys.executable, "pasted.py"],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert re.search(r"[\d,]+ texts in \d+ clusters", process.stdout)
    assert (tmp_path / "output" / "quick_start_model").is_dir()
