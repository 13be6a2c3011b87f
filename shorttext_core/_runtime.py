"""Devices, seeds and progress bars."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from sklearn.utils import check_random_state
from tqdm import tqdm

Device = str | torch.device | None
RandomState = int | np.random.RandomState | None


def resolve_device(device: Device) -> torch.device:
    """The device asked for; for ``"auto"``, a CUDA GPU if there is one."""
    if device is None or device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        resolved = torch.device(device)
        is_available = torch.get_device_module(resolved.type).is_available()
    except (RuntimeError, TypeError) as error:
        raise ValueError(
            f"device must be 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps'; got {device!r}."
        ) from error
    if not is_available:
        kind = resolved.type.upper()
        raise ValueError(f"device is {device!r}, but PyTorch finds no {kind} GPU. Use 'auto' or 'cpu'.")
    if resolved.type == "cuda" and (resolved.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device is {device!r}, but the last GPU is 'cuda:{torch.cuda.device_count() - 1}'.")
    return resolved


def to_device(values: np.ndarray | torch.Tensor, device: torch.device) -> torch.Tensor:
    """A copy from pinned memory joins the GPU's queue, where a plain one would wait for the queue to drain."""
    tensor = torch.as_tensor(values)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def reduced_precision(device: torch.device) -> torch.dtype | None:
    """The type for an encoder's training passes: bfloat16 where the hardware has it, and float16 on a T4."""
    # A CPU gains only if it multiplies in that type. Older versions of PyTorch cannot tell.
    if device.type == "cpu" and hasattr(torch.cpu, "get_capabilities"):
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def widest_float(device: torch.device) -> torch.dtype:
    """Apple's GPUs have no float64."""
    return torch.float32 if device.type == "mps" else torch.float64


def resolve_seed(random_state: RandomState) -> int:
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"random_state must be None, a RandomState or a whole number below 2**32; got {random_state!r}."
        ) from error


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random stream as it was."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


class _NotebookBar(tqdm):
    """A bar in an output of its own, which can be erased. Jupyter keeps a red band where standard error was."""

    _output: Any = None

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        from IPython.display import display

        text = str(self) if msg is None else msg
        if self._output is not None:
            self._output.update({"text/plain": text} if text else {}, raw=True)
        elif text:
            self._output = display({"text/plain": text}, raw=True, display_id=True)
        return False  # so that tqdm writes no carriage return after it

    def close(self) -> None:
        super().close()
        if self._output is not None:
            self.display("")
            self._output = None


def progress(items: Iterable[Any] | None, description: str, verbose: bool, **options: Any) -> tqdm:
    """A bar that appears only once a step has taken two seconds, and leaves nothing behind."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel.")
    return (_NotebookBar if in_notebook else tqdm)(
        items, desc=description, disable=not verbose, delay=2, mininterval=0.5, leave=False, **options
    )
