"""COTC: an encoder and a TF-IDF Gaussian-mixture VAE that teach each other to cluster short texts (chapter 5)."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_integer, check_number
from .._inputs import DistinctTexts, TextWarning, as_texts, distinct_parts, distinct_texts, warn
from .._parts import parts
from .._runtime import RandomState, resolve_device, resolve_seed, seeded
from ..io.models import ENCODER_FOLDER, damaged_model_error, load_model, save_model
from ..text.cleaning import Cleaning, clean_texts
from ..text.embedder import Embedder, as_saved
from ..text.encoders import check_encoder, is_object, load_encoder
from ..themes.answers import match_answers, read_known, read_themes
from ..themes.clusters import Clusters
from ..themes.codebook import Codebook, guided_start
from ..themes.saving import pack, unpack
from ..themes.state import State
from .network import REPRESENTATION_SIZE
from .settings import Settings, resolve_settings
from .stages import fit_modules
from .start import INITS


def _as_the_encoder_would(vectors: np.ndarray, embedder: Embedder) -> np.ndarray:
    """A model with an encoder also meets that encoder's own vectors, which have unit length."""
    for rows in parts(len(vectors)) if embedder.source is not None or embedder.fingerprint else ():
        vectors[rows] /= np.linalg.norm(vectors[rows], axis=1, keepdims=True).clip(min=1e-12)
    return vectors


