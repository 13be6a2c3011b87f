"""Where each text stands on a map, and the colour of each cluster."""

import numpy as np
import seaborn as sns
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#7F7F7F")


def cluster_colours(n_clusters: int) -> list[str]:
    """A colour for each cluster. Past the palette, successive hues are a golden angle apart."""
    if n_clusters < len(PALETTE):
        return list(PALETTE[:n_clusters])
    lightness = (0.48, 0.72, 0.6)
    return [
        sns.husl_palette(1, h=(0.68 + 0.382 * index) % 1, l=lightness[index % 3]).as_hex()[0]
        for index in range(n_clusters)
    ]


def project(vectors: np.ndarray, seed: int | None = 0) -> np.ndarray:
    """A two-dimensional t-SNE map, of shape (texts, 2). Pass a sample if there are more than a few thousand."""
    if len(vectors) < 4 or vectors.shape[1] < 2 or not np.ptp(vectors, axis=0).any():
        angles = np.linspace(0, 2 * np.pi, len(vectors), endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    reduced = PCA(min(50, *vectors.shape), random_state=seed).fit_transform(vectors)
    return TSNE(perplexity=min(30, (len(vectors) - 1) / 3), max_iter=500, random_state=seed).fit_transform(
        reduced
    )
