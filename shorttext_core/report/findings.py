"""What a model says about one file: its themes, its doubtful texts and its map."""

import warnings
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import TextWarning, as_embeddings
from .._parts import parts
from ..text.cleaning import Cleaning
from .maps import project
from .masking import mask
from .second_themes import second_themes

NO_ANSWER = "(no answer)"
MAX_SEARCHED = 20_000
MAX_MAPPED = 4_000

_N_UNCERTAIN = 20
_FIRST_OF_EACH_CLUSTER = 10
_SET_ASIDE = {"cluster": -1, "confidence": 0.0, "runner_up": -1, "second": -1, "fits_no_theme": False}


@dataclass(frozen=True, eq=False)
class Findings:
    model: Any  # a copy that describes this file
    rows: pd.DataFrame  # for each input row: cluster, confidence, runner_up, second, fits_no_theme
    clusters: pd.DataFrame  # largest first, by id: name, size, share, keywords, examples, parent, parent_name
    previous_sizes: pd.Series | None  # by id, in the file that the model read before
    questions: pd.DataFrame  # like `sample`: the texts most worth answering
    uncertain: pd.DataFrame  # like `sample`: the least confident of the texts that fit a theme
    unfitting: pd.DataFrame  # like `sample`: the least confident of the texts that fit none
    set_aside: list[tuple[str, int]]  # each non-answer with its count; "" stands for the blanks
    sample: (
        pd.DataFrame
    )  # distinct texts, the mapped ones first: row, text, copies, and the columns of `rows`
    positions: np.ndarray  # on the map, for the first texts of `sample`
    n_distinct: int

    @property
    def n_texts(self) -> int:
        return int(self.clusters["size"].sum())

    @property
    def has_broad_themes(self) -> bool:
        return 1 < self.clusters["parent"].nunique() < len(self.clusters)

    def name(self, cluster: int) -> str:
        return self.clusters.at[cluster, "name"] if cluster in self.clusters.index else ""


def _sample_order(labels: np.ndarray, seed: int) -> np.ndarray:
    """A random order that starts with a few texts of each cluster, so that a sample misses none."""
    order = np.random.default_rng(seed).permutation(len(labels))
    rank_in_cluster = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
    return order[np.argsort(np.minimum(rank_in_cluster, _FIRST_OF_EACH_CLUSTER), kind="stable")]


def _set_aside(texts: pd.Series) -> list[tuple[str, int]]:
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for form, count in Counter(texts).most_common():
        counts[spelling.setdefault(form.casefold().rstrip(" .!") or form, form)] += count
    return counts.most_common()


def _runners_up(probabilities: np.ndarray, labels: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Each text's next best cluster of ``ids``, or -1 if there is no other."""
    others = np.where(ids == labels[:, None], -1, probabilities[:, ids])
    return np.where(len(ids) > 1, ids[others.argmax(axis=1)], -1)


def _clusters(model: Any, masked: bool) -> pd.DataFrame:
    clusters = model.summary().set_index("cluster").join(model.hierarchy().set_index("cluster"))
    if masked:
        for column in ("name", "parent_name"):
            clusters[column] = clusters[column].map(mask)
        for column in ("keywords", "examples"):
            clusters[column] = [list(dict.fromkeys(map(mask, texts))) for texts in clusters[column]]
    clusters["share"] = clusters["size"] / clusters["size"].sum()
    return clusters.sort_values("size", ascending=False, kind="stable")


def check_has_answers(texts: Sequence[str], cleaning: Cleaning) -> None:
    if not any(map(cleaning.read, texts)):
        raise ValueError(f"All {len(texts):,} texts are blank or non-answers. Is this the right column?")


def _describing(model: Any, texts: Sequence[str], vectors: np.ndarray | None) -> Any:
    """A copy whose keywords and examples are those of ``texts``. If the model's own are, they stay."""
    updated = deepcopy(model).update(texts, embeddings=vectors)
    is_same = (
        np.array_equal(updated.labels_, model.labels_) and updated.previous_sizes_ == model.previous_sizes_
    )
    return deepcopy(model) if is_same else updated


def _about(model: Any, texts: Sequence[str], vectors: np.ndarray | None, rows: np.ndarray) -> pd.DataFrame:
    """What a model that describes ``texts`` says of some of their ``rows``."""
    chosen, given = [texts[row] for row in rows], None if vectors is None else vectors[rows]
    labels, ids = model.labels_[rows], np.array(list(model.cluster_names_))
    columns = {
        "cluster": labels,
        "confidence": model.confidence_[rows].astype(float),
        "runner_up": _runners_up(model.predict_proba(chosen, embeddings=given), labels, ids),
        # Given embeddings are those of whole texts.
        "second": second_themes(model, chosen, labels) if vectors is None else -1,
        "fits_no_theme": model.fits_no_theme(chosen, embeddings=given),
    }
    return pd.DataFrame(columns, rows)


def examine(
    model: Any,
    texts: Sequence[str],
    *,
    embeddings: Any = None,
    n_questions: int = 0,
    masked: bool = False,
    seed: int = 0,
) -> Findings:
    """Describe ``texts`` with a copy of a fitted COTC, so that keywords and examples are those of ``texts``.

    ``masked`` masks every text and name in the result, but not what the model reads.
    """
    vectors = None if embeddings is None else as_embeddings(embeddings)
    check_has_answers(texts, model.cleaning_)
    shown = pd.Series([" ".join(text.split()) for text in texts], dtype=object)
    _, first_of_kind, kind = np.unique(pd.factorize(shown)[0], return_index=True, return_inverse=True)
    copy_of = first_of_kind[kind]
    # The report itself shows what was set aside.
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        model = _describing(model, texts, vectors)
        labels = model.labels_
        first_rows, copies = np.unique(copy_of[labels >= 0], return_counts=True)
        found = pd.concat(_about(model, texts, vectors, first_rows[part]) for part in parts(len(first_rows)))
        sampled = first_rows[_sample_order(labels[first_rows], seed)[:MAX_SEARCHED]]
        mapped = sampled[:MAX_MAPPED]
        given = None if vectors is None else vectors[mapped]
        positions = project(model.transform([texts[row] for row in mapped], embeddings=given), seed)
        asked = model.questions(texts, n_questions, embeddings=vectors) if n_questions else []

    rows = pd.DataFrame(
        {name: found[name].reindex(copy_of, fill_value=fill).to_numpy() for name, fill in _SET_ASIDE.items()}
    )
    shown = shown.map(mask) if masked else shown
    found = found.assign(row=first_rows, text=shown, copies=copies)
    doubtful = found.sort_values("confidence", kind="stable")
    before = model.previous_sizes_
    return Findings(
        model=model,
        rows=rows,
        clusters=_clusters(model, masked),
        previous_sizes=None if before is None else pd.Series(before, dtype=int),
        questions=found.loc[copy_of[np.asarray(asked, dtype=int)]],
        uncertain=doubtful[~doubtful["fits_no_theme"]].head(min(_N_UNCERTAIN, 1 + len(found) // 10)),
        unfitting=doubtful[doubtful["fits_no_theme"]].head(_N_UNCERTAIN),
        set_aside=_set_aside(shown[labels < 0]),
        sample=found.loc[sampled],
        positions=positions,
        n_distinct=len(found),
    )
