from pathlib import Path

import pytest

from shorttext_book.chapters.parameters import path


@pytest.mark.parametrize("value", [2024_03, 7, 1.10, 1e3, True])
def test_a_number_that_may_have_been_typed_otherwise_is_no_path(value):
    with pytest.raises(ValueError, match="-r output_dir"):
        path("output_dir", value)


@pytest.mark.parametrize("value", [2025, "2024_03", "007"])
def test_a_year_and_any_string_are_paths(value):
    assert path("output_dir", value) == Path(str(value))
