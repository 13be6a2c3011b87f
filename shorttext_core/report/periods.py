"""A column of dates, however they are written, as a few periods in order."""

import datetime
import re

import pandas as pd
from dateutil import parser

from .._inputs import warn
from ..io.tables.columns import cell_text

_MAX_PERIODS = 13
_MOSTLY = 0.9
_LABELS = {"D": "%d %b %Y", "W": "week of %d %b %Y", "M": "%b %Y", "Q": "", "Y": "%Y"}

# A row counts on the day that it shows, in whichever time zone.
_TIME = re.compile(
    r"(?:T|\b)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp]\.?[Mm]\b\.?)?"
    r"(?:\s?[A-Z]{1,5}(?![a-z]))?(?:\s?[-+]\d\d?(?::?\d\d)?)?(?:\s?[(\[].*[)\]])?"
)
# dateutil would find a date in "1.5", "18-24" or "1.2.10" too.
_HAS_YEAR = re.compile(
    r"(?![\d.,]+$).*\b(?:19|20)\d\d\b.*|\d\d?([-/ ])\w+\1\d\d|\d\d\.\d\d\.\d\d|(?:19|20)\d\d(?:[01]\d[0-3]\d)"
    r"|\d+\.\d+\.\d{4}|\d{4}\.\d+\.\d+"
)
_DAY_AND_MONTH = re.compile(r"(?:[^\W\d]+\W+)?(\d\d?)[-/. ]+(\d\d?)[-/. ]+\d")
_QUARTER = re.compile(r"(?=.*Q([1-4]))(?:Q.\W*)?(\d{4})(?:\W*Q.)?")
_MONTH_AND_YEAR = re.compile(r"^([A-Za-z]{3})-(\d\d)$")  # as Excel shows a month
_DATE_HEADING = re.compile(r"(?i:(?<![^\W_])(?:date|datum|fecha|timestamp)(?![^\W_]))|[a-z]Date\b")
_SERIAL_DAY = re.compile(r"([2-5]\d{4})(?:[.,]\d+)?")  # 1954 to 2064, as a spreadsheet stores it
_DAY_ZERO = datetime.date(1899, 12, 30)


def _without_serials(cells: pd.Series) -> pd.Series:
    """A date that has lost its format is a number of days. Only the heading tells it from a salary."""
    if not _DATE_HEADING.search(str(cells.name)):
        return cells
    serials = filter(None, map(_SERIAL_DAY.fullmatch, cells.unique()))
    dates = {one[0]: str(_DAY_ZERO + datetime.timedelta(int(one[1]))) for one in serials}
    if dates:
        number, date = next(iter(dates.items()))
        warn(f"In {cells.name!r}, numbers were read as a spreadsheet's dates, such as {number} as {date}.")
    return cells.map(lambda cell: dates.get(cell, cell))


def _without_time(text: str) -> str:
    day = re.sub("[年月]", "-", _TIME.sub(" ", text[:100])).replace("日", "")
    return _MONTH_AND_YEAR.sub(r"\1 20\2", " ".join(day.split()).strip(" ,-"))


def _period(text: str, day_first: bool) -> pd.Period | None:
    """The day, the month or the quarter that ``text`` names."""
    if quarter := _QUARTER.fullmatch(text):
        return pd.Period(f"{quarter[2]}Q{quarter[1]}")
    if not _HAS_YEAR.fullmatch(text):
        return None
    day_first = day_first and bool(_DAY_AND_MONTH.match(text))
    try:
        # Whatever the text does not state comes from the default, and so differs.
        one, other = (
            parser.parse(text, default=datetime.datetime(2000 + n, n, n), dayfirst=day_first, ignoretz=True)
            for n in (1, 3)
        )
    except (ValueError, OverflowError):
        return None
    if (one.year, one.month) != (other.year, other.month):
        return None
    return pd.Period(one, "D" if one == other else "M")


def periods_of(values: pd.Series) -> pd.Series | None:
    """Days, weeks, months, quarters or years: the finest of which there are few enough.

    Returns an ordered categorical of labels, missing where a cell has no date. Returns None unless nearly
    all filled cells are dates, and, with a warning, if no order of day and month clearly prevails.
    """
    days = _without_serials(values.astype(object).map(cell_text)).map(_without_time)
    filled = days[days.str.contains(r"\d")] if len(days) else days
    pairs = {day: (int(m[1]), int(m[2])) for day in filled.unique() if (m := _DAY_AND_MONTH.match(day))}
    n_day_first, n_month_first = (
        filled.isin([day for day, pair in pairs.items() if 12 < pair[place] <= 31]).sum() for place in (0, 1)
    )
    found = {day: period for day in filled.unique() if (period := _period(day, n_day_first > n_month_first))}
    # Words such as "unknown" may stand for a missing date, as long as they are not the most part.
    n_dates = filled.isin(list(found)).sum()
    if not found or n_dates < max(_MOSTLY * len(filled), (days != "").sum() / 2):
        return None
    if open_ones := [day for day, (a, b) in pairs.items() if day in found and a != b and max(a, b) <= 12]:
        doubt = f"In {values.name!r}, {open_ones[0]!r} could have the day or the month first"
        fewer, more = sorted((n_day_first, n_month_first))
        if not more or more < _MOSTLY * (more + fewer):
            warn(f"{doubt}, so the dates were not grouped. Write them as 2024-01-31.")
            return None
        if fewer:
            warn(
                f"{doubt}: {n_day_first:,} other dates have the day first and {n_month_first:,} the month. Such "
                "dates were read like the majority, and some may be in the wrong period."
            )

    units = list(_LABELS)
    finest = max(units.index(period.freqstr[0]) for period in found.values())
    for unit in units[finest:]:
        periods = {day: period.asfreq(unit) for day, period in found.items()}
        if len(set(periods.values())) <= _MAX_PERIODS:
            break
    labels = {
        period: period.asfreq("D", "start").strftime(_LABELS[unit]) or f"Q{period.quarter} {period.year}"
        for period in sorted(set(periods.values()))
    }
    named = days.map({day: labels[period] for day, period in periods.items()})
    return named.astype(pd.CategoricalDtype(list(labels.values()), ordered=True))
