from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from shorttext_core import TextWarning, read_texts
from shorttext_core.report.answers import Answer, answers_in, known_themes, read_answers
from shorttext_core.report.masking import mask

TEXTS = ["my card broke", "a new card", "card declined", "=late parcel", "lost parcel", "my card broke"]
MODEL = SimpleNamespace(cluster_names_={0: "Cards", 1: "Parcels"}, labels_=np.array([0, 0, 0, 1, 1, 0]))


@pytest.fixture
def export():
    names = [MODEL.cluster_names_[cluster] for cluster in MODEL.labels_]
    columns = {"cluster": MODEL.labels_, "cluster_name": names, "confidence": 0.9, "your_theme": ""}
    return pd.DataFrame({"Comment": [f"'{text}" if text[0] == "=" else text for text in TEXTS], **columns})


@pytest.fixture
def fed_back(tmp_path):
    def read(frame, name="sheet.csv", **options):
        getattr(frame, "to_csv" if name.endswith("csv") else "to_excel")(tmp_path / name, index=False)
        answers, renamed = read_answers(tmp_path / name, ["Comment"], **options)
        return known_themes(answers, TEXTS)[0], renamed

    return read


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_answers_find_their_rows_in_a_sorted_export(export, fed_back, name):
    export.loc[3, "your_theme"], export.loc[0, "cluster_name"] = " Delays ", "Faults"
    assert fed_back(export[::-1], name) == (["Faults", None, None, "Delays", None, "Faults"], {})


def test_the_model_tells_typed_names_from_its_own(export, fed_back):
    export.loc[[0, 2, 5], "cluster_name"] = "Faults"
    known = ["Faults", None, "Faults", None, None, "Faults"]
    assert fed_back(export, model=MODEL) == fed_back(export.loc[[0, 2]], model=MODEL) == (known, {})


def test_a_name_replaced_in_all_its_rows_is_a_new_name(export, fed_back):
    assert fed_back(export.replace("Parcels", "Post"), model=MODEL) == ([None] * 6, {"1": "Post"})


def test_any_table_of_texts_and_themes_will_do(fed_back):
    frame = pd.DataFrame({"text": ["lost  parcel"], "Theme": ["Post"], "Mine": ["Lost"]})
    assert fed_back(frame)[0][4] == "Post" and fed_back(frame, column="mine")[0][4] == "Lost"
    with pytest.raises(ValueError, match="answers_column .* no column 'Yours'.*'Mine'"):
        fed_back(frame, column="Yours")


def test_a_sheet_with_no_answers_says_where_they_go(export, fed_back):
    with pytest.raises(ValueError, match="sheet.csv holds no answers. Type themes under 'your_theme'"):
        fed_back(export, model=MODEL)


def test_two_themes_for_one_text_name_both_rows(export, fed_back):
    export.loc[[0, 5], "your_theme"] = "Faults", "FAULTS "
    assert fed_back(export)[0][5] == "Faults"
    export.loc[5, "your_theme"] = "Fees"
    with pytest.raises(ValueError, match="'Faults' in row 2 of sheet.csv and 'Fees' in row 7 of sheet.csv"):
        fed_back(export)


def test_a_masked_or_damaged_text_is_still_found():
    texts = ["write to jo@example.com", "the parcel came late 😡", "😡"]
    answers = [Answer(text, "A", "a.csv", 2) for text in (mask(texts[0]), "the parcel came late ??", "??")]
    assert known_themes(answers, texts) == (["A", "A", None], {"??": "A"})


def test_an_answer_beside_no_text_is_reported(export, tmp_path):
    export.loc[1, ["Comment", "your_theme"]] = "", "Fees"
    export.to_csv(tmp_path / "a.csv", index=False)
    table = read_texts(tmp_path / "a.csv", "Comment")
    with pytest.warns(TextWarning, match="1 answer beside no text .* 'Fees' in row 3"):
        assert known_themes(answers_in(table, "a.csv").answers, table.texts) == ([None] * 6, {})


def test_the_questions_of_a_file_with_no_header(tmp_path):
    (tmp_path / "q.csv").write_text(
        "row,text,your_theme,best_guess,next_best\n6,lost parcel,Post,Cards,Parcels\n"
    )
    assert read_answers(tmp_path / "q.csv", ["column 1"]).answers == [
        Answer("lost parcel", "Post", "q.csv", 2)
    ]


def test_texts_with_one_long_opening_are_told_apart():
    texts = [f"<style>{'p {margin: 0} ' * 300}</style>{text}" for text in TEXTS[:2]]
    assert known_themes([Answer(texts[1], "A", "a.csv", 3)], texts)[0] == [None, "A"]
