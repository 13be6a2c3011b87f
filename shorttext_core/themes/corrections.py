"""How far new answers reach: a correction moves the texts next to it, and a survey moves them all (chapter 12).

``plan`` has a column for each theme, ``answers`` a column or -1 for each text, and ``is_new`` marks the latest answers.
"""

import numpy as np
from scipy.special import softmax

from .._parts import parts
from .guidance import GUIDANCE, Likeness, guided_rows, infer_plan, partition_prior


def is_survey(labels: np.ndarray, answers: np.ndarray, is_new: np.ndarray) -> bool:
    """Whether the answers stand for the whole corpus, so that the themes can be learned afresh from them.

    Corrections do not: they are the model's mistakes, and by leaving the other rows alone the user accepts them.
    """
    is_answered, n_themes = answers >= 0, len(np.unique(labels))
    corrections = ((answers != labels) & np.isin(answers, labels))[is_new].mean()
    # Later questions are about doubtful texts, so few of their answers confirm.
    is_under_way = (is_answered & ~is_new).sum() >= n_themes
    return bool(
        (corrections <= GUIDANCE.most_corrections or (is_under_way and corrections < 1))
        and is_answered.sum() >= n_themes
        and len(np.unique(answers[is_answered])) >= min(3, max(2, n_themes))
        and np.isin(labels, labels[is_answered]).mean() >= 0.5
    )


def resurvey(texts: list[str], embeddings: np.ndarray, plan: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The plan inferred again from all answers. A theme in which no text was answered keeps its texts."""
    rows, labels, plan = guided_rows(answers), plan.argmax(axis=1), plan.copy()
    likeness = Likeness([texts[row] for row in rows], embeddings[rows])
    prior = partition_prior(plan[rows], answers[rows])
    prior[:, ~np.isin(np.arange(plan.shape[1]), np.append(labels, answers))] = -2 * GUIDANCE.evidence_weight
    is_surveyed = np.isin(labels[rows], labels[answers >= 0])
    logits = infer_plan(likeness, prior, answers[rows], np.where(is_surveyed, -1, labels[rows]))
    plan[rows[is_surveyed]] = softmax(logits[is_surveyed], axis=1)
    return plan


def follow(
    directions: np.ndarray,
    own_cosines: np.ndarray,
    plan: np.ndarray,
    answers: np.ndarray,
    is_moved: np.ndarray,
) -> np.ndarray:
    """A text follows its nearest answer if that has just moved, and is nearer than its own theme's centre."""
    answered, plan = np.flatnonzero(answers >= 0), plan.copy()
    anchors, themes, has_moved = directions[answered], answers[answered], is_moved[answered]
    for theme in np.setdiff1d(themes, plan.argmax(axis=1)):
        # A theme that has only its examples so far also gathers the texts around their centre.
        centre = directions[answers == theme].sum(axis=0)
        anchors = np.vstack([anchors, centre / max(np.linalg.norm(centre), 1e-9)])
        themes, has_moved = np.append(themes, theme), np.append(has_moved, True)
    for part in parts(len(plan), 2048):
        cosines = directions[part] @ anchors.T
        nearest, cosine = cosines.argmax(axis=1), cosines.max(axis=1).clip(max=1)
        follows = has_moved[nearest] & (cosine > np.maximum(own_cosines[part], GUIDANCE.follow_cosine))
        rows = part.start + np.flatnonzero(follows)
        plan[rows] *= 1 - cosine[follows, None]
        plan[rows, themes[nearest[follows]]] += cosine[follows]
    return plan
