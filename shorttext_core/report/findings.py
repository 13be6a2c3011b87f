"""What the report shows of one file: its themes, their shares, its doubtful texts and its map."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from ..text.cleaning import Cleaning
from ..themes.audit import Audit, check
from ..themes.description import Description
from .differences import wilson
from .maps import sample_and_map
from .masking import mask

NO_ANSWER = "(no answer)"

_N_UNCERTAIN = 20


def _moved(shares: ArrayLike, before: ArrayLike, after: ArrayLike) -> np.ndarray:
    """``shares`` with their odds multiplied by the factor that takes ``before`` to ``after``."""
    shares, before, after = (logit(np.asarray(one).clip(1e-6, 1 - 1e-6)) for one in (shares, before, after))
    return expit(np.add(shares, after) - before)


@dataclass(frozen=True, eq=False)
class Findings:
    description: Description
    audit: Audit  # of no rows, if there was none
    rows: pd.DataFrame  # by input row: cluster, confidence, runner_up, second, fits_no_theme, is_response
    probabilities: pd.DataFrame  # input rows by theme ids
    assigned: pd.DataFrame  # likewise
    clusters: pd.DataFrame  # by id, the largest share first: the description's themes and the audit's table
    set_aside: list[tuple[str, int]]  # each non-response with its count; "" stands for the blanks
    distinct: pd.DataFrame  # each distinct response: row, text, copies, and the columns of `rows`
    sample: pd.DataFrame  # of `distinct`: those that can be searched, the mapped ones first
    positions: np.ndarray  # on the map, for the first texts of `sample`
    questions: pd.DataFrame  # of `distinct`: those most worth labelling

    @property
    def n_texts(self) -> int:
        return int(self.rows["is_response"].sum())

    @property
    def previous_sizes(self) -> pd.Series | None:
        sizes = self.description.previous_sizes
        return None if sizes is None else pd.Series(sizes, dtype=int)

    @property
    def uncertain(self) -> pd.DataFrame:
        placed = self.distinct[~self.distinct["fits_no_theme"] & (self.distinct["confidence"] < 1)]
        return placed.nsmallest(min(_N_UNCERTAIN, 1 + len(self.distinct) // 10), "confidence")

    @property
    def has_broad_themes(self) -> bool:
        return 1 < self.clusters["parent"].nunique() < len(self.clusters)

    def corrected(self, means: pd.DataFrame) -> pd.DataFrame:
        """Each group's shares from its mean probabilities: the audit moves their odds as it moved the file's."""
        if not self.audit.n_audited:
            return means
        themes = self.clusters.loc[means.index]
        moved = _moved(means, themes[["mean"]], themes[["share"]])
        return pd.DataFrame(moved, means.index, means.columns)

    def interval(self, cluster: int, share: float, n: int) -> np.ndarray:
        """Of a theme's ``share`` of ``n`` rows: Wilson's, widened by the audit's own uncertainty."""
        errors = np.array(wilson(np.array(share), np.array(n))) - share
        if self.audit.n_audited:
            whole, *ends = (self.clusters.at[cluster, column] for column in ("share", "low", "high"))
            errors = np.hypot(errors, _moved(share, whole, ends) - share) * [-1, 1]
        return np.clip(share + errors, 0, 1)

    def name(self, cluster: int) -> str:
        return self.clusters.at[cluster, "name"] if cluster in self.clusters.index else ""


def _set_aside(texts: pd.Series) -> list[tuple[str, int]]:
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for form, count in Counter(texts).most_common():
        counts[spelling.setdefault(form.casefold().rstrip(" .!") or form, form)] += count
    return counts.most_common()


def _rows(description: Description) -> pd.DataFrame:
    ids, probabilities, assigned = description.themes.index, description.scores, description.assigned
    every_row, n_themes = np.arange(len(assigned)), assigned.sum(axis=1)
    merit = probabilities + assigned
    best = merit.argmax(axis=1)
    merit[every_row[n_themes > 0], best[n_themes > 0]] = -1
    has_other = description.is_response & (merit.max(axis=1) >= 0)
    runner_up = np.where(has_other, ids[merit.argmax(axis=1)], -1)
    columns = {
        "cluster": np.where(n_themes > 0, ids[best], -1),
        "confidence": np.where(n_themes > 0, probabilities[every_row, best], 0).astype(float),
        "runner_up": runner_up,
        "second": np.where(n_themes > 1, runner_up, -1),
        "fits_no_theme": description.is_response & (description.fits_no_theme | (n_themes == 0)),
        "is_response": description.is_response,
    }
    return pd.DataFrame(columns)


def _clusters(description: Description, audit: Audit, masked: bool) -> pd.DataFrame:
    clusters = description.themes.join(audit.table.set_axis(description.themes.index)).assign(
        mean=description.probabilities[description.is_response].mean(axis=0, dtype=float),
        n_predicted=audit.n_predicted,
        n_true=audit.n_true,
    )
    if masked:
        for column in ("name", "description", "parent_name"):
            clusters[column] = clusters[column].map(mask, na_action="ignore")
        for column in ("keywords", "examples"):
            clusters[column] = [list(dict.fromkeys(map(mask, texts))) for texts in clusters[column]]
    return clusters.sort_values("share", ascending=False, kind="stable")


def check_has_responses(texts: Sequence[str], cleaning: Cleaning) -> None:
    if not any(map(cleaning.read, texts)):
        raise ValueError(f"All {len(texts):,} texts are blank or non-responses. Is this the right column?")


def examine(
    description: Description,
    texts: Sequence[str],
    *,
    audit: Audit | None = None,
    n_questions: int = 0,
    masked: bool = False,
    seed: int = 0,
) -> Findings:
    """Arrange a model's ``description`` of ``texts``. ``masked`` masks every text and name in the result."""
    rows, ids, audit = _rows(description), description.themes.index, audit or check(description, None)
    shown = pd.Series([" ".join(text.split()) for text in texts], dtype=object)
    copy_of = pd.Series(rows.index).groupby([shown, rows["is_response"]]).transform("first").to_numpy()
    first_rows, copies = np.unique(copy_of[description.is_response], return_counts=True)
    shown = shown.map(mask) if masked else shown
    distinct = rows.loc[first_rows].assign(row=first_rows, text=shown, copies=copies)
    sampled, positions = sample_and_map(description, first_rows, seed)
    return Findings(
        description=description,
        audit=audit,
        rows=rows,
        probabilities=pd.DataFrame(description.probabilities, columns=ids),
        assigned=pd.DataFrame(description.assigned, columns=ids),
        clusters=_clusters(description, audit, masked),
        set_aside=_set_aside(shown[~description.is_response]),
        distinct=distinct,
        sample=distinct.loc[sampled],
        positions=positions,
        questions=distinct.loc[copy_of[description.questions(n_questions)] if n_questions else []],
    )
