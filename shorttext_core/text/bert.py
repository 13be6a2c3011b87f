"""BERT's forward pass for a CPU: no padding, no import of transformers, and optionally 8-bit products.

A batch is one matrix with a row for each real token. Only attention needs to know where a text ends.
It is kept because it is faster than sentence-transformers (book/running.md), and saved int8 models need its arithmetic.
"""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from .._int8 import SAMPLE, Int8Linear, one_thread
from .pretrained import loading, model_folder

# The intermediate results of this many tokens stay in a core's cache.
_TOKENS_PER_BATCH = 384


def _batches(rows: Sequence[list[int]]) -> Iterator[list[list[int]]]:
    batch: list[list[int]] = []
    n_tokens = 0
    for row in rows:
        if batch and n_tokens + len(row) > _TOKENS_PER_BATCH:
            yield batch
            batch, n_tokens = [], 0
        batch.append(row)
        n_tokens += len(row)
    yield batch


class PackedBert:
    """The unit-length mean of a BERT's token states. In int8, a text's vector has the same bits in any batch."""

    def __init__(self, model: str | os.PathLike[str], max_tokens: int, precision: str = "float32") -> None:
        with loading(model):
            folder = model_folder(model)
            self.config = json.loads((folder / "config.json").read_bytes())
            stored = load_file(folder / "model.safetensors")
            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            tokenizer_config = json.loads((folder / "tokenizer_config.json").read_bytes())
            limit = tokenizer_config.get("model_max_length", max_tokens)
        if (self.config.get("model_type"), self.config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(
                f"int8 needs a BERT encoder, such as the default; {os.fspath(model)!r} is not one."
            )
        self.weights = {name.removeprefix("bert."): value.float() for name, value in stored.items()}
        self.products: dict[str, Callable[[Tensor], Tensor]] = {}
        self.is_int8 = precision == "int8"
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(self.config["max_position_embeddings"])
        # This first pass builds the products, each from the inputs that it meets on the sample.
        with one_thread(), loading(model):
            self._pooled([self.tokenizer.encode(SAMPLE).ids] if self.is_int8 else [[0]])
        self.tokenizer.enable_truncation(min(max_tokens, limit, self.config["max_position_embeddings"]))

    def _linear(self, inputs: Tensor, *names: str) -> Tensor:
        """The outputs of the named layers, side by side."""
        if names[0] in self.products:
            return self.products[names[0]](inputs)
        weight = torch.cat([self.weights.pop(f"{name}.weight") for name in names])
        bias = torch.cat([self.weights.pop(f"{name}.bias") for name in names])
        exact = partial(functional.linear, weight=weight, bias=bias)
        self.products[names[0]] = Int8Linear(weight, bias, inputs) if self.is_int8 else exact
        return exact(inputs)

    def _normed(self, states: Tensor, name: str) -> Tensor:
        weight, bias = self.weights[f"{name}.LayerNorm.weight"], self.weights[f"{name}.LayerNorm.bias"]
        return functional.layer_norm(states, weight.shape, weight, bias, self.config["layer_norm_eps"])

    def _attend(self, projections: Tensor, n_texts: int, length: int) -> Tensor:
        heads = projections.view(n_texts, length, 3, self.config["num_attention_heads"], -1)
        mixed = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4))
        return mixed.transpose(1, 2).reshape(n_texts * length, -1)

    @torch.inference_mode()
    def _pooled(self, rows: list[list[int]]) -> Tensor:
        # Neighbouring texts of one length form a block, in which attention needs no mask.
        blocks = [(len(list(same)), length) for length, same in groupby(map(len, rows))]
        sizes = [n_texts * length for n_texts, length in blocks]
        tokens = torch.tensor([token for row in rows for token in row])
        places = torch.tensor([place for row in rows for place in range(len(row))])
        states = self.weights["embeddings.word_embeddings.weight"][tokens]
        states += self.weights["embeddings.token_type_embeddings.weight"][0]
        states += self.weights["embeddings.position_embeddings.weight"][places]
        states = self._normed(states, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self.config["num_hidden_layers"])):
            roles = (f"{layer}.attention.self.{role}" for role in ("query", "key", "value"))
            projections = zip(self._linear(states, *roles).split(sizes), blocks, strict=True)
            mixed = torch.cat([self._attend(part, *block) for part, block in projections])
            states += self._linear(mixed, f"{layer}.attention.output.dense")
            states = self._normed(states, f"{layer}.attention.output")
            wide = functional.gelu(self._linear(states, f"{layer}.intermediate.dense"))
            states += self._linear(wide, f"{layer}.output.dense")
            states = self._normed(states, f"{layer}.output")
        sums = [
            part.unflatten(0, block).sum(dim=1)
            for part, block in zip(states.split(sizes), blocks, strict=True)
        ]
        return functional.normalize(torch.cat(sums), dim=1)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        rows = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(texts))]
        order = np.argsort([len(row) for row in rows], kind="stable")
        # The operations are too small to share out, so each core takes whole batches.
        with one_thread() as n_threads, ThreadPoolExecutor(n_threads) as pool:
            pooled = list(pool.map(self._pooled, _batches([rows[place] for place in order])))
        return torch.cat(pooled).numpy()[np.argsort(order)]
