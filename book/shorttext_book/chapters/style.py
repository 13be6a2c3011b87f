"""One palette and one figure style for the whole book."""

import matplotlib as mpl
import seaborn as sns

from shorttext_core.report.maps import PALETTE

BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY = PALETTE


def use_style() -> None:
    """Figures keep an opaque white ground, so that one image serves the light and the dark theme."""
    sns.set_theme(style="ticks", palette=list(PALETTE), font="DejaVu Sans")
    mpl.rcParams.update(
        {
            "figure.figsize": (7, 3.4),
            "figure.dpi": 110,
            "figure.facecolor": "white",
            "figure.constrained_layout.use": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 11,
            "axes.labelsize": 10,
            "axes.linewidth": 0.8,
            "xtick.labelsize": 9,
            "ytick.labelsize": 9,
            "font.size": 10,
            "legend.fontsize": 9,
            "legend.title_fontsize": 9,
            "legend.frameon": False,
            "image.cmap": "Blues",
        }
    )
