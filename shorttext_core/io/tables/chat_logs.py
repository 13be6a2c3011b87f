"""A text file whose lines start with a time, as messengers and meeting tools save a chat."""

import re

import pandas as pd

from ..._inputs import warn
from ..._options import option
from .columns import count_words
from .limits import UnreadableError

_MONTH = r"[^\W\d]{3,9}\.?"
_DATE = rf"(?:\d{{1,4}}[-/.] ?\d\d?[-/.] ?\d{{1,4}}\.?|(?:{_MONTH} \d\d?,?|\d\d?\.? {_MONTH}) \d{{4}})"
_TIME = r"\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"
_WHEN = rf"{_DATE}[,T\s]+(?:[^\W\d]{{1,6}}\s?)?{_TIME}Z?|{_TIME},?\s{_DATE}"
# Without a date, brackets or seconds, a time is as likely to be the start of a sentence.
_STAMPED = re.compile(
    rf"(?:\x1b\[[\d;]*m)*\W{{0,2}}?(?:[\[(]({_WHEN}|{_TIME})[\])]|({_WHEN}|\d\d:\d\d:\d\d)(?=\s))\s*(?:[-–|]\s+)?(.*)"
)
_SENDER = re.compile(r"(?:<([^<>]{1,60})>|([^:\t]{1,60}?)\s?:)(?:\s+|$)(.*)")
_HEADING = re.compile(rf".{{1,60}}?(?:\s\s|[\[(—]|{_DATE}).{{0,20}}?\d:\d\d(?::\d\d)?\s?(?:[AP]M)?[\])]?\s*")
_SAMPLE_LINES = 500


def _is_log(lines: list[str]) -> bool:
    sample = [line[:300] for line in lines if line.strip()][:_SAMPLE_LINES]
    stamped = [bool(_STAMPED.match(line)) for line in sample]
    if sum(stamped) >= max(2, len(sample) * (0.1 if any(stamped[:1]) else 0.5)) or stamped == [True]:
        return stamped[0] or not re.search(r"[,;|\t]", sample[0])  # else the header of a table
    headings = [line for line in sample if count_words(line) <= 6 and _HEADING.fullmatch(line)]
    if len(headings) >= max(3, len(sample) / 4):
        raise UnreadableError(
            f"it looks like a chat in which lines such as {headings[0]!r} name a sender and a time. Export "
            f"the chat as CSV or JSON, or set {option('header_row', 0)} to read every line as a text."
        )
    return False


def read_chat_log(lines: list[str], *, needs_senders: bool) -> pd.DataFrame | None:
    """A row for each message, with its time and its sender apart. None if the lines are not a chat."""
    if not _is_log(lines):
        return None
    entries: list[tuple[str, list[str]]] = []
    for line in lines:
        if match := _STAMPED.match(line):
            entries.append((match[1] or match[2], [match[3]]))
        elif entries:
            entries[-1][1].append(line)
        elif line.strip():
            entries.append(("", [line]))
    has_senders = sum(bool(_SENDER.match(body[0])) for _, body in entries) >= len(entries) / 2
    if needs_senders and not has_senders:
        return None
    has_headings = all(count_words(body[0]) <= 4 and any(body[1:]) for time, body in entries if time)
    rows = []
    for time, (first, *rest) in entries:
        sender, is_message = "", bool(time) and not has_senders
        if has_senders and time and (match := _SENDER.match(first)):
            sender, first, is_message = match[1] or match[2], match[3], True
        elif has_headings and is_message:
            sender, first = first, ""
        text = "\n".join([first, *rest]).strip()
        rows.append((time, sender, *((text, "") if is_message else ("", text))))
    warn(
        "The file was read as a chat: one row for each message, with its time and sender apart. A line with "
        f"no sender is a notice, not a text. To read every line as a text, set {option('header_row', 0)}."
    )
    frame = pd.DataFrame(rows, columns=["time", "sender", "text", "notice"], dtype=object)
    return frame[[name for name in frame if name == "text" or frame[name].any()]]
