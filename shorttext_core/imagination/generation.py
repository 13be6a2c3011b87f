"""Continuing texts with a language model: each family's prompt, and sampling that batches cannot change."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import regex
import torch

from .._runtime import widest_float
from ..text.pretrained import load_pretrained, quiet_transformers
from .int8 import check_int8_runs, quantise
from .sampling import NO_REPEAT, SeededSampler, uniform_draws

PLACEHOLDER = "{text}"
MAX_TEXT_TOKENS = 128
# Part of the cache key, by precision. Change one whenever the same settings would give other words.
ENGINES = {"float32": "transformers-float32-v1", "int8": "onednn-int8-v1"}

# Prompt and new tokens in one batch, over all beams. Attention keeps keys and values for each of them.
_TOKENS_PER_BATCH = {"cpu": 6_000, "gpu": 24_000}
# Integer products need long batches to pay, so these are as long as a fixed memory allows.
_INT8_BYTES_PER_BATCH, _INT8_MAX_ROWS = 800e6, 384
_INT8_PADDING = 4
_MIN_WORDS_OF_INNER_ECHO = 3
_DANGLING_PUNCTUATION = regex.compile(r"^[\s.,;:!?]+(?:\s|$)")


@dataclass(frozen=True)
class Family:
    """How a kind of model is asked for more text."""

    prompt: str
    num_beams: int = 1
    max_new_tokens: int = 32


# The two summarisers begin by repeating the text, so they get more tokens.
FAMILIES = {
    "bart": Family("{text}", num_beams=2, max_new_tokens=64),
    "t5": Family("summarize: {text}", max_new_tokens=64),
    "flan-t5": Family("Write an article with this title: {text}"),
    "gpt2": Family("{text}"),
    "chat": Family("Write the first paragraph of an article with this title: {text}"),
}


@dataclass(frozen=True)
class Decoding:
    """Everything but the model that decides a continuation. Beam search ignores the last three."""

    prompt: str
    min_new_tokens: int
    max_new_tokens: int
    num_beams: int
    top_k: int
    temperature: float
    seed: int


def family_of(model: str | os.PathLike[str]) -> str:
    """A key of ``FAMILIES``, judged by the model's files so that a folder of any name is recognised."""
    config = load_pretrained("AutoConfig", model)
    if config.is_encoder_decoder:
        if "t5" not in config.model_type:
            return "bart"
        # The first T5 models know only their task prefixes. The instruction-tuned ones have gated layers.
        return "flan-t5" if config.feed_forward_proj.startswith("gated") else "t5"
    architectures = config.architectures or []
    if architectures and not any(
        name.endswith(("CausalLM", "LMHeadModel", "ConditionalGeneration")) for name in architectures
    ):
        raise ValueError(
            f"{os.fspath(model)!r} is a {architectures[0]}, which cannot write text. "
            "Pass a generator, such as 'flan-t5-small' or 'gpt2'."
        )
    return "chat" if load_pretrained("AutoTokenizer", model).chat_template else "gpt2"


def without_echo(continuation: str, text: str) -> str:
    """The continuation on one line, less each repetition of the text, in any case and punctuation."""
    words = [regex.escape(word) for word in regex.findall(r"[^\W_]+", text)]
    if words:
        # A text of one or two words recurs in any honest sentence about it, so only its first place counts.
        start = r"(?<![^\W_])" if len(words) >= _MIN_WORDS_OF_INNER_ECHO else r"^\W*"
        echo = regex.compile(start + r"[\W_]*".join(words) + r"(?![^\W_])\W*", regex.IGNORECASE)
        while echo.search(continuation):
            continuation = echo.sub("", continuation)
    # The token limit can cut a character in half.
    continuation = continuation.replace("\ufffd", "")
    return " ".join(_DANGLING_PUNCTUATION.sub("", continuation).split())


