"""One palette and one figure style for the whole book."""

import matplotlib as mpl
import seaborn as sns

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY = PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#7F7F7F",
)  # fmt: skip


def cluster_colours(n_clusters: int) -> list[str]:
    """A colour for each cluster. Past the palette, successive hues are a golden angle apart."""
    if n_clusters < len(PALETTE):
        return list(PALETTE[:n_clusters])
    lightness = (0.48, 0.72, 0.6)
    return [
        sns.husl_palette(1, h=(0.68 + 0.382 * index) % 1, l=lightness[index % 3]).as_hex()[0]
        for index in range(n_clusters)
    ]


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
