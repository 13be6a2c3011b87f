import csv
import datetime
import io
import json
import re
import subprocess
import sys
import warnings
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shorttext_core import read_texts
from shorttext_core._inputs import TextWarning
from shorttext_core.io.tables import limits

TEXTS = [
    "My card hasn't arrived, what now?",
    "The café charged me twice; £5.20 – please refund",
    'It says "declined" at the till',
    "App crashes when I open it\nand again after a restart",
    "",
    "NA",
    "Größe passt nicht, naïve question",
    "$5 and $6 for <script> and | pipes",
]
FRAME = pd.DataFrame(
    {"id": [f"{n:05}" for n in range(8)], "Date": [f"2024-01-{n + 10}" for n in range(8)], "Comment": TEXTS}
)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
RECORDS = FRAME.to_dict("records")
seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)
pytestmark = pytest.mark.filterwarnings("error::shorttext_core._inputs.TextWarning")


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def edited(book, pattern, replacement):
    """The bytes of a workbook, with its first sheet's XML as another program would write it."""
    before, after = io.BytesIO(), io.BytesIO()
    book.save(before)
    with zipfile.ZipFile(before) as source, zipfile.ZipFile(after, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name.endswith("sheet1.xml"):
                content, n_changes = re.subn(pattern, replacement, content)
                assert n_changes
            target.writestr(name, content)
    return after.getvalue()


ROWS = [list(FRAME.columns), *FRAME.to_numpy().tolist()]
FORMS = {
    "plain.csv": CSV,
    "CAPITALS.CSV": CSV,
    "windows.csv": CSV.replace("\n", "\r\n"),
    "doubled_return.csv": FRAME.to_csv(index=False, lineterminator="\r\r\n"),
    "old_mac.csv": FRAME.to_csv(index=False, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "decomposed.csv": CSV.replace("é", "e\u0301"),
    "semicolons.csv": FRAME.assign(Amount="12,5").to_csv(index=False, sep=";"),
    "pipes.csv": FRAME.to_csv(index=False, sep="|"),
    "excel_hint.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "all_quoted.csv": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "padded.csv": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "with_index.csv": FRAME[["Comment"]].to_csv(),
    "one_column.csv": FRAME[["Comment"]].to_csv(index=False),
    "blank_lines.csv": "\n" + CSV.replace("00002", "\n  \n00002") + ",,\n,,\n\n",
    "header_case.csv": CSV.replace("Comment", " COMMENT "),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "open_ended.csv": CSV.replace("Comment", "Comment,"),
    "tabs.tsv": FRAME.to_csv(index=False, sep="\t"),
    "unicode_text.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    **{f"{o}.json": FRAME.to_json(orient=o) for o in ("records", "columns", "index", "split", "table")},
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "wrapped.json": json.dumps({"count": 8, "result": {"tickets": RECORDS}}, indent=2),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\n"),
    "array.jsonl": json.dumps(RECORDS).encode("utf-8-sig"),
    "plain.xlsx": workbook(Data=ROWS).save,
    "offset.xlsx": workbook(Empty=[], Data=[[], *([None, *row] for row in ROWS)]).save,
    "wrong_size.xlsx": edited(workbook(Data=ROWS), rb'<dimension ref="[^"]*"', b'<dimension ref="A1:A2"'),
    "workbook.csv": workbook(Data=ROWS).save,
    "plain.parquet": FRAME.to_parquet,
    "indexed.parquet": FRAME.set_index("id").astype({"Comment": "category"}).to_parquet,
}
GUESSED_FORMS = {
    "cp1252.csv": (CSV.encode("cp1252"), "read as (?i:windows-|cp)1252"),
    "title.csv": ("Customer survey\n\n" + CSV, "Row 3 .*'Customer survey'"),
    "title_with_comma.csv": ("Survey, March\n\n" + FRAME.iloc[:, 1:].to_csv(index=False), "Row 3"),
    "padded_title.csv": ("Survey;;\n" + FRAME.to_csv(index=False, sep=";"), "Row 2"),
    "details.csv": ("Exported,2024-02-01\nRows,8\n" + CSV, "Row 3"),
    "comments.csv": ("# Source: shop\n" + FRAME[["Comment"]].to_csv(index=False), "Row 2"),
    "title.xlsx": (workbook(Data=[["Survey"], ["Exported", "Monday"], [], *ROWS]).save, "Row 4"),
    "groups.xlsx": (workbook(Data=[["About", None, "Answers"], *ROWS]).save, "Row 2"),
    "read_me.xlsx": (workbook(Notes=[["Ask the support team"]], Data=ROWS).save, "Only the sheet 'Data'"),
}


@pytest.mark.parametrize("column", [None, "comment"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_texts(saved, name, column):
    table = read_texts(saved(name, FORMS[name]), column)
    assert table.texts == TEXTS and len(table.frame) == len(TEXTS)


@pytest.mark.parametrize("column", [None, "comment"])
@pytest.mark.parametrize("name", GUESSED_FORMS)
def test_a_guess_is_right_and_is_announced(saved, name, column):
    content, announcement = GUESSED_FORMS[name]
    with pytest.warns(TextWarning, match=announcement):
        assert read_texts(saved(name, content), column).texts == TEXTS


CELL = st.text(st.sampled_from("ab é字😀,;|\t\"'\n=\\\u2028"), max_size=12).map(str.strip)
WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "b.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", encoding="utf-16"),
    "c.csv": lambda frame, path: frame.to_csv(path, index=False, quoting=csv.QUOTE_ALL),
    "a.json": lambda frame, path: frame.to_json(path, orient="records"),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, force_ascii=False),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
}


@seeded
@given(rows=st.lists(st.tuples(CELL, CELL), min_size=1, max_size=12))
def test_any_table_comes_back_whole(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("forms")
    frame = pd.DataFrame([(f"r{n}", *row) for n, row in enumerate(rows)], columns=["key", "said", "note"])
    for name, write in WRITERS.items():
        write(frame, folder / name)
        table = read_texts(folder / name, "said")
        assert table.texts == frame["said"].tolist(), name
        assert table.frame.fillna("").to_numpy().tolist() == frame.to_numpy().tolist(), name


@seeded
@given(texts=st.lists(CELL, min_size=1, max_size=12))
def test_any_single_column_comes_back_whole(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("single") / "a.csv"
    pd.DataFrame({"said": texts}).to_csv(path, index=False)
    assert read_texts(path, "said").texts == texts


@seeded
@given(name=st.sampled_from(sorted(FORMS)), cut=st.floats(0, 1), junk=st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, name, cut, junk):
    path = tmp_path_factory.mktemp("damaged") / name
    if callable(content := FORMS[name]):
        content(path)
        content = path.read_bytes()
    content = content.encode() if isinstance(content, str) else content
    at = int(cut * len(content))
    path.write_bytes(content[:at] + junk + content[at + 4 :])
    try:
        with warnings.catch_warnings(action="ignore"):
            table = read_texts(path)
    except ValueError as error:
        assert str(error).startswith(f"Cannot read {name}: ")
    else:
        assert len(table.texts) == len(table.frame)


def test_lines_of_text_keep_commas_quotes_and_inner_blanks(saved):
    lines = ['"Fast", they said', "", "late, cold, wrong", "one\u2028line", "tab\tinside"]
    assert read_texts(saved("a.txt", "\r\n".join(lines) + "\n\n")).texts == lines
    assert read_texts(saved("b.txt", "Comments\n" + "\n".join(lines))).texts == lines


def test_one_column_typed_by_hand_is_not_cut_at_its_commas(saved):
    lines = ["late, cold", "good, thanks", 'so "fast", they said', "rude, slow", "no, never"]
    assert read_texts(saved("a.csv", "\n".join(["feedback", *lines]))).texts == lines
    with pytest.warns(TextWarning, match="read as the header"):
        assert read_texts(saved("b.csv", "\n".join(["What could we do better?", *lines]))).texts == lines
    with pytest.warns(TextWarning, match="each line was read as one text"):
        assert read_texts(saved("c.csv", 'text\n"Fast" delivery\nslow')).texts == ['"Fast" delivery', "slow"]


def test_unquoted_tabs_do_not_merge_rows_at_a_quotation_mark(saved):
    lines = ['"It broke', "fine so far", 'the screen is 15"']
    content = "id\ttext\n" + "".join(f"{n}\t{line}\n" for n, line in enumerate(lines))
    assert read_texts(saved("a.tsv", content)).texts == lines


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(index=False, header=False),
        FRAME[["Comment"]].assign(kind="card").to_csv(index=False, header=False),
        pd.DataFrame({"a": ["Where is my new card", *TEXTS[1:]]}).to_csv(index=False, header=False),
    ],
)
def test_without_a_header_the_first_row_is_a_text(saved, content):
    with pytest.warns(TextWarning, match="header_row=1"):
        texts = read_texts(saved("a.csv", content)).texts
    assert len(texts) == len(TEXTS) and texts[1:] == TEXTS[1:]


def test_header_row_and_encoding_overrule_the_guesses(saved):
    path = saved("a.csv", "один\nдва\nтри".encode("koi8-r"))
    assert read_texts(path, header_row=0, encoding="koi8-r").texts == ["один", "два", "три"]
    assert read_texts(path, header_row=2, encoding="koi8-r").texts == ["три"]
    with pytest.raises(ValueError, match="line 1 is not valid utf-8"):
        read_texts(path, encoding="utf-8")


def test_other_columns_stay_as_they_came(saved):
    content = "zip,country,,price,price,text\n00123,NA,x, 1.10,1e3,  Where is it \n"
    table = read_texts(saved("a.csv", content))
    assert list(table.frame.columns) == ["zip", "country", "", "price", "price", "text"]
    assert table.frame.iloc[0].tolist() == ["00123", "NA", "x", " 1.10", "1e3", "  Where is it "]
    assert table.texts == ["Where is it"]
    assert read_texts(saved("a.csv", content), "column 5").texts == ["1e3"]
    with pytest.raises(ValueError, match="2 columns named 'price'.*'column 4', 'column 5'"):
        read_texts(saved("a.csv", content), "price")


def test_large_whole_numbers_survive_a_gap(saved):
    records = [{"id": 2**60 + 1, "user": {"name": "A"}, "text": 404}, {"id": None, "text": None}]
    table = read_texts(saved("a.json", json.dumps(records)), "text")
    assert table.texts == ["404", ""] and table.frame.iloc[0].tolist() == [2**60 + 1, "A", 404]
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64"), "text": ["Hello", None]})
    assert read_texts(saved("a.parquet", frame.to_parquet)).frame["id"][0] == 2**60 + 1


@pytest.mark.parametrize("content", [TEXTS, {"texts": TEXTS}, {f"t{n}": t for n, t in enumerate(TEXTS)}])
def test_json_of_bare_texts(saved, content):
    assert read_texts(saved("a.json", json.dumps(content))).texts == TEXTS


def test_of_several_lists_the_one_with_the_column_is_read(saved):
    path = saved("a.json", json.dumps({"users": [{"name": "A"}], "tickets": RECORDS}))
    with pytest.warns(TextWarning, match="not those in 'users'"):
        assert read_texts(path, "comment").texts == TEXTS


def test_a_workbook_gives_what_a_person_sees(saved):
    day = datetime.date(2024, 1, 5)
    rows = [["zip", "day", "text"], [123, day, '=A1&"s"'], [], [7, day, "=) thanks"], [8, day, "a_x000D_\nb"]]
    book = workbook(Data=rows)
    book.active["A2"].number_format = "00000"
    content = edited(book, rb'<c r="C2">(<f>.*?</f>)<v ?/?>(</v>)?', rb'<c r="C2" t="str">\1<v>zips</v>')
    table = read_texts(saved("a.xlsx", content), "text")
    assert table.texts == ["zips", "", "=) thanks", "a\nb"]
    assert table.frame.iloc[0].tolist() == ["00123", day, "zips"]


def test_sheets(saved):
    other = [["id", "Remark"], [1, "The second sheet"]]
    path = saved("a.xlsx", workbook(**{"Data": ROWS, "2024": other}).save)
    assert read_texts(path, sheet="data").texts == TEXTS
    assert read_texts(path, sheet=2024).texts == ["The second sheet"]
    with pytest.warns(TextWarning, match="Only the sheet '2024'"):
        assert read_texts(path, "Remark").sheet == "2024"
    for sheet in (None, "Dta"):
        with pytest.raises(ValueError, match="'Data', '2024'"):
            read_texts(path, sheet=sheet)


@pytest.mark.parametrize("column", [["Subject", "description"], "subject, Description"])
def test_several_columns_are_joined(saved, column):
    content = "Subject,Description\nLate card,It has not come yet\nCan I pay?,n/a\n,Only a body here\n-,\n"
    path = saved("a.csv", content)
    assert read_texts(path, column).texts == [
        "Late card. It has not come yet",
        "Can I pay?",
        "Only a body here",
        "-",
    ]
    with pytest.raises(ValueError, match="could be in 'Subject', 'Description'"):
        read_texts(path)


def test_a_column_named_like_a_number(saved):
    path = saved("a.csv", "id,2024,007\n1,It was a good year,Licence to kill\n")
    assert read_texts(path, 2024).texts == ["It was a good year"]
    assert read_texts(path, 7).columns == ["007"]


@pytest.mark.parametrize("answer", ["The parcel number {} never came", "我的第{}个包裹一直没有送到"])
def test_the_text_column_is_told_from_names_scales_and_times(saved, answer):
    rows = [
        (f"Ann Lee{n}", "Neither agree nor disagree", f"Mon Jan {n} 2024 10:00 AM GMT", answer.format(n))
        for n in range(30)
    ]
    frame = pd.DataFrame(rows, columns=["Who", "Response", "When", "Q3"]).assign(n=1)
    assert read_texts(saved("a.csv", frame.to_csv(index=False))).columns == ["Q3"]


@pytest.mark.parametrize(
    ("name", "content", "column", "cause"),
    [
        ("a.csv", CSV, "Coment", "Did you mean 'Comment'.*'id', 'Date', 'Comment'"),
        ("a.csv", "a,b\n" + ",yes\n" * 5, None, "no column clearly holds texts.*'a', 'b'"),
        ("a.csv", "id,text\n1,fine\n2,late, cold\n3,good\n", None, "row 3 has 3 cells"),
        ("a.csv", 'id,text\n1,fine\n2,"late\n3,good\n', None, "quotation mark on line 3"),
        ("a.csv", "id,text\n", None, "a header and no rows"),
        ("a.csv", "", None, "empty"),
        ("a.csv", "\n \n", None, "empty"),
        ("a.json", "[]", None, "empty"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}', None, "not valid JSON at line 3"),
        ("a.json", '{"t1": "a", "t1": "b"}', None, "'t1' twice"),
        ("a.json", '{"open": [{"text": "a"}], "closed": [{"text": "b"}]}', None, "'open', 'closed'"),
        ("a.json", "[" * 100_000, None, "nested too deeply"),
        ("a.xlsx", CSV, None, "not an Excel workbook"),
        ("a.xls", b"\xd0\xcf\x11\xe0 and so on", None, "save it as .xlsx"),
        ("a.parquet", CSV, None, "not a Parquet file"),
        ("a.docx", CSV, None, "must end in one of .csv"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause(saved, name, content, column, cause):
    with pytest.raises(ValueError, match=cause):
        read_texts(saved(name, content), column)


def test_a_short_row_is_kept_and_announced(saved):
    with pytest.warns(TextWarning, match="fewer than 2 cells.*row 3"):
        assert read_texts(saved("a.csv", "text,id\nfine,1\nlate\ngood,3\n")).texts == ["fine", "late", "good"]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_a_text_of_50000_words_is_read_and_one_past_the_limit_is_not(saved, name):
    def table_with(text):
        return saved(
            name, lambda path: WRITERS[name](pd.DataFrame({"id": [1, 2], "text": ["Hi", text]}), path)
        )

    default_limit, long = csv.field_size_limit(), " ".join(["lengthy"] * 50_000)
    assert read_texts(table_with(long)).texts == ["Hi", long]
    with pytest.raises(ValueError, match="limit of 1,000,000 characters"):
        read_texts(table_with(long * 3))
    assert csv.field_size_limit() == default_limit


@pytest.mark.parametrize("name", ["plain.csv", "records.json", "lines.jsonl", "plain.xlsx", "plain.parquet"])
def test_limits_on_rows_cells_and_bytes(saved, monkeypatch, name):
    path = saved(name, FORMS[name])
    monkeypatch.setattr(limits, "MAX_ROWS", len(TEXTS))
    assert read_texts(path).texts == TEXTS
    for limit, unit in [("MAX_ROWS", "rows"), ("MAX_CELLS", "cells"), ("MAX_FILE_BYTES", "bytes")]:
        with monkeypatch.context() as patch, pytest.raises(ValueError, match=f"limit of 7 {unit}"):
            patch.setattr(limits, limit, 7)
            read_texts(path)


def test_the_unpacked_size_is_refused_before_the_workbook_is_opened(saved, monkeypatch):
    path = saved("a.xlsx", FORMS["plain.xlsx"])
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", path.stat().st_size)
    monkeypatch.setattr("shorttext_core.io.tables.workbook.CalamineWorkbook", None)
    with pytest.raises(ValueError, match="bytes when unpacked"):
        read_texts(path)


def test_a_repeated_text_counts_each_time_towards_the_unpacked_size(saved, monkeypatch):
    path = saved("a.parquet", pd.DataFrame({"text": ["word " * 200] * 2000}).to_parquet)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(ValueError, match="bytes when unpacked"):
        read_texts(path)


def test_reading_needs_no_torch(saved):
    script = "import sys, shorttext_core as s; s.read_texts(sys.argv[1]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, saved("a.xlsx", FORMS["plain.xlsx"])], check=True)


def test_with_an_older_chardet_in_memory_other_encodings_must_be_named(saved, monkeypatch):
    monkeypatch.delattr("chardet.EncodingEra")
    assert read_texts(saved("a.csv", CSV)).texts == TEXTS
    with pytest.raises(ValueError, match="pass its encoding"):
        read_texts(saved("a.csv", CSV.encode("cp1252")))
