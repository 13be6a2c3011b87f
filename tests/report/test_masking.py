import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shorttext_core.report.masking import mask


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to jo.o'neil+shop@mail.example.org.", "Write to [email]."),
        ("<zoë@example.com>, 'b@example.com'", "<[email]>, '[email]'"),
        ("请联系li@example.com谢谢", "请联系[email]谢谢"),
        ("Call +44 (0)20 7946 0958 or (555) 010-0199.", "Call [number] or [number]."),
        ("Card 4111 1111 1111 1111, order #123456", "Card [number], order #[number]"),
        ("Ref AB12345678, 01.23.45.67.89", "Ref AB[number], [number]"),
        ("4000  0000  0000  0002 or 4000\r\n0000\n0000\t0002.", "[number] or [number]."),
        ("4000  -  0000 -\n0000\u200b0002", "[number]"),
        ("On 2024-01-05\n020 7946 0958", "On [number]"),
        ("１２３４５６７", "[number]"),
    ],
)
def test_addresses_and_long_numbers_are_masked(text, expected):
    assert mask(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-05  -  2024-01-09\n1. late",
        "$5 and $6, or 1,250.00",
        "error 404 in v2.10.3",
        "@support at 5",
        "on 2024-01-05 10:30 or 5/1/2024",
    ],
)
def test_ordinary_numbers_and_dates_stay(text):
    assert mask(text) == text


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(before=st.text("ab 7-.(", max_size=8), digits=st.integers(10**5, 10**16).map(str))
def test_no_long_number_survives_its_surroundings(before, digits):
    assert digits[-6:] not in mask(f"{before}{digits}{before[::-1]}")
