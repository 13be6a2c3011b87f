"""Where each text stands on a map, and the colour of each cluster."""

import colorsys
import hashlib

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances_argmin

from ..io.cache import TextCache
from ..themes.description import Description

MAX_SEARCHED = 20_000
MAX_MAPPED = 4_000
_FIRST_OF_EACH_THEME = 10

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#7F7F7F")


def cluster_colours(n_clusters: int) -> list[str]:
    """A colour for each cluster. Past the palette, successive hues are a golden angle apart."""
    if n_clusters < len(PALETTE):
        return list(PALETTE[:n_clusters])
    lightness = (0.36, 0.62, 0.47)
    colours = (colorsys.hls_to_rgb((0.57 + 0.382 * n) % 1, lightness[n % 3], 0.62) for n in range(n_clusters))
    return ["#" + bytes(round(255 * channel) for channel in colour).hex() for colour in colours]


def project(vectors: np.ndarray, seed: int | None = 0, *, quick: bool = False) -> np.ndarray:
    """A two-dimensional t-SNE map, of shape (texts, 2). Pass a sample if there are more than a few thousand."""
    if len(vectors) < 4 or vectors.shape[1] < 2 or not np.ptp(vectors, axis=0).any():
        angles = np.linspace(0, 2 * np.pi, len(vectors), endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    reduced = PCA(min(50, *vectors.shape), random_state=seed).fit_transform(vectors)
    # The quick map takes half the time, and keeps nearly as many neighbours together.
    perplexity, n_steps, angle = (15, 350, 0.9) if quick else (30, 500, 0.5)
    most = min(perplexity, (len(vectors) - 1) / 3)
    return TSNE(perplexity=most, max_iter=n_steps, angle=angle, random_state=seed).fit_transform(reduced)


def _cached_map(vectors: np.ndarray, seed: int) -> np.ndarray:
    cache, key = TextCache("maps", {"seed": seed}), hashlib.sha256(vectors.tobytes()).hexdigest()
    if not (found := cache.get([key])):
        cache.put(found := {key: project(vectors, seed, quick=True).astype(np.float32).tobytes()})
    return np.frombuffer(found[key], np.float32).reshape(-1, 2)


def sample_and_map(description: Description, rows: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Those of ``rows`` that can be searched, and the places of the first of them on the map.

    t-SNE sees a sample that no label changes, so the next round of labels finds the map in the cache. A few texts
    of each theme are added beside their nearest neighbours, so that the sample misses no theme.
    """
    random = np.random.default_rng(seed)
    rows = random.permutation(rows)
    assigned = description.assigned[rows]
    is_mapped = (assigned & (assigned.cumsum(axis=0) <= _FIRST_OF_EACH_THEME)).any(axis=1)
    is_mapped[:MAX_MAPPED] = True
    vectors = description.vectors[description.positions[rows[is_mapped]]]
    places = _cached_map(vectors[:MAX_MAPPED], seed)
    if len(added := vectors[MAX_MAPPED:]):
        beside = places[pairwise_distances_argmin(added, vectors[:MAX_MAPPED])]
        places = np.vstack([places, beside + random.normal(0, places.std() / 100, beside.shape)])
    return np.concatenate([rows[is_mapped], rows[~is_mapped]])[: max(MAX_SEARCHED, len(places))], places
