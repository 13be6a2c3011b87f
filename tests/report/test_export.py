import csv
import datetime
import os
import subprocess
import sys
import threading
import warnings
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from shorttext_core import read_texts
from shorttext_core._inputs import TextWarning
from shorttext_core.io.models import save_model
from shorttext_core.io.tables.cells import formula_safe
from shorttext_core.report.export import Outputs, with_columns
from shorttext_core.report.sheets import write_workbook

CONTENT = 'zip,country,day,@by,text\n00123,NA,2024-01-05,-5,=1+1\n1.10,,x,-,"two\nlines, café"\n'
COLUMNS = {"cluster": [0, -1], "cluster_name": ["+sums", "(no answer)"], "confidence": [0.75, 0.0]}


def model(value=0, name="model"):
    arrays = {"a": np.array([value])}
    return {name: SimpleNamespace(save=lambda folder: save_model(folder, "COTC", {}, arrays))}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text(CONTENT, encoding="utf-8")
    return read_texts(tmp_path / "in.csv", "text")


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "- slow app", "=5", "＝1"]
)
def test_what_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert formula_safe(text) == "'" + text


@pytest.mark.parametrize("text", ["-5", "+44", "-1,5", "-1.5e-3", "-5%", "-$5.00", "-", "--", "a=b", ""])
def test_numbers_and_dashes_get_none(text):
    assert formula_safe(text) == text


def test_every_row_and_column_comes_back(table, tmp_path):
    outputs = Outputs(tmp_path / "out", table, verbatim=True)
    paths = outputs.write(COLUMNS, "<p>", model())
    assert [path.name for path in paths] == ["clusters.csv", "report.html", "model"]
    verbatim = rows_of(paths[0])
    assert [row[:5] for row in verbatim] == rows_of(tmp_path / "in.csv")
    assert [row[5:] for row in verbatim] == [
        list(COLUMNS),
        ["0", "+sums", "0.75"],
        ["-1", "(no answer)", "0.0"],
    ]

    Outputs(tmp_path / "out", table).write(COLUMNS, "<p>", model())
    changed = set(np.ravel(rows_of(paths[0]))) - set(np.ravel(verbatim))
    assert changed == {"'@by", "'=1+1", "'+sums"}


def test_a_column_of_the_same_name_is_never_overwritten():
    frame = pd.DataFrame({"cluster": ["a", "b"], "cluster_2": ["c", "d"]})
    with pytest.warns(TextWarning, match="'cluster_3'"):
        result = with_columns(frame, COLUMNS)
    assert result.iloc[0].to_dict() == {
        "cluster": "a", "cluster_2": "c", "cluster_3": 0, "cluster_name": "+sums", "confidence": 0.75,
    }  # fmt: skip
    assert frame.shape == (2, 2)


def test_a_workbook_keeps_types_and_runs_nothing(tmp_path):
    row = ["=1+1", "#N/A", "00123", 1.5, True, datetime.date(2024, 1, 5), None, "bell\x07 _x0041_"]
    frame = pd.DataFrame([row], columns=list("abcdefgh"), dtype=object)
    write_workbook({"Data": frame}, tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx")["Data"][2]
    assert [cell.data_type for cell in cells[:6]] == ["s", "s", "s", "n", "b", "d"]
    assert read_texts(tmp_path / "a.xlsx", "a").frame.iloc[0].tolist() == row


@pytest.mark.parametrize("name", ["clusters.csv", "model/texts.csv"])
def test_an_output_never_overwrites_the_input(table, tmp_path, name):
    source = tmp_path / "out" / name
    source.parent.mkdir(parents=True)
    source.write_text(CONTENT, encoding="utf-8")
    (tmp_path / "link").symlink_to(tmp_path / "out")
    for folder in ("out", "link", "out/../out"):
        with pytest.raises(ValueError, match="would change the input"):
            Outputs(tmp_path / folder, table, [source])


def test_other_clashes_are_refused_before_anything_is_written(table, tmp_path):
    with pytest.raises(OSError, match="hoose another output_dir"):
        Outputs(tmp_path / "in.csv", table)
    model()["model"].save(tmp_path / "saved")
    with pytest.raises(ValueError, match="would change the input"):
        Outputs(tmp_path / "saved", table, [tmp_path / "saved"])
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "thesis.tex").touch()
    with pytest.raises(FileExistsError, match="thesis.tex"):
        Outputs(tmp_path, table)


