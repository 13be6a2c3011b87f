"""What a fitted model says about one file: its clusters, its doubtful texts and its map."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import distinct_texts
from .maps import project
from .masking import mask

NO_ANSWER = "(no answer)"
MAX_SEARCHED = 20_000
MAX_MAPPED = 4_000

_N_KEYWORDS, _N_TYPICAL, _N_UNCERTAIN = 8, 4, 20
_FIRST_OF_EACH_CLUSTER = 10


@dataclass(frozen=True, eq=False)
class Findings:
    rows: pd.DataFrame  # for each input row: cluster, cluster_name, confidence
    clusters: pd.DataFrame  # largest first, by id: name, size, share, keywords, typical
    uncertain: pd.DataFrame  # row, text, cluster, runner_up, confidence
    set_aside: list[tuple[str, int]]  # each non-answer with its count; "" stands for the blanks
    sample: pd.DataFrame  # distinct texts, the mapped ones first: row, text, copies, cluster, confidence
    positions: np.ndarray  # on the map, for the first texts of `sample`
    n_distinct: int

    def name(self, cluster: int) -> str:
        return self.clusters.at[cluster, "name"] if cluster in self.clusters.index else ""


def _sample_order(labels: np.ndarray, seed: int) -> np.ndarray:
    """A random order that starts with a few texts of each cluster, so that a sample misses none."""
    order = np.random.default_rng(seed).permutation(len(labels))
    rank_in_cluster = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
    return order[np.argsort(np.minimum(rank_in_cluster, _FIRST_OF_EACH_CLUSTER), kind="stable")]


def varied(texts: Sequence[str], n: int) -> list[str]:
    """The first ``n`` texts that are not rewordings of an earlier one."""
    kept: dict[str, set[str]] = {}
    for text in texts:
        words = {word.strip(".,!?") for word in text.lower().split()}
        if all(len(words & other) < 0.6 * len(words | other) for other in kept.values()):
            kept[text] = words
        if len(kept) == n:
            break
    return list(kept)


def _typical(texts: pd.Series, vectors: np.ndarray) -> list[str]:
    return varied(texts.iloc[np.argsort(-vectors @ vectors.mean(axis=0), kind="stable")].tolist(), _N_TYPICAL)


def _set_aside(texts: Sequence[str], labels: np.ndarray) -> list[tuple[str, int]]:
    forms = Counter(texts[row].strip() for row in np.flatnonzero(labels < 0).tolist())
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for form, count in forms.most_common():
        counts[spelling.setdefault(form.casefold(), form)] += count
    return counts.most_common()


def examine(model: Any, texts: Sequence[str], *, masked: bool = False, seed: int = 0) -> Findings:
    """Assign ``texts`` with a fitted COTC. Sizes and typical texts are those of ``texts``, not of the fit.

    ``masked`` also masks the names and keywords, which a saved model may have learned from unmasked texts.
    """
    distinct = distinct_texts(texts, warn=False)
    if not distinct.texts:
        raise ValueError(f"All {len(texts):,} texts are blank or non-answers. Is this the right column?")
    clean = mask if masked else str
    names = {cluster: clean(name) for cluster, name in model.cluster_names_.items()}
    probabilities = model.predict_proba(distinct.texts)
    found = pd.DataFrame(
        {
            "row": distinct.first_rows,
            "text": distinct.texts,
            "copies": distinct.copies,
            "cluster": probabilities.argmax(axis=1),
            "confidence": probabilities.max(axis=1).astype(float),
        }
    )
    labels = distinct.expand(found["cluster"].to_numpy(), fill=-1)
    rows = pd.DataFrame({"cluster": labels})
    rows["cluster_name"] = rows["cluster"].map(names | {-1: NO_ANSWER})
    rows["confidence"] = distinct.expand(found["confidence"].to_numpy()).round(4)

    uncertain = found.nsmallest(min(_N_UNCERTAIN, 1 + len(found) // 10), "confidence")
    runners_up = np.argsort(-probabilities[uncertain.index], axis=1, kind="stable")[:, 1:2]
    uncertain = uncertain[["row", "text", "cluster", "confidence"]].assign(
        cluster=uncertain["cluster"].map(names),
        runner_up=[names.get(second[0], "") if len(second) else "" for second in runners_up],
    )

    sample = found.iloc[_sample_order(found["cluster"].to_numpy(), seed)[:MAX_SEARCHED]].reset_index(
        drop=True
    )
    vectors = model.transform(sample["text"].tolist())
    keywords, members = model.keywords(_N_KEYWORDS), sample.groupby("cluster").indices
    sizes = rows.loc[labels >= 0, "cluster"].value_counts().sort_index()
    clusters = pd.DataFrame(
        {
            "name": [names[cluster] for cluster in sizes.index],
            "size": sizes,
            "share": sizes / sizes.sum(),
            "keywords": [list(dict.fromkeys(map(clean, keywords[cluster]))) for cluster in sizes.index],
            "typical": [_typical(sample["text"][members[c]], vectors[members[c]]) for c in sizes.index],
        }
    ).sort_values("size", ascending=False, kind="stable")
    positions = project(vectors[:MAX_MAPPED], seed)
    return Findings(rows, clusters, uncertain, _set_aside(texts, labels), sample, positions, len(found))
