"""A round of labels: from what was typed to a new state, and an account of what it changed (chapter 12)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import DistinctTexts, as_texts, distinct_texts, warn
from ..text.cleaning import Cleaning
from .description import Round
from .draft import widened
from .labels import match_labels, read_known
from .names import theme_key
from .reader import Reader
from .sample import Sample
from .state import State


@dataclass(frozen=True)
class Labelling:
    """The rows of a file, then any examples from outside it, with the names beside those that are labelled."""

    texts: list[str]
    examples: list[str]
    typed: dict[int, list[str]]

    @classmethod
    def of(cls, texts: list[str], known: Any, examples: Any, multi_label: bool) -> "Labelling":
        if not isinstance(examples := {} if examples is None else examples, Mapping):
            raise TypeError(
                f"examples must be a dict from a text to its label; got a {type(examples).__name__}."
            )
        more = read_known(list(examples.values()), len(examples), multi_label)
        typed = read_known(known, len(texts), multi_label) | {len(texts) + row: more[row] for row in more}
        return cls(texts, as_texts(list(examples), "examples"), typed)

    def text(self, row: int) -> str:
        return self.texts[row] if row < len(self.texts) else self.examples[row - len(self.texts)]

    @property
    def with_a_theme(self) -> list[str]:
        """No cleaning may set these aside."""
        return list(dict.fromkeys(self.text(row) for row, names in self.typed.items() if names))

    def with_examples(self, rows: DistinctTexts, cleaning: Cleaning) -> DistinctTexts:
        """The distinct texts of the file keep their places."""
        if not self.examples:
            return rows
        return distinct_texts(self.texts + self.examples, warn=False, cleaning=cleaning)

    def names(self, rows: DistinctTexts, cleaning: Cleaning, listed: Iterable[str]) -> list[str]:
        """The listed names, and then those that only labels have."""
        positions = self.with_examples(rows, cleaning).positions
        names = {theme_key(name): name for name in listed}
        for name in (name for row, some in self.typed.items() if positions[row] >= 0 for name in some):
            names.setdefault(theme_key(name), name)
        return list(names.values())


def taught(
    state: State,
    labelling: Labelling,
    rows: DistinctTexts,
    texts: Sample,
    cleaning: Cleaning,
    reader: Reader,
    device: str,
) -> State:
    """The state after the labels. If none of them is new, its function is the same."""
    rows = labelling.with_examples(rows, cleaning)
    matched, opened = match_labels(labelling.typed, rows, state.clusters.id_of_name, state.clusters.n_ids)
    earlier = {place: state.ids_of(label) for place, label in state.labels_of(rows).items()}
    new = {row: ids for row, ids in matched.items() if earlier.get(rows.positions[row]) != ids}
    if not new:
        return state
    places = rows.positions[list(new)]
    inside, outside = places[places < len(texts)], places[places >= len(texts)]
    wording = [rows.texts[place] for place in outside]
    examples = reader.read(DistinctTexts(wording, outside, np.arange(len(outside))), None, device, False)
    # Rows of the file come before the examples in ``new`` too, unless an example repeats one of them.
    order = np.array(list(new))[np.argsort(places >= len(texts), kind="stable")]
    labelled = texts[inside].followed_by(examples)
    state = state.with_themes(opened).with_labels(
        labelled, [*map(labelling.text, order)], [new[row] for row in order]
    )
    return state.relearned(texts.followed_by(examples))


def changes(before: State, after: State, rows: DistinctTexts, texts: Sample) -> Round:
    """Count what moved, and warn of each theme that lost most of its rows. ``after`` describes ``rows``."""
    copies, names, earlier = texts.copies, after.clusters.names, set(before.labels)
    if after.classifier is before.classifier:
        return Round(n_rows=int(copies.sum()))
    now = after.clusters.assigned(after.clusters.probabilities)
    table = before.probabilities(texts, before.labels_of(rows))
    then = widened(before.clusters.assigned(table), now.shape[1])
    is_moved = (now != then).any(axis=1)
    is_moved[[place for place, label in after.labels_of(rows).items() if label not in earlier]] = False
    had, kept = copies @ then, copies @ (then & now)
    emptied = [theme for theme in names if kept[theme] < had[theme] / 2]
    if lost := [f"{names[one]!r} ({had[one] - kept[one]:,} of {had[one]:,})" for one in emptied]:
        warn(
            f"These themes lost most of their rows in this round: {', '.join(lost)}. If one should stay, label a few "
            "of its rows with its name."
        )
    opened = [names[theme] for theme in after.clusters.ids[len(before.clusters.ids) :]]
    return Round(len(set(after.labels) - earlier), int(copies[is_moved].sum()), int(copies.sum()), opened)
