"""The tables and dot plots in which chapters 6 and 14 show their records."""

from collections.abc import Iterable, Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes

from ..experiments.studies import PAPER_CORPORA

SHORT = dict(zip(PAPER_CORPORA, ["AN", "SS", "SO", "Bio", "GN-TS", "GN-T", "GN-S", "Tw"], strict=True))


def in_percent(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs with every ACC, NMI and ARI in percent. A study with no record gets the columns of the first two."""
    if runs.empty:
        return runs.assign(acc=np.nan, nmi=np.nan)
    return runs.assign(**{score: 100 * runs[score] for score in runs.filter(regex="acc$|nmi$|ari$")})


def grid_of(
    runs: pd.DataFrame,
    score: str,
    labels: Sequence[str],
    corpora: Sequence[str] = PAPER_CORPORA,
    statistic: str = "mean",
) -> pd.DataFrame:
    """A statistic over seeds, with a row for each label and a column for each corpus; NaN where nothing ran."""
    if runs.empty:
        return pd.DataFrame(np.nan, list(labels), list(corpora))
    table = runs.groupby(["label", "corpus"])[score].agg(statistic).unstack()
    return table.reindex(index=labels, columns=corpora).rename_axis(index=None, columns=None)


def with_mean(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.mean(skipna=False).to_frame("mean").T])


def with_spread(means: pd.DataFrame, spreads: pd.DataFrame, missing: str = "not run") -> pd.DataFrame:
    cells = means.map("{:.1f}".format) + spreads.reindex_like(means).map(" ± {:.1f}".format)
    return cells.replace(" ± nan", "", regex=True).replace("nan", missing)


def beside_paper(
    runs: pd.DataFrame,
    score: str,
    theirs: pd.DataFrame,
    labels: Sequence[str],
    corpora: Sequence[str] = PAPER_CORPORA,
) -> pd.DataFrame:
    """Our mean and standard deviation over the paper's figure. A row or column with no run is left out."""
    means, spreads = (grid_of(runs, score, labels, corpora, how) for how in ("mean", "std"))
    ours = with_spread(means.dropna(how="all").dropna(how="all", axis=1), spreads)
    brackets = theirs.reindex_like(ours).map("\n[{:.1f}]".format).replace("\n[nan]", "")
    return (ours.replace(" ± ", "±", regex=True) + brackets).rename(columns=SHORT)


def show(table: pd.DataFrame) -> None:
    """Show a wide table whose cells have two lines."""
    style = [{"selector": "td, th", "props": "padding: 0.3em 0.4em; vertical-align: top"}]
    display(table.style.set_table_styles([*style, {"selector": "td", "props": "white-space: pre"}]))


def variant_scores(runs: pd.DataFrame, score: str, variants: Iterable[str]) -> pd.DataFrame:
    """For records that hold several variants: a row for each corpus, and its mean over seeds for each variant."""
    columns = {score: "default", **{f"{name}_{score}": name for name in variants}}
    return runs.groupby("corpus", sort=False)[list(columns)].mean().rename(columns=columns)


def chosen_on_the_others(scores: pd.DataFrame) -> pd.Series:
    """For each row, the column with the best mean over all other rows. Of several that tie, the middle one."""
    others = scores.sum() - scores
    best = {name: row.index[np.isclose(row, row.max())] for name, row in others.iterrows()}
    return pd.Series({name: tied[len(tied) // 2] for name, tied in best.items()})


def held_out(scores: pd.DataFrame) -> pd.Series:
    """Each row's score in the column that was chosen without it."""
    return pd.Series({row: scores.loc[row, column] for row, column in chosen_on_the_others(scores).items()})


def names(corpora: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in corpora) or "no corpus"


def listed(differences: pd.Series) -> str:
    return ", ".join(f"`{name}` ({value:+.1f})" for name, value in differences.items()) or "none"


def plot_methods(means: pd.DataFrame, spreads: pd.DataFrame, looks: Mapping[str, tuple[str, str]]) -> Axes:
    """A row for each corpus and a mark for each method. ``looks`` gives each its colour and its marker."""
    axis = plt.subplots(figsize=(7.5, 1.2 + 0.34 * len(means)))[1]
    for (name, (colour, marker)), shift in zip(
        looks.items(), np.linspace(-0.2, 0.2, len(looks)), strict=True
    ):
        rows = np.arange(len(means)) + shift
        spread = spreads[name].reindex(means.index) if name in spreads else None
        axis.errorbar(means[name], rows, xerr=spread, fmt=marker, color=colour, label=name, markersize=5)
    axis.set_yticks(range(len(means)), means.index)
    axis.set_xlabel("ACC (%), with one standard deviation over seeds")
    axis.invert_yaxis()
    axis.grid(axis="y", alpha=0.3)
    axis.figure.legend(loc="outside upper center", ncols=len(looks), columnspacing=1, handletextpad=0.3)
    return axis
