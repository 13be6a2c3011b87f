"""Continuing texts with a language model: each family's prompt, and sampling that batches cannot change."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex
import torch
from torch import Tensor

from ..io.cache import text_hash
from .pretrained import load_pretrained, quiet_transformers

PLACEHOLDER = "{text}"
MAX_TEXT_TOKENS = 128
# Small models fall into loops, and GPT-2 into endless line breaks, unless no three tokens may recur.
NO_REPEAT = 3
# Part of the cache key. Change it whenever the same settings would give other words.
ENGINE = "transformers-float32-v1"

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


def uniform_draws(text: str, seed: int, n_draws: int) -> np.ndarray:
    """The random numbers behind one text's continuation, one for each token."""
    return np.random.default_rng([seed, int(text_hash(text), 16)]).random(n_draws)


def sample_top_k(logits: Tensor, uniform: Tensor, top_k: int, temperature: float) -> Tensor:
    """For each row, the first top token at which the cumulative probability passes ``uniform``."""
    best, tokens = logits.topk(min(top_k, logits.shape[1]), dim=1)
    cumulative = (best.double() / temperature).softmax(dim=1).cumsum(dim=1)
    return tokens.gather(1, (cumulative[:, :-1] <= uniform[:, None]).sum(dim=1, keepdim=True))


class _SeededSampler:
    """A logits processor that leaves greedy search one choice: the token drawn with the text's numbers."""

    def __init__(self, texts: Sequence[str], decoding: Decoding, device: torch.device) -> None:
        draws = np.stack([uniform_draws(text, decoding.seed, decoding.max_new_tokens) for text in texts])
        self.draws_by_step = iter(torch.as_tensor(draws.T, device=device))
        self.decoding = decoding

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        chosen = sample_top_k(
            scores, next(self.draws_by_step), self.decoding.top_k, self.decoding.temperature
        )
        return scores.scatter_(1, chosen, torch.inf)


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

    def __init__(self, model: str | os.PathLike[str], decoding: Decoding, device: torch.device) -> None:
        self.family, self.decoding, self.device = family_of(model), decoding, device
        self.continues_prompt = self.family in ("gpt2", "chat")
        auto_class = "AutoModelForCausalLM" if self.continues_prompt else "AutoModelForSeq2SeqLM"
        self.network = load_pretrained(auto_class, model, dtype=torch.float32).to(device).eval()
        # A decoder continues from the last position, so padding must not stand there.
        side = "left" if self.continues_prompt else "right"
        self.tokenizer = load_pretrained("AutoTokenizer", model, padding_side=side)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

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
        positions = getattr(self.network.config, "max_position_embeddings", None)
        used = n_prompt_tokens if self.continues_prompt else 1
        if positions and used + self.decoding.max_new_tokens > positions:
            raise ValueError(
                f"max_new_tokens must be at most {positions - used:,} for this model and these prompts; "
                f"got {self.decoding.max_new_tokens:,}."
            )

    @torch.inference_mode()
    def continue_texts(self, texts: Sequence[str]) -> list[str]:
        """One continuation for each text, as the model wrote it."""
        decoding = self.decoding
        options: dict[str, Any] = {"num_beams": decoding.num_beams}
        if decoding.num_beams == 1:
            options["logits_processor"] = [_SeededSampler(texts, decoding, self.device)]
        with quiet_transformers():
            rows = {"input_ids": [self.prompt_ids(text) for text in texts]}
            batch = self.tokenizer.pad(rows, return_attention_mask=True, return_tensors="pt").to(self.device)
            output = self.network.generate(
                **batch,
                do_sample=False,
                min_new_tokens=decoding.min_new_tokens,
                max_new_tokens=decoding.max_new_tokens,
                no_repeat_ngram_size=NO_REPEAT,
                # A model's own penalty would count padding, and so depend on the batch.
                repetition_penalty=1.0,
                pad_token_id=self.tokenizer.pad_token_id,
                **options,
            )
        new_tokens = output[:, batch["input_ids"].shape[1] :] if self.continues_prompt else output
        return self.tokenizer.batch_decode(new_tokens, skip_special_tokens=True)
