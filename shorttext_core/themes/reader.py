"""How a fitted model turns texts and names into embeddings, or checks those that it is given."""

from dataclasses import dataclass

import numpy as np

from .._inputs import DistinctTexts
from .._parts import parts
from ..text.embedder import Embedder
from ..text.encoders import SentenceEncoder
from .sample import Sample

_RIDGE = 1e-4


@dataclass(frozen=True)
class Reader:
    embedder: Embedder
    size: int | None = None  # of an embedding, once the model has seen one
    tuned_encoder: SentenceEncoder | None = None

    @property
    def _has_encoder(self) -> bool:
        return self.embedder.source is not None or bool(self.embedder.fingerprint)

    def _embed(self, texts: list[str], device: str, verbose: bool) -> np.ndarray:
        if not texts:
            return np.zeros((0, self.size or 0), dtype=np.float32)
        if self.tuned_encoder:
            return self.tuned_encoder.encode(texts)
        vectors = self.embedder.embed(texts, device=device, verbose=verbose)
        if self.size not in (None, vectors.shape[1]):
            raise ValueError(
                f"{self.embedder.source} gives {vectors.shape[1]} dimensions; this model was fitted on {self.size}."
            )
        return vectors

    def read(self, rows: DistinctTexts, given: np.ndarray | None, device: str, verbose: bool) -> Sample:
        """``given`` has a row for each distinct text, and is overwritten."""
        if given is None:
            return Sample.of(rows, self._embed(rows.texts, device, verbose))
        if self.tuned_encoder:
            raise ValueError("This model has fine-tuned its own encoder, so it cannot take embeddings.")
        # A model with an encoder also meets that encoder's own vectors, which have unit length.
        if self._has_encoder:
            for part in parts(len(given)):
                given[part] /= np.linalg.norm(given[part], axis=1, keepdims=True).clip(min=1e-12)
        return Sample.of(rows, given)

    def read_names(self, words: list[str], pool: Sample, device: str, verbose: bool) -> np.ndarray:
        """Where the encoder is unknown, the default one reads names and pool, and regression carries them over."""
        if self._has_encoder or not words:
            return self._embed(words, device, verbose=False).reshape(len(words), pool.embeddings.shape[1])
        pool = pool.where(np.array([bool(text) for text in pool.texts]))
        default = Embedder.choose("auto", pool.texts, device=device)
        names, texts = (default.embed(some, device=device, verbose=verbose) for some in (words, pool.texts))
        given = pool.embeddings.astype(np.float64)
        if given.shape == texts.shape and np.allclose(given, texts, atol=0.03):
            return names
        moments = given.T @ given
        ridged = moments + _RIDGE * np.trace(moments) * np.eye(len(moments))
        carried = np.linalg.solve(ridged, given.T @ (texts @ names.T)).T
        lengths = np.linalg.norm(carried, axis=1, keepdims=True).clip(min=1e-12)
        return (carried / lengths * np.linalg.norm(given, axis=1).mean()).astype(np.float32)
