"""The themes as a user meets them: ids, names, keywords and examples, which edits change (chapters 5 and 12).

A model learns components. ``id_of_component`` maps them to the ids of themes, so a merge changes no weight.
A component with the id -1 stands for no theme.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import chain, zip_longest
from numbers import Integral
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import DistinctTexts
from ..graphs.partitions import cluster_sums, sample_rows
from ..io.cache import text_hash
from ..text.keywords import ClusterTerms, describe_clusters
from .draft import widened
from .hierarchy import broad_groups
from .labels import check_name
from .names import theme_key

_N_EXAMPLES = 5
_EXAMPLE_CANDIDATES = 30
_NEAR_COPY_COSINE = 0.95
_TEXTS_FOR_KEYWORDS = 100_000
KEYED_BY_ID = ("given_names", "settled_names", "descriptions", "broad_themes", "split_from", "previous_sizes")


def _typical_rows(rows: np.ndarray, typicality: np.ndarray, embeddings: np.ndarray) -> list[int]:
    """The most typical texts, passing over near-copies of one already taken."""
    taken: list[int] = []
    for row in rows[np.argsort(-typicality, kind="stable")[:_EXAMPLE_CANDIDATES]]:
        lengths = np.linalg.norm(embeddings[taken], axis=1) * np.linalg.norm(embeddings[row])
        if (embeddings[taken] @ embeddings[row] <= _NEAR_COPY_COSINE * lengths).all():
            taken.append(row)
    return taken[:_N_EXAMPLES]


def corpus_mark(rows: DistinctTexts) -> str:
    return text_hash("\n".join([str(len(rows.positions)), *sorted(rows.texts)]))


def _without(table: Mapping[int, Any], ids: Iterable[int]) -> dict[int, Any]:
    return {theme: table[theme] for theme in sorted(table.keys() - set(ids))}


@dataclass(frozen=True)
class Clusters:
    id_of_component: np.ndarray
    n_ids: int  # an id that was merged away or dropped is not used again
    threshold: float | None = None  # with several themes a text, the probability above which one is given
    given_names: dict[int, str] = field(default_factory=dict)
    settled_names: dict[int, str] = field(default_factory=dict)  # automatic ones, kept from an earlier corpus
    former_names: dict[str, int] = field(default_factory=dict)
    descriptions: dict[int, str] = field(default_factory=dict)
    broad_themes: dict[int, str] = field(default_factory=dict)
    split_from: dict[int, int] = field(default_factory=dict)
    previous_sizes: dict[int, int] = field(default_factory=dict)
    # Of the texts last described.
    probabilities: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))  # by component
    positions: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # each row's distinct text, or -1
    terms: list[ClusterTerms] = field(default_factory=list)
    typical_texts: list[list[str]] = field(default_factory=list)
    corpus: str = ""

    def describing(
        self,
        rows: DistinctTexts,
        embeddings: np.ndarray,
        probabilities: np.ndarray,
        cosines: np.ndarray,
        relevance: list[dict[str, float]] | None = None,
    ) -> "Clusters":
        """A copy for these texts, given their cosines with the components' centres.

        Without a decoder's ``relevance``, their words alone decide the keywords.
        """
        members, components = np.nonzero(self.chosen(probabilities))
        typicality = cosines[members, components] * probabilities[members, components]
        read = sample_rows(len(members), _TEXTS_FOR_KEYWORDS, seed=0, covering=components)
        relevance = relevance or [{} for _ in self.id_of_component]
        texts = [rows.texts[row] for row in members[read]]
        typical = [
            _typical_rows(members[components == k], typicality[components == k], embeddings)
            for k in range(len(relevance))
        ]
        return replace(
            self,
            probabilities=probabilities,
            positions=rows.positions,
            corpus=corpus_mark(rows),
            terms=describe_clusters(
                texts, components[read], typicality[read], relevance, embeddings[members[read]]
            ),
            typical_texts=[[rows.originals[row] for row in some] for some in typical],
        )

    def with_components(self, ids: list[int]) -> "Clusters":
        """Further components, each for the theme with the id given."""
        return replace(
            self,
            id_of_component=(id_of := np.append(self.id_of_component, ids).astype(int)),
            n_ids=max([self.n_ids, *(theme + 1 for theme in ids)]),
            probabilities=widened(self.probabilities, len(id_of)),
            terms=self.terms + [ClusterTerms() for _ in ids],
            typical_texts=self.typical_texts + [[] for _ in ids],
        )

    @cached_property
    def ids(self) -> list[int]:
        return np.setdiff1d(self.id_of_component, [-1]).tolist()

    def components(self, theme: int) -> np.ndarray:
        return np.flatnonzero(self.id_of_component == theme)

    def chosen(self, probabilities: np.ndarray) -> np.ndarray:
        """Each text's likeliest component, or all that are above the threshold."""
        if self.threshold:
            return probabilities > self.threshold
        return np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]

    def _gathered(self, table: np.ndarray, join: np.ufunc) -> np.ndarray:
        """From a column for each component to a column for each id, and a last one for no theme."""
        gathered = np.zeros((len(table), self.n_ids + 1), table.dtype)
        for component, theme in enumerate(self.id_of_component):
            gathered[:, theme] = join(gathered[:, theme], table[:, component])
        return gathered

    def assigned(self, probabilities: np.ndarray) -> np.ndarray:
        """Whether each text has the theme of each id."""
        return self._gathered(self.chosen(probabilities), np.logical_or)[:, :-1]

    def by_id(self, probabilities: np.ndarray) -> np.ndarray:
        if self.threshold:
            return self._gathered(probabilities, np.maximum)[:, :-1]
        summed = self._gathered(probabilities, np.add)
        # A merged theme must not take texts from the others, so there it is held just under the winner.
        winners = summed[np.arange(len(summed)), self.id_of_component[probabilities.argmax(axis=1)]][:, None]
        overtaken = (summed > winners).any(axis=1)
        capped = np.where(summed > winners, 0.999 * winners, summed)[overtaken]
        summed[overtaken] = capped / capped.sum(axis=1, keepdims=True)
        return summed[:, :-1]

    @cached_property
    def labels(self) -> np.ndarray:
        """The likeliest theme of every row last described, or -1."""
        return np.append(self.id_of_component[self.probabilities.argmax(axis=1)], -1)[self.positions]

    @cached_property
    def confidence(self) -> np.ndarray:
        return np.append(self.by_id(self.probabilities).max(axis=1), np.float32(0))[self.positions]

    @cached_property
    def sizes(self) -> dict[int, int]:
        copies = np.bincount(self.positions[self.positions >= 0], minlength=len(self.probabilities))
        assigned = self.assigned(self.probabilities)
        return {theme: int(copies[assigned[:, theme]].sum()) for theme in self.ids}

    def _terms(self, theme: int) -> ClusterTerms:
        return reduce(add, [self.terms[k] for k in self.components(theme)] or [ClusterTerms()])

    def keywords(self, n_keywords: int, phrases: bool = True) -> list[list[str]]:
        return [self._terms(theme).keywords(n_keywords, phrases) for theme in range(self.n_ids)]

    def examples(self, theme: int) -> list[str]:
        in_turn = chain.from_iterable(zip_longest(*(self.typical_texts[k] for k in self.components(theme))))
        return [text for text in dict.fromkeys(in_turn) if text is not None][:_N_EXAMPLES]

    @cached_property
    def names(self) -> dict[int, str]:
        names = self.settled_names | self.given_names
        for theme in self.ids:
            names[theme] = names.get(theme) or self._terms(theme).name(names.values())
        return dict(sorted(names.items()))

    @property
    def usable_former_names(self) -> dict[str, int]:
        """The names that themes had before a rename or a merge, unless a theme has taken one since."""
        taken = set(map(theme_key, self.names.values()))
        return {name: theme for name, theme in self.former_names.items() if theme_key(name) not in taken}

    @property
    def id_of_name(self) -> dict[str, int]:
        former = {name: theme for name, theme in self.usable_former_names.items() if theme >= 0}
        return former | {name: theme for theme, name in reversed(self.names.items())}

    def check_ids(self, themes: Iterable[Any]) -> None:
        for theme in themes:
            if not isinstance(theme, Integral) or theme not in self.ids:
                raise ValueError(f"There is no cluster {theme!r}. The clusters are {self.ids}.")

    def renamed(self, names: Mapping[int, str]) -> "Clusters":
        given = {int(theme): check_name(name) for theme, name in names.items()}
        former = {self.names[theme]: theme for theme in given}
        return replace(self, given_names=self.given_names | given, former_names=self.former_names | former)

    def _leaving(self, ids: list[int], into: int) -> "Clusters":
        former = self.former_names | {self.names[theme]: theme for theme in (*ids, into) if theme >= 0}
        moved = {name: into if theme in ids else theme for name, theme in former.items()}
        return replace(
            self,
            id_of_component=np.where(np.isin(self.id_of_component, ids), into, self.id_of_component),
            former_names=moved,
            **{name: _without(getattr(self, name), ids) for name in KEYED_BY_ID},  # type: ignore[arg-type]
        )

    def dropped(self, theme: int) -> "Clusters":
        return replace(self, settled_names=self.names)._leaving([theme], -1)

    def merged(self, themes: Iterable[int], name: str | None) -> "Clusters":
        """The themes under the lowest of their ids."""
        if len(ids := sorted(set(map(int, themes)))) < 2:
            raise ValueError(f"Pass a list of two or more different clusters to merge; got {themes!r}.")
        given = " / ".join(dict.fromkeys(self.given_names[one] for one in ids if one in self.given_names))
        name, clusters = given if name is None else check_name(name), self._leaving(ids[1:], ids[0])
        before = [self.previous_sizes[theme] for theme in ids if theme in self.previous_sizes]
        return replace(
            clusters,
            given_names=clusters.given_names | ({ids[0]: name} if name else {}),
            settled_names=_without(self.settled_names, ids),
            previous_sizes=clusters.previous_sizes | ({ids[0]: sum(before)} if before else {}),
        )

    def after_split(self, theme: int, parts: list[int]) -> "Clusters":
        before, broad = dict(self.previous_sizes), self.broad_themes.get(theme)
        if theme in before:
            scale = before[theme] / sum(self.sizes[part] for part in (theme, *parts))
            before |= {part: round(scale * self.sizes[part]) for part in parts}
            before[theme] -= sum(before[part] for part in parts)
        return replace(
            self,
            previous_sizes=before,
            split_from=self.split_from | dict.fromkeys(parts, self.split_from.get(theme, theme)),
            broad_themes=self.broad_themes | (dict.fromkeys(parts, broad) if broad else {}),
            settled_names=_without(self.settled_names, [theme]),
            former_names=self.former_names | {self.names[theme]: theme},
        )

    def hierarchy(self, centres: np.ndarray) -> pd.DataFrame:
        """Parents are numbered from the largest, and named as given, or else after their two largest themes."""
        table = pd.DataFrame({"size": self.sizes, "name": self.names}).rename_axis("cluster")
        # The parts of a split theme stay together.
        families = pd.factorize(np.array([self.split_from.get(theme, theme) for theme in self.ids]))[0]
        directions = cluster_sums(centres, self.id_of_component + 1)[1:][self.ids]
        found = broad_groups(cluster_sums(directions, families))[families]
        given = {theme_key(name): name for name in reversed(self.broad_themes.values())}
        keys = [
            theme_key(self.broad_themes.get(theme, "")) or group
            for theme, group in zip(self.ids, found, strict=True)
        ]
        order = {key: place for place, key in enumerate([*np.unique(found), *given])}
        groups = pd.Series([order[key] for key in keys], table.index)
        ranks = table.groupby(groups)["size"].sum().rank(method="first", ascending=False)
        table["parent"] = groups.map(ranks) - 1
        ranked = table.sort_values("size", ascending=False, kind="stable").groupby("parent")["name"]
        names = ranked.agg(lambda names: " / ".join(names[:2]) + " / …" * (len(names) > 2))
        table["parent_name"] = [
            given.get(key) or names[parent] for key, parent in zip(keys, table["parent"], strict=True)
        ]
        return table[["parent", "parent_name"]].astype({"parent": int}).reset_index()