class Generator:
    """A language model and its tokenizer: texts in, continuations out."""

    def __init__(
        self,
        model: str | os.PathLike[str],
        decoding: Decoding,
        device: torch.device,
        precision: str = "float32",
    ) -> None:
        self.model, self.family, self.decoding, self.device = model, family_of(model), decoding, device
        self.is_int8 = precision == "int8"
        if self.is_int8:
            check_int8_runs(device)
        self.continues_prompt = self.family in ("gpt2", "chat")
        self.config = load_pretrained("AutoConfig", model)
        # A decoder continues from the last position, so padding must not stand there.
        side = "left" if self.continues_prompt else "right"
        self.tokenizer = load_pretrained("AutoTokenizer", model, padding_side=side)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

    @cached_property
    def network(self) -> Any:
        """Loaded on first use, so that a process that only plans the batches holds no weights."""
        auto_class = "AutoModelForCausalLM" if self.continues_prompt else "AutoModelForSeq2SeqLM"
        network = load_pretrained(auto_class, self.model, dtype=torch.float32).to(self.device).eval()
        if self.is_int8:
            quantise(network, self.tokenizer)
        return network

    def prompt_ids(self, text: str) -> list[int]:
        """The tokens that the model reads. A long text is cut first, so that the prompt stays whole."""
        ids = self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        if len(ids) > MAX_TEXT_TOKENS:
            text = self.tokenizer.decode(ids[:MAX_TEXT_TOKENS])
        prompt = self.decoding.prompt.replace(PLACEHOLDER, text)
        if self.family == "chat":
            turn = [{"role": "user", "content": prompt}]
            prompt = self.tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
        return self.tokenizer(prompt, add_special_tokens=self.family != "chat", verbose=False)["input_ids"]

    def check_room(self, n_prompt_tokens: int) -> None:
        """Refuse, before any work is done, to write past the positions that the model has."""
        positions = getattr(self.config, "max_position_embeddings", None)
        used = n_prompt_tokens if self.continues_prompt else 1
        if positions and used + self.decoding.max_new_tokens > positions:
            raise ValueError(
                f"max_new_tokens must be at most {positions - used:,} for this model and these prompts; "
                f"got {self.decoding.max_new_tokens:,}."
            )

    def _width(self, n_tokens: int) -> int:
        """The padded length of a prompt.

        Rounding to int8 magnifies a difference in a float's last digit until it tips draws, and padding makes
        such differences. So in int8 a prompt's padding depends on that prompt alone, and is never empty.
        """
        return (n_tokens // _INT8_PADDING + 1) * _INT8_PADDING if self.is_int8 else n_tokens

    def _rows_that_fit(self, width: int) -> int:
        tokens, beams = width + self.decoding.max_new_tokens, self.decoding.num_beams
        if not self.is_int8:
            return _TOKENS_PER_BATCH["cpu" if self.device.type == "cpu" else "gpu"] // (tokens * beams)
        bytes_per_token = 2 * 4 * self.config.hidden_size * self.config.num_hidden_layers
        return min(int(_INT8_BYTES_PER_BATCH / bytes_per_token / tokens), _INT8_MAX_ROWS) // beams

    def batches(self, texts: Sequence[str], batch_size: int | None = None) -> list[list[str]]:
        """Longest first, so that little goes into padding and a lack of memory shows at once."""
        length = {text: len(self.prompt_ids(text)) for text in texts}
        self.check_room(max(length.values()))
        batches: list[list[str]] = []
        width = size = 0
        for text in sorted(texts, key=lambda text: -length[text]):
            own_width = self._width(length[text])
            if not batches or len(batches[-1]) >= size or (self.is_int8 and own_width != width):
                width, size = own_width, batch_size or self._rows_that_fit(own_width)
                batches.append([])
            batches[-1].append(text)
        return batches

    def pad(self, texts: Sequence[str]) -> Any:
        """The prompts of a batch, as the network takes them."""
        rows = [self.prompt_ids(text) for text in texts]
        padding = {"padding": "max_length", "max_length": self._width(max(map(len, rows)))}
        with quiet_transformers():
            batch = self.tokenizer.pad(
                {"input_ids": rows}, return_attention_mask=True, return_tensors="pt", **padding
            )
        return batch.to(self.device)

    @torch.inference_mode()
    def new_tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """What the model writes after each text of one of ``batches``."""
        decoding, batch = self.decoding, self.pad(texts)
        numbers = np.stack([uniform_draws(text, decoding.seed, decoding.max_new_tokens) for text in texts])
        draws = torch.as_tensor(numbers, dtype=widest_float(self.device), device=self.device)
        sampler = SeededSampler(draws, decoding.top_k, decoding.temperature)
        with quiet_transformers():
            output = self.network.generate(
                **batch,
                do_sample=False,
                num_beams=decoding.num_beams,
                logits_processor=[sampler] if decoding.num_beams == 1 else [],
                min_new_tokens=decoding.min_new_tokens,
                max_new_tokens=decoding.max_new_tokens,
                no_repeat_ngram_size=NO_REPEAT,
                # A model's own penalty would count padding, and so depend on the batch.
                repetition_penalty=1.0,
                pad_token_id=self.tokenizer.pad_token_id,
            )
        return output[:, batch["input_ids"].shape[1] if self.continues_prompt else 1 :].tolist()

    def decode(self, tokens: Sequence[Sequence[int]]) -> list[str]:
        return self.tokenizer.batch_decode(tokens, skip_special_tokens=True)
