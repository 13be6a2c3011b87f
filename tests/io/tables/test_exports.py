"""Files as survey tools, messengers, web services and spreadsheets write them."""

import csv
import datetime
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

from shorttext_core import read_texts
from shorttext_core._inputs import TextWarning

TEXTS = [
    "The parcel came late",
    "Note: the box was torn",
    "I was charged twice\nfor one order",
    "Why is it slow?",
]
TEXTS += ["The driver was kind", "Please add more sizes"]
ASKED = "What could we do better, and why?"
pytestmark = pytest.mark.filterwarnings("error::shorttext_core._inputs.TextWarning")


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8", newline="")
        elif name.endswith(".csv"):
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(content)
        else:
            book = openpyxl.Workbook()
            for row in content:
                book.active.append(row)
            book.save(path)
        return path

    return save


ANSWERS = [[f"2024-01-0{n + 1} 09:00:00", 100 - n, f"R_{n}x", text] for n, text in enumerate(TEXTS)]
CODES, QUESTIONS = (
    ["StartDate", "Progress", "ResponseId", "Q2"],
    ["Start Date", "Progress", "Response ID", ASKED],
)
IMPORT_IDS = [json.dumps({"ImportId": code}) for code in CODES]
TICKED = [[n, "2024-01-05", *["Tea"] * 8, text] for n, text in enumerate(TEXTS)]
SURVEYS = {
    "three_rows": ([CODES, QUESTIONS, IMPORT_IDS, *ANSWERS], "Q2"),
    "two_rows": ([CODES, QUESTIONS, *ANSWERS], "Q2"),
    "titled": ([["Spring survey"], [], CODES, QUESTIONS, IMPORT_IDS, *ANSWERS], "Q2"),
    "no_question_mark": (
        [
            ["ResponseId", "Q2", "Q3"],
            ["Response ID", ASKED[:-1], "Your town"],
            *([*row[2:], "Ely"] for row in ANSWERS),
        ],
        "Q2",
    ),
    "one_column": ([["Q2"], [ASKED], *([text] for text in TEXTS)], "Q2"),
    "kinds": ([[*CODES[:3], ASKED], ["", "", "", "Open-Ended Response"], *ANSWERS], ASKED),
    "parts": (
        [["ID", "Date", "Drinks?", *[""] * 7, ASKED], ["", "", "Response", *"bcdefgh", "Comment"], *TICKED],
        "Comment",
    ),
}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("name", SURVEYS)
def test_a_surveys_header_rows_are_not_answers(saved, name, suffix):
    rows, code = SURVEYS[name]
    question = next(cell for row in rows for cell in row if ASKED[:-1] in str(cell))
    for column in (None, code, question):
        with pytest.warns(TextWarning) as notes:
            assert read_texts(saved(name + suffix, rows), column).texts == TEXTS
        assert "survey's header rows" in str(notes[-1].message)


def test_header_row_overrules_an_inferred_header_and_not_a_certain_one(saved):
    assert read_texts(saved("a.csv", SURVEYS["two_rows"][0]), "Q2", header_row=1).texts == [ASKED, *TEXTS]
    with pytest.warns(TextWarning, match="Rows 2 to 3"):
        assert read_texts(saved("a.csv", SURVEYS["three_rows"][0]), ASKED, header_row=2).texts == TEXTS


def test_the_parts_of_a_question_are_named_after_it(saved):
    with pytest.warns(TextWarning, match="Rows 1 to 2"):
        assert read_texts(saved("a.csv", SURVEYS["parts"][0])).frame.columns[3] == "Drinks? - b"


@pytest.mark.parametrize("first", [["n/a", "n/a", "R_9", "Why me?"], ["", "all", "", "Late"]])
def test_an_odd_first_answer_is_an_answer(saved, first):
    rows = [["When", "Score", "Who", "Comment"], first, *ANSWERS]
    assert read_texts(saved("a.csv", rows), "Comment").texts == [first[-1], *TEXTS]


