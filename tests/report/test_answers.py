"""Sheets as they come back from a spreadsheet, and the labels that they hold."""

from dataclasses import replace

import pandas as pd
import pytest

from shorttext_core import TextWarning
from shorttext_core.report.answers import place_labels, read_labels
from shorttext_core.report.label_cells import ThemeNames, Typed, join_names, split_names
from shorttext_core.report.masking import mask
from shorttext_core.report.row_keys import EXPORT, KEY, QUESTION, RowKey, digest, names_digest

TEXTS = ["my card broke", "a new card", "card declined", "=late parcel", "lost parcel", "my card broke"]
IDS = [0, 0, 0, 1, 1, 0]
THEMES = ThemeNames(["Cards", "Parcels"], ids={0: "Cards", 1: "Parcels"})
NAMES = ["Waiting time", "Doctor's manner", "Parking", "Food, drink", "Ward 1", "Żywność"]
CLINIC = ThemeNames(NAMES, {"Cars": "Parking", "Other": None}, dict(enumerate(NAMES)), multi_label=True)


def exported(texts=TEXTS, ids=IDS, names=THEMES.ids):
    keys = [
        str(RowKey(EXPORT, digest(text), n, ids.count(n), names_digest("All"), [names[n]]))
        for text, n in zip(texts, ids, strict=True)
    ]
    results = {
        "cluster": ids,
        "cluster_name": [names[n] for n in ids],
        "confidence": 0.9,
        "broad_theme": "All",
    }
    safe = [f"'{text}" if text[0] == "=" else text for text in texts]
    return pd.DataFrame({"Comment": safe, **results, "your_theme": "", KEY: keys})


@pytest.fixture(params=["with keys", "as first released"])
def export(request):
    return exported() if request.param == "with keys" else exported().drop(columns=KEY)


@pytest.fixture
def fed_back(tmp_path):
    def read(frame, name="sheet.csv", *, themes=THEMES, texts=TEXTS, column=None, **saving):
        if name.endswith("csv"):
            frame.to_csv(tmp_path / name, index=False, **saving)
        else:
            frame.to_excel(tmp_path / name, index=False)
        returned = read_labels(tmp_path / name, ["Comment"], column, themes, {0: 4, 1: 2})
        known, examples = place_labels(themes.read(returned.cells), texts)
        return {
            row: names for row, names in enumerate(known) if names is not None
        } | examples, returned.renamed

    return read


def meaning(*cells, themes=CLINIC):
    typed = [Typed("a text", cell, "a.csv", row) for row, cell in enumerate(cells, 2)]
    labels = themes.read(typed)
    return [labels.get(one) for one in typed]


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_labels_find_their_rows_in_a_sorted_export(export, fed_back, name):
    export.loc[3, "your_theme"], export.loc[0, "cluster_name"] = " Delays ", "Faults"
    assert fed_back(export[::-1], name) == ({0: ["Faults"], 3: ["Delays"], 5: ["Faults"]}, {})


def test_most_of_a_themes_rows_retyped_are_labels_also_in_an_excerpt(export, fed_back):
    export.loc[[0, 2, 5], "cluster_name"] = "Faults"
    assert fed_back(export) == fed_back(export.loc[[0, 2]]) == (dict.fromkeys([0, 2, 5], ["Faults"]), {})


def test_a_name_replaced_in_all_its_rows_is_a_new_name(export, fed_back):
    assert fed_back(export.replace("Parcels", "Post")) == ({}, {"Parcels": "Post"})


def test_a_theme_retyped_but_for_one_row_that_moves_is_renamed_and_not_left_empty(export, fed_back):
    export.loc[[0, 1, 5], "cluster_name"], export.loc[2, "cluster_name"] = "Plastic", "Parcels"
    labels, renamed = fed_back(export)
    assert renamed == {"Cards": "Plastic"} and labels[2] == ["Parcels"]


