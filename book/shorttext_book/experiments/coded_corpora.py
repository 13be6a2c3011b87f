"""Corpora in which people gave each text all the codes that apply to it (chapters 12 and 13)."""

import csv
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

import numpy as np

from shorttext_core._checks import check_choice
from shorttext_core.io.downloads import fetch

from .corpora import files_of

N_TEXTS, N_FITTED = 2000, 1500
NHS_FILE = "field/nhs_feedback/v6framework_230831.csv"
_MOST_WORDS, _RAREST_CODE = 80, 0.01

Coded = Iterator[tuple[str, list[str]]]


@dataclass(frozen=True)
class CodedCorpus:
    """The first ``N_FITTED`` texts may be fitted and asked about. The others are there to be scored."""

    name: str
    texts: list[str] = field(repr=False)
    codes: np.ndarray = field(repr=False)  # of bool, texts × codes
    code_names: list[str] = field(repr=False)
    credit: str

    def names_of(self, row: int) -> list[str]:
        return [self.code_names[code] for code in np.flatnonzero(self.codes[row])]


def _nhs_coded() -> Coded:
    rows = list(csv.DictReader(io.StringIO(fetch(NHS_FILE).decode("utf-8-sig"), newline="")))
    columns = list(rows[0])
    codes = [
        name for name in columns[columns.index("Not assigned") + 1 :] if name != "Labelling not possible"
    ]
    for row in rows:
        yield row["FFT answer"], [code for code in codes if row[code].strip()]


def _nlupp_banking() -> Coded:
    for file in files_of("nlupp_banking"):
        for row in json.loads(fetch(file)):
            yield row["text"], [intent.replace("_", " ") for intent in row.get("intents", [])]


def _mams_restaurants() -> Coded:
    for file in files_of("mams_restaurants"):
        for sentence in ElementTree.fromstring(fetch(file)):
            yield (
                sentence.findtext("text", ""),
                [one.attrib["category"] for one in sentence.iter("aspectCategory")],
            )


CODED = {
    "nhs_coded": (_nhs_coded, "NHS England's pxtextmining project, MIT"),
    "nlupp_banking": (_nlupp_banking, "Casanueva et al. 2022, CC BY 4.0"),
    "mams_restaurants": (_mams_restaurants, "Jiang et al. 2019, Apache 2.0"),
}


def load_coded(name: str, seed: int = 0) -> CodedCorpus:
    """2,000 distinct texts of 1 to 80 words, drawn by ``seed``, with the codes that 1% of them have."""
    check_choice("name", name, CODED)
    read, credit = CODED[name]
    codes_of = {
        " ".join(text.split()): codes for text, codes in read() if 1 <= len(text.split()) <= _MOST_WORDS
    }
    distinct = list(codes_of)
    texts = [distinct[row] for row in np.random.default_rng(seed).permutation(len(distinct))[:N_TEXTS]]
    names = np.array(sorted({code for text in texts for code in codes_of[text]}))
    codes = np.array([np.isin(names, codes_of[text]) for text in texts])
    is_common = codes.mean(axis=0) >= _RAREST_CODE
    return CodedCorpus(name, texts, codes[:, is_common], names[is_common].tolist(), credit)
