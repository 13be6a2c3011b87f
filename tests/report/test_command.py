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

from shorttext_core import COTC, ThemeModel
from shorttext_core.report import command, job
from shorttext_core.themes import audit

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
    assert (
        (after["cluster"] == before["cluster"]).mean() > 0.8
        and "with 3 labels" in said
        and "New theme: 'Mine'" in said
    )
    assert re.search(r"After 3 new labels, \d+ other rows of 120 changed theme", said)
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
    assert "12 labelled texts not in the input" in said and "(new)" not in said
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


def test_a_sheet_from_before_a_rename_and_a_merge_undoes_neither(may, run, tmp_path):
    before, names = read(may / "may/clusters.csv"), COTC.load(may / "may/model").cluster_names_
    row = before.index[before["cluster"] == 0][1]
    type_into(may / "may/clusters.xlsx", may / "old.xlsx", "cluster_name", {row: names[3]})
    edits = "--model may/model --rename 1=Both --rename 3=Both --rename 2=Two"
    for line in (
        f"{edits} --answers old.xlsx",
        f"{edits} --out merged",
        "--model merged/model --answers old.xlsx",
    ):
        said = run(f"may.xlsx --column Comment {line}")
        if "--answers" in line:
            assert "with 1 label " in said and read(tmp_path / "clusters.csv")["cluster_name"][row] == "Both"
            assert COTC.load(tmp_path / "model").cluster_names_ == {0: names[0], 1: "Both", 2: "Two"}


def test_labels_add_up_over_rounds_and_a_masked_model_stays_masked(may, run, tmp_path):
    for model, out in ((may / "may", may / "second"), (may / "second", tmp_path)):
        asked = read(model / "questions.csv")[:6]
        asked.assign(your_theme=asked["best_guess"]).to_csv(may / "six.csv", index=False)
        said = run(f"may.xlsx --column Comment --model {model}/model --answers six.csv --out {out}")
    assert "with 12 labels" in said and "was masked, so this run is too" in said
    assert {path.stem for path, content in contents(tmp_path).items() if b"bloggs" in content} == {"clusters"}


def test_a_rename_reaches_a_name_that_only_a_sheet_has(may, run, tmp_path):
    type_into(may / "may/questions.xlsx", may / "cars.xlsx", "your_theme", {0: "Parking", 1: "parking"})
    said = run("may.xlsx --column Comment --model may/model --answers cars.xlsx --rename Parking=Transport")
    assert "New theme: 'Transport', from 2 labels" in said
    assert list(COTC.load(tmp_path / "model").cluster_names_.values())[4:] == ["Transport"]


def test_a_theme_is_dropped_by_renaming_it_to_none(run, tmp_path):
    run("may.xlsx --column Comment --model may/model --rename '3=(no answer)'")
    assert list(COTC.load(tmp_path / "model").cluster_names_) == [0, 1, 2]
    assert (read(tmp_path / "clusters.csv")["cluster_name"] == "(no answer)").sum() == 1


def test_the_codebook_sheet_renames_merges_describes_adds_drops_and_groups(may, run, tmp_path):
    sheet = read(may / "may/codebook.csv").set_index("id").sort_index()
    sheet.loc[[0, 2], ["theme", "broad_theme"]] = "Both", "Ours"
    sheet.loc[1, "description"] = "as I see it"
    sheet.loc[9, ["theme", "description", "broad_theme"]] = "Food", "meals in the canteen", "Ours"
    sheet.drop(3)[::-1].to_excel(may / "edited-codebook.xlsx")
    for model, out in (("may", may / "once"), ("once", tmp_path)):  # the second time changes nothing
        run(f"may.xlsx --column Comment --model {model}/model --themes edited-codebook.xlsx --out {out}")
        after = read(out / "codebook.csv").set_index("id").sort_index()
        assert after["theme"].to_dict() == {0: "Both", 1: sheet["theme"][1], 4: "Food"}
        assert after["description"][[1, 4]].tolist() == ["as I see it", "meals in the canteen"]
        assert after["broad_theme"][[0, 4]].tolist() == ["Ours", "Ours"]


def test_an_edited_codebook_or_a_started_audit_is_never_overwritten(may, run, tmp_path):
    (tmp_path / "codebook.csv").write_text("Mine\nOurs\n")
    type_into(may / "may/audit.xlsx", tmp_path / "audit.xlsx", "your_theme", {0: "Mine"})
    before = contents(tmp_path)
    assert run("may.xlsx --column Comment --model may/model").count("left as it is") == 2
    assert before.items() < contents(tmp_path).items()


def test_a_passage_or_a_non_response_is_kept_or_dropped_with_a_saved_model(run, tmp_path):
    run("may.xlsx --column Comment --model may/model --keep n/a --drop 'kind regards'")
    assert read(tmp_path / "clusters.csv")["cluster"].min() >= 0
    assert "regards" not in COTC.load(tmp_path / "model").cleaning_.read("My card broke. Kind regards")


