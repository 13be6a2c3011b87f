"""Top-k sampling from a language model, in a loop that does no more than that."""

import inspect
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._runtime import widest_float
from ..graphs.top_k import top_of_each_row
from ..io.cache import text_hash

# Small models fall into loops, and GPT-2 into endless line breaks, unless no three tokens may recur.
NO_REPEAT = 3

_CPU_PROMPT_TOKENS = 768
_ARCHITECTURES = ("t5", "gpt2", "llama")
_OWN_RULES = (
    "bad_words_ids",
    "begin_suppress_tokens",
    "encoder_no_repeat_ngram_size",
    "exponential_decay_length_penalty",
    "forced_bos_token_id",
    "forced_eos_token_id",
    "sequence_bias",
    "suppress_tokens",
)


def uniform_draws(text: str, seed: int, n_draws: int) -> np.ndarray:
    """The random numbers behind one text's continuation, one for each token."""
    return np.random.default_rng([seed, int(text_hash(text), 16)]).random(n_draws)


def sample_top_k(logits: Tensor, uniform: Tensor, top_k: int, temperature: float) -> Tensor:
    """For each row, the first top token at which the cumulative probability passes ``uniform``."""
    k = min(top_k, logits.shape[1])
    best, tokens = top_of_each_row(logits, k)
    cumulative = (best.to(widest_float(best.device)) / temperature).softmax(dim=1).cumsum(dim=1)
    return tokens.gather(1, (cumulative[:, :-1] <= uniform[:, None]).sum(dim=1, keepdim=True))


def ban_repeats(logits: Tensor, written: Tensor) -> None:
    """Forbid, in place, each token that would complete a run of ``NO_REPEAT`` that its row already holds."""
    if written.shape[1] >= NO_REPEAT:
        runs = written.unfold(1, NO_REPEAT, 1)
        repeats = (runs[:, :, :-1] == written[:, None, 1 - NO_REPEAT :]).all(dim=2)
        logits.scatter_add_(1, runs[:, :, -1], torch.where(repeats, -torch.inf, 0.0))


def own_rules(network: Any) -> set[str]:
    """The decoding rules that the model brings with it."""
    return {
        rule for rule in _OWN_RULES if getattr(network.generation_config, rule, None) not in (None, 0, [])
    }


def suits_loop(network: Any) -> bool:
    """Whether ``sample`` knows the architecture, and the model brings no decoding rules of its own."""
    return network.config.model_type in _ARCHITECTURES and not own_rules(network)


def attention_cache(config: Any, capacity: int) -> Any:
    """Keys and values in memory that is claimed once. The library's cache copies them all at every step."""
    from transformers import DynamicCache, EncoderDecoderCache
    from transformers.cache_utils import DynamicLayer

    class Layer(DynamicLayer):
        keys: Tensor
        values: Tensor
        store: Tensor | None = None
        length = 0

        def update(self, keys: Tensor, values: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
            if self.store is None:
                self.store = keys.new_empty(2, *keys.shape[:2], capacity, keys.shape[3])
                self.is_initialized = True
            start, self.length = self.length, self.length + keys.shape[2]
            self.keys, self.values = self.store[:, :, :, : self.length]
            self.keys[:, :, start:], self.values[:, :, start:] = keys, values
            return self.keys, self.values

        def batch_select_indices(self, indices: Tensor) -> None:
            assert self.store is not None
            self.store = self.store[:, indices]
            self.keys, self.values = self.store[:, :, :, : self.length]

    cache = DynamicCache()
    cache.layer_class_to_replicate = Layer
    return EncoderDecoderCache(cache, DynamicCache()) if config.is_encoder_decoder else cache


def cache_argument(network: Any) -> str:
    """The argument that takes the cache. Its name differs between versions of the library."""
    return "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"


def encode(network: Any, prompts: Tensor, mask: Tensor) -> Tensor:
    """The encoder's states. A CPU reads a few prompts at a time, so that their activations stay in its cache."""
    size = max(1, _CPU_PROMPT_TOKENS // prompts.shape[1]) if prompts.is_cpu else len(prompts)
    parts = zip(prompts.split(size), mask.split(size), strict=True)
    return torch.cat([network.get_encoder()(input_ids=ids, attention_mask=seen)[0] for ids, seen in parts])


def sample(
    network: Any,
    prompts: Tensor,
    mask: Tensor,
    draws: Tensor,
    *,
    min_new_tokens: int,
    top_k: int,
    temperature: float,
) -> list[list[int]]:
    """The new tokens after each padded prompt: one for each of its ``draws``, or fewer if the model stops."""
    config, device, (n_rows, n_steps) = network.config, prompts.device, draws.shape
    end_ids = network.generation_config.eos_token_id
    ends = torch.tensor([] if end_ids is None else end_ids, dtype=torch.long, device=device).reshape(-1)
    if config.is_encoder_decoder:
        encoded = encode(network, prompts, mask)
        written = prompts.new_full((n_rows, 1), network.generation_config.decoder_start_token_id)
    else:
        written = prompts
    start = written.shape[1]
    cache, cache_name = attention_cache(config, start + n_steps), cache_argument(network)
    rows, unread = torch.arange(n_rows, device=device), written
    finished: dict[int, list[int]] = {}
    for step in range(n_steps):
        if config.is_encoder_decoder:
            inputs = {"encoder_outputs": (encoded,), "decoder_input_ids": unread}
        else:
            positions = (mask.cumsum(dim=1) - 1).clamp_min(0)[:, -unread.shape[1] :]
            inputs = {"input_ids": unread, "position_ids": positions, "logits_to_keep": 1}
        logits = network(**inputs, **{cache_name: cache}, attention_mask=mask, use_cache=True).logits[:, -1]
        ban_repeats(logits, written)
        if step < min_new_tokens:
            logits[:, ends] = -torch.inf
        unread = sample_top_k(logits, draws[rows, step], top_k, temperature)
        written = torch.cat([written, unread], dim=1)
        if not config.is_encoder_decoder:
            mask = torch.cat([mask, torch.ones_like(unread)], dim=1)
        if step >= min_new_tokens and (ended := torch.isin(unread[:, 0], ends)).any():
            finished.update(zip(rows[ended].tolist(), written[ended, start:].tolist(), strict=True))
            going = (~ended).nonzero()[:, 0]
            rows, written, unread, mask = rows[going], written[going], unread[going], mask[going]
            if not len(going):
                break
            cache.batch_select_indices(going)
            if config.is_encoder_decoder:
                encoded = encoded[going]
    finished.update(zip(rows.tolist(), written[:, start:].tolist(), strict=True))
    return [finished[row] for row in range(n_rows)]
