"""Contextual views: a masked language model replaces a tenth of each text's words, through nlpaug."""

import json
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from .._parts import parts
from .._runtime import progress, seeded
from ..io.cache import TextCache, text_hash
from .pretrained import identity, loading, model_folder, quiet_transformers

MULTILINGUAL_AUGMENTER = "google-bert/bert-base-multilingual-cased"
N_VIEWS = 2
_SUBSTITUTED_SHARE = 0.1


def view_cache(model: str) -> TextCache:
    return TextCache("views", {"model": identity(model), "share": _SUBSTITUTED_SHARE, "views": N_VIEWS})


@contextmanager
def _seeded_globally(seed: int) -> Iterator[None]:
    """nlpaug draws from the global generators of Python, NumPy and torch."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        with seeded(seed):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _texts_per_call(device: torch.device) -> int:
    return 128 if device.type == "cuda" else 16


def _augmenter(model: str, device: torch.device) -> Any:
    from nlpaug.augmenter.word import ContextualWordEmbsAug
    from nlpaug.model.lang_models import Bert

    class PublicApiBert(Bert):
        """nlpaug 1.1.11 calls private tokenizer methods that transformers 5 no longer has."""

        def token2id(self, token: str) -> int:
            return self.tokenizer.convert_tokens_to_ids(token)

        def id2token(self, _id: int) -> str:
            return self.tokenizer.convert_ids_to_tokens(int(_id))

    class Augmenter(ContextualWordEmbsAug):
        def get_model(self, model_path: str, **_: Any) -> Bert:
            # A call must be one batch: nlpaug would give a second batch the first one's target words.
            batch_size = N_VIEWS * _texts_per_call(device)
            return PublicApiBert(model_path, top_k=100, batch_size=batch_size, device=str(device))

    with quiet_transformers(), loading(model):
        return Augmenter(
            str(model_folder(model)), model_type="bert", aug_p=_SUBSTITUTED_SHARE, device=str(device)
        )


def _views_of(batch: list[str], augmenter: Any) -> dict[str, bytes]:
    """Each text's views, as the cache holds them. A batch that overflows the GPU is halved."""
    try:
        with _seeded_globally(int(text_hash(batch[0]), 16) % 2**31), quiet_transformers():
            altered = augmenter.substitute(batch * N_VIEWS)
    except torch.cuda.OutOfMemoryError:
        if len(batch) == 1:
            raise
    else:
        return {
            text: json.dumps([view or text for view in altered[place :: len(batch)]]).encode()
            for place, text in enumerate(batch)
        }
    # Outside the handler, whose traceback holds on to the memory.
    half = len(batch) // 2
    return _views_of(batch[:half], augmenter) | _views_of(batch[half:], augmenter)


def contextual_views(
    texts: Sequence[str], model: str, device: torch.device, verbose: bool = False
) -> list[list[str]]:
    """Two lists of altered texts. Views are made once for all seeds, and cached on disk.

    ``model`` is a BERT-style masked language model. With an uncased one the views are in lower case.
    """
    cache = view_cache(model)
    known = cache.get(texts)
    if missing := sorted(set(texts) - known.keys(), key=lambda text: (len(text), text)):
        augmenter, size = _augmenter(model, device), _texts_per_call(device)
        for rows in progress(list(parts(len(missing), size)), "Augmenting", verbose):
            made = _views_of(missing[rows], augmenter)
            cache.put(made)
            known.update(made)
    return [list(view) for view in zip(*(json.loads(known[text]) for text in texts), strict=True)]
