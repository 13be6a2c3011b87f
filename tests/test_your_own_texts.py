"""Chapter 11 through the papermill command that the manual gives. Each run is slow, so each covers much."""

import datetime
import subprocess
import sys
from pathlib import Path

import nbformat
import openpyxl
import pandas as pd
import pytest

from shorttext_core import COTC, LCSNTM

NOTEBOOK = Path(__file__).parent.parent / "notebooks" / "11_your_own_texts.ipynb"
SECRETS = ("jo.bloggs@example.com", "7946 0958")
ODD_TEXTS = ["=1+1", "<script>alert(1)</script> $5 and $6", 404, None, "n/a", "No comment", "-"]


def papermill(folder, **parameters):
    arguments = [part for name, value in parameters.items() for part in ("-p", name, str(value))]
    command = [sys.executable, "-m", "papermill", NOTEBOOK, "out.ipynb", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def cell_outputs(folder):
    cells = nbformat.read(folder / "out.ipynb", 4).cells
    return [output for cell in cells for output in cell.get("outputs", [])]


def read_csv(path, sep=","):
    return pd.read_csv(path, sep=sep, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def survey(four_topics):
    texts, labels = four_topics[0][::2], four_topics[1][::2]
    texts = [f"{SECRETS[0]} 020 {SECRETS[1]} {text}" if n % 4 == 0 else text for n, text in enumerate(texts)]
    texts = [*texts, texts[1], *ODD_TEXTS]
    return pd.DataFrame(
        {
            "id": [f"{n:05}" for n in range(len(texts))],
            "When": [datetime.date(2024, 1 + n % 6, 1 + n % 28) for n in range(len(texts))],
            "2024": texts,
            "cluster": [*map(str, labels), *[None] * (len(texts) - len(labels))],
            "country": "NA",
        }
    )


@pytest.fixture(scope="module")
def first_run(survey, tmp_path_factory):
    """A workbook with a title and two sheets, through every option of a fit."""
    folder = tmp_path_factory.mktemp("survey")
    with pd.ExcelWriter(folder / "survey.xlsx") as writer:
        survey.head(5).to_excel(writer, sheet_name="Pilot", index=False)
        survey.to_excel(writer, sheet_name="7", index=False, startrow=2)
        writer.sheets["7"]["A1"] = "Customer survey"
    process = papermill(
        folder,
        input_path="survey.xlsx",
        sheet=7,
        text_column=2024,
        output_dir=2025,
        label_column="CLUSTER",
        breakdown_column="when, country",
        title="Our survey",
        n_topics=3,
        mask="true",
        verbatim="false",
    )
    assert process.returncode == 0, process.stderr
    return folder


def test_the_table_comes_back_with_its_clusters(first_run, survey):
    result = read_csv(first_run / "2025" / "clusters.csv")
    weights = [f"topic_{n}_weight" for n in range(3)]
    released = ["cluster_2", "cluster_name", "confidence", "topic", "topic_name"]
    further = [
        "broad_theme",
        "second_cluster",
        "second_cluster_name",
        "fits_no_theme",
        "your_theme",
        "shorttext_key",
    ]
    assert list(result.columns) == [*survey.columns, *released, *weights, *further]
    assert result[weights][:-4].astype(float).sum(axis=1).tolist() == pytest.approx(
        [1] * (len(result) - 4), abs=1e-3
    )
    expected = survey.fillna("").map(str).replace("=1+1", "'=1+1")
    assert result[survey.columns].to_numpy().tolist() == expected.to_numpy().tolist()

    clusters, confidence = result["cluster_2"].astype(int), result["confidence"].astype(float)
    assert (clusters[-4:] == -1).all() and (clusters[:-4] >= 0).all() and clusters.nunique() > 2
    assert (confidence[-4:] == 0).all() and confidence[:-4].between(0, 1, "right").all()
    assert clusters[1] == clusters[len(survey) - len(ODD_TEXTS) - 1]

    cells = openpyxl.load_workbook(first_run / "2025" / "clusters.xlsx")["7"]
    assert [cell.value for cell in cells["F"][1:]] == clusters.tolist()
    assert {cell.data_type for cell in cells["C"] if cell.value == "=1+1"} == {"s"}


def test_the_saved_models_agree_with_the_table(first_run):
    result = read_csv(first_run / "2025" / "clusters.csv")
    model = COTC.load(first_run / "2025" / "model")
    assert model.labels_.tolist() == result["cluster_2"].astype(int).tolist()
    assert len(LCSNTM.load(first_run / "2025" / "topic_model").keywords()) == 3


def test_the_report_has_every_section_that_was_asked_for(first_run):
    report = (first_run / "2025" / "report.html").read_text(encoding="utf-8")
    for part in (
        'id="breakdown"',
        'id="breakdown-2"',
        ">Our survey</h1>",
        "Jun 2024",
        'id="scores"',
        'id="topics"',
        'id="aside"',
        "[email] [number]",
    ):
        assert part in report
    assert "<script>alert(1)" not in report


def test_masking_covers_everything_but_the_table(first_run):
    files = [first_run / "out.ipynb", *(first_run / "2025").rglob("*.*")]
    pieces = [*SECRETS, "bloggs"]
    leaks = {file.name for file in files if any(piece.encode() in file.read_bytes() for piece in pieces)}
    assert leaks - {"clusters.xlsx"} == {"clusters.csv"}


def test_the_page_has_notes_and_no_noise(first_run):
    outputs = cell_outputs(first_run)
    assert {output.output_type for output in outputs} == {"display_data"}
    shown = "".join(output.data.get("text/html", "") for output in outputs)
    assert "Row 3 was read as the header" in shown and "cluster_2" in shown
    assert shown.count("texts were set aside") == 1


def test_a_saved_model_assigns_a_new_file_with_its_edits_and_an_answer(first_run, survey, tmp_path):
    model = COTC.load(first_run / "2025" / "model")
    model.merge_clusters([0, 1], name="Mine, renamed").save(tmp_path / "saved")
    rows = [row for row in range(len(survey)) if SECRETS[0] not in str(survey["2024"][row])][::-1]
    new = pd.DataFrame({"Subject": "", "Description": survey["2024"][rows], "code": "=A1"})
    new.to_csv(tmp_path / "new.csv", index=False, sep=";", encoding="utf-16")
    pd.DataFrame({"text": ["=1+1"], "Mine": ["Sums"]}).to_csv(tmp_path / "answers.csv", index=False)
    steering = {"model_path": "saved", "answers_path": "answers.csv", "answers_column": "mine"}
    process = papermill(
        tmp_path, input_path="new.csv", text_column="subject,description", verbatim=True, **steering
    )
    assert process.returncode == 0, process.stderr
    result = read_csv(tmp_path / "output" / "clusters.csv", ";")
    assert result["cluster_name"][result["Description"] == "=1+1"].tolist() == ["Sums"]
    stayed = result["cluster_name"] != "Sums"
    assert result["cluster"][stayed].astype(int).tolist() == model.labels_[rows][stayed].tolist()
    assert stayed.mean() > 0.9
    assert set(result["cluster_name"][result["cluster"] == "0"]) == {"Mine, renamed"}
    assert set(result["code"]) == {"=A1"}