def test_several_themes_a_text_and_their_audit(may, run, four_topics, tmp_path):
    names = ["Card", "Parcel", "Login", "Praise"]
    said = {
        "Card": "my card was declined",
        "Parcel": "the parcel is late",
        "Login": "I cannot log in",
        "Praise": "thank you, great service",
    }
    truth = [[*dict.fromkeys([names[n % 3], names[n // 3 % 4]])] for n in range(72)]
    texts = [f"Day {n}: " + " and ".join(map(said.get, themes)) for n, themes in enumerate(truth)]
    pd.DataFrame(
        {"Comment": texts, "Mine": ["; ".join(themes) for themes in truth[:24]] + [""] * 48}
    ).to_excel(may / "m.xlsx", index=False)
    pd.DataFrame({"theme": names}).to_excel(may / "codebook.xlsx", index=False)
    line = "m.xlsx --column Comment --no-clean --breakdown Praise --audit-rows 30"
    assert "allow several with --multi-label" in run(
        "m.xlsx --column Comment --answers-column Mine", status=1
    )
    caution = "knows only by name get similar shares"
    assert caution in run(f"{line} --themes codebook.xlsx --multi-label --out named")
    assert caution in (may / "named/report.html").read_text(encoding="utf-8")
    assert caution not in run(f"{line} --themes codebook.xlsx --answers-column Mine --multi-label --out m")
    after, model = read(may / "m/clusters.csv"), ThemeModel.load(may / "m/model")
    ticks = after[[f"theme: {name}" for name in names]]
    assert (ticks.to_numpy() == model.predict(texts)).all() and ticks.sum(axis=1).max() > 1
    assert [set(cell.split("; ")) for cell in after["themes"][:24]] == list(map(set, truth[:24]))
    assert (after["themes"].str.split("; ").str[0] == after["cluster_name"]).all()

    rows = (read(may / "m/audit.csv")["row"] - 2).tolist()
    assert len(rows) == 30 and min(rows) >= 24
    typed = {place: "; ".join(truth[row]) for place, row in enumerate(rows[:20])}
    type_into(may / "m/audit.xlsx", may / "m/audit.xlsx", "your_theme", typed)
    report = run(f"{line} --model m/model --audit m/audit.xlsx")
    assert "Only 20 of the audit's 30 rows" in report and "To check the shares" in report
    suggested = next(one for one in report.splitlines() if "--answers" in one)
    assert "--audit-rows 30" in suggested and "--audit m/audit.xlsx" in suggested
    counts = pd.read_excel(tmp_path / "clusters.xlsx", 1, engine="calamine", index_col=1).loc[names]
    expected = audit.check(model.describe(texts), {row: truth[row] for row in rows[:20]}).table
    assert counts[["low", "high"]].to_numpy() == pytest.approx(expected[["low", "high"]].to_numpy(), abs=1e-4)
    assert counts["Praise: Praise"]["Card"] == (ticks["theme: Card"] & ticks["theme: Praise"]).sum()
    assert ThemeModel.load(tmp_path / "model").n_labels_ == 24
    assert read(tmp_path / "audit.csv")["your_theme"].tolist() == [*typed.values(), *[""] * 10]

    renamed = f"{line} --model m/model --rename Praise=Thanks --out renamed"
    assert "To check" not in run(f"{renamed} --audit m/audit.xlsx --audit-rows 20")
    assert "Themes split by <bdi>Thanks" in (may / "renamed/report.html").read_text(encoding="utf-8")

    assert "can no longer judge it" in run(f"{line} --model m/model --answers m/audit.xlsx --out taught")
    assert "has since learnt from 20" in run(f"{line} --model taught/model --audit m/audit.xlsx --out again")
    assert "another file" in run("may.xlsx --column Comment --model m/model --audit m/audit.xlsx", status=1)


def test_the_suggested_command_runs_in_any_shell(may, run):
    said = run('may.xlsx --column Comment --model may/model --out "Jo\'s (May) & more"')
    line = next(line for line in said.splitlines() if "--answers" in line).strip()
    assert '--model "Jo\'s (May) & more/model"' in line and "'" not in re.sub('"[^"]*"', "", line)
    sheet = may / "Jo's (May) & more/questions.xlsx"
    type_into(sheet, sheet, "your_theme", {0: "1"})
    assert "with 1 label " in run(line.removeprefix("shorttext "))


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
        ("blank.txt", "All 2 texts are blank or non-responses. Is this the right column?"),
        ("may.xlsx --column Coment", "Did you mean 'Comment'?"),
        ("may.xlsx --column Comment --breakdown Topic,n_clusters", "file: it has no column 'n_clusters'"),
        ("may.xlsx --column Comment --answers-column Theme", "--answers-column does not fit the file"),
        ("may.xlsx --column Comment --answers may/questions.csv", "holds no labels"),
        ("may.xlsx --column Comment --discover", "--discover looks for themes that a saved model lacks. Set --model"),
        ("may.xlsx --column Comment --model may", "holds no model.json"),
        ("may.xlsx --column Comment --model may/model --clusters 9", "keeps its own --clusters, 4"),
        ("may.xlsx --column Comment --model may/model --no-clean", "should read after all with --keep"),
        ("may.xlsx --column Comment --model may/model --audit may/audit.xlsx", "holds no labels"),
        ("may.xlsx --column Comment --audit may/audit.csv --answers may/audit.csv", "cannot both teach"),
        ("may.xlsx --column Comment --answers may/codebook.csv", "is a codebook. Pass it as --themes"),
        ("may.xlsx --column Comment --model may/model --rename Food=Meals", "--rename names no theme with 'Food'"),
        ("may.xlsx --column Comment --model may/model --answers-column Few --out may", "Choose another --out"),
        ("may.xlsx --column Comment --clusters 500 --out may", "--clusters is 500"),
    ],
)  # fmt: skip
def test_a_mistake_is_one_plain_error_and_changes_nothing(may, run, line, message):
    before = contents(may / "may")
    said = run(line, status=1)
    assert message in said.splitlines()[-1] and said.splitlines()[-1].startswith("shorttext: error: ")
    assert contents(may / "may") == before


def test_a_rerun_does_not_overwrite_typed_answers(may, run, tmp_path):
    type_into(may / "may/questions.xlsx", tmp_path / "questions.xlsx", "your_theme", {0: "Mine"})
    assert "would overwrite 1 typed label" in run("may.xlsx --column Comment", status=1)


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
