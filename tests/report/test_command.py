"""The analyst's loop, through the command."""

import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import fields
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from shorttext_core import COTC
from shorttext_core.report import command, job

ROOT = Path(__file__).parents[2]
ADDRESS = "jo.bloggs@example.com"


def read(path):
    return pd.read_csv(path, keep_default_na=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def may(four_topics, tmp_path_factory):
    """A folder with may.xlsx, and a masked first run in may/."""
    folder = tmp_path_factory.mktemp("loop")
    texts = [f"{text} {ADDRESS}" if n % 20 == 0 else text for n, text in enumerate(four_topics[0])]
    frame = pd.DataFrame({"Comment": [*texts, "n/a"], "Topic": [*(f"Topic {n}" for n in four_topics[1]), ""]})
    frame.assign(Few=frame["Topic"].where(frame.index % 10 == 0)).to_excel(folder / "may.xlsx", index=False)
    (folder / "blank.txt").write_text("n/a\nnone\n")
    arguments = [
        folder / "may.xlsx",
        "--column",
        "comment",
        "--clusters",
        "4",
        "--mask",
        "--out",
        folder / "may",
    ]
    assert command.main(list(map(str, arguments))) == 0
    return folder


@pytest.fixture
def run(may, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(may)

    def shorttext(line, status=0):
        """What the command said. Its outputs are in tmp_path, unless the line has an --out."""
        assert command.main(["--out", str(tmp_path), *shlex.split(line)]) == status, capsys.readouterr().err
        return "".join(capsys.readouterr())

    return shorttext


def type_into(source, target, column, themes):
    book = openpyxl.load_workbook(source)
    sheet = book.worksheets[0]
    place = [cell.value for cell in sheet[1]].index(column) + 1
    for row, theme in themes.items():
        sheet.cell(row + 2, place, theme)
    book.save(target)


def test_answers_from_both_sheets_stick_and_names_stay(may, run, tmp_path):
    before, asked = read(may / "may/clusters.csv"), read(may / "may/questions.csv")
    first, second = asked["row"][:2] - 2
    other = next(row for row in (0, 20, 40) if row not in (first, second))
    known = asked["next_best"][0]
    type_into(may / "may/questions.xlsx", may / "q.xlsx", "your_theme", {0: f" {known.upper()} ", 1: "Mine"})
    type_into(may / "may/clusters.xlsx", may / "c.xlsx", "cluster_name", {other: "Mine "})
    said = run("may.xlsx --column Comment --mask --model may/model --answers q.xlsx --answers c.xlsx")
    after = read(tmp_path / "clusters.csv")
    assert after["cluster_name"][[first, second, other]].tolist() == [known, "Mine", "Mine"]
    assert (
        COTC.load(may / "may/model").cluster_names_.items()
        < COTC.load(tmp_path / "model").cluster_names_.items()
    )
    assert (after["cluster"] == before["cluster"]).mean() > 0.8 and "with 3 answers" in said
    assert not {first, second, other} & set(read(tmp_path / "questions.csv")["row"] - 2)
    leaks = {path.stem for path, content in contents(tmp_path).items() if b"bloggs" in content}
    assert leaks == {"clusters"} and "bloggs" not in said


def test_an_edited_export_can_be_the_input(may, run, tmp_path):
    type_into(may / "may/clusters.xlsx", may / "edited.xlsx", "your_theme", {3: "Mine"})
    for _ in range(2):
        run("edited.xlsx --column Comment --mask --model may/model --questions 0")
    after = read(tmp_path / "clusters.csv")
    assert list(after.columns) == list(read(may / "may/clusters.csv").columns)
    assert after.loc[3, ["cluster_name", "your_theme"]].tolist() == ["Mine", "Mine"]


def test_a_codebook_with_known_rows_and_outside_examples(may, run, four_topics, tmp_path):
    names = sorted({f"Topic {n}" for n in four_topics[1]})
    frame = pd.read_excel(may / "may.xlsx", engine="calamine")
    frame[::2].to_csv(may / "half.csv", index=False)
    frame[["Comment", "Topic"]][:-1:5].to_csv(may / "examples.csv", index=False)
    said = run(
        f"half.csv --column Comment --themes '{', '.join(names)}' --clusters 4 "
        "--answers examples.csv --answers-column Topic"
    )
    after = read(tmp_path / "clusters.csv")[:-1]
    assert "12 answered texts not in the input" in said and "(new)" not in said
    assert (after["cluster_name"] == after["Topic"])[::5].all() and set(after["cluster_name"]) == set(names)
    assert "previous_texts" not in read(tmp_path / "counts.csv")
    assert COTC.load(tmp_path / "model").previous_sizes_ is None


def test_renaming_and_merging(may, run, tmp_path):
    names = COTC.load(may / "may/model").cluster_names_
    run(
        f"may.xlsx --column Comment --mask --model may/model --rename 1=Both "
        f"--rename {shlex.quote(names[3].upper())}=Both"
    )
    assert COTC.load(tmp_path / "model").cluster_names_ == {0: names[0], 1: "Both", 2: names[2]}


def test_next_month_has_a_new_theme(may, run, four_topics, tmp_path):
    foods = ["soup", "pasta", "curry", "salad", "pizza", "stew", "rice", "fish", "cake", "toast"]
    meals = [f"The {food} in the canteen tasted {how}" for food in foods for how in ("cold", "stale")]
    (may / "june.txt").write_text("\n".join([*four_topics[0][::2], *meals]), encoding="utf-8")
    said = run("june.txt --model may/model --discover")
    assert set(read(tmp_path / "clusters.csv")["cluster"][-20:]) == {4}
    assert re.search(r"(?i)canteen.*\(new\)", said)
    assert "New since the previous file" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv", "There is no file"),
        ("blank.txt", "All 2 texts are blank or non-answers. Is this the right column?"),
        ("may.xlsx --column Coment", "Did you mean 'Comment'?"),
        ("may.xlsx --column Comment --breakdown Topic,n_clusters", "file: it has no column 'n_clusters'"),
        ("may.xlsx --column Comment --answers-column Theme", "--answers-column does not fit the file"),
        ("may.xlsx --column Comment --answers may/questions.csv", "holds no answers"),
        ("may.xlsx --column Comment --discover", "--discover looks for themes that a saved model lacks. Set --model"),
        ("may.xlsx --column Comment --model may", "holds no model.json"),
        ("may.xlsx --column Comment --model may/model --clusters 9", "keeps its own --clusters, 4"),
        ("may.xlsx --column Comment --model may/model --themes Food", "lacks 'Food' of the codebook"),
        ("may.xlsx --column Comment --model may/model --rename Food=Meals", "--rename names no theme with 'Food'"),
        ("may.xlsx --column Comment --model may/model --answers-column Few --out may", "Choose another --out"),
        ("may.xlsx --column Comment --clusters 500 --out may", "500"),
    ],
)  # fmt: skip
def test_a_mistake_is_one_plain_error_and_changes_nothing(may, run, line, message):
    before = contents(may / "may")
    said = run(line, status=1)
    assert message in said.splitlines()[-1] and said.splitlines()[-1].startswith("shorttext: error: ")
    assert contents(may / "may") == before


