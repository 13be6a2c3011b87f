"""How chapter 5 follows one text through the stages of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from shorttext_core.graphs.neighbours import nearest_neighbours


def matched_classes(clusters: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each text, the class that ACC matches to its cluster, or -1 if the cluster is left without one."""
    table = pd.crosstab(clusters, classes)
    rows, columns = linear_sum_assignment(table, maximize=True)
    class_of = dict(zip(table.index[rows], table.columns[columns], strict=True))
    return np.array([class_of.get(cluster, -1) for cluster in clusters])


@dataclass(frozen=True)
class Stage:
    """A vector for each text and, once there is one, a partition."""

    vectors: np.ndarray
    clusters: np.ndarray | None = None


def follow(
    text: int,
    stages: Mapping[str, Stage],
    texts: Sequence[str],
    classes: np.ndarray,
    class_names: Sequence[str],
    n_neighbours: int = 10,
) -> pd.DataFrame:
    """A row for each stage: the neighbours and the cluster of the text in row ``text``."""
    rows = {}
    for name, stage in stages.items():
        near = nearest_neighbours(stage.vectors, n_neighbours)[0][text]
        near, cluster = near[near >= 0], "none yet"
        if stage.clusters is not None:
            matched = matched_classes(stage.clusters, classes)[text]
            cluster = class_names[matched] if matched >= 0 else "unmatched"
        rows[name] = {
            "nearest text [its class]": f"{texts[near[0]]} [{class_names[classes[near[0]]]}]"
            if len(near)
            else "none",
            "neighbours in its class": f"{np.sum(classes[near] == classes[text])} of {len(near)}",
            "its cluster": cluster,
        }
    return pd.DataFrame.from_dict(rows, orient="index")
