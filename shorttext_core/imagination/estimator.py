"""Short texts made longer by a language model (Akash, Huang and Chang, 2023, section 2.1)."""

import os
import sys
import time
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import asdict, replace
from datetime import timedelta
from functools import lru_cache, partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from .._checks import check_choice, check_integer, check_number
from .._inputs import as_texts, distinct_texts, warn
from .._jobs import run_jobs
from .._runtime import RandomState, progress, resolve_device, resolve_seed
from ..io.cache import TextCache
from ..text.encoders import DEFAULT_ENCODER, MULTILINGUAL_ENCODER, check_encoder, embed
from ..text.languages import choose_encoder
from ..text.pretrained import full_name, identity
from .generation import ENGINES, FAMILIES, PLACEHOLDER, Decoding, Generator, family_of, without_echo

_DEFAULT_MODEL = "google/flan-t5-small"
_ENGLISH_WRITERS = ("flan-t5-", "t5-", "gpt2", "distilgpt2", "bart-", "SmolLM2-")
# Past every random_state, so that no candidate of one seed is a candidate of another.
_SEEDS_BETWEEN_CANDIDATES = 2**32
_BATCHES_OF_A_LONG_RUN, _SECONDS_OF_A_LONG_RUN = 5, 60


def _extend(text: str, continuation: str) -> str:
    """The extended text: the short one, then what was imagined."""
    return f"{text} {continuation}".strip()


def _with_prefixes(decoding: Decoding, lengths: Sequence[int]) -> list[Decoding]:
    least = decoding.min_new_tokens
    return [decoding, *(replace(decoding, min_new_tokens=min(least, n), max_new_tokens=n) for n in lengths)]


@lru_cache(maxsize=1)
def _loaded(model: str, _identity: str, decoding: Decoding, device: str, precision: str) -> Generator:
    generator = Generator(model, decoding, resolve_device(device), precision)
    generator.network  # noqa: B018  (loaded now, outside the time that the forecast rests on)
    return generator


def _write(
    model: str, device: str, precision: str, prefixes: Sequence[int], job: tuple[Decoding, list[str]]
) -> tuple[dict[Decoding, list[str]], float]:
    """One job: a batch's continuations at each length, and the seconds they took. A worker keeps its model."""
    decoding, batch = job
    generator = copy(_loaded(model, identity(model), replace(decoding, seed=0), device, precision))
    generator.decoding, started = decoding, time.perf_counter()
    tokens = generator.new_tokens(batch)
    written = {
        cut: generator.decode([row[: cut.max_new_tokens] for row in tokens])
        for cut in _with_prefixes(decoding, prefixes)
    }
    return written, time.perf_counter() - started


def _forecast(seconds: float) -> str:
    return (
        f"Imagining will take about {seconds / 60:,.0f} min more. You can interrupt it: finished batches are "
        "kept, and the same call resumes."
    )


