"""A language model with its matrix products in 8-bit integers (chapter 7)."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from .._int8 import SAMPLE, Int8Linear, is_x86, one_thread


def check_int8_runs(device: torch.device) -> None:
    if device.type != "cpu":
        raise ValueError(f"precision must be 'float32' on {device}; got 'int8', which needs device='cpu'.")
    if not is_x86():
        raise ValueError("precision must be 'float32' here; got 'int8', which needs an x86 CPU.")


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
    head = network.get_output_embeddings()
    # Another number of threads would round the scales otherwise, and so make another model.
    with one_thread():
        tokens = tokenizer(SAMPLE, return_tensors="pt")["input_ids"]
        inputs: dict[Any, Tensor] = _layer_inputs(network, names, tokens)
        for layer, sample in inputs.items():
            weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
            if layer is head:
                # What all tokens share changes no probability, and would use up levels.
                weight = weight - weight.mean(dim=0)
            network.set_submodule(names[layer], Int8Linear(weight, layer.bias, sample))
