"""The field corpora: survey responses, arguments, tickets and questions as people wrote them. Chapter 6."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from .downloads import fetch

Pairs = Iterable[tuple[str, str]]

_MOST_WORDS, _SMALLEST_CLASS = 60, 10
_NOT_NHS_THEMES = ("Not assigned", "Labelling not possible", "Positive experience & gratitude")


def _text(file_name: str) -> str:
    return fetch(file_name).decode("utf-8-sig")


def _rows(file_name: str, quoting: int = csv.QUOTE_MINIMAL) -> list[dict[str, str]]:
    lines, delimiter = io.StringIO(_text(file_name), newline=""), "\t" if file_name.endswith(".tsv") else ","
    return list(csv.DictReader(lines, delimiter=delimiter, quoting=quoting))  # type: ignore[call-overload]


def _nhs_feedback(folder: str) -> Pairs:
    rows = _rows(f"{folder}/v6framework_230831.csv")
    columns = list(rows[0])
    for row in rows:
        themes = [theme for theme in columns[columns.index("Not assigned") :] if row[theme].strip()]
        if len(themes) == 1 and themes[0] not in _NOT_NHS_THEMES:
            yield row["FFT answer"], themes[0]


def _argkp_keypoints(folder: str) -> Pairs:
    for part in ("dev", "test"):
        points = {row["key_point_id"]: row["key_point"] for row in _rows(f"{folder}/key_points_{part}.csv")}
        matches = defaultdict(list)
        for row in _rows(f"{folder}/labels_{part}.csv"):
            if row["label"] == "1":
                matches[row["arg_id"]].append(points[row["key_point_id"]])
        for row in _rows(f"{folder}/arguments_{part}.csv"):
            if len(found := matches[row["arg_id"]]) == 1:
                yield row["argument"], found[0]


def _corefx_issues(folder: str) -> Pairs:
    for row in _rows(f"{folder}/corefx-issues-train.tsv", csv.QUOTE_NONE):
        yield row["Title"], row["Area"].removeprefix("area-")


def _hint3(folder: str) -> Pairs:
    shop = folder.rpartition("_")[2]
    for row in _rows(f"{folder}/{shop}_train.csv") + _rows(f"{folder}/{shop}_test.csv"):
        if row["label"] != "NO_NODES_DETECTED":
            yield row["sentence"], row["label"]


def _dstc11(folder: str) -> Pairs:
    for row in map(json.loads, _text(f"{folder}/test-utterances.jsonl").strip().split("\n")):
        yield row["utterance"], row["intent"]


def _covid_questions(folder: str) -> Pairs:
    for row in _rows(f"{folder}/final_master_dataset.csv"):
        if (category := row["Category"].partition(" - ")[0].strip()) not in ("", "Other"):
            yield row["Question"], category


def _de_xsid_intents(folder: str) -> Pairs:
    for part in ("valid", "test"):
        content = _text(f"{folder}/de.{part}.conll")
        texts, intents = (re.findall(rf"^# {key} = (.*\S)", content, re.M) for key in ("text", "intent"))
        yield from zip(texts, intents, strict=True)


def _ja_sib200(folder: str) -> Pairs:
    for part in ("train", "dev", "test"):
        for row in _rows(f"{folder}/{part}.tsv"):
            yield row["text"], row["category"]


def _clinc150(folder: str) -> Pairs:
    return json.loads(_text(f"{folder}/data_small.json"))["test"]


def _anes_candidates(folder: str) -> Pairs:
    for row in _rows(f"{folder}/dataset4.csv"):
        codes = [code for code in row if code.isdigit() and int(code) < 90 and row[code] == "1"]
        if len(codes) == 1:
            yield row["verbatim"], codes[0]


class Source(NamedTuple):
    read: Callable[[str], Pairs]
    credit: str


FIELD = {
    "nhs_feedback": Source(_nhs_feedback, "NHS England's pxtextmining project, MIT"),
    "argkp_keypoints": Source(_argkp_keypoints, "Bar-Haim et al. 2020, Friedman et al. 2021, Apache 2.0"),
    "corefx_issues": Source(_corefx_issues, ".NET Foundation, MIT"),
    "hint3_curekart": Source(_hint3, "Arora et al. 2020, ODbL"),
    "dstc11_insurance": Source(_dstc11, "Gung et al. 2023, CDLA Permissive 2.0"),
    "covid_questions": Source(_covid_questions, "Wei et al. 2020, GPL 3"),
    "de_xsid_intents": Source(_de_xsid_intents, "van der Goot et al. 2021, CC BY-SA 4.0"),
    "ja_sib200": Source(_ja_sib200, "Adelani et al. 2024, on FLORES-200 (NLLB Team 2022), CC BY-SA 4.0"),
}
# No default was chosen by its score on these, and none may be changed by it.
HELD_OUT = {
    "clinc150": Source(_clinc150, "Larson et al. 2019, CC BY 3.0"),
    "dstc11_banking": Source(_dstc11, "Gung et al. 2023, CDLA Permissive 2.0"),
    "hint3_sofmattress": Source(_hint3, "Arora et al. 2020, ODbL"),
    "anes_candidates": Source(_anes_candidates, "ANES 2008 Open Ended Coding Project; this copy MIT"),
}
SOURCES = FIELD | HELD_OUT


def field_texts_with_classes(name: str) -> list[tuple[str, str]]:
    """Each distinct short text once, with its last class. Classes too small to find are left out."""
    pairs = ((text.split(), label) for text, label in SOURCES[name].read(f"field/{name}"))
    class_of = {" ".join(words): label for words, label in pairs if 1 <= len(words) <= _MOST_WORDS}
    sizes = Counter(class_of.values())
    return [(text, label) for text, label in class_of.items() if sizes[label] >= _SMALLEST_CLASS]