@pytest.mark.parametrize("today", ["Cards", "Everything"])
def test_an_export_from_before_a_merge_or_a_rename_holds_only_what_was_typed(export, fed_back, today):
    export.loc[1, "cluster_name"] = "Fees"
    merged = ThemeNames([today], {"Cards": today, "Parcels": today}, {0: today})
    assert fed_back(export, themes=merged) == ({1: ["Fees"]}, {})


def test_an_id_or_no_answer_typed_over_a_result_is_followed(export, fed_back):
    assert fed_back(export.assign(cluster=[0, 1, -1, 1, 1, 0])) == ({1: ["Parcels"], 2: []}, {})
    export.loc[4, "cluster_name"] = "(no answer)"
    assert fed_back(export) == ({4: []}, {})


def test_a_name_over_best_guess_is_followed_and_one_over_next_best_is_reported(fed_back):
    keys = [
        str(RowKey(QUESTION, digest(text), 0, 0, names_digest("Parcels"), ["Cards"])) for text in TEXTS[:3]
    ]
    guesses = {"best_guess": ["Fees", "Cards", "Cards"], "next_best": ["Parcels", "Post", "Parcels"]}
    with pytest.warns(TextWarning, match="under next_best in sheet.csv is not used, first in row 3"):
        labels, _ = fed_back(pd.DataFrame({"text": TEXTS[:3], "your_theme": "", **guesses, KEY: keys}))
    assert labels == {0: ["Fees"], 5: ["Fees"]}


def test_a_name_on_the_counts_sheet_is_reported(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        exported().assign(your_theme=["", "Fees", *[""] * 4]).to_excel(book, index=False)
        counts = pd.DataFrame({"cluster": [0, 1], "cluster_name": ["Cards", "Post"]})
        counts.to_excel(book, sheet_name="Cluster counts", index=False)
    with pytest.warns(TextWarning, match="'Post' on the sheet 'Cluster counts' is not used"):
        read_labels(tmp_path / "a.xlsx", ["Comment"], None, THEMES, {})


def test_retyped_headers_and_reformatted_numbers_change_nothing(fed_back):
    frame = exported(ids=[0, 0, -1, 1, 1, 0], names={**THEMES.ids, -1: "(no answer)"})
    frame["cluster"], frame.loc[1, "cluster_name"] = ["0.00", "0", "−1", "1,0", "1", "0"], "Fees"
    assert fed_back(frame.rename(columns=lambda head: head.replace("_", " ").title() + " "))[0] == {
        1: ["Fees"]
    }


def test_replace_all_in_a_multi_label_export_renames_the_theme(fed_back):
    themes = [["Cards"], ["Cards", "Parcels"], ["Parcels", "Cards"], ["Parcels"]]
    ids = [int(names[0] == "Parcels") for names in themes]
    keys = [str(RowKey(EXPORT, digest(TEXTS[row]), ids[row], 3, "", themes[row])) for row in range(4)]
    frame = pd.DataFrame({"Comment": TEXTS[:4], "cluster": ids, "cluster_name": [one[0] for one in themes]})
    frame["themes"], frame["theme: Cards"], frame["theme: Post"] = (
        list(map(join_names, themes)),
        [1, 1, 1, 0],
        [0, 1, 1, 1],
    )
    frame = frame.replace("Parcels", "Post", regex=True).assign(**{KEY: keys})
    assert fed_back(frame, themes=replace(THEMES, multi_label=True)) == ({}, {"Parcels": "Post"})


def test_the_themes_column_and_the_ticks_of_a_multi_label_export_are_followed(fed_back):
    frame = exported()
    frame.insert(5, "themes", frame["cluster_name"])
    for number, name in THEMES.ids.items():
        frame.insert(6, f"theme: {name}", (frame["cluster"] == number).astype(int))
    frame.loc[1, "themes"], frame.loc[2, "theme: Parcels"], frame.loc[3, "theme: Parcels"] = (
        "Cards; Fees",
        1,
        0,
    )
    labels, _ = fed_back(frame, themes=replace(THEMES, multi_label=True))
    assert {row: set(names) for row, names in labels.items()} == {
        1: {"Cards", "Fees"},
        2: {"Cards", "Parcels"},
        3: set(),
    }


@pytest.mark.parametrize(
    ("labelled", "other"),
    [
        ("The delivery service was 👍", "The delivery service was 👎"),
        ("I write C++", "I write C#"),
        ("Fine.", "Fine?"),
    ],
)
def test_a_label_reaches_its_own_row_only(fed_back, labelled, other):
    frame = pd.DataFrame({"text": [labelled], "theme": ["Cards"]})
    assert fed_back(frame, texts=[other])[0] == {labelled: ["Cards"]}
    assert fed_back(frame, texts=[other, labelled])[0] == {1: ["Cards"]}


def test_a_copied_row_with_another_text_does_not_label_the_first(fed_back):
    frame = exported().loc[[0, 1, 1]].reset_index(drop=True)
    frame.loc[2, ["Comment", "your_theme"]] = "a hidden fee", "Fees"
    assert fed_back(frame)[0] == {"a hidden fee": ["Fees"]}


def test_columns_sorted_without_their_keys_are_refused(fed_back):
    frame = exported().assign(your_theme="Cards", Comment=TEXTS[::-1])
    with pytest.raises(ValueError, match="sorted without the others"):
        fed_back(frame)


@pytest.mark.parametrize("cell", ["?", "??", "n/a", "-", "skip", "NA", "nan", "TBD", "x", "Other"])
def test_a_remark_or_a_dropped_theme_is_no_label(cell):
    with pytest.warns(TextWarning, match="were ignored in 1 cell"):
        assert meaning(cell, "Parking") == [None, ["Parking"]]


@pytest.mark.filterwarnings("ignore:.* was read as")
@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("2", ["Parking"]),
        ("2.0", ["Parking"]),
        ("cars", ["Parking"]),
        ("DOCTOR’S  MANNER", ["Doctor's manner"]),
        ("waiting-time", ["Waiting time"]),
        ("Food & drink", ["Food, drink"]),
        ("Parking; Food, drink", ["Parking", "Food, drink"]),
        ("Parking, Waiting time", ["Parking", "Waiting time"]),
        ("Parking\nNoise;", ["Parking", "Noise"]),
        ("Ward 2", ["Ward 2"]),
        ("(no answer)", []),
        ("No theme", []),
    ],
)
def test_what_a_cell_means(cell, names):
    assert meaning(cell) == [names]


