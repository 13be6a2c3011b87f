"""The tables and dot plots in which chapter 9 and its appendix show their records."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes

from ..experiments.studies.topics import WITHOUT_ONE_CHANGE
from ..experiments.topic_quoted import quoted_table
from .notices import say
from .style import BLUE, GREY, ORANGE
from .verdicts import Difference, difference, paired_difference

CORPORA = {"stackoverflow": "StackOverflow", "tagmynews": "TagMyNews", "web_snippets": "WebSnippets"}
HEADINGS = {
    "accuracy": "accuracy",
    "npmi": "NPMI",
    "npmi_modelled": "NPMI in the modelled texts",
    "npmi_unseen_zero": "NPMI, unseen pairs as 0",
    "npmi_relevance": "NPMI, ranked by relevance",
    "cwe": "CWE",
    "irbo": "IRBO",
    "accuracy_bayes": "naive Bayes",
    "accuracy_svm": "SVM",
    "accuracy_forest": "random forest",
}
# The models of the main comparison, coloured by what they do with the extended text.
MODELS = (
    dict.fromkeys(["LDA", "BTM", "GraphBTM", "NQTM", "CLNTM", "CTM", "CTM+"], GREY)
    | dict.fromkeys(["LDA, extended", "CLNTM, extended", "CTM, extended"], ORANGE)
    | dict.fromkeys(["LCSNTM", "LCSNTM, one network", "LCSNTM+"], BLUE)
)
_NOT_RUN = "not run"
# Labels that match the same pattern have one network and one vocabulary, so a seed gives them the same weights.
_SAME_NETWORK = (
    "|".join([r"(LCSNTM|CTM)\+.*", *(change for change in WITHOUT_ONE_CHANGE if change != "One network")]),
    r"(CTM|LCSNTM, (one|CTM's) network)(: .*)?|One network, .*|CTM, extended, short texts' words",
)


def seeds(runs: pd.DataFrame, label: str, corpus: str, score: str = "accuracy") -> pd.Series:
    """One score for each recorded seed. A study with no record has no columns of scores."""
    chosen = runs[(runs["label"] == label) & (runs["corpus"] == corpus)]
    return chosen[score] if len(chosen) else pd.Series(dtype=float)


def compare(
    runs: pd.DataFrame, label: str, baseline: str, corpus: str, score: str = "accuracy"
) -> Difference:
    """One model's score minus another's, paired by seed if the two start from the same weights."""
    is_paired = any(re.fullmatch(kind, label) and re.fullmatch(kind, baseline) for kind in _SAME_NETWORK)
    first, second = (seeds(runs.set_index("seed"), name, corpus, score) for name in (label, baseline))
    return paired_difference(first, second) if is_paired else difference(first, second)


def with_epochs(table: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """Say in the rows of the published CTM and LCSNTM for how much of the paper's schedule they trained."""
    names = {}
    for label in table.index.intersection(["CTM", "LCSNTM"]):
        epochs = runs.loc[runs["label"] == label, "settings"].str["epochs"]
        span = " to ".join(map(str, sorted({epochs.min(), epochs.max()})))
        names[label] = f"{label} ({span} of the paper's 100 epochs)"
    return table.rename(index=names)


def quoted_by_length() -> pd.DataFrame:
    """The paper's Table 6, indexed by the label and the corpus of our runs."""
    table = quoted_table(6)
    return table.assign(label=table["tokens"].map("{} tokens".format)).set_index(["label", "corpus"])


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
