import pandas as pd
import pytest

from shorttext_core import TextWarning
from shorttext_core.io.tables import TextTable
from shorttext_core.report.audit_sheet import audit_sheet, audited_labels, read_audit
from shorttext_core.report.label_cells import ThemeNames
from shorttext_core.report.masking import mask
from shorttext_core.report.row_keys import KEY

TEXTS = ["cold soup", "no spaces", "cold soup", "ring 020 7946 0958", "rude", "fine"]
THEMES = ThemeNames(["Food", "Parking"], {"Cars": "Parking"}, multi_label=True)
CELLS = {2: "Food", 1: "Cars; food", 0: "Food", 3: "(no theme)"}
LABELS = {0: ["Food"], 1: ["Parking", "Food"], 2: ["Food"], 3: [], 4: None}


@pytest.fixture
def sheet():
    return audit_sheet(list(map(mask, TEXTS)), [2, 1, 0, 3, 4], CELLS)


@pytest.fixture
def read(tmp_path):
    def labels(frame, texts=TEXTS):
        frame.to_csv(tmp_path / "audit.csv", index=False)
        table = TextTable(texts, pd.DataFrame({"Comment": texts}), ["Comment"])
        return audited_labels(read_audit(tmp_path / "audit.csv", table), THEMES)

    return labels


def test_it_comes_back_in_the_order_of_the_draw_with_each_copy_as_a_row(sheet, read):
    assert list(sheet) == ["row", "text", "your_theme", KEY]
    assert list(read(sheet.sort_values("text")).items()) == list(LABELS.items())


def test_the_input_may_have_been_sorted(sheet, read):
    assert read(sheet, TEXTS[::-1]) == {5 - row: names for row, names in LABELS.items()}


@pytest.mark.parametrize("texts", [TEXTS[:5], [*TEXTS, "one more"], ["cold soup", "June's"]])
def test_an_audit_of_another_file_is_refused(sheet, read, texts):
    with pytest.raises(ValueError, match="drawn from another file.*says nothing of its shares"):
        read(sheet, texts)


def test_deleted_and_added_rows_are_reported(sheet, read):
    with pytest.warns(TextWarning, match="2 of the 5 rows were deleted"):
        assert len(read(sheet[:3])) == 3
    with pytest.warns(TextWarning, match="not drawn at random"):
        assert read(pd.concat([sheet, pd.DataFrame({"text": ["fine"], "your_theme": ["Food"]})])) == LABELS


def test_a_name_that_the_model_lacks_opens_no_theme(sheet, read):
    with pytest.warns(TextWarning, match="names 'Staff', which the model lacks"):
        assert read(sheet.replace("", "Staff"))[4] == []


def test_a_table_of_ones_own_is_taken_on_trust(read):
    with pytest.warns(TextWarning, match="only if its rows were drawn at random"):
        assert read(pd.DataFrame({"Comment": ["no spaces"], "Theme": ["Parking"]})) == {1: ["Parking"]}


def test_an_empty_audit_and_another_sheet_are_refused(sheet, read):
    with pytest.raises(ValueError, match="holds no labels"):
        read(sheet.assign(your_theme=""))
    with pytest.raises(ValueError, match="no random sample"):
        read(sheet.replace("^v1a", "v1q", regex=True))