@pytest.mark.parametrize("opening", ["", '"', "“"])
@pytest.mark.parametrize(
    ("name", "typed"),
    [("“Kind, calm staff and…”", "kind, calm staff and"), ("“Where is it?”", "Where is it")],
)
def test_a_name_that_quotes_a_text_may_be_typed_without_its_marks(name, typed, opening):
    themes = ThemeNames([name, "Food"], drafts=[name], multi_label=True)
    cell = opening + typed + opening.replace("“", "”")
    assert meaning(cell, f"Food; {cell}", name, themes=themes) == [[name], ["Food", name], [name]]
    assert meaning(cell, themes=ThemeNames(["Staff"], {name: "Staff"})) == [["Staff"]]


@pytest.mark.parametrize("cell", ["Waiting", "Parkng", "Wait", "17", "Parking, Noise"])
def test_a_slip_stops_the_run_and_is_listed(cell):
    with pytest.raises(ValueError, match=f"unclear: {cell!r} in row 2 of a.csv"):
        meaning(cell)


def test_several_themes_need_multi_label():
    with pytest.raises(
        ValueError, match="names several themes. Keep one, or allow several with multi_label=True"
    ):
        meaning("Parking; Ward 1", themes=replace(CLINIC, multi_label=False))


@pytest.mark.parametrize("names", [[], ["A"], ["A; B", 'The "C"', '"D" first', "E, F"]])
def test_joined_names_split_again(names):
    assert split_names(join_names(names)) == names


