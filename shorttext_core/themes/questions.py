"""Active learning: which texts are most worth a label (chapter 12)."""

from collections.abc import Sequence

import numpy as np

from .likeness import Features, Likeness

_CANDIDATES = 600


def doubt(probabilities: np.ndarray, multi_label: bool) -> np.ndarray:
    """From 0 to 1: the summed variances of a text's themes, or one minus the margin between its likeliest two."""
    if multi_label:
        variances = (probabilities * (1 - probabilities)).sum(axis=1)
        return (variances / max(variances.max(), 1e-9)) ** 2
    ranked = np.sort(np.pad(probabilities, ((0, 0), (0, 1))), axis=1)
    return (1 - ranked[:, -1] + ranked[:, -2]) ** 2


def most_informative(
    likeness: Likeness,
    texts: Features,
    labelled: Features,
    doubts: np.ndarray,
    copies: np.ndarray,
    n: int,
    first_from: Sequence[np.ndarray] = (),
) -> np.ndarray:
    """Greedily, the doubtful texts that are close to the most doubt that no label is close to yet.

    The first ones are each the best of one group of rows in ``first_from``.
    """
    sharpness, at_stake = likeness.settings.question_sharpness, (doubts * copies).astype(np.float32)
    most_doubtful = np.argsort(-doubts, kind="stable")[: max(_CANDIDATES, 2 * n)]
    candidates = np.unique(np.concatenate([most_doubtful, *first_from]))
    covered = likeness.closeness(labelled, texts, sharpness).max(axis=0, initial=0)
    reach = likeness.closeness(texts.of(candidates), texts, sharpness)
    gains, chosen = np.full(len(candidates), np.inf), list[int]()
    groups = [np.searchsorted(candidates, group) for group in first_from]
    while len(chosen) < min(n, len(candidates)):
        groups = [group for group in groups if not np.isin(group, chosen).any()]
        among = groups[0] if groups else np.arange(len(candidates))
        # Gains only fall, so a candidate that is still the best once its gain is renewed is the best of all.
        while True:
            best = int(among[gains[among].argmax()])
            gains[best] = doubts[candidates[best]] * (np.maximum(reach[best] - covered, 0) @ at_stake)
            if gains[best] >= gains[among].max():
                break
        chosen.append(best)
        covered, gains[best] = np.maximum(covered, reach[best]), -1
    return candidates[chosen]