def test_a_row_that_may_be_a_second_header_is_kept_with_a_note(saved):
    rows = [["When", "Score", "Who", "Comment"], ["", "", "", "Réponse ouverte"], *ANSWERS]
    with pytest.warns(TextWarning, match="Row 2 has no id or date"):
        assert read_texts(saved("a.csv", rows), "Comment").texts[1:] == TEXTS


RECORDS = [{"id": str(n), "text": text} for n, text in enumerate(TEXTS)]
PAGES = [RECORDS[:2], RECORDS[2:5], RECORDS[5:]]
INCLUDED = {"users": [{"name": "A"}], "tweets": [{"text": "A quoted post here"}, {"text": "And another one"}]}


def lines(documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


PAGED = {
    "pages.jsonl": lines({"data": page, "meta": {"next": "a"}} for page in PAGES),
    "one_page.jsonl": lines([{"data": RECORDS, "meta": {}}]),
    "empty_page.jsonl": lines({"message": "all is well", "data": page} for page in [*PAGES, []]),
    "included.jsonl": lines({"data": page, "includes": INCLUDED} for page in PAGES),
    "array.json": json.dumps([{"result": {"messages": page}} for page in PAGES]),
    "chats.json": json.dumps({"chats": {"list": [{"name": f"Chat {len(p)}", "messages": p} for p in PAGES]}}),
}


@pytest.mark.parametrize("column", [None, "text"])
@pytest.mark.parametrize("name", PAGED)
def test_pages_give_their_records(saved, name, column):
    with pytest.warns(TextWarning) as notes:
        assert read_texts(saved(name, PAGED[name]), column).texts == TEXTS
    assert any("6 records inside" in str(note.message) for note in notes)


@pytest.mark.parametrize("name", ["text", "said"])
def test_records_with_texts_of_their_own_are_not_pages(saved, name):
    replies = [{"text": "We are so sorry"}, {"text": "It is on its way"}]
    path = saved("a.jsonl", lines({name: text, "replies": replies} for text in TEXTS))
    with pytest.warns(TextWarning, match="'replies.text'"):
        assert read_texts(path).texts == TEXTS
    with pytest.warns(TextWarning, match="12 records"):
        assert read_texts(path, "replies.text").texts[:2] == ["We are so sorry", "It is on its way"]
    with pytest.raises(ValueError, match="holds records.*'replies.text'"):
        read_texts(path, "replies")


def in_pieces(text):
    return [text[:4], {"type": "bold", "text": text[4:9]}, text[9:]]


def as_document(text):
    paragraphs = [{"type": "paragraph", "content": [{"type": "text", "text": p}]} for p in text.split("\n")]
    return {"type": "doc", "content": paragraphs}


MESSAGES = [
    {"id": n, "type": "message", "text": in_pieces(text), "text_entities": [{"type": "plain", "text": text}]}
    for n, text in enumerate(TEXTS)
]
TAGS = {"hashtags": [{"text": "late"}, {"text": "fail"}]}
TWEETS = [{"tweet": {"id": str(n), "entities": TAGS, "full_text": text}} for n, text in enumerate(TEXTS)]
NESTED = {
    "messenger.json": (json.dumps({"name": "Support", "type": "group", "messages": MESSAGES}), "text"),
    "tracker.jsonl": (lines({"id": 1, "body": as_document(text)} for text in TEXTS), "body.content"),
    "tweets.js": ("window.YTD.tweets.part0 = " + json.dumps(TWEETS, indent=2), "full_text"),
    "bare_pages.jsonl": (lines(PAGES), "text"),
    "records.txt": (lines(RECORDS), "text"),
}


@pytest.mark.parametrize("name", NESTED)
def test_a_message_is_read_out_of_its_wrapping(saved, name):
    content, column = NESTED[name]
    assert read_texts(saved(name, content)).texts == read_texts(saved(name, content), column).texts == TEXTS


@pytest.mark.parametrize(
    "line",
    [
        *("05/01/2024, 09:00 - Member A: {}", "1/5/24, 9:00\u202fAM - Member A: {}", "[09:00] <Member A> {}"),
        *("\u200e[05.01.24, 09:00:12] Member A: {}", "2024-01-05 09:00:00 Member A: {}"),
        *(
            "09:00:12 Member A : {}",
            "Jan 5, 2024, 9:00 PM - Member A: {}",
            "[05/01/2024 09:00] Member A\n{}\n",
            "09:00:12\t Member A:\t{}",
        ),
    ],
)
def test_a_chat_gives_its_messages(saved, line):
    with pytest.warns(TextWarning, match="read as a chat"):
        table = read_texts(saved("a.txt", "\n".join(map(line.format, TEXTS))))
    assert table.texts == TEXTS and set(table.frame["sender"]) == {"Member A"}


def test_a_chats_notices_are_kept_apart(saved):
    log = ["Member A joined the group today", *(f"Member A: {text}" for text in TEXTS)]
    path = saved("a.txt", "".join(f"05/01/2024, 09:00 - {line}\n" for line in log))
    with pytest.warns(TextWarning, match="read as a chat"):
        table = read_texts(path)
    assert table.texts == ["", *TEXTS] and table.frame["notice"][0] == log[0]
    assert read_texts(path, header_row=0).texts[0] == "05/01/2024, 09:00 - " + log[0]


@pytest.mark.parametrize("heading", ["Member A, [05.01.2024 09:00]", "Member A  9:00 AM"])
def test_a_chat_of_another_layout_is_refused(saved, heading):
    with pytest.raises(ValueError, match="looks like a chat.*header_row=0"):
        read_texts(saved("a.txt", "".join(f"{heading}\n{text}\n" for text in TEXTS)))


def test_texts_about_times_are_not_a_chat(saved):
    texts = ["10:30 is too late: open earlier", "9:00 would suit me", "I came at 9:15", "Open until 18:00"]
    assert read_texts(saved("a.txt", "\n".join(texts))).texts == texts


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_an_error_cell_is_a_blank_with_a_note(saved, name):
    cells = ["#NAME?", "#N/A", "#FAIL!", "I got #N/A", "#DIV/0!"]
    with pytest.warns(TextWarning, match="such as #NAME\\?, were read as blanks: 3"):
        table = read_texts(saved(name, [["text"], *([cell] for cell in cells)]))
    assert table.texts == ["", "", "#FAIL!", "I got #N/A", ""] and table.frame["text"].tolist() == cells


ROWS = [
    [1, datetime.date(2024, 1, 5), "The café was cold 😀"],
    [2, datetime.date(2024, 1, 6), "My parcel is late"],
]
REWRITES = {
    "empty_fill": {b"<fill><patternFill /></fill>": b"<fill/>"},
    "escaped_emoji": {"😀".encode(): b"_xD83D__xDE00_"},
    "strict": {
        b"schemas.openxmlformats.org/spreadsheetml/2006/main": b"purl.oclc.org/ooxml/spreadsheetml/main",
        b"schemas.openxmlformats.org/officeDocument/2006/rel": b"purl.oclc.org/ooxml/officeDocument/rel",
    },
}


@pytest.mark.parametrize("name", REWRITES)
def test_workbooks_of_other_programs(saved, name):
    path = saved("a.xlsx", [["id", "Day", "Comment"], *ROWS])
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source, zipfile.ZipFile(path, "w") as target:
        parts = {part: source.read(part) for part in source.namelist()}
        for old, new in REWRITES[name].items():
            assert any(old in content for content in parts.values())
            parts = {part: content.replace(old, new) for part, content in parts.items()}
        for part, content in parts.items():
            target.writestr(part, content)
    assert read_texts(path).frame.to_numpy().tolist() == ROWS


@pytest.mark.parametrize("name", ["two_rows.xls", "two_rows.ods"])
def test_workbooks_of_other_formats(name):
    table = read_texts(Path(__file__).with_name(name))
    assert table.frame.to_numpy().tolist() == ROWS and table.columns == ["Comment"]
