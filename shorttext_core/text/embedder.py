"""What a fitted model remembers of its encoder, so that it reads new texts as it read the first ones."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from .._int8 import has_int8_kernels
from .._runtime import Device, resolve_device
from .encoders import (
    PACKED_ENCODERS,
    Recipe,
    check_encoder,
    embed,
    forget_loaded_model,
    is_object,
    recipe_for,
)
from .languages import choose_encoder, warn_if_foreign
from .pretrained import full_name

# Below this, int8 saves less than two seconds.
MIN_TEXTS_FOR_INT8 = 2000

# An encoder is known by the first numbers of its vectors for these texts. Saved models rely on their wording.
_PROBES = [
    "Where is my order? I was charged twice and the card still does not work.",
    "Shares rose 4% as the team, the new film and a cancer study made the news",
    "Python error 404: très lent, sehr gut, mala calidad, 质量不错",
]
_NUMBERS_PER_PROBE = 32
# Another machine's rounding, or weights stored in 16 bits, move the vectors by less than this share.
_TOLERANCE = 0.01
_CACHE_ENTRY = "\0fingerprint"

Fingerprint = list[list[float]]


def _agree(first: Fingerprint, second: Fingerprint) -> bool:
    return np.shape(first) == np.shape(second) and bool(
        np.linalg.norm(np.subtract(first, second)) <= _TOLERANCE * np.linalg.norm(first)
    )


def _source(encoder: Any) -> Any:
    return encoder if is_object(check_encoder(encoder)) else full_name(encoder)


def as_saved(encoder: Any) -> Any:
    """An ``encoder`` parameter for a saved model. Of an object, which may hold a secret, only the class is named."""
    return f"<{type(encoder).__name__} object>" if is_object(encoder) else encoder


def choose_precision(encoder: Any, n_texts: int, device: Device) -> str:
    """int8 where it saves time: many texts, an encoder that was measured in it, and a CPU with wide integer units."""
    is_fast = has_int8_kernels() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    is_measured = not is_object(encoder) and full_name(encoder) in PACKED_ENCODERS
    is_worth_it = n_texts >= MIN_TEXTS_FOR_INT8 and resolve_device(device).type == "cpu"
    return "int8" if is_fast and is_measured and is_worth_it else "float32"


@dataclass(frozen=True)
class Embedder:
    """An encoder, with its token limit, its arithmetic and its fingerprint.

    ``source`` is a full name, a folder or the caller's object. It is None where there is no encoder, and after
    an object was left behind by saving. The defaults describe a model that the first release saved: it pooled every
    encoder by the mean or the first token, and must go on doing so to keep its predictions.
    """

    source: Any
    max_tokens: int = 128
    precision: str = "float32"
    own_pipeline: bool | None = False  # None until the encoder has been looked at
    fingerprint: Fingerprint | None = None

    @classmethod
    def choose(
        cls,
        encoder: Any,
        texts: Sequence[str],
        *,
        max_tokens: int = 128,
        precision: str = "float32",
        device: Device = "auto",
    ) -> Self:
        """Settle an ``"auto"`` encoder or precision for these texts, and take the encoder's fingerprint."""
        check_encoder(encoder)
        source = encoder if is_object(encoder) else choose_encoder(encoder, texts)
        if precision == "auto":
            precision = choose_precision(source, len(texts), device)
        if not is_object(source):
            recipe = recipe_for(source, max_tokens, precision)
            embedder = cls(recipe.name, max_tokens, precision, recipe.own_pipeline)
        elif precision == "float32":
            embedder = cls(source, max_tokens)
        else:
            raise ValueError(
                f"{precision} needs the encoder's name or folder; an object has its own arithmetic."
            )
        return replace(embedder, fingerprint=embedder._fingerprint_now(device))

    @classmethod
    def of_given_embeddings(cls, encoder: Any, *, max_tokens: int = 128) -> Self:
        """The encoder that is said to have made some embeddings. It is not loaded; ``"auto"`` stands for none."""
        return cls(None if encoder == "auto" else _source(encoder), max_tokens, own_pipeline=None)

    def _recipe(self, max_tokens: int | None = None) -> Recipe:
        if os.path.isabs(self.source) and not os.path.isdir(self.source):
            raise FileNotFoundError(
                f"Could not load the model {self.source!r}: the folder is gone. If it has moved, name its new "
                "place with load(folder, encoder=...)."
            )
        if self.own_pipeline is None:
            return recipe_for(self.source, max_tokens or self.max_tokens, self.precision)
        return Recipe(self.source, max_tokens or self.max_tokens, self.precision, self.own_pipeline)

    def _fingerprint_now(self, device: Device) -> Fingerprint:
        if is_object(self.source):
            vectors = embed(_PROBES, self.source)
        else:
            forget_loaded_model()
            vectors = replace(self._recipe(), precision="float32").encode(_PROBES, device)
        return vectors[:, :_NUMBERS_PER_PROBE].astype(float).round(6).tolist()

    def embed(
        self,
        texts: Sequence[str],
        *,
        max_tokens: int | None = None,
        device: Device = "auto",
        verbose: bool = False,
    ) -> np.ndarray:
        """Unit-length embeddings, after checking that the encoder is still the one that was chosen."""
        if self.source is None and self.fingerprint:
            raise ValueError(
                "This model's encoder was an object, which is not saved. Pass it with load(folder, encoder=...)."
            )
        if self.source is None:
            raise ValueError(
                "This model was fitted on given embeddings, so pass embeddings= here too, "
                "or fit it with encoder= naming the model that made them."
            )
        if self.fingerprint and not _agree(self.fingerprint, self._fingerprint_now(device)):
            name = type(self.source).__name__ if is_object(self.source) else self.source
            raise ValueError(
                f"The encoder {name} has changed, or is not the one that this model was fitted with: it gives "
                "other vectors. Name the original with load(folder, encoder=...), or fit again."
            )
        if is_object(self.source):
            return embed(texts, self.source)
        warn_if_foreign(self.source, texts)
        recipe = self._recipe(max_tokens)
        if self.fingerprint:
            _drop_vectors_of_other_weights(recipe, self.fingerprint)
        return recipe.embed(texts, device, verbose)

    def to_json(self) -> dict[str, Any]:
        """Two entries for a saved model's description."""
        details = {name: value for name, value in vars(self).items() if name != "source"}
        return {"encoder": None if is_object(self.source) else self.source, "embedder": details}

    @classmethod
    def from_json(cls, description: Mapping[str, Any], encoder: Any = None, *, max_tokens: int = 128) -> Self:
        """The saved embedder, or the same with its encoder at another place. ``max_tokens`` is for old models."""
        source = description["encoder"] if encoder is None else _source(encoder)
        details = description.get("embedder", {"max_tokens": max_tokens})
        return cls(source, **details)


def _drop_vectors_of_other_weights(recipe: Recipe, fingerprint: Fingerprint) -> None:
    """A name on the hub can come to stand for new weights, and its cache would not know."""
    cache = recipe.cache()
    stored = cache.get([_CACHE_ENTRY]).get(_CACHE_ENTRY)
    if stored and _agree(json.loads(stored), fingerprint):
        return
    if stored:
        cache.clear()
    cache.put({_CACHE_ENTRY: json.dumps(fingerprint).encode()})