def test_a_model_read_from_the_output_folder_stays_as_it_is(table, tmp_path):
    model(1)["model"].save(tmp_path / "model")
    before = contents(tmp_path / "model")
    with pytest.warns(TextWarning, match="left as it is"):
        Outputs(tmp_path, table, [tmp_path / "model"], spared=["model"]).write(COLUMNS, "", model(2))
    assert contents(tmp_path / "model") == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_outputs_whole(table, tmp_path, failure):
    def fail(folder):
        raise failure

    outputs = Outputs(tmp_path / "out", table, models=["model", "topic_model"])
    outputs.write(COLUMNS, "first", model(1) | model(1, "topic_model"))
    before = contents(tmp_path / "out")
    with pytest.raises(type(failure), match="^$|Cannot write to .*out .No space left"):
        outputs.write({"cluster": [5, 5]}, "second", model(2) | {"topic_model": SimpleNamespace(save=fail)})
    assert contents(tmp_path / "out") == before
    with pytest.warns(TextWarning, match="topic_model is not from this run"):
        Outputs(tmp_path / "out", table).write(COLUMNS, "third", model(3))


@pytest.mark.parametrize("text", ["a\rb", "c\r\nd", "_x005F\r _x000D_", "x\r\n" * 9000], ids=range(4))
def test_a_carriage_return_comes_back_from_a_workbook(tmp_path, text):
    write_workbook({"Data": pd.DataFrame({"text": [text]})}, tmp_path / "a.xlsx")
    assert read_texts(tmp_path / "a.xlsx").frame["text"][0] == text
    if "_x" not in text:  # openpyxl leaves Excel's escapes as they are
        assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["A2"].value == text


def test_a_text_too_long_for_a_cell_is_announced(tmp_path):
    with pytest.warns(TextWarning, match="whole only in the CSV"):
        write_workbook({"Data": pd.DataFrame({"text": ["a" * 40_000]})}, tmp_path / "a.xlsx")


TEXTS = ["=1+1", "- slow app", "'=2+2", "'tis late again", "@bob was rude to me", "#N/A"]
RESULTS = {
    "cluster": [0, 0, 0, 1, 1, 1],
    "cluster_name": ["+sums"] * 3 + ["late"] * 3,
    "confidence": [0.5] * 6,
    "your_theme": [None] * 6,
}


@pytest.fixture
def exported(tmp_path):
    """A workbook with a `cluster` of its own, and the folder of its outputs."""
    frame = pd.DataFrame({"cluster": list("uvwxyz"), "Day": datetime.date(2024, 1, 5), "@said": TEXTS})
    write_workbook({"Data": frame}, tmp_path / "in.xlsx")
    with warnings.catch_warnings(action="ignore"):
        table = read_texts(tmp_path / "in.xlsx")
        counts = pd.DataFrame({"@said": ["+sums", "late"], "texts": [3, 3]})
        outputs = Outputs(tmp_path / "out", table, tables=["questions"])
        outputs.write(RESULTS, "", {}, {"counts": counts, "questions": frame[["@said"]]}, ["+sums", "a, b"])
    return table, tmp_path / "out"


@pytest.mark.filterwarnings("ignore:Cells of")
@pytest.mark.parametrize("name", ["clusters.csv", "clusters.xlsx", "questions.csv", "questions.xlsx"])
def test_an_export_reads_back_with_the_same_texts(exported, name):
    table, folder = exported
    assert table.texts == ["=1+1", "- slow app", "=2+2", "'tis late again", "@bob was rude to me", ""]
    assert read_texts(folder / name, "@said").texts == table.texts
    if name.startswith("clusters"):
        assert read_texts(folder / name).texts == table.texts


def test_dates_errors_and_counts_are_exported_as_they_came(exported):
    assert rows_of(exported[1] / "clusters.csv")[-1][:3] == ["z", "2024-01-05", "#N/A"]
    counts = openpyxl.load_workbook(exported[1] / "clusters.xlsx")["Cluster counts"]
    assert list(counts.values) == [("@said", "texts"), ("+sums", 3), ("late", 3)]


def test_a_workbook_offers_the_themes_in_a_drop_down_that_takes_other_names_too(exported):
    book = openpyxl.load_workbook(exported[1] / "clusters.xlsx")
    [rule] = book["Data"].data_validations.dataValidation
    assert (book["Data"]["G1"].value, str(rule.sqref), rule.showErrorMessage) == (
        "your_theme",
        "G2:G7",
        False,
    )
    title, cells = rule.formula1.split("!")
    assert [cell.value for (cell,) in book[title.strip("'")][cells]] == ["+sums", "a, b"]


