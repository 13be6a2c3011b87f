"""The long-text contextualised short-text neural topic model (Akash, Huang and Chang, 2023; chapter 8)."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_integer
from .._inputs import DistinctTexts, as_texts, distinct_texts, warn
from .._options import option
from .._parts import parts
from .._runtime import RandomState, resolve_device, resolve_seed, seeded
from ..imagination import Imaginer
from ..io.models import load_model, load_weights, restoring, save_model, weights_as_arrays
from ..text.cleaning import Clean, Cleaning, clean_texts
from ..text.embedder import Embedder, as_saved
from ..text.encoders import check_encoder, is_object
from ..text.pretrained import full_name
from ..text.words import Vocabulary
from .keywords import top_words, word_relevance
from .settings import UNLISTED, TopicSettings, resolve_settings
from .training import as_bags, auto_epochs, build_network, train

MAX_TOKENS = {"LCSNTM": 512, "CTM": 128}
_MAX_EXTENDED_CHARACTERS = 8_000  # well past 512 tokens; the tokenizer is spared the rest
_MIN_WORDS_PER_TOPIC = 5
_FEW_OCCURRENCES, _WEIGHT_WITH_FEW_WORDS = 10_000, 0.2
_MAX_NEIGHBOURS = 10
_TEXTS_PER_BLOCK = 4096


class LCSNTM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A topic model that reads an extended text and reconstructs the short one.

    Its inference network takes the short text's bag of words and a sentence embedding of the extended text. Its
    decoder, which is that of ProdLDA, reconstructs the short text's words. Every keyword therefore comes from the
    short texts, however far an extended text drifts from its subject.

    The extended texts come from the argument ``extended`` or else from ``imaginer``. With neither, the model embeds
    the short text itself, as CTM does (Bianchi et al., 2020), and warns you of it. Pass ``extended=texts`` to get the
    same without the warning. With the default preset, the book calls that model CTM+. Try it first, because in
    chapter 9 the extended texts add little to it.

    Parameters
    ----------
    n_topics : int, default 20
    preset : {"fast", "paper"}, default "fast"
        ``"paper"`` is LCSNTM as published, with CTM's settings where the paper gives none. ``"fast"`` is our
        variant, LCSNTM+. It has one inference network in place of two, dropout on its inputs and larger batches,
        and it ranks keywords by how much a topic's texts use them. It is initialised from a clustering, also
        reconstructs the words of each text's neighbours, and averages the embeddings of the short and extended texts.
    imaginer : Imaginer or None, default None
        The model that extends the texts whenever ``extended`` is not passed, as in a ``Pipeline``.
    encoder : str, path or object with ``encode(texts)``, default "auto"
        A sentence encoder's Hugging Face name or folder. ``"auto"`` is all-MiniLM-L6-v2, or a multilingual
        MiniLM if the texts are not in English. It reads the first 512 tokens of an extended text.
    settings : dict or None, default None
        Values that replace the preset's. The brackets give the value in ``"fast"``, and then the value in
        ``"paper"`` if it differs.

        - ``max_words`` (2048): the size of the vocabulary.
        - ``hidden_size`` (100): the width of the inference network's two layers.
        - ``separate_networks`` (False, True): whether the posterior's mean and variance each have a network.
        - ``project_embedding`` (False): whether to first map the embedding to the vocabulary's size, as CTM does.
        - ``dropout`` (0.2): the dropout rate on the hidden layer and on the topic proportions.
        - ``word_dropout`` (0.6, 0) and ``embedding_dropout`` (0.6, 0): the rates on the network's two inputs.
        - ``embedding_weight`` ("auto", 0): the weight of reconstructing the embedding too. ``"auto"`` is 0,
          unless the words alone teach too little. It is 0.2 if the words that texts have in common occur fewer than
          10,000 times in all, or if most texts have none of them.
        - ``short_text_share`` (0.5, 0): the short text's share of the embedding, which limits drift.
        - ``n_neighbours`` ("auto", 0): the number of neighbours of each text. ``"auto"`` is 10, or a quarter of
          the number of texts per topic if that is fewer.
        - ``neighbour_weight`` (1, 0): the weight of also reconstructing the neighbours' mean bag of words.
        - ``start_steps`` (60, 0): the steps in which the network first learns a K-Means partition of the texts.
        - ``epochs`` ("auto", 100): ``"auto"`` is 25, raised or lowered so that training takes about 400 to 600
          steps. It is at least 1.
        - ``batch_size`` (256, 64), ``learning_rate`` (0.005, 0.002) and ``momentum`` (0.9, 0.99): Adam's settings.
        - ``anneal`` (True, False): whether the learning rate falls linearly over the second half of training.
        - ``posterior_samples`` (0, 20): the draws that ``transform`` averages. With 0 it uses the posterior's mean.
        - ``keyword_ranking`` ("relevance", "weight"): whether to rank words by how much more a topic's texts use
          them than the corpus does, or by the decoder's weights.
        - ``keyword_temperature`` (2, 1): in the ranking by relevance, a higher value favours a topic's common words.
    clean : bool, list of str or dict, default True
        Whether to read the texts without HTML and boilerplate, give emoji their names, and set non-responses aside.
        A list or a dict chooses among these steps, as for ``COTC``.
    ignore_words : list of str or None, default None
        Words or phrases that the model does not read, such as the name of your company.
    device : str, default "auto"
        ``"cpu"``, ``"cuda"``, or ``"auto"`` for a GPU if there is one.
    verbose : bool, default True
        Whether to show progress bars for slow steps.
    random_state : int, RandomState or None, default None

    Attributes
    ----------
    components_ : ndarray of shape (n_topics, n_words)
        The decoder's weight of each word in each topic.
    vocabulary_ : list of str
        The word that belongs to each column of ``components_``.
    cleaning_ : Cleaning
        What is left out of the texts. ``cleaning_.read(text)`` gives a text as the model reads it.
    variant_ : str
        ``"LCSNTM"``, or ``"CTM"`` if the model was fitted on the short texts alone, whatever the preset.
    encoder_ : str or object
        The encoder that was used.
    imaginer_ : Imaginer or None
        A fitted copy of ``imaginer``.
    settings_ : dict
        Every setting that was used, with each ``"auto"`` resolved.
    history_ : DataFrame
        For each ``epoch``, the mean ``loss`` and its two terms, ``reconstruction`` and ``kl``.

    Examples
    --------
    >>> topics = LCSNTM(n_topics=20, imaginer=Imaginer(), random_state=0)
    >>> proportions = topics.fit_transform(texts)  # doctest: +SKIP
    >>> topics.keywords(10)  # doctest: +SKIP
    """

    _max_tokens = MAX_TOKENS

    def __init__(
        self,
        n_topics: int = 20,
        *,
        preset: str = "fast",
        imaginer: Imaginer | None = None,
        encoder: Any = "auto",
        settings: Mapping[str, Any] | None = None,
        clean: Clean = True,
        ignore_words: Sequence[str] | None = None,
        device: str = "auto",
        verbose: bool = True,
        random_state: RandomState = None,
    ) -> None:
        self.n_topics = n_topics
        self.preset = preset
        self.imaginer = imaginer
        self.encoder = encoder
        self.settings = settings
        self.clean = clean
        self.ignore_words = ignore_words
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Iterable[Any], y: Any = None, *, extended: Iterable[Any] | None = None) -> Self:
        """Learn the topics. Copies of a text count once; non-responses, such as blanks, are set aside.

        Parameters
        ----------
        X : iterable of str
            The short texts.
        y : ignored
        extended : iterable of str, optional
            One longer text for each row of ``X``. Where it is blank, the short text itself is used. All
            copies of a short text take the extension of the first copy.
        """
        self.fit_transform(X, extended=extended)
        return self

    def fit_transform(
        self, X: Iterable[Any], y: Any = None, *, extended: Iterable[Any] | None = None
    ) -> np.ndarray:
        """Learn the topics, and return what ``transform`` would for the same texts."""
        settings = self._checked_settings()
        device, seed = resolve_device(self.device), resolve_seed(self.random_state)
        cleaning, distinct = self._learn_cleaning(X)
        if len(distinct.texts) < self.n_topics:
            raise ValueError(
                f"{option('n_topics')} is {self.n_topics}, but there are only {len(distinct.texts)} distinct usable "
                "texts. Ask for fewer topics, or pass more texts."
            )
        embedder = Embedder.choose(self.encoder, distinct.texts, device=device)
        imaginer = None
        if self.imaginer is not None:
            imaginer = clone(self.imaginer).set_params(verbose=self.imaginer.verbose and self.verbose).fit()
        if extended is None and imaginer is None:
            warn(
                "With neither extended= nor an imaginer, the short texts themselves are embedded: this "
                f"model is {'CTM+' if self.preset == 'fast' else 'CTM'}. Pass imaginer=Imaginer() to imagine, or "
                "extended=texts to go without."
            )
        contexts = _contexts(distinct, extended, imaginer, cleaning)
        variant = "CTM" if contexts == distinct.texts else "LCSNTM"
        embeddings = self._embed(distinct.texts, contexts, embedder, variant, settings.short_text_share)
        centre, spread = embeddings.mean(axis=0), embeddings.std(axis=0)
        # Some dimensions of an encoder are dead, and their rounding noise must not be scaled up.
        spread = np.maximum(spread, max(0.1 * float(spread.mean()), 1e-4))

        vocabulary = self._learn_vocabulary(distinct.texts, settings)
        if not vocabulary.words:
            warn(
                "These texts hold only stop words, numbers or signs, so the topics have no keywords. The "
                "proportions come from the encoder alone."
            )
        counts = vocabulary.counts(distinct.texts)
        settings = _without_auto(settings, counts, self.n_topics)
        with seeded(seed):
            network = build_network(len(vocabulary.words), len(centre), self.n_topics, settings).to(device)
            history = train(network, counts, (embeddings - centre) / spread, settings, self.verbose)
            n_draws = settings.posterior_samples
            draws = torch.randn(n_draws, self.n_topics) if n_draws else torch.zeros(1, self.n_topics)

        # Only now, so that a fit that fails or is interrupted leaves an earlier one whole.
        self._network, self._vocabulary = network.cpu(), vocabulary
        self._centre, self._spread, self._draws = centre, spread, draws.numpy()
        self.variant_, self.encoder_, self.imaginer_ = variant, embedder.source, imaginer
        self._embedder = embedder
        self.settings_, self.history_, self.cleaning_ = asdict(settings), history, cleaning
        proportions = self._proportions(counts, embeddings)
        self._word_scores = self.components_
        if settings.keyword_ranking == "relevance":
            self._word_scores = word_relevance(proportions, counts, settings.keyword_temperature)
        return distinct.expand(proportions)

    def transform(self, X: Iterable[Any], *, extended: Iterable[Any] | None = None) -> np.ndarray:
        """Return each text's topic proportions. A row sums to 1, except that a non-response has a row of zeros."""
        check_is_fitted(self)
        distinct = distinct_texts(X, cleaning=self.cleaning_)
        if extended is None and self.imaginer_ is None and self.variant_ == "LCSNTM":
            warn(
                "This model was fitted on extended texts and now has none, so it embeds the short texts, "
                "as CTM does. Pass extended= for proportions that compare with those of the fit."
            )
        contexts = _contexts(distinct, extended, self.imaginer_, self.cleaning_)
        if not contexts:
            return np.zeros((len(distinct.positions), len(self.components_)), dtype=np.float32)
        share = self.settings_["short_text_share"]
        embeddings = self._embed(distinct.texts, contexts, self._embedder, self.variant_, share)
        return distinct.expand(self._proportions(self._vocabulary.counts(distinct.texts), embeddings))

    def keywords(self, n: int = 10) -> list[list[str]]:
        """Return the ``n`` best words of each topic, best first. There are fewer if the vocabulary is smaller."""
        check_is_fitted(self)
        check_integer("n", n, 1)
        return top_words(self._word_scores, self._vocabulary.words, n)

    @property
    def vocabulary_(self) -> list[str]:
        check_is_fitted(self)
        return list(self._vocabulary.words)

    @property
    def components_(self) -> np.ndarray:
        check_is_fitted(self)
        return self._network.beta.detach().numpy()[:, : len(self._vocabulary.words)].copy()

    @property
    def _n_features_out(self) -> int:
        return len(self._word_scores)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Save the model as a folder of JSON and safetensors files, which hold the texts' words and boilerplate.

        Only the names of the encoder and of the imaginer's model are saved, so both must be available when you load it.
        """
        check_is_fitted(self)
        imaginer = None
        if self.imaginer_ is not None:
            if is_object(self.imaginer_.encoder):
                raise ValueError("The imaginer's encoder is an object, which cannot be saved. Name a folder.")
            fixed = {"model": full_name(self.imaginer_.model), "random_state": self.imaginer_.seed_}
            imaginer = {**self.imaginer_.get_params(), **fixed, "device": "auto"}
        portable = {"encoder": as_saved(self.encoder), "imaginer": None, "device": "auto"}
        description = {
            "parameters": self.get_params(deep=False) | portable,
            "imaginer": imaginer,
            "variant": self.variant_,
            **self._embedder.to_json(),
            "settings": self.settings_,
            "vocabulary": self._vocabulary.to_json(),
            "cleaning": self.cleaning_.to_json(),
            "history": self.history_.to_dict("list"),
        }
        arrays = weights_as_arrays(self._network) | {"centre": self._centre, "spread": self._spread}
        arrays |= {"draws": self._draws, "word_scores": self._word_scores}
        save_model(folder, "LCSNTM", description, arrays)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, encoder: Any = None) -> Self:
        """Load a model that ``save`` wrote. No code from the folder is run.

        If the encoder has moved, pass its new location as ``encoder``. If it was an object, pass that object.
        """
        moved = {} if encoder is None else {"encoder": check_encoder(encoder)}
        description, arrays = load_model(folder, "LCSNTM")
        with restoring(folder):
            model = cls(**{"clean": False, **description["parameters"]})
            model.set_params(**moved)._embedder = Embedder.from_json(description, encoder)
            model._restore(description, arrays)
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _restore(self, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.imaginer = None if description["imaginer"] is None else Imaginer(**description["imaginer"])
        self.imaginer_ = None if self.imaginer is None else clone(self.imaginer).fit()
        check_choice("variant", description["variant"], MAX_TOKENS)
        self.variant_, self.encoder_ = description["variant"], self._embedder.source
        self.settings_ = UNLISTED | description["settings"]
        self.history_ = pd.DataFrame(description["history"])
        self._vocabulary = Vocabulary.from_json(description["vocabulary"])
        self.cleaning_ = Cleaning.from_json(description.get("cleaning"))
        self._centre, self._spread = arrays["centre"], arrays["spread"]
        self._draws, self._word_scores = arrays["draws"], arrays["word_scores"]
        sizes = len(self._vocabulary.words), len(self._centre), len(self._word_scores)
        with seeded(0):  # the caller's random stream is not spent on weights that are about to be replaced
            self._network = build_network(*sizes, TopicSettings(**self.settings_)).eval()
        load_weights(self._network, arrays)

    def _checked_settings(self) -> TopicSettings:
        check_integer("n_topics", self.n_topics, 2)
        if not isinstance(self.imaginer, Imaginer | None):
            raise ValueError(
                f"imaginer must be an Imaginer, such as Imaginer('gpt2'), or None; got {self.imaginer!r}."
            )
        check_encoder(self.encoder)
        return resolve_settings(self.preset, self.settings)

    def _learn_cleaning(self, X: Iterable[Any]) -> tuple[Cleaning, DistinctTexts]:
        return clean_texts(X, self.clean, self.ignore_words)

    def _learn_vocabulary(self, texts: Sequence[str], settings: TopicSettings) -> Vocabulary:
        vocabulary = Vocabulary.from_texts(texts, max_words=settings.max_words)
        if len(vocabulary.words) < _MIN_WORDS_PER_TOPIC * self.n_topics:
            return Vocabulary.from_texts(texts, max_words=settings.max_words, min_texts=1)
        return vocabulary

    def _embed(
        self, texts: list[str], contexts: list[str], embedder: Embedder, variant: str, short_text_share: float
    ) -> np.ndarray:
        read = partial(embedder.embed, device=self.device, verbose=self.verbose)
        embeddings = read(contexts, max_tokens=self._max_tokens[variant])
        if variant == "CTM" or not short_text_share:
            return embeddings
        short = read(texts, max_tokens=self._max_tokens["CTM"])
        return normalize(short_text_share * short + (1 - short_text_share) * embeddings)

    @torch.no_grad()
    def _proportions(self, counts: sparse.csr_matrix, embeddings: np.ndarray) -> np.ndarray:
        if embeddings.shape[1] != len(self._centre):
            raise ValueError(
                f"The encoder {self.encoder_} now gives {embeddings.shape[1]} dimensions, and the model was "
                f"fitted on {len(self._centre)}. Restore that encoder, or fit again."
            )
        blocks, draws = [], torch.tensor(self._draws)
        for rows in parts(len(embeddings), _TEXTS_PER_BLOCK):
            context = torch.tensor((embeddings[rows] - self._centre) / self._spread)
            blocks.append(self._network.proportions(as_bags(counts[rows]), context, draws))
        return torch.cat(blocks).numpy()


def _contexts(
    distinct: DistinctTexts, extended: Iterable[Any] | None, imaginer: Imaginer | None, cleaning: Cleaning
) -> list[str]:
    """The text to embed for each distinct short text."""
    if extended is None:
        return distinct.texts if imaginer is None else imaginer.transform(distinct.texts)
    rows = as_texts(extended, "extended")
    if len(rows) != len(distinct.positions):
        raise ValueError(
            f"extended must hold one text for each of the {len(distinct.positions):,} rows of X; "
            f"got {len(rows):,}."
        )
    # An extension repeats its text, with the markup and the boilerplate.
    strip = replace(cleaning, steps=tuple(step for step in cleaning.steps if step in ("markup", "emoji")))
    tidy = (
        " ".join(strip.apply(rows[row])[0][:_MAX_EXTENDED_CHARACTERS].split()) for row in distinct.first_rows
    )
    return [context or text for context, text in zip(tidy, distinct.texts, strict=True)]


def _without_auto(settings: TopicSettings, counts: sparse.csr_matrix, n_topics: int) -> TopicSettings:
    if settings.n_neighbours == "auto":
        # Well under a topic's share of the texts, or most neighbours would belong to other topics.
        settings = replace(settings, n_neighbours=min(_MAX_NEIGHBOURS, counts.shape[0] // (4 * n_topics)))
    if settings.epochs == "auto":
        settings = replace(settings, epochs=auto_epochs(counts.shape[0], settings.batch_size))
    if settings.embedding_weight == "auto":
        shared = counts[:, counts.getnnz(axis=0) > 1]
        words_suffice = shared.nnz >= _FEW_OCCURRENCES and np.median(shared.getnnz(axis=1)) > 0
        settings = replace(settings, embedding_weight=0.0 if words_suffice else _WEIGHT_WITH_FEW_WORDS)
    return settings
