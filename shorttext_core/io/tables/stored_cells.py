"""What an .xlsx sheet shows and calamine drops: errors, formulas with no result, and the digits of a code."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from openpyxl.utils import coordinate_to_tuple


def stored_cells(path: Path, title: str) -> Iterator[tuple[int, int, str | int]]:
    """The row, the column and the value of each such cell, counted from 0."""
    with zipfile.ZipFile(path) as archive:

        def elements(part: str, tag: str) -> list[dict[str, str]]:
            found = ElementTree.parse(archive.open(part)).findall(tag) if part in archive.namelist() else []
            return [{key.rpartition("}")[2]: value for key, value in e.items()} for e in found]

        link = {e["name"]: e["id"] for e in elements("xl/workbook.xml", "{*}sheets/*")}[title]
        target = {e["Id"]: e["Target"] for e in elements("xl/_rels/workbook.xml.rels", "*")}[link]
        codes = {e["numFmtId"]: e["formatCode"] for e in elements("xl/styles.xml", "{*}numFmts/*")}
        formats = [codes.get(e.get("numFmtId", ""), "") for e in elements("xl/styles.xml", "{*}cellXfs/*")]
        padded = {str(style): len(code) for style, code in enumerate(formats) if set(code) == {"0"}}
        row, sheet = 0, archive.open(target[1:] if target[0] == "/" else f"xl/{target}")
        for _, line in ElementTree.iterparse(sheet):
            if (space := line.tag.removesuffix("row")) != line.tag:
                row, column = int(line.get("r", row + 1)), 0
                for cell in line:
                    column = coordinate_to_tuple(place)[1] if (place := cell.get("r")) else column + 1
                    kind, value = cell.get("t", "n"), cell.findtext(space + "v") or ""
                    if not value and kind != "str" and (formula := cell.findtext(space + "f")):
                        yield row - 1, column - 1, f"={formula}"  # a text that a script wrote: "=) thanks"
                    elif kind == "e" or (kind == "n" and value.isdigit() and cell.get("s") in padded):
                        n_digits = padded.get(cell.get("s", ""), 0) if kind == "n" else 0
                        yield row - 1, column - 1, value.zfill(n_digits)
                    elif kind == "n" and value.isdigit() and len(value) > 15:
                        yield row - 1, column - 1, int(value)
                line.clear()
