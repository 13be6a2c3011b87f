"""What the names of themes say about texts (chapter 12)."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import normalize

from .likeness import Features, Likeness


@dataclass(frozen=True)
class Codebook:
    """The components that were given a name to read, with its words and its embedding."""

    components: np.ndarray
    words: list[str]
    vectors: np.ndarray

    def with_entries(self, components: list[int], words: list[str], vectors: np.ndarray) -> "Codebook":
        kept = np.flatnonzero(~np.isin(self.components, components))
        return Codebook(
            np.append(self.components[kept], components).astype(int),
            [self.words[entry] for entry in kept] + words,
            np.vstack([self.vectors[kept], vectors]),
        )

    def fits_some_text(self, likeness: Likeness) -> np.ndarray:
        """Whether each name has texts near it, both outright and compared with the other names."""
        mean = normalize(likeness.pool.embeddings.mean(axis=0, keepdims=True))
        cosines = likeness.features.meaning @ normalize(self.vectors - self.vectors @ mean.T * mean).T
        best = np.sort(cosines, axis=0)[-3:].mean(axis=0)
        return best >= max(likeness.settings.least_name_cosine, np.median(best) / 2)

    def standard_scores(self, likeness: Likeness, features: Features) -> np.ndarray:
        """How near the texts are to each name, in standard deviations of the pool."""
        # Names differ from texts in style, so they are centred on their own mean. One imaginary name at the
        # texts' mean keeps one or two names from being centred to nothing.
        style = (self.vectors.sum(axis=0) + likeness.pool.embeddings.mean(axis=0)) / (len(self.vectors) + 1)
        names = normalize(self.vectors - style).T
        own, of_pool = (
            (one.meaning + one.smoothed[:, : len(names)]) @ names for one in (features, likeness.features)
        )
        # Halfway to equal spreads, since a name that spreads the texts widely does say more of them.
        spread = of_pool.std(axis=0)
        return (own - of_pool.mean(axis=0)) / np.sqrt(spread * spread.mean()).clip(min=1e-6)

    def scores(self, likeness: Likeness, features: Features) -> np.ndarray:
        settings = likeness.settings
        by_letters = likeness.letter_cosines(features, self.words)
        by_meaning = self.standard_scores(likeness, features)
        return settings.name_weight * by_meaning + settings.name_letter_weight * by_letters
