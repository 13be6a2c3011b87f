"""Where each text stands on a map, and the colour of each cluster."""

import colorsys

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#7F7F7F")


def cluster_colours(n_clusters: int) -> list[str]:
    """A colour for each cluster. Past the palette, successive hues are a golden angle apart."""
    if n_clusters < len(PALETTE):
        return list(PALETTE[:n_clusters])
    lightness = (0.36, 0.62, 0.47)
    colours = (colorsys.hls_to_rgb((0.57 + 0.382 * n) % 1, lightness[n % 3], 0.62) for n in range(n_clusters))
    return ["#" + bytes(round(255 * channel) for channel in colour).hex() for colour in colours]


def project(vectors: np.ndarray, seed: int | None = 0) -> np.ndarray:
    """A two-dimensional t-SNE map, of shape (texts, 2). Pass a sample if there are more than a few thousand."""
    if len(vectors) < 4 or vectors.shape[1] < 2 or not np.ptp(vectors, axis=0).any():
        angles = np.linspace(0, 2 * np.pi, len(vectors), endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    reduced = PCA(min(50, *vectors.shape), random_state=seed).fit_transform(vectors)
    return TSNE(perplexity=min(30, (len(vectors) - 1) / 3), max_iter=500, random_state=seed).fit_transform(
        reduced
    )
