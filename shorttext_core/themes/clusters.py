"""The clusters as a user meets them: ids, names, keywords and examples, which merging and renaming change (chapter 5).

The network has K components. ``id_of_component`` maps them to cluster ids, so a merge changes no weight.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, zip_longest
from numbers import Integral
from operator import add
from typing import Any

import numpy as np
import pandas as pd
import torch

from .._inputs import DistinctTexts
from ..cotc.readout import Readout
from ..cotc.stages import Fitted
from ..graphs.partitions import cluster_sums, sample_rows
from ..io.cache import text_hash
from ..text.keywords import ClusterTerms, describe_clusters
from .hierarchy import broad_groups

_N_EXAMPLES = 5
_EXAMPLE_CANDIDATES = 30
_NEAR_COPY_COSINE = 0.95
_TEXTS_FOR_KEYWORDS = 100_000
_KEYED_BY_ID = ("given_names", "settled_names", "split_from", "previous_sizes")


def _decoder_relevance(fitted: Fitted, sizes: np.ndarray) -> list[dict[str, float]]:
    """log p(word | μ_k) - log p(word): E·μ, put on one scale for all components."""
    vae = fitted.network.vae
    if not vae:
        return [{} for _ in sizes]
    with torch.no_grad():
        log_p = (vae.word_relevance() + vae.decoder.bias).log_softmax(dim=1).cpu()
        overall = (log_p + torch.from_numpy(sizes / sizes.sum()).log()[:, None]).logsumexp(dim=0)
    return [dict(zip(fitted.vocabulary.words, row, strict=True)) for row in (log_p - overall).tolist()]


def _typical_rows(rows: np.ndarray, typicality: np.ndarray, embeddings: np.ndarray) -> list[int]:
    """The most typical texts, passing over near-copies of one already taken."""
    taken: list[int] = []
    for row in rows[np.argsort(-typicality[rows], kind="stable")[:_EXAMPLE_CANDIDATES]]:
        lengths = np.linalg.norm(embeddings[taken], axis=1) * np.linalg.norm(embeddings[row])
        if (embeddings[taken] @ embeddings[row] <= _NEAR_COPY_COSINE * lengths).all():
            taken.append(row)
    return taken[:_N_EXAMPLES]


def corpus_mark(rows: DistinctTexts) -> str:
    return text_hash("\n".join([str(len(rows.positions)), *sorted(rows.texts)]))


def _describe(
    rows: DistinctTexts,
    embeddings: np.ndarray,
    probabilities: np.ndarray,
    readout: Readout,
    relevance: list[dict[str, float]],
) -> dict[str, Any]:
    """The fields of ``Clusters`` that belong to one corpus."""
    components = probabilities.argmax(axis=1)
    typicality = readout.cosines(embeddings, components) * probabilities.max(axis=1)
    read = sample_rows(len(components), _TEXTS_FOR_KEYWORDS, seed=0, covering=components)
    terms = describe_clusters(
        [rows.texts[row] for row in read], components[read], typicality[read], relevance
    )
    typical = [
        _typical_rows(np.flatnonzero(components == k), typicality, embeddings) for k in range(len(terms))
    ]
    return {
        "probabilities": probabilities,
        "positions": rows.positions,
        "corpus": corpus_mark(rows),
        "terms": terms,
        "typical_texts": [[rows.originals[row] for row in some] for some in typical],
    }


@dataclass
class Clusters:
    id_of_component: np.ndarray
    probabilities: np.ndarray  # of the distinct texts last described, by component
    positions: np.ndarray  # for each of their rows, its distinct text, or -1
    terms: list[ClusterTerms]
    typical_texts: list[list[str]]
    corpus: str
    given_names: dict[int, str] = field(default_factory=dict)
    settled_names: dict[int, str] = field(default_factory=dict)  # automatic ones, kept from an earlier corpus
    split_from: dict[int, int] = field(default_factory=dict)
    previous_sizes: dict[int, int] = field(default_factory=dict)

    @classmethod
    def of_fit(cls, rows: DistinctTexts, fitted: Fitted, readout: Readout) -> "Clusters":
        probabilities = readout.probabilities(fitted.outputs, fitted.embeddings)
        sizes = np.bincount(probabilities.argmax(axis=1), rows.copies, probabilities.shape[1])
        rank_by_size = np.argsort(np.argsort(-sizes, kind="stable"))
        # Only texts that the encoder cannot tell apart leave a component empty; it is no cluster of its own.
        rank_by_size[sizes == 0] = 0
        relevance = _decoder_relevance(fitted, sizes)
        return cls(rank_by_size, **_describe(rows, fitted.embeddings, probabilities, readout, relevance))

    def describing(
        self, rows: DistinctTexts, embeddings: np.ndarray, probabilities: np.ndarray, readout: Readout
    ) -> "Clusters":
        """A copy for these texts. Their words alone decide the keywords, since the decoder has not seen them."""
        relevance: list[dict[str, float]] = [{} for _ in self.id_of_component]
        return deepcopy(replace(self, **_describe(rows, embeddings, probabilities, readout, relevance)))

    @property
    def ids(self) -> list[int]:
        return np.unique(self.id_of_component).tolist()

    def components(self, cluster: int) -> np.ndarray:
        return np.flatnonzero(self.id_of_component == cluster)

    def by_id(self, probabilities: np.ndarray) -> np.ndarray:
        """From a column for each component to a column for each id."""
        summed = np.zeros_like(probabilities)
        for component, cluster in enumerate(self.id_of_component):
            summed[:, cluster] += probabilities[:, component]
        # A merged cluster must not take texts from the others, so there it is held just under the winner.
        winners = summed[np.arange(len(summed)), self.id_of_component[probabilities.argmax(axis=1)]][:, None]
        overtaken = (summed > winners).any(axis=1)
        capped = np.where(summed > winners, 0.999 * winners, summed)[overtaken]
        summed[overtaken] = capped / capped.sum(axis=1, keepdims=True)
        return summed

    def training_assignments(self) -> tuple[np.ndarray, np.ndarray]:
        """The cluster and the confidence of every training row."""
        probabilities = self.by_id(self.probabilities)
        labels, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        return np.append(labels, -1)[self.positions], np.append(confidence, np.float32(0))[self.positions]

    def _terms(self, cluster: int) -> ClusterTerms:
        return reduce(add, [self.terms[k] for k in self.components(cluster)] or [ClusterTerms()])

    def keywords(self, n_keywords: int, phrases: bool = True) -> list[list[str]]:
        return [self._terms(cluster).keywords(n_keywords, phrases) for cluster in range(len(self.terms))]

    def examples(self, cluster: int) -> list[str]:
        in_turn = chain.from_iterable(zip_longest(*(self.typical_texts[k] for k in self.components(cluster))))
        return [text for text in in_turn if text is not None][:_N_EXAMPLES]

    def names(self) -> dict[int, str]:
        names = self.settled_names | self.given_names
        for cluster in self.ids:
            names[cluster] = names.get(cluster) or self._terms(cluster).name(names.values())
        return dict(sorted(names.items()))

    def check_ids(self, clusters: Iterable[Any]) -> None:
        for cluster in clusters:
            if not isinstance(cluster, Integral) or cluster not in self.ids:
                raise ValueError(f"There is no cluster {cluster!r}. The clusters are {self.ids}.")

    def rename(self, names: Mapping[int, str]) -> None:
        if not isinstance(names, Mapping):
            raise TypeError(
                f"names must be a dict from cluster id to name, as in {{0: 'Refunds'}}; got {names!r}."
            )
        self.check_ids(names)
        for name in names.values():
            if not isinstance(name, str) or not name.strip():
                raise ValueError(f"A cluster's name must be a non-empty string; got {name!r}.")
        self.given_names.update({int(cluster): name for cluster, name in names.items()})

    def merge(self, clusters: Iterable[int], name: str | None) -> None:
        listed = list(clusters) if isinstance(clusters, Iterable) else [clusters]
        self.check_ids(listed)
        merged = sorted(set(map(int, listed)))
        if len(merged) < 2:
            raise ValueError(f"Pass a list of two or more different clusters to merge; got {clusters!r}.")
        given = [self.given_names[cluster] for cluster in merged if cluster in self.given_names]
        if name is not None or given:
            self.rename({merged[0]: " / ".join(dict.fromkeys(given)) if name is None else name})
        for cluster in merged:
            self.settled_names.pop(cluster, None)
        for cluster in merged[1:]:
            self.given_names.pop(cluster, None)
            if cluster in self.previous_sizes:
                self.previous_sizes[merged[0]] = self.previous_sizes.get(
                    merged[0], 0
                ) + self.previous_sizes.pop(cluster)
        self.id_of_component = np.where(
            np.isin(self.id_of_component, merged), merged[0], self.id_of_component
        )

    def note_split(self, cluster: int, parts: list[int]) -> None:
        self.split_from |= dict.fromkeys(parts, self.split_from.get(cluster, cluster))
        self.settled_names.pop(cluster, None)
        if cluster in self.previous_sizes:
            sizes = self.sizes()
            scale = self.previous_sizes[cluster] / sum(sizes[part] for part in (cluster, *parts))
            self.previous_sizes |= {part: round(scale * sizes[part]) for part in parts}
            self.previous_sizes[cluster] -= sum(self.previous_sizes[part] for part in parts)

    def sizes(self) -> dict[int, int]:
        counts = Counter(self.training_assignments()[0].tolist())
        return {cluster: counts[cluster] for cluster in self.ids}

    def hierarchy(self, centroids: np.ndarray) -> pd.DataFrame:
        """Parents are numbered from the largest, and named after their two largest clusters."""
        table = pd.DataFrame({"size": self.sizes(), "name": self.names()}).rename_axis("cluster")
        # The parts of a split cluster stay together.
        families = pd.factorize(np.array([self.split_from.get(cluster, cluster) for cluster in self.ids]))[0]
        directions = cluster_sums(centroids, self.id_of_component)[self.ids]
        groups = pd.Series(broad_groups(cluster_sums(directions, families))[families], table.index)
        table["parent"] = (
            groups.map(table.groupby(groups)["size"].sum().rank(method="first", ascending=False)) - 1
        )
        ranked = table.sort_values("size", ascending=False, kind="stable").groupby("parent")["name"]
        names = ranked.agg(lambda names: " / ".join(names[:2]) + " / …" * (len(names) > 2))
        table["parent_name"] = table["parent"].map(names)
        return table[["parent", "parent_name"]].astype({"parent": int}).reset_index()

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ("id_of_component", "probabilities", "positions")}

    def to_json(self) -> dict[str, Any]:
        terms = [vars(one) for one in self.terms]
        by_id = {name: getattr(self, name) for name in _KEYED_BY_ID}
        return {"terms": terms, "typical_texts": self.typical_texts, "corpus": self.corpus, **by_id}

    @classmethod
    def from_json(cls, content: dict[str, Any], arrays: dict[str, Any]) -> "Clusters":
        terms = [ClusterTerms.from_json(one) for one in content["terms"]]
        by_id: dict[str, Any] = {
            name: {int(cluster): value for cluster, value in content.get(name, {}).items()}
            for name in _KEYED_BY_ID
        }
        return cls(
            **arrays,
            **by_id,
            terms=terms,
            typical_texts=content["typical_texts"],
            corpus=content.get("corpus", ""),
        )
