"""What a theme model says of a set of texts, and of a round of labels. Reading either changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from .._inputs import DistinctTexts
from ..text.cleaning import Cleaning
from .change import of_previous_file
from .sample import Sample
from .state import State


class Described(Protocol):
    """What a report reads of a ``ThemeModel``, which is built on this module."""

    cleaning_: Cleaning
    random_state: Any

    @property
    def encoder_(self) -> Any: ...
    @property
    def n_labels_(self) -> int: ...
    @property
    def former_names_(self) -> dict[str, int]: ...


@dataclass(frozen=True)
class Round:
    """What the last ``update`` changed among the rows that it was given."""

    n_labels: int = 0  # new or changed
    n_moved: int = 0  # other rows, whose themes changed
    n_rows: int = 0  # that hold a response
    opened: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        labels = f"{self.n_labels:,} new label{'s' * (self.n_labels != 1)}"
        opened = f" New themes: {', '.join(map(repr, self.opened))}." * bool(self.opened)
        return f"After {labels}, {self.n_moved:,} other rows of {self.n_rows:,} changed theme.{opened}"


@dataclass(frozen=True)
class Description:
    """What a model says about a set of texts. The method ``describe`` returns it.

    Attributes
    ----------
    themes : DataFrame
        One row for each theme, indexed by id. The columns are ``name``, ``description``, ``size``, ``n_labels``,
        ``keywords``, ``examples``, and the broad theme as ``parent`` and ``parent_name``.
    assigned : ndarray of bool, of shape (n_texts, n_themes)
        Whether each text has each theme, as ``ThemeModel.predict`` gives it.
    probabilities : ndarray of shape (n_texts, n_themes)
        The numbers to average for the themes' shares. The probabilities of a first draft are not calibrated, so a
        text that only the draft has sorted counts wholly towards its cluster.
    is_response, is_labelled, fits_no_theme : ndarray of bool, of shape (n_texts,)
    previous_sizes, previous_shares : dict of int to number, or None
        After an ``update`` on these texts, each theme's size and share in the previous file, as the present model
        sorts that file. They are based on ``previous_total`` responses, which are a sample if the file was large.
        A newly discovered theme is not listed.
    """

    model: Described
    multi_label: bool
    themes: pd.DataFrame
    probabilities: np.ndarray
    assigned: np.ndarray
    scores: np.ndarray  # ``predict_proba``, which ranks the themes of a draft too
    is_response: np.ndarray
    is_labelled: np.ndarray
    fits_no_theme: np.ndarray
    positions: np.ndarray  # each row's distinct text, or -1
    vectors: np.ndarray  # the distinct texts' embeddings
    cleaning: Cleaning
    questions: Callable[[int], np.ndarray]
    previous_sizes: dict[int, int] | None = None
    previous_shares: dict[int, float] | None = None
    previous_total: int | None = None


def describe(model: Described, state: State, rows: DistinctTexts, texts: Sample) -> Description:
    labels, clusters, is_same = state.labels_of(rows), state.clusters, state.describes(rows)
    table, ids = state.probabilities(texts, labels), clusters.ids
    # The keywords of a fit had the help of COTC's decoder, and stand while its texts stay where they were.
    is_as_it_was = is_same and np.array_equal(clusters.chosen(table), clusters.chosen(clusters.probabilities))
    if not (is_as_it_was and np.array_equal(rows.positions, clusters.positions)):
        clusters = replace(clusters, settled_names=clusters.names)
        clusters = clusters.describing(rows, texts.embeddings, table, state.cosines(texts))
    keywords, counts = clusters.keywords(10), state.label_counts()
    themes = pd.DataFrame(
        {
            "name": clusters.names,
            "description": {theme: clusters.descriptions.get(theme, "") for theme in ids},
            "size": clusters.sizes,
            "n_labels": {theme: counts[theme] for theme in ids},
            "keywords": {theme: keywords[theme] for theme in ids},
            "examples": {theme: clusters.examples(theme) for theme in ids},
        }
    ).join(clusters.hierarchy(state.centres).set_index("cluster"))
    assigned, is_labelled = clusters.assigned(table)[:, ids], np.isin(np.arange(len(texts)), list(labels))
    return Description(
        model,
        state.lesson.multi_label,
        themes,
        rows.expand(state.expected(texts, table)[:, ids]),
        rows.expand(assigned),
        rows.expand(clusters.by_id(table)[:, ids]),
        rows.positions >= 0,
        rows.expand(is_labelled),
        rows.expand(state.fits_no_theme(texts, labels, table)),
        rows.positions,
        texts.embeddings,
        replace(model.cleaning_, changed=dict(rows.changed)),
        lambda n: rows.first_rows[state.questions(texts, labels, n)],
        **(of_previous_file(state, texts, table) if is_same and clusters.previous_sizes else {}),
    )
