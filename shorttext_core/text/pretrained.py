"""Loading Hugging Face models quietly, with errors that say what to do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import torch

# The hub wants the publisher's name too; people and papers leave it out.
_PREFIXES_BY_PUBLISHER = {
    "sentence-transformers": ("all-", "paraphrase-", "multi-qa-", "distilbert-base-nli"),
    "distilbert": ("distilbert-", "distilgpt2"),
    "google-bert": ("bert-",),
    "FacebookAI": ("roberta-",),
    "openai-community": ("gpt2",),
    "google-t5": ("t5-",),
    "google": ("flan-t5-",),
    "facebook": ("bart-",),
    "HuggingFaceTB": ("SmolLM",),
}


def full_name(model: str | os.PathLike[str]) -> str:
    """A folder's absolute path, or a hub name with its publisher."""
    if not isinstance(model, str | os.PathLike) or not str(model).strip():
        raise ValueError(f"A model must be given as a Hugging Face name or a folder; got {model!r}.")
    name = os.fspath(model)
    if Path(name).expanduser().is_dir():
        return str(Path(name).expanduser().resolve())
    publishers = [owner for owner, prefixes in _PREFIXES_BY_PUBLISHER.items() if name.startswith(prefixes)]
    return f"{publishers[0]}/{name}" if publishers and "/" not in name else name


def identity(model: str | os.PathLike[str], *, nested: bool = False) -> str:
    """What names a model in a cache key. A folder's identity changes when its files, or ``nested`` ones, do."""
    name = full_name(model)
    if not Path(name).is_dir():
        return name
    files = sorted(Path(name).glob("**/*" if nested else "*"))
    stats = {path.relative_to(name).as_posix(): path.stat() for path in files if path.is_file()}
    return repr([name, *((file, stat.st_size, stat.st_mtime_ns) for file, stat in stats.items())])


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Silence load reports, advice and weight-loading bars inside the block."""
    from transformers.utils import logging

    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def loading(model: str | os.PathLike[str]) -> Iterator[None]:
    """One error for the many unrelated types that the libraries raise for a missing or damaged file."""
    try:
        # Layers are drawn at random before their weights arrive, which must not spend the caller's stream.
        with torch.random.fork_rng(devices=[]):
            yield
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise OSError(
            f"Could not load the model {os.fspath(model)!r}. Check its name on huggingface.co and your "
            f"network connection, or pass a folder that holds an intact copy. Cause: {cause}"
        ) from error


def _snapshot(name: str, *weights: str) -> Path:
    files = ["*.json", "*.txt", "*.model", "*.jinja", *weights]
    download = partial(
        hub.snapshot_download, name, allow_patterns=files, ignore_patterns=["onnx/*", "openvino/*"]
    )
    # A copy that is known to be whole is kept, so that a new upload changes no result and a dead network no time.
    with suppress(hub.errors.CachedRepoTreeNotFoundError, FileNotFoundError):
        hub.get_cached_repo_tree(name)
        return Path(download(local_files_only=True))
    with hub.utils.disable_progress_bars():
        # The commit is read off a file, as transformers reads it: a mirror's index can name one that it lacks.
        commit = None
        with suppress(hub.errors.EntryNotFoundError):
            commit = Path(hub.hf_hub_download(name, "config.json")).parent.name
        return Path(download(revision=commit))


def model_folder(model: str | os.PathLike[str], *, weights: bool = True) -> Path:
    """The folder given, or the hub's copy of the model on this machine."""
    if Path(name := full_name(model)).is_dir():
        return Path(name)
    folder = _snapshot(name, *(["*model*.safetensors", "*/pytorch_model.bin"] if weights else []))
    return folder if not weights or any(folder.glob("*.safetensors")) else _snapshot(name, "pytorch_model*")


def load_pretrained(auto_class: str, model: str | os.PathLike[str], **options: Any) -> Any:
    """``transformers.<auto_class>.from_pretrained``. Never runs a model's own code."""
    import transformers

    if weights := auto_class.startswith("AutoModel"):
        # On a GPU, newer versions would otherwise fetch compiled kernels from the hub, and fail without a network.
        options |= {"use_safetensors": Path(full_name(model)).is_dir() or None, "use_kernels": False}
    with quiet_transformers(), loading(model):
        folder = model_folder(model, weights=weights)
        return getattr(transformers, auto_class).from_pretrained(folder, trust_remote_code=False, **options)
