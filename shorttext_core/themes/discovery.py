"""New themes: regions where a new file has many texts and the familiar ones had next to none (chapter 12)."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from .._parts import parts
from ..graphs.neighbours import nearest_neighbours
from ..graphs.smoothing import adjacency
from .draft import Gate
from .settings import Settings

_LARGEST_BALL, _MOST_CENTRES = 400, 2000


def surprise(n_new: np.ndarray, n_all: np.ndarray, share: float) -> np.ndarray:
    """Kulldorff's log likelihood ratio for ``n_new`` new texts among ``n_all``, where ``share`` is expected."""
    return xlogy(n_new, n_new / n_all / share) + xlogy(n_all - n_new, (n_all - n_new) / n_all / (1 - share))


def _most_surprising_ball(smoothed: np.ndarray, n_new: int, settings: Settings) -> tuple[float, np.ndarray]:
    """Among the balls around each new text, the most surprising, and its new texts. Those stand first."""
    share, best = n_new / len(smoothed), (0.0, np.zeros(0, dtype=int))
    sizes, centres = np.arange(1, min(len(smoothed) // 2, _LARGEST_BALL) + 1), smoothed[:n_new]
    centres = centres[:: 1 + n_new // _MOST_CENTRES]
    for part in parts(len(centres), 256):
        distances = -centres[part] @ smoothed.T
        near = np.argpartition(distances, len(sizes), axis=1)[:, : len(sizes)]
        near = np.take_along_axis(near, np.take_along_axis(distances, near, axis=1).argsort(axis=1), axis=1)
        counts = np.cumsum(near < n_new, axis=1)
        # An old theme that has merely grown is surprising too, but its old texts give it away.
        is_novel = counts * (1 - share) >= settings.novel_odds * (sizes - counts) * share
        scores = surprise(counts, sizes, share) * is_novel
        centre, last = np.unravel_index(scores.argmax(), scores.shape)
        if scores[centre, last] > best[0]:
            ball = near[centre, : last + 1]
            best = float(scores[centre, last]), ball[ball < n_new]
    return best


def _spread(old: np.ndarray) -> np.ndarray:
    """The old texts' second moments, shrunk halfway to a sphere because there may be few of them."""
    moments = old.T @ old / len(old)
    return moments + np.eye(len(moments)) * np.trace(moments) / len(moments)


def _grow(
    members: np.ndarray, pooled: np.ndarray, n_new: int, local_mean: sparse.csr_matrix, settings: Settings
) -> np.ndarray:
    """Rank all texts along what sets the group apart from the old ones, and cut where old texts become common."""
    old = pooled[n_new:]
    spread = _spread(old)
    gains = np.where(np.arange(len(pooled)) < n_new, 1, -settings.old_text_cost * n_new / len(old))
    for _ in range(3):
        scores = pooled @ np.linalg.solve(spread, pooled[members].mean(axis=0))
        scores = (scores + local_mean @ scores) / 2
        # Far down the ranking, a second new theme would join the first.
        order = np.argsort(-scores)[: (scores >= np.median(scores[members]) / 4).sum()]
        inside = order[: np.cumsum(gains[order]).argmax() + 1]
        members = inside[inside < n_new] if (inside < n_new).any() else members
    return members


def _was_there_before(group: np.ndarray, old: np.ndarray, settings: Settings) -> bool:
    """Whether a few old texts are nearly as typical of the group as its members, each judged by the others."""
    inverse = np.linalg.inv(_spread(old))
    centre = inverse @ group.mean(axis=0)
    members = (len(group) * group @ centre - np.sum(group @ inverse * group, axis=1)) / (len(group) - 1)
    # An old text is part of the spread, which shrinks its score. Sherman-Morrison takes it out.
    scores = old @ centre / (1 - np.sum(old @ inverse * old, axis=1) / len(old))
    return bool(np.sort(scores)[-settings.smallest_theme :].mean() > settings.as_typical * members.mean())


def new_groups(new: np.ndarray, old: np.ndarray, settings: Settings) -> list[np.ndarray]:
    """Groups of rows of ``new`` that have no counterpart in ``old``. Both hold vectors of unit length."""
    groups, left = [], np.arange(len(new))
    while len(left) and len(old) > 1:
        pooled = np.vstack([new[left], old])
        links = adjacency(nearest_neighbours(pooled, settings.n_neighbours)[0])
        local_mean = normalize(links + sparse.identity(len(pooled), dtype=np.float32), "l1")
        smoothed = normalize(local_mean @ (local_mean @ pooled))
        score, members = _most_surprising_ball(smoothed, len(left), settings)
        # The best of many balls is surprising by chance, by about the logarithm of their number.
        if score < np.log(len(pooled)) + settings.surprise_margin:
            break
        members = _grow(members, pooled, len(left), local_mean, settings)
        groups.append(left[members])
        left = np.delete(left, members)
    large = (rows for rows in groups if len(rows) >= settings.smallest_theme)
    return [rows for rows in large if not _was_there_before(new[rows], old, settings)]


def gate_for(component: int, members: np.ndarray, others: np.ndarray) -> Gate:
    """A rule that tells a group's texts from all others, for this file and for later ones."""
    is_member = np.arange(len(members) + len(others)) < len(members)
    model = LogisticRegression(C=100, max_iter=500).fit(np.vstack([members, others]), is_member)
    return Gate(component, model.coef_[0].astype(np.float32), float(model.intercept_[0]))
