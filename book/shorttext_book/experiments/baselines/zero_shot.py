"""Zero-shot classification: a language model is told the names of the classes, and picks one for each text."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClusterMixin
from torch import Tensor

from shorttext_core._inputs import as_texts
from shorttext_core._runtime import resolve_device
from shorttext_core.text.pretrained import load_pretrained

_PROMPT = "{text}\n\nWhat is the topic?\nOPTIONS:{names}"
_MAX_CHARACTERS = 1000
_TEXTS_PER_PASS = 32


def telling_prefixes(names: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    """Each name's tokens, up to the first that no other name shares.

    What follows would be forced if the model had to answer with a name, and scoring it would penalise long names.
    """
    if len(set(map(tuple, names))) < len(names):
        raise ValueError(
            "Two class names are the same to the model's tokenizer. Give each class its own name."
        )

    def prefix(name: Sequence[int]) -> tuple[int, ...]:
        length = 1
        while sum(other[:length] == name[:length] for other in names) > 1:
            length += 1
        return tuple(name[:length])

    return [prefix(name) for name in names]


class _Scorer:
    """The log-probability that a model's reply to a prompt begins with given tokens."""

    def __init__(self, model: str, device: torch.device) -> None:
        self.has_encoder = load_pretrained("AutoConfig", model).is_encoder_decoder
        auto_class = "AutoModelForSeq2SeqLM" if self.has_encoder else "AutoModelForCausalLM"
        self.model = load_pretrained(auto_class, model, dtype=torch.float32).to(device).eval()
        self.tokenizer = load_pretrained("AutoTokenizer", model)
        self.is_chat = not self.has_encoder and bool(self.tokenizer.chat_template)
        self.is_plain = not self.has_encoder and not self.is_chat

    def prompt_tokens(self, prompt: str) -> list[int]:
        if self.is_chat:
            turn = [{"role": "user", "content": prompt}]
            prompt = self.tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
        prompt += "\nAnswer:" * self.is_plain
        return self.tokenizer(prompt, add_special_tokens=not self.is_chat)["input_ids"]

    def reply_tokens(self, reply: str) -> list[int]:
        tokens = self.tokenizer(" " * self.is_plain + reply, add_special_tokens=False)["input_ids"]
        return [*tokens, self.tokenizer.eos_token_id]

    @torch.no_grad()
    def __call__(self, prompts: Tensor, replies: Sequence[tuple[int, ...]]) -> np.ndarray:
        """Shape (prompts, replies), for prompts of one length. Replies that differ only at the end share a pass."""
        prompts, config = prompts.to(self.model.device), self.model.config
        encoded = self.model.get_encoder()(input_ids=prompts) if self.has_encoder else None

        def log_probabilities(stem: tuple[int, ...]) -> Tensor:
            written = prompts.new_tensor([config.decoder_start_token_id, *stem] if encoded else stem)
            written = written.expand(len(prompts), -1)
            if encoded:
                output = self.model(encoder_outputs=encoded, decoder_input_ids=written, use_cache=False)
            else:
                output = self.model(torch.cat([prompts, written], dim=1), logits_to_keep=len(stem) + 1)
            return output.logits[:, -len(stem) - 1 :].log_softmax(dim=-1)

        after = {stem: log_probabilities(stem) for stem in {reply[:-1] for reply in replies}}
        scores = [after[reply[:-1]][:, range(len(reply)), list(reply)].sum(dim=1) for reply in replies]
        return torch.stack(scores, dim=1).cpu().numpy()


@dataclass(eq=False, repr=False)
class ZeroShot(ClusterMixin, BaseEstimator):
    """Each text goes to the class whose name ``model`` most likely replies with, when asked for its topic.

    Unlike every other method, it is given ``class_names``. Li et al. (2024) let Qwen2-7B-Instruct write its reply
    after one example. Here the model is smaller by default, there is no example, and the names are scored, so
    that every reply is a class. ``model`` may be an encoder-decoder, a chat model or a plain decoder. Only the
    first 1,000 characters of a text are read. Nothing is random: ``random_state`` is for the common interface.
    """

    n_clusters: int = 8
    _: KW_ONLY
    class_names: list[str] | None = None
    model: str = "google/flan-t5-base"
    device: str = "auto"
    random_state: int = 0

    def _checked_names(self) -> list[str]:
        names = [] if self.class_names is None else as_texts(self.class_names, "class_names")
        if len(names) != self.n_clusters or len(names) < 2:
            raise ValueError(
                f"class_names must hold a name for each of n_clusters={self.n_clusters} classes, two or more; "
                f"got {self.class_names!r}."
            )
        if wordless := [name for name in names if not any(map(str.isalpha, name))]:
            raise ValueError(
                f"class_names must be words that a language model can read; got {wordless[0]!r}."
            )
        return names

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        names, texts = self._checked_names(), as_texts(X)
        scorer = _Scorer(self.model, resolve_device(self.device))
        replies = telling_prefixes([scorer.reply_tokens(name) for name in names])
        listed = "".join(f"\n- {name}" for name in names)
        prompts = [
            scorer.prompt_tokens(_PROMPT.format(text=text[:_MAX_CHARACTERS], names=listed)) for text in texts
        ]
        lengths = np.array([len(prompt) for prompt in prompts])
        self.log_probabilities_ = np.empty((len(texts), len(names)), dtype=np.float32)
        for length in np.unique(lengths):
            group = np.flatnonzero(lengths == length)
            for rows in np.split(group, range(_TEXTS_PER_PASS, len(group), _TEXTS_PER_PASS)):
                self.log_probabilities_[rows] = scorer(torch.tensor([prompts[row] for row in rows]), replies)
        self.labels_ = self.log_probabilities_.argmax(axis=1)
        return self