def test_a_rerun_does_not_overwrite_typed_answers(may, run, tmp_path):
    type_into(may / "may/questions.xlsx", tmp_path / "questions.xlsx", "your_theme", {0: "Mine"})
    assert "would overwrite 1 typed answer" in run("may.xlsx --column Comment", status=1)


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt(), 130), (RuntimeError(ADDRESS), 1)])
def test_an_interruption_or_a_fault_leaves_no_traceback(run, monkeypatch, error, status):
    def fail(self):
        raise error

    monkeypatch.setattr(job.Job, "cluster", fail)
    assert ADDRESS not in run("may.xlsx --column Comment --mask", status)


def test_the_manual_and_the_help_have_every_option():
    manual, helped = (ROOT / "book/command.md").read_text(encoding="utf-8"), command.parser().format_help()
    for name in {one.name for one in fields(job.Options)} - {"input_path"}:
        flag = command._FLAG_OF[name]
        assert f"| `{flag}` | {'a cell' if name == 'rename' else f'`{name}`'} |" in manual and flag in helped


def test_the_installed_command_needs_nothing_of_the_notebooks(may, tmp_path):
    target = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["shorttext"]
    code = (
        "import pkgutil, sys; sys.modules.update(dict.fromkeys(['matplotlib', 'seaborn', 'IPython']));"
        f"sys.exit(pkgutil.resolve_name({target!r})())"
    )
    arguments = ["may.xlsx", "--column", "Comment", "--model", "may/model", "--out", tmp_path]
    process = subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=may, capture_output=True, text=True
    )
    assert process.returncode == 0 and "120 texts in 4 themes" in process.stdout, process.stderr
