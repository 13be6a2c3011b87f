import matplotlib.pyplot as plt
import pytest

from shorttext_book.chapters import figures
from shorttext_book.chapters.figures import show_figure


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(figures, "display", lambda output, **options: outputs.append(output))
    yield outputs
    plt.close("all")


def test_a_figure_is_shown_once_with_its_alt_text_and_then_its_caption(shown):
    plt.plot([1, 2])
    show_figure("The loss\n    rises.", "A rising line.")
    picture, caption = shown
    assert picture.data.startswith(b"\x89PNG")
    assert (picture.alt, caption.data) == ("A rising line.", "**Figure.** The loss rises.")
    with pytest.raises(RuntimeError, match="No figure is open"):
        show_figure("The loss rises.", "A rising line.")


@pytest.mark.parametrize(("caption", "alt"), [("", "A line."), ("It rises.", " ")])
def test_a_figure_needs_both_texts(shown, caption, alt):
    plt.plot([1, 2])
    with pytest.raises(ValueError, match="a caption and an alt text"):
        show_figure(caption, alt)