@pytest.mark.parametrize(("amount", "confidence"), [("1,5", "0,75"), ("15", "0.75")])
def test_a_file_with_semicolons_comes_back_with_them(tmp_path, amount, confidence):
    (tmp_path / "in.csv").write_text(f'amount;text\n{amount};"ok;=1+1;"\n2;late, cold\n')
    path = Outputs(tmp_path, read_texts(tmp_path / "in.csv", "text")).write(COLUMNS, "", {})[0]
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=";"))
    assert rows[1] == [amount, "ok;=1+1;", "0", "'+sums", confidence] and rows[2][1] == "late, cold"


def test_many_emoji_are_cut_to_a_cell_and_an_early_date_is_kept(tmp_path):
    frame = pd.DataFrame({"text": ["😡" * 20_000], "day": [datetime.date(1850, 3, 4)]})
    with pytest.warns(TextWarning, match="whole only in the CSV"):
        write_workbook({"Data": frame}, tmp_path / "a.xlsx")
    assert read_texts(tmp_path / "a.xlsx", "text").frame.iloc[0].tolist() == ["😡" * 16_383, "1850-03-04"]


def test_a_file_that_a_spreadsheet_holds_is_named_early_and_no_output_is_replaced(exported, monkeypatch):
    (table, folder), replace = exported, os.replace

    def as_on_windows(source, target):
        if folder / "clusters.xlsx" in (source, target):
            raise PermissionError(13, "Access is denied", str(source), None, str(target))
        replace(source, target)

    outputs, before = Outputs(folder, table), contents(folder)
    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.raises(PermissionError, match="^Close clusters.xlsx"):
        Outputs(folder, table)
    with pytest.raises(PermissionError, match="^Close clusters.xlsx"), pytest.warns(TextWarning):
        outputs.write(RESULTS | {"cluster": [9] * 6}, "new", model())
    assert contents(folder) == before


def test_a_users_own_columns_of_all_three_names_are_kept():
    own = {
        "text": ["a", "b"],
        "cluster": ["1", "2"],
        "cluster_name": ["N", "S"],
        "confidence": ["high", "low"],
    }
    with pytest.warns(TextWarning, match="It is kept"):
        result = with_columns(pd.DataFrame(own), COLUMNS)
    assert result.to_dict("list") == own | {f"{name}_2": values for name, values in COLUMNS.items()}


def test_a_further_table_never_overwrites_an_input(table, tmp_path):
    (tmp_path / "questions.csv").touch()
    with pytest.raises(ValueError, match="would change the input"):
        Outputs(tmp_path, table, [None, tmp_path / "questions.csv"], tables=["questions"])


def test_a_surveys_header_rows_are_exported(tmp_path):
    (tmp_path / "in.csv").write_text('Q2\nWhy?\n"{""ImportId"":""QID2""}"\nlate\ncold\n')
    with pytest.warns(TextWarning, match="header"):
        Outputs(tmp_path, read_texts(tmp_path / "in.csv")).write(COLUMNS, "", {})
    assert rows_of(tmp_path / "headers.csv")[1] == ["Q2", "Q2", "Why?", '{"ImportId":"QID2"}']
    assert [row[0] for row in rows_of(tmp_path / "clusters.csv")] == ["Q2", "late", "cold"]


KILLED = """
import os, sys, types
from shorttext_core import read_texts
from shorttext_core.io.atomic import atomic_folder
from shorttext_core.report.export import Outputs

def save(folder):
    with atomic_folder(folder) as draft:
        (draft / "texts").write_text("private")
        os._exit(9)

table = read_texts(sys.argv[1], "text")
outputs = Outputs(sys.argv[2], table, models=["model", "topic_model"])
outputs.write({}, "", {"topic_model": types.SimpleNamespace(save=save)}, {"questions": table.frame})
"""


def test_the_drafts_of_a_killed_run_are_cleared_by_the_next(table, tmp_path):
    folder = tmp_path / "out"
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "in.csv", folder]).returncode == 9
    assert b"private" in contents(folder).values()
    (folder / ".report-20240105.html").write_text("someone's own")
    Outputs(folder, table).write(COLUMNS, "", model())
    names = {path.name for path in folder.iterdir()}
    assert names == {"clusters.csv", "report.html", "model", ".report-20240105.html"}


def test_a_second_run_in_the_folder_waits_for_the_first(table, tmp_path):
    outputs = Outputs(tmp_path / "out", table)
    second = threading.Thread(target=outputs.write, args=({"cluster": [2, 2]}, "second", model(2)))

    def save_slowly(folder):
        second.start()
        second.join(0.5)
        model(1)["model"].save(folder)

    outputs.write({"cluster": [1, 1]}, "first", {"model": SimpleNamespace(save=save_slowly)})
    second.join()
    together = contents(tmp_path / "out")
    outputs.write({"cluster": [2, 2]}, "second", model(2))
    assert contents(tmp_path / "out") == together
