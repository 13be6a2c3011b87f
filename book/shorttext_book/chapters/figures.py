"""Showing a figure with its caption and its alt text."""

import io

import matplotlib.pyplot as plt
from IPython.display import Image, Markdown, display

CAPTION_KEY = "figure_caption"


def show_figure(caption: str, alt: str) -> None:
    """Show the current figure and close it, in place of ``plt.show()``.

    ``caption`` is Markdown, and says what to see in the figure. ``alt`` is plain text, and says what is drawn,
    for a reader who cannot see it. The book joins the picture and the caption into one figure.
    """
    caption, alt = " ".join(caption.split()), " ".join(alt.split())
    if not caption or not alt:
        raise ValueError(f"A figure needs a caption and an alt text; got caption={caption!r}, alt={alt!r}.")
    if not plt.get_fignums():
        raise RuntimeError("No figure is open. Call show_figure in the cell that draws, with no plt.show().")
    if plt.gcf().canvas.required_interactive_framework:  # plain Python, where a figure is a window
        print(caption)
        plt.show()
        return
    picture = io.BytesIO()
    plt.savefig(picture, format="png", dpi="figure", bbox_inches="tight")
    plt.close()
    display(Image(picture.getvalue(), alt=alt))
    show_caption(caption)


def show_caption(caption: str) -> None:
    """Caption the output just above. The book joins the two into one numbered figure."""
    caption = " ".join(caption.split())
    display(Markdown(f"**Figure.** {caption}"), metadata={CAPTION_KEY: caption})
