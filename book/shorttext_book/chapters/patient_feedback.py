"""Chapter 11's worked example: patient feedback, whose published codes stand in for an analyst."""

import io
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from shorttext_core.io.downloads import fetch
from shorttext_core.report.label_cells import YOUR_THEME, join_names

from ..experiments.coded_corpora import NHS_FILE, load_coded

TONES = {
    "Praise": "the patient is pleased or grateful",
    "Complaint": "the patient is unhappy, or wants something to be better",
}
# The coders rated each response from 1, very positive, to 5, very negative.
_TONE_OF = {1: ["Praise"], 2: ["Praise"], 3: [], 4: ["Complaint"], 5: ["Complaint"]}


def write_feedback(path: Path) -> tuple[dict[str, str], dict[int, list[str]]]:
    """Write the responses of nhs_coded that were also rated. Returns the codebook, and each row's codes."""
    corpus, rated = (
        load_coded("nhs_coded"),
        pd.read_csv(io.BytesIO(fetch(NHS_FILE)), dtype={"FFT answer": str}),
    )
    rating_of = dict(
        zip(rated["FFT answer"].str.split().str.join(" "), rated["Comment sentiment"], strict=True)
    )
    rows = [row for row, text in enumerate(corpus.texts) if rating_of.get(text) in _TONE_OF]
    pd.DataFrame({"Comment": [corpus.texts[row] for row in rows]}).to_csv(path, index=False)
    codes = [corpus.names_of(row) + _TONE_OF[rating_of[corpus.texts[row]]] for row in rows]
    return dict.fromkeys(corpus.code_names, "") | TONES, dict(enumerate(codes))


def fill_in(sheet: Path, codes: Mapping[int, list[str]]) -> Path:
    """Type each row's codes under ``your_theme``."""
    frame = pd.read_csv(sheet)
    frame[YOUR_THEME] = [join_names(codes[row - 2]) for row in frame["row"]]
    frame.to_csv(sheet, index=False)
    return sheet