class COTC(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator):
    """Cluster short texts by co-training on sentence embeddings and TF-IDF (Li et al., 2024).

    Copies of a text count once and share a cluster. Blanks and non-answers such as "n/a" get cluster -1
    and rows of zeros. Named themes take the first ids, and the other clusters are numbered from the largest.

    Parameters
    ----------
    n_clusters : int or "auto"
        ``"auto"`` chooses from the texts, up to twice the square root of their number and at most 266.
        ``k_criterion_`` then shows the other good choices, and ``hierarchy`` a coarser one.
    themes : list of str, or dict of str to str, optional
        A codebook: the names of themes, or each name with a description. An ``n_clusters`` equal to the number of
        themes named here and in ``known`` closes the list. A larger one, or ``"auto"``, leaves room for others.
        The names are read by the encoder; with ``embeddings`` and no ``encoder``, the default one compares them
        with the texts.
    preset : {"fast", "full", "paper"}
        ``"fast"`` freezes the encoder and trains a small adapter under the full objective. ``"full"`` goes
        on to fine-tune the encoder. ``"paper"`` has the paper's networks, rates and schedule, but leaves
        ``encoder``, ``init`` and ``epsilon2`` to you. The last two want a GPU.
    encoder : str, path or object
        A Hugging Face name, a folder, or an object with ``encode(texts)``. ``"auto"`` is all-MiniLM-L6-v2, or a
        multilingual MiniLM when a fifth of the texts or more are not in English. A named encoder reads the first
        128 tokens, through its own pooling, further layers and default prompt.
    init : {"auto", "kmeans", "agglomerative"} or array of int
        The initial partition. ``"auto"`` cuts the smoothed views into even or uneven clusters, as the texts suggest;
        ``settings={"cluster_sizes": "even"}`` or ``"uneven"`` decides for it. The other two are the
        paper's, on the means of the VAE, and need its long pre-training (``vae_epochs`` of 50).
        An array gives each text a cluster to start in. Training may move any text, and the clusters are numbered
        afresh; to fix a text's theme, use ``known``.
    epsilon2 : float or "auto"
        How strongly the pseudo-labels are pushed towards equal cluster sizes. ``"auto"`` pushes as hard
        as the sizes of the initial partition allow.
    settings : dict, optional
        Values that replace the preset's, such as ``{"objective": "joint"}``. Chapter 5 lists them.
    clean : bool or list of str
        Read the texts without HTML and boilerplate, give emoji their names, and set non-answers aside. A list
        picks from ``"markup"``, ``"boilerplate"``, ``"emoji"`` and ``"non_answers"``.
    ignore_words : list of str, optional
        Words or phrases that the model does not read, such as your own name.
    device : str
        ``"auto"`` takes a CUDA GPU if there is one.
    verbose : bool
        Show progress bars for slow steps.
    random_state : int, RandomState or None
        With an int, fine-tuning keeps a checkpoint in the cache, and the same call resumes an interrupted one.

    Attributes
    ----------
    labels_ : ndarray of shape (n_texts,)
    confidence_ : ndarray of shape (n_texts,)
        Each text's largest probability. It ranks texts; it is not a calibrated chance of being right.
    n_clusters_ : int
    cluster_names_ : dict of int to str
    previous_sizes_ : dict of int to int, or None
        After an ``update`` on other texts, each cluster's size in the texts before. A new theme is not listed,
        and the parts of a split share their cluster's earlier size as they share its texts.
    cleaning_ : Cleaning
        What is left out of the texts. ``cleaning_.read(text)`` gives a text as the model reads it.
    choices_ : dict
        What was chosen from the texts: ``n_clusters``, ``init``, ``epsilon2``, ``view_weights``, and the
        ``evidence`` for them.
    k_criterion_ : DataFrame or None
        With ``n_clusters="auto"``, the ``score`` and ``weight`` of each ``n_clusters`` tried. The choice is their
        weighted geometric mean.
    history_ : DataFrame
        One row an epoch, row 0 being the start: the mean of each loss, the share of texts that ``changed``
        cluster, and the ``labels`` of all texts. Over 25,000 texts, the first epochs see a sample, and the
        other texts have -1 there.
    encoder_ : str, object or None
        The encoder used; None if ``fit`` was given embeddings and no encoder was named.
    encoder_precision_ : {"float32", "int8"}
        The encoder's arithmetic, which ``predict`` keeps on any machine.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        themes: Sequence[str] | Mapping[str, str] | None = None,
        preset: str = "fast",
        encoder: Any = "auto",
        init: Any = "auto",
        epsilon2: float | str = "auto",
        settings: Mapping[str, Any] | None = None,
        clean: bool | Sequence[str] = True,
        ignore_words: Sequence[str] | None = None,
        device: str = "auto",
        verbose: bool = True,
        random_state: RandomState = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.themes = themes
        self.preset = preset
        self.encoder = encoder
        self.init = init
        self.epsilon2 = epsilon2
        self.settings = settings
        self.clean = clean
        self.ignore_words = ignore_words
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: Any, y: Any = None, *, known: Any = None, embeddings: Any = None) -> Self:
        """Cluster the texts ``X``: a list, Series, array or generator. ``y`` is ignored.

        ``known`` has a theme's name or None for each text. Names match in any case and spacing, and an answer is
        never overruled. ``embeddings``, with one row for each text, skips the encoder.
        """
        settings, themes = resolve_settings(self.preset, self.settings), read_themes(self.themes)
        check_integer("n_clusters", self.n_clusters, 1, also=["auto"])
        check_number("epsilon2", self.epsilon2, also=["auto"])
        check_encoder(self.encoder)
        device, seed = resolve_device(self.device), resolve_seed(self.random_state)
        if embeddings is not None and settings.fine_tune_epochs:
            raise ValueError(f"preset={self.preset!r} fine-tunes the encoder, so it cannot take embeddings.")
        typed = read_known(known, len(texts := as_texts(X)))
        answered = tuple(dict.fromkeys(texts[row] for row in typed))
        cleaning, rows = clean_texts(texts, self.clean, self.ignore_words, answered)
        answers, opened = match_answers(typed, rows, dict(enumerate(themes)), len(themes))
        self._check_counts(rows, names := [*themes, *opened])
        init = self._checked_init(rows, is_guided=bool(names))

        embedder = self._choose_embedder(rows.texts, settings, is_given=embeddings is not None)
        if embeddings is None:
            vectors = embedder.embed(rows.texts, device=device, verbose=self.verbose)
        else:
            vectors = _as_the_encoder_would(rows.select_embeddings(embeddings), embedder)
        start, n_clusters, fixed = None, self.n_clusters, None
        if names:
            codebook = Codebook(
                names, *self._embed_names(list(themes.values()), rows.texts, vectors, embedder)
            )
            given = None if isinstance(init, str) else init
            start = guided_start(rows.texts, vectors, answers, codebook, n_clusters, given, settings, seed)
            init, n_clusters, fixed = start.labels, len(start.ids), np.where(answers >= 0, start.labels, -1)
        with seeded(seed):
            fitted = fit_modules(
                rows.texts,
                vectors,
                embedder.source,
                n_clusters,
                init,
                self.epsilon2,
                settings,
                device,
                seed,
                self.verbose,
                resumable=isinstance(self.random_state, Integral),
                answers=fixed,
            )
        state, choices = replace(State.of_fit(rows, fitted), answered=answered), fitted.choices
        if start:
            state = state.guided(rows.texts, fitted.embeddings, start, answers).describing(
                rows, fitted.embeddings
            )
            choices = choices | {"init": "guided", "n_clusters": start.plan.shape[1]}

        self._settings, self._tuned_encoder, self.cleaning_ = settings, fitted.tuned_encoder, cleaning
        self.choices_, self.k_criterion_ = choices, start.k_criterion if start else fitted.k_criterion
        self._keep_embedder(embedder)
        self._keep(state)
        ids = np.append(state.clusters.id_of_component, -1)
        self.history_ = pd.DataFrame(
            [{**epoch, "labels": rows.expand(ids[epoch["labels"]], -1)} for epoch in fitted.history]
        )
        asked = int(choices["n_clusters"] if self.n_clusters == "auto" else self.n_clusters)
        if self.n_clusters_ < asked:
            warn(f"The embeddings tell apart only {self.n_clusters_} of {asked} clusters.")
        if empty := [names[cluster] for cluster in np.setdiff1d(range(len(names)), self.labels_)]:
            warn(
                f"No text fits {', '.join(map(repr, empty))}. Describe such a theme, or answer a row with it."
            )
        return self

    def _check_counts(self, rows: DistinctTexts, names: list[str]) -> None:
        if self.n_clusters != "auto" and len(names) > int(self.n_clusters):
            raise ValueError(
                f"n_clusters is {self.n_clusters}, but themes and known name {len(names)}: {names}. "
                "Correct a name, or ask for more clusters."
            )
        if len(rows.texts) < (1 if self.n_clusters in ("auto", len(names)) else int(self.n_clusters)):
            raise ValueError(
                f"n_clusters is {self.n_clusters!r}, but X holds only {len(rows.texts)} distinct texts that are "
                "not blank. Pass more texts or ask for fewer clusters."
            )

    def _embed_names(
        self, names: list[str], texts: list[str], vectors: np.ndarray, embedder: Embedder
    ) -> tuple[np.ndarray, np.ndarray]:
        """The names and the texts by one encoder."""
        if not names:
            return vectors[:0], vectors
        if embedder.source is None:
            embedder = Embedder.choose("auto", texts, device=self.device)
            vectors = embedder.embed(texts, device=self.device, verbose=self.verbose)
        return self._checked_size(
            embedder.embed(names, device=self.device), vectors.shape[1], embedder
        ), vectors

    def _choose_embedder(self, texts: list[str], settings: Settings, is_given: bool) -> Embedder:
        if is_given:
            return Embedder.of_given_embeddings(self.encoder, max_tokens=settings.max_tokens)
        if settings.fine_tune_epochs and (is_object(self.encoder) or settings.encoder_precision == "int8"):
            raise ValueError(
                "Fine-tuning needs the encoder's name or folder, and float32; not an object or int8."
            )
        precision = "float32" if settings.fine_tune_epochs else settings.encoder_precision
        return Embedder.choose(
            self.encoder, texts, max_tokens=settings.max_tokens, precision=precision, device=self.device
        )

    def _keep_embedder(self, embedder: Embedder) -> None:
        self._embedder, self.encoder_, self.encoder_precision_ = embedder, embedder.source, embedder.precision

    def _checked_init(self, rows: DistinctTexts, is_guided: bool) -> str | np.ndarray:
        if isinstance(self.init, str) or self.init is None:
            check_choice(
                "With named themes, init" if is_guided else "init",
                self.init,
                ["auto"] if is_guided else INITS,
            )
            return str(self.init)
        if np.shape(self.init) != rows.positions.shape:
            raise ValueError(
                f"init must hold one label for each of {len(rows.positions)} texts; got {np.shape(self.init)}."
            )
        labels, values = pd.factorize(np.asarray(self.init)[rows.first_rows], sort=True)
        if (labels < 0).any() or -1 in values.tolist():
            raise ValueError("init must give every text a cluster; it holds -1 or a missing value.")
        if self.n_clusters not in ("auto", len(values)):
            raise ValueError(f"init holds {len(values)} clusters, but n_clusters is {self.n_clusters}.")
        return labels

    def _keep(self, state: State) -> None:
        self._state, self.previous_sizes_ = state, dict(state.clusters.previous_sizes) or None
        self.labels_, self.confidence_ = state.clusters.training_assignments()
        self.cluster_names_ = state.clusters.names()
        self.n_clusters_, self._n_features_out = len(self.cluster_names_), REPRESENTATION_SIZE

    @property
    def _clusters(self) -> Clusters:
        check_is_fitted(self)
        return self._state.clusters

    @staticmethod
    def _checked_size(vectors: np.ndarray, size: int, embedder: Embedder) -> np.ndarray:
        if vectors.shape[1] != size:
            raise ValueError(
                f"{embedder.source} gives {vectors.shape[1]} dimensions; this model was fitted on {size}."
            )
        return vectors

    def _vectors(self, texts: list[str], given: np.ndarray | None) -> np.ndarray:
        size = len(self._state.readout.centre)
        if given is not None and self._tuned_encoder:
            raise ValueError("This model has fine-tuned its own encoder, so it cannot take embeddings.")
        if given is not None:
            return _as_the_encoder_would(given, self._embedder)
        if not texts:
            return np.zeros((0, size), dtype=np.float32)
        if self._tuned_encoder:
            return self._tuned_encoder.encode(texts)
        vectors = self._embedder.embed(texts, device=self.device, verbose=self.verbose)
        return self._checked_size(vectors, size, self._embedder)

    def _in_parts(self, X: Any, embeddings: Any) -> Iterator[tuple[DistinctTexts, np.ndarray]]:
        check_is_fitted(self)
        for rows, given in distinct_parts(
            X, embeddings, len(self._state.readout.centre), cleaning=self.cleaning_
        ):
            yield rows, self._vectors(rows.texts, given)

    def _whole(self, rows: DistinctTexts, embeddings: Any) -> np.ndarray:
        if not rows.texts:
            raise ValueError("X holds no text that is not blank or a non-answer.")
        size = len(self._state.readout.centre)
        return self._vectors(
            rows.texts, None if embeddings is None else rows.select_embeddings(embeddings, size)
        )

    def _probabilities(self, X: Any, embeddings: Any) -> Iterator[tuple[DistinctTexts, np.ndarray]]:
        return (
            (rows, self._state.plan(rows.texts, vectors)) for rows, vectors in self._in_parts(X, embeddings)
        )

    def predict(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Each text's cluster, or -1 for a blank.

        The texts are read in parts, so ``X`` may be a generator of any length, and ``embeddings`` a memory map.
        """
        return np.concatenate(
            [rows.expand(p.argmax(axis=1), -1) for rows, p in self._probabilities(X, embeddings)]
        )

    def predict_proba(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Probabilities with one column for each cluster id. An id that was merged away has a zero column."""
        return np.concatenate([rows.expand(p) for rows, p in self._probabilities(X, embeddings)])

    def fits_no_theme(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """For each text, whether it lies far from every cluster, though ``predict`` must give it one."""
        read = self._in_parts(X, embeddings)
        return np.concatenate(
            [rows.expand(self._state.fits_no_theme(rows.texts, vectors)) for rows, vectors in read]
        )

    def transform(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Each text's learned representation: 128 numbers, of unit length."""
        return self._represent(X, embeddings)

    def _represent(self, X: Any, embeddings: Any) -> np.ndarray:
        read = self._in_parts(X, embeddings)
        return np.concatenate(
            [rows.expand(self._state.read(rows.texts, vectors).encoder_h) for rows, vectors in read]
        )

    def fit_transform(
        self, X: Any, y: Any = None, *, known: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """``fit``, then ``transform`` the same texts."""
        texts = as_texts(X)
        self.fit(texts, known=known, embeddings=embeddings)
        with warnings.catch_warnings(action="ignore", category=TextWarning):
            return self._represent(texts, embeddings)

    def questions(self, X: Any, n: int = 20, *, embeddings: Any = None) -> np.ndarray:
        """The positions of the ``n`` unanswered rows most worth answering, best first; fewer if there are no more.

        At first these are typical texts from all over the corpus. Once there are as many answers as themes,
        they are doubtful texts that resemble many other doubtful ones.
        """
        check_is_fitted(self)
        check_integer("n", n, 0)
        rows = distinct_texts(X, warn=False, cleaning=self.cleaning_)
        return self._state.questions(rows, self._whole(rows, embeddings), n)

    def update(self, X: Any, *, known: Any = None, discover: bool = False, embeddings: Any = None) -> Self:
        """Take in answers or new texts. Ids and names stay, and ``labels_`` and ``summary`` then describe ``X``.

        A correction in ``known`` moves its text and those next to it, and nothing else. Answers from all over the
        corpus, which also confirm, as those to ``questions`` do, teach the themes afresh. A new name opens a theme,
        and a text's latest answer replaces its earlier one. With ``discover``, a group of texts like which the model
        has seen next to none becomes a theme too.
        """
        check_is_fitted(self)
        state = self._state
        check_choice(
            "discover", bool(discover) if isinstance(discover, np.bool_) else discover, (True, False)
        )
        typed = read_known(known, len(texts := as_texts(X)))
        answered = tuple(dict.fromkeys([*state.answered, *(texts[row] for row in typed)]))
        cleaning, rows = self.cleaning_, distinct_texts(texts, warn=False, cleaning=self.cleaning_)
        if not (is_same := state.describes(rows)):
            cleaning = cleaning.with_boilerplate_of(texts, sparing=state.answered)
        cleaning, rows = cleaning.sparing(answered).fit_rows(texts)
        first_id = len(state.clusters.id_of_component)
        answers, opened = match_answers(typed, rows, self.cluster_names_, first_id)
        vectors = self._whole(rows, embeddings)

        state = replace(state.settled(is_same), answered=answered)
        state = state.with_components(new_ids := list(range(first_id, first_id + len(opened))))
        state.clusters.rename(dict(zip(new_ids, opened, strict=True)))
        state = state.corrected(rows.texts, vectors, answers)
        self._keep((state.discovered(rows.texts, vectors) if discover else state).describing(rows, vectors))
        self.cleaning_ = cleaning
        return self

    def split_cluster(self, cluster: int, X: Any, into: int = 2, *, embeddings: Any = None) -> Self:
        """Cut a cluster into parts, judged by its texts in ``X``, which ``labels_`` then describes.

        The largest part keeps the id, any name that you gave, and the answered texts. No other cluster changes.
        """
        self._clusters.check_ids([cluster])
        check_integer("into", into, 2)
        rows = distinct_texts(X, warn=False, cleaning=self.cleaning_)
        vectors, state = self._whole(rows, embeddings), self._state.settled(self._state.describes(rows))
        self._keep(state.split(int(cluster), rows, vectors, into))
        return self

    def hierarchy(self) -> pd.DataFrame:
        """A handful of broad themes: one row for each ``cluster``, with its ``parent`` and ``parent_name``.

        Parents are numbered apart from clusters. The parts of a split cluster share one.
        """
        return self._clusters.hierarchy(self._state.readout.centroids)

    def keywords(self, n: int = 10, *, phrases: bool = True) -> list[list[str]]:
        """For each cluster id, up to ``n`` keywords, best first.

        Words rank by their frequency in the cluster times its preference for them, as the VAE's decoder
        gives it (E·μ) and as observed. With ``phrases``, a word that mostly occurs in one phrase is shown
        as that phrase. An id that was merged away has an empty list.
        """
        check_integer("n", n, 1)
        return self._clusters.keywords(n, phrases)

    def summary(self) -> pd.DataFrame:
        """One row for each cluster: ``cluster``, ``size``, ``name``, ``keywords`` and typical ``examples``."""
        keywords, sizes = self.keywords(), self._clusters.sizes()
        return pd.DataFrame(
            [
                (cluster, sizes[cluster], name, keywords[cluster], self._clusters.examples(cluster))
                for cluster, name in self.cluster_names_.items()
            ],
            columns=["cluster", "size", "name", "keywords", "examples"],
        )

    def rename_clusters(self, names: Mapping[int, str]) -> Self:
        """Name clusters, as in ``{0: "Late delivery"}``."""
        self._clusters.rename(names)
        self._keep(self._state)
        return self

    def merge_clusters(self, clusters: Iterable[int], name: str | None = None) -> Self:
        """Join clusters under the lowest of their ids. Every other cluster keeps its id and its texts."""
        self._clusters.merge(clusters, name)
        self._keep(self._state)
        return self

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model as a folder of JSON and safetensors. It holds words, embeddings and some whole texts."""
        check_is_fitted(self)
        packed, arrays = pack(self._state)
        description = {
            "parameters": {**self.get_params(deep=False), "encoder": as_saved(self.encoder)},
            "settings": asdict(self._settings),
            **self._embedder.to_json(),
            "cleaning": self.cleaning_.to_json(),
            **packed,
            "choices": self.choices_,
            "k_criterion": None if self.k_criterion_ is None else self.k_criterion_.to_dict("list"),
            "history": [
                {key: value for key, value in epoch.items() if key != "labels" and not pd.isna(value)}
                for epoch in self.history_.to_dict("records")
            ],
        }
        arrays["history.labels"] = np.stack(list(self.history_["labels"])).astype(np.int32)
        save_model(
            folder, "COTC", description, arrays, self._tuned_encoder.save if self._tuned_encoder else None
        )

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, encoder: Any = None, device: str = "auto") -> Self:
        """Read a model that ``save`` wrote. No code from the folder is run.

        ``encoder`` is the new place of an encoder that has moved, or the object that the model was fitted with.
        """
        moved = {} if encoder is None else {"encoder": check_encoder(encoder)}
        description, arrays = load_model(folder, "COTC")
        target = resolve_device(device)
        try:
            model = cls(**{"clean": False, **description["parameters"], **moved, "device": device})
            model._settings = resolve_settings("fast", description["settings"])
            model.cleaning_ = Cleaning.from_json(description.get("cleaning"))
            model._keep(unpack(description, arrays, model._settings.architecture))
            model._state.network.to(target)
            model._keep_embedder(
                Embedder.from_json(description, encoder, max_tokens=model._settings.max_tokens)
            )
            model.choices_ = description["choices"]
            model.k_criterion_ = description["k_criterion"] and pd.DataFrame(description["k_criterion"])
            model.history_ = pd.DataFrame(description["history"]).assign(
                labels=list(arrays["history.labels"])
            )
        except (KeyError, TypeError, ValueError, RuntimeError, IndexError) as error:
            raise damaged_model_error(folder, repr(error)) from error
        model._tuned_encoder = None
        if model._settings.fine_tune_epochs:
            model._tuned_encoder = load_encoder(
                Path(folder).expanduser() / ENCODER_FOLDER, model._settings.max_tokens
            ).to(target)
        return model
