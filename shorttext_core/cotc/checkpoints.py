"""The state of fine-tuning after its latest epoch, kept in the cache until the fit is done (chapter 5)."""

import pickle
from collections.abc import Mapping
from typing import Any

import torch

from .._inputs import warn
from ..io.atomic import atomic_file
from ..io.cache import cache_folder, settings_hash

FORMAT_VERSION = 1


class Checkpoint:
    """One file, named by everything that decides the fit, so that only the same fit resumes from it."""

    def __init__(self, fit: Mapping[str, Any]) -> None:
        self.path = cache_folder() / "checkpoints" / f"v{FORMAT_VERSION}-{settings_hash(fit)}.pt"

    def read(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            return torch.load(self.path, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            warn(f"The checkpoint {self.path} is damaged, so fine-tuning starts again.", UserWarning)
            return None

    def write(self, state: dict[str, Any]) -> None:
        try:
            with atomic_file(self.path) as draft:
                torch.save(state, draft)
        except (OSError, RuntimeError) as error:
            # A full disk must not cost the run that the checkpoint was to protect.
            warn(f"Training goes on without the checkpoint {self.path}: {error}", UserWarning)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
