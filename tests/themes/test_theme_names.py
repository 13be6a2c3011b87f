import pytest

from shorttext_core.themes.names import near_misses, theme_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Doctor’s", "doctor's "),
        ("A – B", "a-b"),
        ("Ｆood\u200b", "food"),
        ("Cafe\u0301", "CAFÉ"),
        ("“A”", '"a"'),
    ],
)
def test_case_spacing_and_typography_do_not_count(one, other):
    assert theme_key(one) == theme_key(other)


def test_symbols_count():
    assert len(set(map(theme_key, ["C", "C#", "C++", "👍", "👎"]))) == 5


def test_a_slip_is_told_from_a_neighbour():
    themes = ["Parking", "Food", "Ward 1", "Inpatient", "verify my identity"]
    slips = {"Parkign": "Parking", "Fod": "Food", "foods": "Food", "Wards 1": "Ward 1"}
    assert all(near_misses(slip, themes) == [meant] for slip, meant in slips.items())
    assert not any(
        near_misses(name, themes) for name in ("Ward 2", "Outpatient", "Mood", "why verify identity")
    )
