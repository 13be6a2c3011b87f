"""Short texts made longer by a language model (Akash, Huang and Chang, 2023, section 2.1)."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from numbers import Integral
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from ._checks import check_integer, check_number
from ._inputs import TextWarning, as_texts, distinct_texts
from ._runtime import RandomState, progress, resolve_device, resolve_seed
from .io.cache import TextCache
from .text.encoders import MULTILINGUAL_ENCODER
from .text.generation import ENGINE, FAMILIES, PLACEHOLDER, Decoding, Generator, family_of, without_echo
from .text.languages import choose_encoder
from .text.pretrained import full_name, identity

_DEFAULT_MODEL = "google/flan-t5-small"
_ENGLISH_WRITERS = ("flan-t5-", "t5-", "gpt2", "distilgpt2", "bart-", "SmolLM2-")
# Prompt and new tokens in one batch, over all beams. Attention keeps keys and values for each of them.
_TOKENS_PER_BATCH = {"cpu": 6_000, "gpu": 24_000}


def _extend(text: str, continuation: str) -> str:
    """The extended text: the short one, then what was imagined."""
    return f"{text} {continuation}".strip()


class Imaginer(TransformerMixin, BaseEstimator):
    """Extend each short text with what a pretrained language model imagines around it.

    Each text is sampled with random numbers of its own, drawn from ``random_state`` and the text's hash. Its
    continuation therefore does not depend on the other texts, their order or the batches, except where a
    difference in floating-point rounding tips a draw, which is rare. Finished batches are kept in a disk
    cache, which ``SHORTTEXT_CACHE`` moves, so an interrupted run resumes and a repeated one is free.

    What is imagined is invented and unfiltered: it gives a model context, and states no facts.

    Parameters
    ----------
    model : str or path, default "google/flan-t5-small"
        A Hugging Face name or a folder: a BART, a T5, a GPT-2 or a model tuned to follow instructions
        (Flan-T5, or any decoder with a chat template). The default writes English and suits a CPU.
    prompt : str, default "auto"
        What the model reads, with ``{text}`` where the short text goes. ``"auto"`` is the prompt that
        suits the model's family. The model reads the first 128 tokens of a text.
    max_new_tokens : int or "auto", default "auto"
        The length of a continuation; time grows in proportion. ``"auto"`` is 32, or 64 for BART and plain
        T5, which begin by repeating the text, and never less than ``min_new_tokens``.
    min_new_tokens : int or None, default None
        The model may not stop before this many tokens. ``None`` means ``max_new_tokens``.
    num_beams : int or "auto", default "auto"
        1 samples; more searches for the likeliest continuation. ``"auto"`` is 2 for BART and otherwise 1.
    top_k : int, default 20
        Sample among this many of the likeliest tokens. 1 is greedy decoding.
    temperature : float, default 0.7
        Divides the logits before sampling. Lower is more cautious.
    batch_size : int or "auto", default "auto"
        Texts in a batch. ``"auto"`` takes as many as fit a fixed number of tokens.
    device : str, default "auto"
        ``"cpu"``, ``"cuda"``, or ``"auto"`` for a GPU if there is one.
    verbose : bool, default True
        Show a progress bar, with the time left, on long runs.
    random_state : int, RandomState or None, default 0
        ``None`` draws a new seed at each ``fit``, so a later run cannot resume from the cache.

    Attributes
    ----------
    seed_ : int
        The seed that ``fit`` settled on.

    Examples
    --------
    >>> extended = Imaginer("gpt2", random_state=0).transform(texts)  # doctest: +SKIP

    The paper's three generators:

    >>> length = {"min_new_tokens": 100, "max_new_tokens": 200}
    >>> bart = Imaginer("bart-large-cnn", **length)
    >>> t5 = Imaginer("t5-large", top_k=50, temperature=1.0, **length)
    >>> gpt2 = Imaginer("gpt2-large", top_k=50, temperature=1.0, **length)
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = _DEFAULT_MODEL,
        *,
        prompt: str = "auto",
        max_new_tokens: int | str = "auto",
        min_new_tokens: int | None = None,
        num_beams: int | str = "auto",
        top_k: int = 20,
        temperature: float = 0.7,
        batch_size: int | str = "auto",
        device: str = "auto",
        verbose: bool = True,
        random_state: RandomState = 0,
    ) -> None:
        self.model = model
        self.prompt = prompt
        self.max_new_tokens = max_new_tokens
        self.min_new_tokens = min_new_tokens
        self.num_beams = num_beams
        self.top_k = top_k
        self.temperature = temperature
        self.batch_size = batch_size
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Iterable[Any] | None = None, y: Any = None) -> Self:
        """Check the arguments and settle the seed. Nothing is learned, and ``transform`` works without it."""
        self._check_arguments()
        self.seed_ = self._seed(afresh=True)
        return self

    def transform(self, X: Iterable[Any]) -> list[str]:
        """One string for each text: the text, then its continuation, less any echo of the text.

        Blanks and non-answers such as "n/a" come back with nothing added, and one warning counts them.
        """
        self._check_arguments()
        rows = as_texts(X)
        distinct = distinct_texts(rows)
        self._advise_on_language(distinct.texts)
        extended = list(map(_extend, distinct.texts, self._continuations(distinct.texts)))
        places = distinct.positions
        return [extended[place] if place >= 0 else row for row, place in zip(rows, places, strict=True)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _check_arguments(self) -> None:
        if not isinstance(self.prompt, str) or (self.prompt != "auto" and PLACEHOLDER not in self.prompt):
            raise ValueError(
                f"prompt must be 'auto' or a string that holds {PLACEHOLDER}; got {self.prompt!r}."
            )
        check_integer("max_new_tokens", self.max_new_tokens, 1, also=["auto"])
        check_integer("min_new_tokens", self.min_new_tokens, 0, also=[None])
        if self.max_new_tokens != "auto" and (self.min_new_tokens or 0) > int(self.max_new_tokens):
            raise ValueError(
                f"min_new_tokens must be at most max_new_tokens, {self.max_new_tokens}; "
                f"got {self.min_new_tokens}."
            )
        check_integer("num_beams", self.num_beams, 1, also=["auto"])
        check_integer("top_k", self.top_k, 1)
        check_number("temperature", self.temperature)
        check_integer("batch_size", self.batch_size, 1, also=["auto"])
        resolve_device(self.device)

    def _advise_on_language(self, texts: Sequence[str]) -> None:
        name = os.path.basename(full_name(self.model))
        if (
            texts
            and name.startswith(_ENGLISH_WRITERS)
            and choose_encoder("auto", texts) == MULTILINGUAL_ENCODER
        ):
            warnings.warn(
                f"Many of these texts are not in English, the only language that {name} writes well. Pass a "
                "multilingual chat model and a prompt in their language, or do without imagination.",
                TextWarning,
                stacklevel=4,
            )

    def _seed(self, afresh: bool = False) -> int:
        if hasattr(self, "seed_") and not afresh and not isinstance(self.random_state, Integral):
            return self.seed_
        drawn = resolve_seed(self.random_state)
        # A whole number stands for itself, so that random_state=seed_ repeats a run.
        return int(self.random_state) if isinstance(self.random_state, Integral) else drawn

    def _decoding(self) -> Decoding:
        family = FAMILIES[family_of(self.model)]
        automatic = max(family.max_new_tokens, self.min_new_tokens or 0)
        max_new_tokens = int(automatic if self.max_new_tokens == "auto" else self.max_new_tokens)
        return Decoding(
            prompt=family.prompt if self.prompt == "auto" else self.prompt,
            min_new_tokens=max_new_tokens if self.min_new_tokens is None else int(self.min_new_tokens),
            max_new_tokens=max_new_tokens,
            num_beams=family.num_beams if self.num_beams == "auto" else int(self.num_beams),
            top_k=int(self.top_k),
            temperature=float(self.temperature),
            seed=self._seed(),
        )

    def _continuations(self, texts: Sequence[str]) -> list[str]:
        """What is imagined after each of some distinct texts, from the cache where it is there."""
        if not texts:
            return []
        decoding = self._decoding()
        cache = TextCache("imagined", {"model": identity(self.model), "engine": ENGINE, **asdict(decoding)})
        written = cache.get(texts)
        if missing := [text for text in texts if text not in written]:
            generator = Generator(self.model, decoding, resolve_device(self.device))
            counts = {"total": len(texts), "initial": len(written)}
            with progress(None, "Imagining", self.verbose, unit="text", **counts) as bar:
                for batch in self._batches(missing, generator):
                    encoded = (continuation.encode() for continuation in generator.continue_texts(batch))
                    finished = dict(zip(batch, encoded, strict=True))
                    cache.put(finished)
                    written.update(finished)
                    bar.update(len(batch))
        return [without_echo(written[text].decode(), text) for text in texts]

    def _batches(self, texts: Sequence[str], generator: Generator) -> Iterable[list[str]]:
        """Longest first, so that little goes into padding and a lack of memory shows at once."""
        length = {text: len(generator.prompt_ids(text)) for text in texts}
        generator.check_room(max(length.values()))
        ordered, start = sorted(texts, key=lambda text: -length[text]), 0
        decoding = generator.decoding
        budget = _TOKENS_PER_BATCH["cpu" if generator.device.type == "cpu" else "gpu"]
        while start < len(ordered):
            tokens = (length[ordered[start]] + decoding.max_new_tokens) * decoding.num_beams
            size = max(1, budget // tokens) if self.batch_size == "auto" else int(self.batch_size)
            yield ordered[start : start + size]
            start += size
