"""Hide e-mail addresses and long numbers, such as those of phones, cards and orders."""

import regex

EMAIL, NUMBER = "[email]", "[number]"
MIN_DIGITS = 6

# Only spaced scripts count as part of an address, or one in a Chinese text would take the sentence with it.
_LETTER = r"\p{Latin}\p{Cyrillic}\p{Greek}\p{M}\d"
_ADDRESS = regex.compile(
    rf"[{_LETTER}_%+-][{_LETTER}_.%+'-]{{0,63}}(?:[@＠]|%40|&#64;)[{_LETTER}-]+(?:\.[{_LETTER}-]+)+"
)
# Groups are parted by any white space, by a dash or a bracket with any around it, or by a lone dot or slash.
_SPACE = r"[\s\p{Cf}]"
_BETWEEN = rf"{_SPACE}*+(?:[()\p{{Pd}}]{_SPACE}*+){{1,2}}|{_SPACE}++|[./]"
_DIGITS = regex.compile(rf"(?:\+|\((?=\d+\)))?\d++(?:(?:{_BETWEEN})\d++)*")
_DATE = regex.compile(
    r"(?<!\d[-/.]?)(?:(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d)(?![-/.]?\d)"
)


def _masked_number(match: regex.Match) -> str:
    is_long = sum(map(str.isdecimal, _DATE.sub("", match[0]))) >= MIN_DIGITS
    return NUMBER if is_long else match[0]


def mask(text: str) -> str:
    """Replace each address, and each number of six digits or more, also where it is written in groups.

    Dates with a four-digit year stay. Names and street addresses are not found.
    """
    return _DIGITS.sub(_masked_number, _ADDRESS.sub(EMAIL, text))
