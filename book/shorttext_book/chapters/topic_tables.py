"""The tables and dot plots in which chapter 9 shows its records."""

from collections.abc import Mapping, Sequence

import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes

from .notices import say

CORPORA = {"stackoverflow": "StackOverflow", "tagmynews": "TagMyNews", "web_snippets": "WebSnippets"}
HEADINGS = {
    "accuracy": "accuracy",
    "npmi": "NPMI",
    "npmi_modelled": "NPMI, modelled texts",
    "npmi_unseen_zero": "NPMI, unseen 0",
    "npmi_relevance": "NPMI, one ranking",
    "cwe": "CWE",
    "irbo": "IRBO",
    "accuracy_bayes": "naive Bayes",
    "accuracy_svm": "SVM",
    "accuracy_forest": "forest",
}
_NOT_RUN = "not run"


def seeds(runs: pd.DataFrame, label: str, corpus: str, score: str = "accuracy") -> pd.Series:
    """One score for each recorded seed. A study with no record has no columns of scores."""
    chosen = runs[(runs["label"] == label) & (runs["corpus"] == corpus)]
    return chosen[score] if len(chosen) else pd.Series(dtype=float)


def figure_text(scores: pd.Series, quoted: float | None = None) -> str:
    """The mean, the standard deviation over seeds in round brackets, and the paper's figure in square ones."""
    text = _NOT_RUN if scores.empty else f"{scores.mean():z.3f}"
    if len(scores) > 1:
        text += f" ({scores.std():.3f})"
    if pd.notna(quoted):
        text += f" [{quoted:.3f}]"
    return text.replace("-", "−")


def score_table(
    runs: pd.DataFrame, labels: Sequence[str], corpus: str, scores: Sequence[str], quoted: pd.DataFrame
) -> pd.DataFrame:
    """A row for each label and a column for each score. ``quoted`` is indexed by label and corpus."""
    theirs = quoted.reindex(index=[(label, corpus) for label in labels], columns=scores).droplevel(1)
    return pd.DataFrame(
        {
            HEADINGS[score]: {
                label: figure_text(seeds(runs, label, corpus, score), theirs.loc[label, score])
                for label in labels
            }
            for score in scores
        }
    )


def show_table(table: pd.DataFrame, caption: str) -> None:
    """Show a table of strings, or one line if nothing in it was run."""
    if (table == _NOT_RUN).all(axis=None):
        return say(f"*{caption}: not run.*")
    styles = [
        {"selector": "td", "props": "white-space: nowrap"},
        {"selector": "th.row_heading", "props": "text-align: left; min-width: 7em"},
        {"selector": "caption", "props": "caption-side: top; text-align: left; font-weight: bold"},
    ]
    display(table.style.set_table_styles(styles).set_caption(caption))


def plot_seeds(axis: Axes, runs: pd.DataFrame, colours: Mapping[str, str], corpus: str, score: str) -> None:
    """A row for each label of ``colours``, with a dot for each seed."""
    for row, (label, colour) in enumerate(colours.items()):
        scores = seeds(runs, label, corpus, score)
        axis.scatter(scores, [row] * len(scores), s=26, color=colour, alpha=0.75, linewidth=0)
        if scores.empty:
            axis.text(0.05, row, _NOT_RUN, transform=axis.get_yaxis_transform(), va="center", size=8)
    axis.set(yticks=range(len(colours)), yticklabels=list(colours), ylim=(len(colours) - 0.5, -0.5))
    axis.set(title=CORPORA[corpus], xlabel=HEADINGS[score])
    axis.grid(axis="y", color="0.92")
    axis.set_axisbelow(True)
