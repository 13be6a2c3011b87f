"""Matrix products in 8-bit integers, which an x86 CPU multiplies at least twice as fast as floats."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

# Without VNNI, a CPU adds two products in 16 bits, which 2 x 255 x 63 fits and 2 x 255 x 127 does not.
_WEIGHT_LIMIT, _INPUT_LIMIT, _INPUT_ZERO = 63, 127, 128
_TINY = 1e-20
# Any varied prose shows which channels are large. Other words would make another engine.
SAMPLE = (
    "The city council voted on Tuesday to build a new hospital, and shares of the company that won the contract "
    'rose 4 percent. How do I sort a list in Python? Researchers say that the team\'s coach was "very happy" '
    "after the game.\nIt was the best film of 2011: a story of war, music and science, which you can now watch "
    "online for free."
)


def is_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


def has_int8_kernels() -> bool:
    """The operators are not part of PyTorch's public interface, so a build or a later version may lack them."""
    operators = getattr(torch.ops, "onednn", None)
    has_operators = hasattr(operators, "qlinear_prepack") and hasattr(operators, "qlinear_pointwise")
    return is_x86() and torch.backends.mkldnn.is_available() and has_operators


@contextmanager
def one_thread() -> Iterator[int]:
    """Keep each of torch's operations on one thread inside the block. Yields the number that it had."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


class Int8Linear(nn.Module):
    """``inputs @ weight.T + bias``, with each row of ``inputs`` and of ``weight`` rounded on a scale of its own.

    Sums of integers are exact, so a row's result does not depend on the rows beside it. A few input channels of
    a transformer are huge, and would leave the rest a handful of levels. So each channel is centred on ``sample``
    and part of its spread is moved into the weights, as in SmoothQuant (Xiao et al., 2023).
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, sample: Tensor) -> None:
        super().__init__()
        centre = sample.mean(dim=0)
        spread = (sample - centre).square().mean(dim=0).sqrt()
        # A channel that was idle on the sample may wake up on other texts.
        spread = spread.clamp_min(0.5 * float(spread.mean()) + _TINY)
        shrink = (weight.square().mean(dim=0).sqrt().clamp_min(_TINY) / spread).sqrt()
        self.shrink, self.shift = shrink, -centre * shrink
        self.bias = weight @ centre + (0 if bias is None else bias)
        weight = weight / shrink
        self.scales = weight.abs().amax(dim=1).clamp_min(_TINY) / _WEIGHT_LIMIT
        # T5 reads the type of ``weight`` before it calls a layer.
        self.weight = torch.empty(0, dtype=torch.int8)
        levels = weight.div_(self.scales[:, None]).round_().to(torch.int8).contiguous()
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None) if has_int8_kernels() else levels.float()
        self.zeros = torch.zeros(len(levels), dtype=torch.long)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = torch.addcmul(self.shift, inputs.reshape(-1, inputs.shape[-1]), self.shrink)
        step = rows.abs().amax(dim=1, keepdim=True).add_(_TINY).div_(_INPUT_LIMIT)
        sums = self._sums(rows.div_(step).add_(_INPUT_ZERO + 0.5).to(torch.uint8))
        return torch.addcmul(self.bias, sums, step, out=sums).view(*inputs.shape[:-1], -1)

    def _sums(self, levels: Tensor) -> Tensor:
        if self.packed.is_floating_point():
            # With no kernel, floats stand in: they hold whole numbers of this size exactly.
            return ((levels.float() - _INPUT_ZERO) @ self.packed.T).mul_(self.scales)
        return torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, _INPUT_ZERO, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )  # fmt: skip
