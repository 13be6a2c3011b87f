import copy

import pandas as pd
import pytest

from shorttext_core import ThemeModel
from shorttext_core.report import codebook as codebooks
from shorttext_core.report.codebook_sheet import apply_codebook, codebook_sheet, rename, restored

pytestmark = pytest.mark.filterwarnings("ignore::shorttext_core.TextWarning")

NAMES = {"Parking": "", "Food, drink": "", "Café": ""}
DESCRIBED = {"Parking": "spaces: their cost", "Food, drink": "", "Café": "the coffee"}
ROWS = 'Parking,spaces: their cost\n"Food, drink",\nCafé,the coffee\n'
LABELS = {"Labels": "wrong or missing", "Parking": ""}


def read_codebook(themes):
    return {one.name: one.description for one in codebooks.read_codebook(themes)}


@pytest.mark.parametrize(
    ("name", "content", "codebook"),
    [
        ("a.txt", "Parking\n\nFood, drink\r\n Café \n", NAMES),
        ("a.txt", "Themes\n1. Parking\n- Food, drink\nCafé", NAMES),
        ("a.txt", "Parking: spaces: their cost\nFood, drink\nCafé\tthe coffee", DESCRIBED),
        ("a.txt", "Parking\xa0:\xa0spaces: their cost\nFood, drink\nCafé：the coffee", DESCRIBED),
        ("a.txt", "Access: parking\nAccess: phones", {"Access: parking": "", "Access: phones": ""}),
        ("a.csv", 'Parking\n"Food, drink"\nCafé\n', NAMES),
        ("a.csv", ROWS, DESCRIBED),
        ("a.csv", f"Theme name,Description\n{ROWS}", DESCRIBED),
        ("a.csv", f"Our codebook,\n,\nTheme,Definition\n{ROWS}", DESCRIBED),
        ("a.csv", "Description;Code;Theme\nspaces: their cost;A;Parking\n;B;Food, drink\nthe coffee;C;Café", DESCRIBED),
        ("a.csv", "1;Parking\n2;Food, drink\n3;Café\n", NAMES),
        ("a.txt", "Labels: wrong or missing\nParking", LABELS),
        ("a.csv", "Labels,wrong or missing\nParking,", LABELS),
        ("a.txt", "# Codebook, May\n#made by: Jo\nLabels: wrong or missing\nParking", LABELS),
        ("a.csv", f"# Our codebook\n# May, 2024, v2\n{ROWS}", DESCRIBED),
        ("a.csv", f"# Our codebook\n#\nTheme,What it covers\n{ROWS}", DESCRIBED),
        ("a.txt", "#metoo: posts on it\n#fail", {"#metoo": "posts on it", "#fail": ""}),
        ("a.csv", "#,Theme,Description\n1,Café,the coffee", {"Café": "the coffee"}),
        ("a.csv", f"```csv\nTheme,Description\n{ROWS}Total,\n```", DESCRIBED),
        ("a.json", '["Parking", "Food, drink", "Café"]', NAMES),
        ("a.json", '{"Parking": "spaces: their cost", "Food, drink": null, "Café": "the coffee"}', DESCRIBED),
        ("a.json", '[{"description": "the coffee", "name": "Café"}]', {"Café": "the coffee"}),
    ],
)  # fmt: skip
def test_a_codebook_as_people_save_it(name, content, codebook, tmp_path):
    (tmp_path / name).write_text(content, encoding="utf-8-sig")
    assert list(read_codebook(str(tmp_path / name)).items()) == list(codebook.items())


def test_a_codebook_in_a_workbook(tmp_path):
    pd.DataFrame(DESCRIBED.items(), columns=["Theme", "Description"]).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    assert read_codebook(tmp_path / "a.xlsx") == DESCRIBED


@pytest.mark.parametrize(
    "themes", ['Parking, "Food, drink",Café,', "Parking; Food, drink; Café", list(NAMES)]
)
def test_a_codebook_on_one_line(themes):
    assert read_codebook(themes) == NAMES


def test_a_mistake_is_named(tmp_path):
    (tmp_path / "empty.csv").touch()
    with pytest.raises(ValueError, match="empty.csv: it is empty"):
        read_codebook(tmp_path / "empty.csv")
    with pytest.raises(FileNotFoundError, match="no codebook .*themse.csv"):
        read_codebook("themse.csv")
    with pytest.raises(ValueError, match="lists 'PARKING' twice"):
        read_codebook("Parking, Food, PARKING")
    with pytest.raises(ValueError, match="names no theme"):
        read_codebook(" , ")


@pytest.fixture(scope="module")
def fitted():
    texts = ["cold soup", "no parking spaces", "the nurse was rude", "a long wait"]
    themes = {"Żywność": "meals", "Parking": "", "Staff": "their manner", "Waiting": ""}
    model = ThemeModel(themes, verbose=False).fit(texts)
    return model, codebook_sheet(model.describe(texts).themes)


@pytest.fixture
def model(fitted):
    return copy.copy(fitted[0])


@pytest.fixture
def sheet(fitted):
    return fitted[1].copy()


@pytest.fixture
def feed_back(model, tmp_path):
    def apply(frame, **saving):
        frame.to_csv(tmp_path / "codebook.csv", index=False, **saving)
        return apply_codebook(model, restored(codebooks.read_codebook(tmp_path / "codebook.csv")))

    return apply


def test_lost_letters_and_deleted_columns_edit_nothing(sheet, feed_back):
    assert not feed_back(sheet, encoding="cp1252", errors="replace")
    assert not feed_back(sheet.drop(columns=["description", "broad_theme"]))


def test_an_older_sheet_undoes_no_edit(model, sheet, feed_back):
    rename(model, {"Parking": "Cars", "3": "Staff", "żywność": "(no theme)"})
    model.add_theme("Noise").edit_theme("Staff", description="nurses")
    assert not feed_back(sheet)
    assert model.descriptions_ == {"Cars": "", "Staff": "nurses", "Noise": ""}


def test_two_names_may_be_swapped_and_a_copied_row_adds_a_theme(model, sheet, feed_back):
    sheet.loc[[1, 3], "theme"] = "Waiting", "Parking"
    assert feed_back(pd.concat([sheet.loc[[2]].assign(theme="Noise"), sheet]))
    assert model.themes_ == ["Żywność", "Waiting", "Staff", "Parking", "Noise"]


def test_names_sorted_alone_and_another_models_sheet_are_refused(model, sheet, feed_back):
    with pytest.raises(ValueError, match="sorted without"):
        feed_back(sheet.assign(theme=sorted(sheet["theme"])))
    other = pd.DataFrame(
        {"name": ["Staff"], "description": "", "parent_name": "", "size": 1, "keywords": [[]]}
    )
    with pytest.raises(ValueError, match="came from another model"):
        feed_back(codebook_sheet(other))
    assert len(model.themes_) == 4
