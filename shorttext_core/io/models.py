"""Saved models: a folder of JSON and safetensors, from which no code is ever run."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import numpy as safetensors

from .._checks import check_format_version
from .atomic import atomic_folder

FORMAT_VERSION = 3
ENCODER_FOLDER = "encoder"

_DESCRIPTION, _ARRAYS = "model.json", "arrays.safetensors"
_LEFT_BY_FILE_BROWSERS = {".DS_Store", "Thumbs.db", "desktop.ini", ".ipynb_checkpoints"}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _jsonable(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Set):
        return sorted(value)
    if isinstance(value, np.random.RandomState):
        return None
    return str(value)


def check_replaceable(folder: str | os.PathLike[str]) -> None:
    """Raise unless ``folder`` is new, empty, or holds nothing but a saved model."""
    path = Path(folder).expanduser()
    if path.exists() and not path.is_dir():
        raise FileExistsError(f"{path} is a file. A model is saved as a folder; choose another name.")
    names = {entry.name for entry in path.iterdir()} - _LEFT_BY_FILE_BROWSERS if path.exists() else set()
    own = {_DESCRIPTION, _ARRAYS, ENCODER_FOLDER} if _ARRAYS in names else set()
    if foreign := sorted(names - own):
        raise FileExistsError(
            f"{path} holds files that are not part of a saved model ({', '.join(foreign[:5])}). "
            "Save to a new or empty folder."
        )


def save_model(
    folder: str | os.PathLike[str],
    kind: str,
    description: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    save_encoder: Callable[[Path], None] | None = None,
) -> None:
    """Write a model atomically. ``save_encoder`` fills the subfolder of a fine-tuned encoder."""
    check_replaceable(folder)
    with atomic_folder(Path(folder).expanduser()) as draft:
        contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
        (draft / _ARRAYS).write_bytes(safetensors.save(contiguous))
        if save_encoder:
            save_encoder(draft / ENCODER_FOLDER)
        checksums = {
            path.relative_to(draft).as_posix(): _checksum(path) for path in draft.rglob("*.safetensors")
        }
        content = {"format_version": FORMAT_VERSION, "kind": kind, "sha256": checksums, **description}
        (draft / _DESCRIPTION).write_text(json.dumps(content, indent=1, default=_jsonable), encoding="utf-8")


def _damaged_model_error(folder: str | os.PathLike[str], cause: object) -> ValueError:
    return ValueError(
        f"The saved model in {folder} is damaged ({cause!s}). Restore it from a copy, or fit again."
    )


@contextmanager
def restoring(folder: str | os.PathLike[str]) -> Iterator[None]:
    """Inside the block, a missing or malformed entry means that the saved model is damaged."""
    try:
        yield
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise _damaged_model_error(folder, f"{type(error).__name__}: {error}") from error


def weights_as_arrays(network: torch.nn.Module) -> dict[str, np.ndarray]:
    return {f"network.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}


def load_weights(network: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.tensor(arrays[f"network.{name}"]) for name in network.state_dict()})


def _description(path: Path, saver: str) -> dict[str, Any]:
    if not (path / _DESCRIPTION).is_file():
        raise FileNotFoundError(f"{path} holds no {_DESCRIPTION}. Pass the folder that {saver}save wrote.")
    try:
        description = json.loads((path / _DESCRIPTION).read_text(encoding="utf-8"))
        version, _ = int(description["format_version"]), description["kind"]
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged_model_error(path, f"{_DESCRIPTION} cannot be read: {error}") from error
    check_format_version(path, version, FORMAT_VERSION)
    return description


def saved_kind(folder: str | os.PathLike[str]) -> str:
    """The name of the class whose model a folder holds."""
    return _description(Path(folder).expanduser(), "a model's ")["kind"]


def load_model(folder: str | os.PathLike[str], kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The description and the arrays of a saved model, after checking its version, kind and checksums."""
    description = _description(path := Path(folder).expanduser(), f"{kind}.")
    if (found := description["kind"]) != kind:
        raise ValueError(f"{path} holds a {found} model, not a {kind}. Use {found}.load.")
    present = {file.relative_to(path).as_posix(): file for file in path.rglob("*.safetensors")}
    checksums = description.get("sha256", {})
    for name in {_ARRAYS, *checksums}:
        if name not in present or _checksum(present[name]) != checksums.get(name):
            raise _damaged_model_error(path, f"{name} is missing or does not match its checksum")
    return description, safetensors.load((path / _ARRAYS).read_bytes())
