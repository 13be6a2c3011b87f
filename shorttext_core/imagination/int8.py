"""A language model's matrix products in 8-bit integers, which a CPU multiplies twice as fast as floats."""

import platform
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

# Without VNNI, a CPU adds two products in 16 bits, which 2 x 255 x 63 fits and 2 x 255 x 127 does not.
_WEIGHT_LIMIT, _INPUT_LIMIT, _INPUT_ZERO = 63, 127, 128
_TINY = 1e-20
# Any varied prose shows which channels are large. Other words would make another engine.
_SAMPLE = (
    "The city council voted on Tuesday to build a new hospital, and shares of the company that won the contract "
    'rose 4 percent. How do I sort a list in Python? Researchers say that the team\'s coach was "very happy" '
    "after the game.\nIt was the best film of 2011: a story of war, music and science, which you can now watch "
    "online for free."
)


def check_int8_runs(device: torch.device) -> None:
    if device.type != "cpu":
        raise ValueError(f"precision must be 'float32' on {device}; got 'int8', which needs device='cpu'.")
    if platform.machine().lower() not in ("x86_64", "amd64") or not torch.backends.mkldnn.is_available():
        raise ValueError("precision must be 'float32' here; got 'int8', which needs PyTorch on an x86 CPU.")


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
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self.zeros = torch.zeros(len(levels), dtype=torch.long)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = torch.addcmul(self.shift, inputs.reshape(-1, inputs.shape[-1]), self.shrink)
        step = rows.abs().amax(dim=1, keepdim=True).add_(_TINY).div_(_INPUT_LIMIT)
        levels = rows.div_(step).add_(_INPUT_ZERO + 0.5).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, _INPUT_ZERO, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )  # fmt: skip
        return torch.addcmul(self.bias, sums, step, out=sums).view(*inputs.shape[:-1], -1)


def _layer_inputs(network: Any, layers: Iterable[nn.Module], tokens: Tensor) -> dict[nn.Module, Tensor]:
    """What each layer is given while the network reads, and writes, one row of tokens."""
    samples = {}

    def keep(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        # The first position is a sink for attention, with inputs unlike any other's.
        samples[layer] = inputs[0][0, 1:]

    hooks = [layer.register_forward_pre_hook(keep) for layer in layers]
    network(input_ids=tokens, **({"labels": tokens} if network.config.is_encoder_decoder else {}))
    for hook in hooks:
        hook.remove()
    return samples


@torch.inference_mode()
def quantise(network: Any, tokenizer: Any) -> None:
    """Replace the network's linear layers, in place. The result depends on no text of the user's."""
    from transformers.activations import NewGELUActivation
    from transformers.pytorch_utils import Conv1D

    modules = dict(network.named_modules())
    for name, module in modules.items():
        if isinstance(module, NewGELUActivation):
            # Four times as fast, and nearer to the original than one level of int8.
            network.set_submodule(name, nn.GELU())
    names = {module: name for name, module in modules.items() if isinstance(module, nn.Linear | Conv1D)}
    head, threads = network.get_output_embeddings(), torch.get_num_threads()
    # Another number of threads would round the scales otherwise, and so make another model.
    torch.set_num_threads(1)
    try:
        tokens = tokenizer(_SAMPLE, return_tensors="pt")["input_ids"]
        inputs: dict[Any, Tensor] = _layer_inputs(network, names, tokens)
        for layer, sample in inputs.items():
            weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
            if layer is head:
                # What all tokens share changes no probability, and would use up levels.
                weight = weight - weight.mean(dim=0)
            network.set_submodule(names[layer], Int8Linear(weight, layer.bias, sample))
    finally:
        torch.set_num_threads(threads)
