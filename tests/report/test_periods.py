import datetime

import pandas as pd
import pytest

from shorttext_core._inputs import TextWarning
from shorttext_core.report.periods import periods_of

pytestmark = pytest.mark.filterwarnings("error")
DAYS = [datetime.datetime(2023, 11, 1) + datetime.timedelta(days=7 * n) for n in range(17)][::-1]


def counted(values):
    return list(periods_of(pd.Series(values)).value_counts(sort=False).items())


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d", "%Y-%m-%dT23:30:00-08:00", "%Y-%m-%dT00:00:00.000Z", "%Y/%m/%d 9:00:00 PM GMT+1"),
        *("%d/%m/%Y", "%m/%d/%y 9:30 AM", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y, 09:00", "%a %d/%m/%Y", "%Y%m%d"),
        *("%b %d, %Y", "%d-%b-%y", "%A, %B %d, %Y", "%B %d, %Y at 9:00 am", "%Y年%m月%d日", "%Y.%m.%d"),
        *("%a %b %d 09:00:00 +0000 %Y", "%a, %d %b %Y 09:00:00 GMT", "%a %b %d 09:00:00 PST %Y"),
        *("%a %b %d %Y 09:00:00 GMT+0100 (Central European Time)", "%Y-%m", "%m/%Y", "%B %Y", "%b-%y", None),
    ],
)
def test_dates_become_periods_in_order_however_they_are_written(layout):
    values = [day.strftime(layout) if layout else day for day in DAYS]
    assert counted(values) == [("Nov 2023", 5), ("Dec 2023", 4), ("Jan 2024", 5), ("Feb 2024", 3)]


@pytest.mark.parametrize(
    ("step", "first"),
    [(0.5, "01 Jan 2024"), (3, "week of 01 Jan 2024"), (14, "Jan 2024"), (40, "Q1 2024"), (400, "2024")],
)
def test_the_grain_suits_the_span(step, first):
    days = [datetime.datetime(2024, 1, 1) + datetime.timedelta(days=step * n) for n in range(20)]
    assert counted(days)[0][0] == first


def test_quarters_stay_quarters():
    assert counted(["Q1 2024", "2023-Q4", "2024Q1"]) == [("Q4 2023", 1), ("Q1 2024", 2)]


def test_a_cell_without_a_date_is_missing_and_the_index_stays():
    values = pd.Series(["2024-01-05", "", None, "unknown", "5 Jan 2024"], [9, 7, 5, 3, 1], name="Day")
    periods = periods_of(values)
    assert periods.dropna().to_dict() == {9: "05 Jan 2024", 1: "05 Jan 2024"}
    assert periods.cat.ordered and periods.name == "Day" and len(periods) == 5


@pytest.mark.parametrize(
    "values",
    [
        *(["1", "5"], ["2023", "2024"], ["1999.5", "2010.11"], ["18-24", "1-10"], ["1.2.10", "2.1.11"]),
        *(["May", "June"], ["09:00", "10:30"], ["Office 2019", "Office 2021"], ["12345678"], [""], []),
    ],
    ids=str,
)
def test_other_columns_are_not_dates(values):
    assert periods_of(pd.Series(values, dtype=object)) is None


@pytest.mark.parametrize("others", [["03/04/2024"], ["13/01/2024", "01/13/2024"]])
def test_the_order_of_day_and_month_is_not_guessed(others):
    with pytest.warns(TextWarning, match="'01/02/2024' could have the day or the month first"):
        assert periods_of(pd.Series(["01/02/2024", *others])) is None


def test_a_few_dates_in_the_other_order_are_noted():
    with pytest.warns(TextWarning, match="18 other dates have the day first and 1 the month"):
        counts = counted(["13/01/2024"] * 18 + ["01/14/2024", "01/02/2024"])
    assert counts == [("13 Jan 2024", 18), ("14 Jan 2024", 1), ("01 Feb 2024", 1)]


def test_a_day_first_column_leaves_iso_dates_alone():
    assert counted(["13/01/2024", "2024-01-02"]) == [("02 Jan 2024", 1), ("13 Jan 2024", 1)]


@pytest.mark.parametrize("heading", ["Date", "visit_date", "StartDate"])
def test_a_spreadsheets_serial_numbers_are_dates_only_under_a_heading_that_says_so(heading):
    cells = ["45305", 45337.5, "2024-03-16", ""]
    with pytest.warns(TextWarning, match="45305 as 2024-01-14"):
        periods = periods_of(pd.Series(cells, name=heading))
    assert periods[:3].tolist() == ["14 Jan 2024", "15 Feb 2024", "16 Mar 2024"]
    assert periods_of(pd.Series(cells[:2], name="Candidate's salary")) is None