class Imaginer(TransformerMixin, BaseEstimator):
    """Extend each short text with a continuation that a pretrained language model writes.

    Each text is sampled with random numbers of its own, drawn from ``random_state`` and the text's hash. Its
    continuation therefore does not depend on the other texts, their order or the batches, except in the rare case
    that floating-point rounding changes a draw. Finished batches are kept in a disk cache, whose folder you can set
    with ``SHORTTEXT_CACHE``, so an interrupted run resumes and a repeated run generates nothing. A run that will take
    more than a minute prints an estimate after its first batch. The batches are joblib jobs, so
    ``joblib.parallel_config`` spreads them over processes or a Dask cluster.

    The continuations are invented and unfiltered. Use them as context for a model, and never as statements of fact.

    Parameters
    ----------
    model : str or path, default "google/flan-t5-small"
        A Hugging Face name or a folder: a BART, a T5, a GPT-2 or a model tuned to follow instructions
        (Flan-T5, or any decoder with a chat template). The default writes English and suits a CPU.
    prompt : str, default "auto"
        The prompt, with ``{text}`` where the short text goes. ``"auto"`` is the prompt that
        suits the model's family. The model reads the first 128 tokens of a text.
    max_new_tokens : int or "auto", default "auto"
        The length of a continuation, to which the time is proportional. ``"auto"`` is 32, or 64 for BART and plain
        T5, which begin by repeating the text. It is raised to ``min_new_tokens`` if that is larger.
    min_new_tokens : int or None, default None
        The model may not stop before this many tokens. ``None`` means ``max_new_tokens``.
    num_beams : int or "auto", default "auto"
        With 1, the tokens are sampled. With more, beam search looks for the likeliest continuation. ``"auto"`` is 2
        for BART and otherwise 1.
    top_k : int, default 20
        Each token is sampled from this many of the likeliest ones. A value of 1 gives greedy decoding.
    temperature : float, default 0.7
        The logits are divided by this number before sampling, so a lower value favours the likeliest tokens.
    n_candidates : int, default 1
        To limit drift, sample this many continuations and keep the one whose embedding is closest to the short
        text's. The time grows in proportion. The first candidate is the one that ``n_candidates=1`` gives.
    encoder : str, path or object with ``encode``, default "sentence-transformers/all-MiniLM-L6-v2"
        The sentence encoder that judges the candidates. It is not loaded if there is only one candidate.
    precision : {"float32", "int8"}, default "float32"
        ``"int8"`` multiplies matrices in 8-bit integers, on an x86 CPU only. It is faster on more than a few
        hundred texts. It shifts the probabilities slightly, so it writes other words than ``"float32"``, and
        may write other words on another kind of CPU.
    batch_size : int or "auto", default "auto"
        The number of texts in a batch. ``"auto"`` takes as many as fit into a fixed number of tokens.
    device : str, default "auto"
        ``"cpu"``, ``"cuda"``, or ``"auto"`` for a GPU if there is one and ``precision`` is ``"float32"``.
    verbose : bool, default True
        Whether to show a progress bar, with the time left, on long runs.
    random_state : int, RandomState or None, default 0
        ``None`` draws a new seed at each ``fit``, so a later run cannot resume from the cache.

    Attributes
    ----------
    seed_ : int
        The seed that ``fit`` chose.

    Examples
    --------
    >>> extended = Imaginer("gpt2", random_state=0).transform(texts)  # doctest: +SKIP

    These are the paper's three generators:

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
        n_candidates: int = 1,
        encoder: Any = DEFAULT_ENCODER,
        precision: str = "float32",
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
        self.n_candidates = n_candidates
        self.encoder = encoder
        self.precision = precision
        self.batch_size = batch_size
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Iterable[Any] | None = None, y: Any = None) -> Self:
        """Check the arguments and choose the seed. Nothing is learned, and ``transform`` works without it."""
        self._check_arguments()
        self.seed_ = self._seed(afresh=True)
        return self

    def transform(self, X: Iterable[Any]) -> list[str]:
        """Return each text followed by its continuation, from which any repetition of the text is removed.

        Non-responses, such as a blank or "n/a", come back with nothing added, and one warning counts them.
        """
        self._check_arguments()
        rows = as_texts(X)
        distinct = distinct_texts(rows)
        self._advise_on_language(distinct.texts)
        extended = list(map(_extend, distinct.texts, self._continuations(distinct.texts)))
        places = distinct.positions
        return [extended[place] if place >= 0 else row for row, place in zip(rows, places, strict=True)]

    def estimate_time(self, X: Iterable[Any]) -> timedelta:
        """Estimate, as a ``timedelta``, how long ``transform(X)`` would take for the texts that are not yet cached.

        It times one typical batch and stores that batch in the cache, so the work is not lost.
        """
        self._check_arguments()
        texts = distinct_texts(as_texts(X), warn=False).texts
        return timedelta(seconds=round(self._generate(texts, first_batch_only=True)) if texts else 0)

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
        check_integer("n_candidates", self.n_candidates, 1)
        check_encoder(self.encoder)
        check_choice("precision", self.precision, ENGINES)
        resolve_device(self.device)

    def _writing_device(self) -> str:
        return "cpu" if self.precision == "int8" and self.device in ("auto", None) else self.device

    def _advise_on_language(self, texts: Sequence[str]) -> None:
        name = os.path.basename(full_name(self.model))
        writes_only_english = name.startswith(_ENGLISH_WRITERS)
        if texts and writes_only_english and choose_encoder("auto", texts) == MULTILINGUAL_ENCODER:
            warn(
                f"Many of these texts are not in English, the only language that {name} writes well. Pass a "
                "multilingual chat model and a prompt in their language, or do without imagination."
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

    def _candidate_decodings(self) -> list[Decoding]:
        first = self._decoding()
        if self.n_candidates > 1 and (first.num_beams > 1 or first.top_k == 1):
            raise ValueError(
                f"n_candidates must be 1 unless the model samples, which takes num_beams=1 and top_k above 1; "
                f"got {self.n_candidates}."
            )
        offsets = (place * _SEEDS_BETWEEN_CANDIDATES for place in range(self.n_candidates))
        return [replace(first, seed=first.seed + offset) for offset in offsets]

    def _cache(self, decoding: Decoding) -> TextCache:
        key = {"model": identity(self.model), "engine": ENGINES[self.precision], **asdict(decoding)}
        return TextCache("imagined", key)

    def _continuations(self, texts: Sequence[str]) -> list[str]:
        """What is imagined after each of some distinct texts, from the cache where it is there."""
        if not texts:
            return []
        decodings = self._candidate_decodings()
        judge = partial(embed, encoder=self.encoder, device=self.device, verbose=self.verbose)
        # Embedded first, so that a mistyped encoder fails now and not after hours of imagining.
        short = judge(texts) if len(decodings) > 1 else None
        self._generate(texts)
        candidates = []
        for decoding in decodings:
            written = self._cache(decoding).get(texts)
            candidates.append([without_echo(written[text].decode(), text) for text in texts])
        if short is None:
            return candidates[0]
        fidelity = np.stack([(short * judge(continuations)).sum(axis=1) for continuations in candidates])
        return [candidates[best][row] for row, best in enumerate(fidelity.argmax(axis=0))]

    def _generate(
        self, texts: Sequence[str], first_batch_only: bool = False, prefixes: Sequence[int] = ()
    ) -> float:
        """Put every candidate of every text in the cache. Returns the seconds left after the first batch.

        A continuation's first tokens are the continuation of that length, so ``prefixes`` come at no cost.
        """
        missing = {}
        for decoding in self._candidate_decodings():
            known = [self._cache(cut).get(texts) for cut in _with_prefixes(decoding, prefixes)]
            if absent := [text for text in texts if not all(text in written for written in known)]:
                missing[decoding] = absent
        if not missing:
            return 0.0
        device = self._writing_device()
        generator = Generator(self.model, next(iter(missing)), resolve_device(device), self.precision)
        size = None if self.batch_size == "auto" else int(self.batch_size)
        jobs = [
            (each, batch) for each, absent in missing.items() for batch in generator.batches(absent, size)
        ]
        n_left, total = sum(map(len, missing.values())), len(texts) * self.n_candidates
        if first_batch_only or len(jobs) >= _BATCHES_OF_A_LONG_RUN:
            # The batch that holds the median text is the one to time.
            done = np.cumsum([len(batch) for _, batch in jobs])
            jobs.insert(0, jobs.pop(int(np.searchsorted(done, len(next(iter(missing.values()))) / 2))))
        seconds_left = None
        verbose = self.verbose and not first_batch_only
        write = partial(_write, full_name(self.model), device, self.precision, prefixes)
        jobs, n_done = jobs[:1] if first_batch_only else jobs, total - n_left
        try:
            with progress(None, "Imagining", verbose, unit="text", total=total, initial=n_done) as bar:
                for (_, batch), (written, seconds) in run_jobs(write, jobs):
                    for cut, continuations in written.items():
                        self._cache(cut).put(dict(zip(batch, map(str.encode, continuations), strict=True)))
                    if seconds_left is None:
                        seconds_left = seconds * (n_left / len(batch) - 1) / effective_n_jobs(None)
                        if verbose and seconds_left > _SECONDS_OF_A_LONG_RUN:
                            bar.write(_forecast(seconds_left), file=sys.stderr)
                    bar.update(len(batch))
        finally:
            _loaded.cache_clear()
        return seconds_left or 0.0