@pytest.mark.filterwarnings("ignore:.* was read as")
def test_a_sheet_saved_in_a_code_page_that_lacks_its_letters_loses_nothing(fed_back):
    texts, names = (
        ["Еда холодная", "Суп холодный", "Чай остыл", "Нет мест", "Café was shut"],
        {0: "Żywność", 1: "Cars"},
    )
    frame = exported(texts, [0, 0, 0, 1, 1], names).assign(your_theme=["", "Cars", "", "Żywność", ""])
    themes = ThemeNames([*names.values()], ids=names)
    read = fed_back(frame, themes=themes, texts=texts, encoding="cp1252", errors="replace")
    assert read == ({1: ["Cars"], 3: ["Żywność"]}, {})


def test_any_table_of_texts_and_themes_will_do(fed_back):
    frame = pd.DataFrame({"text": ["lost  parcel"], "Theme": ["Post"], "Mine": ["Lost"]})
    assert fed_back(frame)[0] == {4: ["Post"]} and fed_back(frame, column="mine")[0] == {4: ["Lost"]}
    assert fed_back(frame.rename(columns={"Mine": "Your Theme"}))[0] == {4: ["Lost"]}
    with pytest.raises(ValueError, match="answers_column .* no column 'Yours'.*'Mine'"):
        fed_back(frame, column="Yours")


def test_a_sheet_with_no_texts_is_refused_unless_it_has_keys(fed_back):
    frame = pd.DataFrame({"row": range(12), "your_theme": list("ABCDEFGHIJKL"), "best_guess": "Late parcels"})
    with pytest.raises(ValueError, match="no column of texts"):
        fed_back(frame)
    assert fed_back(exported().assign(your_theme=["", "Fees", *[""] * 4])[["your_theme", KEY]])[0] == {
        1: ["Fees"]
    }


def test_a_sheet_with_no_labels_says_where_they_go(export, fed_back):
    with pytest.raises(ValueError, match="sheet.csv holds no labels. Type themes under 'your_theme'"):
        fed_back(export)


def test_a_sheet_of_a_later_format_is_refused(fed_back):
    with pytest.raises(ValueError, match="sheet.csv .*format"):
        fed_back(exported().replace("^v1", "v2", regex=True))


def test_two_labels_for_one_text_name_both_rows(export, fed_back):
    export.loc[[0, 5], "your_theme"] = "Faults", "FAULTS "
    assert fed_back(export)[0][5] == ["Faults"]
    export.loc[5, "your_theme"] = "Fees"
    with pytest.raises(ValueError, match="'Faults' in row 2 of sheet.csv and 'Fees' in row 7 of sheet.csv"):
        fed_back(export)


def test_a_masked_or_damaged_text_with_no_key_is_found_if_it_fits_one_row():
    texts = ["write to jo@example.com", "the parcel came late 😡", "so 👍", "so 👎"]
    labels = {Typed(text, "A", "a.csv", 2): ["A"] for text in (mask(texts[0]), "the parcel came late ??")}
    assert place_labels(labels, texts) == ([["A"], ["A"], None, None], {})
    with pytest.raises(ValueError, match="has lost letters, and fits several rows"):
        place_labels({Typed("so ??", "A", "a.csv", 2): ["A"]}, texts)


def test_a_label_beside_no_text_is_reported(fed_back):
    with pytest.warns(TextWarning, match="1 label beside no text .* 'Fees' in row 3"):
        assert fed_back(pd.DataFrame({"text": ["lost parcel", ""], "theme": ["", "Fees"]}))[0] == {}


def test_the_questions_of_a_file_with_no_header(tmp_path):
    (tmp_path / "q.csv").write_text(
        "row,text,your_theme,best_guess,next_best\n6,lost parcel,Post,Cards,Parcels\n"
    )
    [cell] = read_labels(tmp_path / "q.csv", ["column 1"], None, THEMES, {}).cells
    assert (cell.text, cell.cell) == ("lost parcel", "Post")


def test_texts_with_one_long_opening_are_told_apart():
    texts = [f"<style>{'p {margin: 0} ' * 300}</style>{text}" for text in TEXTS[:2]]
    assert place_labels({Typed(texts[1], "A", "a.csv", 3): ["A"]}, texts)[0] == [None, ["A"]]
