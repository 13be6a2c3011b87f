import csv
import datetime
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from shorttext_core import read_texts
from shorttext_core._inputs import TextWarning
from shorttext_core.io.models import save_model
from shorttext_core.report.export import Outputs, formula_safe, with_columns, write_workbook

CONTENT = 'zip,country,day,@by,text\n00123,NA,2024-01-05,-5,=1+1\n1.10,,x,-,"two\nlines, café"\n'
COLUMNS = {"cluster": [0, -1], "cluster_name": ["+sums", "(no answer)"], "confidence": [0.75, 0.0]}


def model(value=0):
    return SimpleNamespace(save=lambda folder: save_model(folder, "COTC", {}, {"a": np.array([value])}))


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
    outputs = Outputs(tmp_path / "out", table)
    paths = outputs.write(COLUMNS, "<p>", model(), verbatim=True)
    assert [path.name for path in paths] == ["clusters.csv", "report.html", "model"]
    verbatim = rows_of(paths[0])
    assert [row[:5] for row in verbatim] == rows_of(tmp_path / "in.csv")
    assert [row[5:] for row in verbatim] == [
        list(COLUMNS),
        ["0", "+sums", "0.75"],
        ["-1", "(no answer)", "0.0"],
    ]

    outputs.write(COLUMNS, "<p>", model())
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
    write_workbook(frame, tmp_path / "a.xlsx", "Data")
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
            Outputs(tmp_path / folder, table, input_path=source)


def test_other_clashes_are_refused_before_anything_is_written(table, tmp_path):
    with pytest.raises(OSError, match="Choose another output_dir"):
        Outputs(tmp_path / "in.csv", table)
    model().save(tmp_path / "saved")
    with pytest.raises(ValueError, match="would change the input"):
        Outputs(tmp_path / "saved", table, model_path=tmp_path / "saved")
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "thesis.tex").touch()
    with pytest.raises(FileExistsError, match="thesis.tex"):
        Outputs(tmp_path, table)


def test_a_model_read_from_the_output_folder_stays_as_it_is(table, tmp_path):
    model(1).save(tmp_path / "model")
    before = contents(tmp_path / "model")
    with pytest.warns(TextWarning, match="left as it is"):
        Outputs(tmp_path, table, model_path=tmp_path / "model").write(COLUMNS, "", model(2))
    assert contents(tmp_path / "model") == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_outputs_whole(table, tmp_path, failure):
    def fail(folder):
        raise failure

    outputs = Outputs(tmp_path / "out", table, has_topics=True)
    outputs.write(COLUMNS, "first", model(1), model(1))
    before = contents(tmp_path / "out")
    with pytest.raises(type(failure)):
        outputs.write({"cluster": [5, 5]}, "second", model(2), SimpleNamespace(save=fail))
    assert contents(tmp_path / "out") == before
    with pytest.warns(TextWarning, match="topic_model is not from this run"):
        Outputs(tmp_path / "out", table).write(COLUMNS, "third", model(3))
