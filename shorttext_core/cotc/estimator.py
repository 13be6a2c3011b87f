"""COTC: an encoder and a TF-IDF Gaussian-mixture VAE that teach each other to cluster short texts (chapter 5)."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_integer, check_number
from .._inputs import DistinctTexts, TextWarning, as_texts, distinct_parts, warn
from .._parts import parts
from .._runtime import RandomState, resolve_device, resolve_seed, seeded
from ..io.models import ENCODER_FOLDER, damaged_model_error, load_model, save_model
from ..text.cleaning import Cleaning, clean_texts
from ..text.embedder import Embedder, as_saved
from ..text.encoders import check_encoder, is_object, load_encoder
from ..text.words import Vocabulary
from .clusters import Clusters
from .network import REPRESENTATION_SIZE, Network, Outputs
from .readout import Readout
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
    and rows of zeros. Clusters are numbered from the largest.

    Parameters
    ----------
    n_clusters : int or "auto"
        ``"auto"`` chooses from the texts, up to twice the square root of their number and at most 266.
        ``k_criterion_`` then shows the other good choices.
    preset : {"fast", "full", "paper"}
        ``"fast"`` freezes the encoder and trains a small adapter under the full objective. ``"full"`` goes
        on to fine-tune the encoder. ``"paper"`` has the paper's networks, rates and schedule, but leaves
        ``encoder``, ``init`` and ``epsilon2`` to you. The last two want a GPU.
    encoder : str, path or object
        A Hugging Face name, a folder, or an object with ``encode(texts)``. ``"auto"`` is all-MiniLM-L6-v2, or a
        multilingual MiniLM when a fifth of the texts or more are not in English. A named encoder reads the first
        128 tokens, through its own pooling, further layers and default prompt.
    init : {"auto", "kmeans", "agglomerative"} or array of int
        The initial partition. ``"auto"`` compares several on a neighbour graph. The other two are the
        paper's, on the means of the VAE, and need its long pre-training (``vae_epochs`` of 50).
        An array gives each text's cluster.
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
    cleaning_ : Cleaning
        What is left out of the texts. ``cleaning_.read(text)`` gives a text as the model reads it.
    choices_ : dict
        What was chosen from the texts: ``n_clusters``, ``init``, ``epsilon2``, ``view_weights``, and the
        ``evidence`` for them.
    k_criterion_ : DataFrame or None
        With ``n_clusters="auto"``, the ``score`` of each ``n_clusters`` tried.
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

    def fit(self, X: Any, y: Any = None, *, embeddings: Any = None) -> Self:
        """Cluster the texts ``X``: a list, Series, array or generator. ``y`` is ignored.

        ``embeddings``, with one row for each text, skips the encoder.
        """
        settings = resolve_settings(self.preset, self.settings)
        check_integer("n_clusters", self.n_clusters, 1, also=["auto"])
        check_number("epsilon2", self.epsilon2, also=["auto"])
        check_encoder(self.encoder)
        device, seed = resolve_device(self.device), resolve_seed(self.random_state)
        if embeddings is not None and settings.fine_tune_epochs:
            raise ValueError(f"preset={self.preset!r} fine-tunes the encoder, so it cannot take embeddings.")
        cleaning, rows = clean_texts(X, self.clean, self.ignore_words)
        if len(rows.texts) < (1 if self.n_clusters == "auto" else int(self.n_clusters)):
            raise ValueError(
                f"n_clusters is {self.n_clusters!r}, but X holds only {len(rows.texts)} distinct texts that are "
                "not blank. Pass more texts or ask for fewer clusters."
            )
        init = self._checked_init(rows)

        embedder = self._choose_embedder(rows.texts, settings, is_given=embeddings is not None)
        if embeddings is None:
            vectors = embedder.embed(rows.texts, device=device, verbose=self.verbose)
        else:
            vectors = _as_the_encoder_would(rows.select_embeddings(embeddings), embedder)
        with seeded(seed):
            fitted = fit_modules(
                rows.texts,
                vectors,
                embedder.source,
                self.n_clusters,
                init,
                self.epsilon2,
                settings,
                device,
                seed,
                self.verbose,
                resumable=isinstance(self.random_state, Integral),
            )

        self._settings, self._vocabulary, self._network = settings, fitted.vocabulary, fitted.network
        self._readout, self._tuned_encoder = (
            Readout.fit(fitted.outputs, fitted.embeddings),
            fitted.tuned_encoder,
        )
        self._clusters = Clusters.describe(rows, fitted, self._readout)
        self._keep_embedder(embedder)
        self.cleaning_ = cleaning
        self.choices_, self.k_criterion_ = fitted.choices, fitted.k_criterion
        ids = np.append(self._clusters.id_of_component, -1)
        self.history_ = pd.DataFrame(
            [{**epoch, "labels": rows.expand(ids[epoch["labels"]], -1)} for epoch in fitted.history]
        )
        self._publish_clusters()
        if self.n_clusters_ < self.choices_["n_clusters"]:
            message = f"The embeddings tell apart only {self.n_clusters_} of {self.choices_['n_clusters']} clusters."
            warn(message)
        return self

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

    def _checked_init(self, rows: DistinctTexts) -> str | np.ndarray:
        if isinstance(self.init, str) or self.init is None:
            check_choice("init", self.init, INITS)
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

    def _publish_clusters(self) -> None:
        self.labels_, self.confidence_ = self._clusters.training_assignments()
        self.cluster_names_ = self._clusters.names()
        self.n_clusters_, self._n_features_out = len(self.cluster_names_), REPRESENTATION_SIZE

    def _vectors(self, texts: list[str], given: np.ndarray | None) -> np.ndarray:
        size = len(self._readout.centre)
        if given is not None:
            vectors = _as_the_encoder_would(given, self._embedder)
        elif not texts:
            vectors = np.zeros((0, size), dtype=np.float32)
        elif self._tuned_encoder:
            vectors = self._tuned_encoder.encode(texts)
        else:
            vectors = self._embedder.embed(texts, device=self.device, verbose=self.verbose)
        if vectors.shape[1] != size:
            raise ValueError(
                f"{self.encoder_} gives {vectors.shape[1]} dimensions; this model was fitted on {size}."
            )
        return vectors

    def _read(self, X: Any, embeddings: Any) -> Iterator[tuple[DistinctTexts, np.ndarray, Outputs]]:
        check_is_fitted(self)
        if embeddings is not None and self._tuned_encoder:
            raise ValueError("This model has fine-tuned its own encoder, so it cannot take embeddings.")
        for rows, given in distinct_parts(X, embeddings, len(self._readout.centre), cleaning=self.cleaning_):
            vectors = self._vectors(rows.texts, given)
            yield rows, vectors, self._network.read(vectors, self._vocabulary.tfidf(rows.texts))

    def _probabilities(self, X: Any, embeddings: Any) -> Iterator[tuple[DistinctTexts, np.ndarray]]:
        for rows, vectors, outputs in self._read(X, embeddings):
            yield rows, self._clusters.by_id(self._readout.probabilities(outputs, vectors))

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

    def transform(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Each text's learned representation: 128 numbers, of unit length."""
        return self._represent(X, embeddings)

    def _represent(self, X: Any, embeddings: Any) -> np.ndarray:
        return np.concatenate(
            [rows.expand(outputs.encoder_h) for rows, _, outputs in self._read(X, embeddings)]
        )

    def fit_transform(self, X: Any, y: Any = None, *, embeddings: Any = None) -> np.ndarray:
        """``fit``, then ``transform`` the same texts."""
        texts = as_texts(X)
        self.fit(texts, embeddings=embeddings)
        with warnings.catch_warnings(action="ignore", category=TextWarning):
            return self._represent(texts, embeddings)

    def keywords(self, n: int = 10, *, phrases: bool = True) -> list[list[str]]:
        """For each cluster id, up to ``n`` keywords, best first.

        Words rank by their frequency in the cluster times its preference for them, as the VAE's decoder
        gives it (E·μ) and as observed. With ``phrases``, a word that mostly occurs in one phrase is shown
        as that phrase. An id that was merged away has an empty list.
        """
        check_is_fitted(self)
        check_integer("n", n, 1)
        return self._clusters.keywords(n, phrases)

    def summary(self) -> pd.DataFrame:
        """One row for each cluster: ``cluster``, ``size``, ``name``, ``keywords`` and typical ``examples``."""
        keywords, sizes = self.keywords(), Counter(self.labels_.tolist())
        return pd.DataFrame(
            [
                (cluster, sizes[cluster], name, keywords[cluster], self._clusters.examples(cluster))
                for cluster, name in self.cluster_names_.items()
            ],
            columns=["cluster", "size", "name", "keywords", "examples"],
        )

    def rename_clusters(self, names: Mapping[int, str]) -> Self:
        """Name clusters, as in ``{0: "Late delivery"}``."""
        check_is_fitted(self)
        self._clusters.rename(names)
        self._publish_clusters()
        return self

    def merge_clusters(self, clusters: Iterable[int], name: str | None = None) -> Self:
        """Join clusters under the lowest of their ids. Every other cluster keeps its id and its texts."""
        check_is_fitted(self)
        self._clusters.merge(clusters, name)
        self._publish_clusters()
        return self

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model as a folder of JSON and safetensors. It holds words and typical texts of the corpus."""
        check_is_fitted(self)
        description = {
            "parameters": {**self.get_params(deep=False), "encoder": as_saved(self.encoder)},
            "settings": asdict(self._settings),
            **self._embedder.to_json(),
            "vocabulary": self._vocabulary.to_json(),
            "cleaning": self.cleaning_.to_json(),
            "clusters": self._clusters.to_json(),
            "choices": self.choices_,
            "k_criterion": None if self.k_criterion_ is None else self.k_criterion_.to_dict("list"),
            "history": [
                {key: value for key, value in epoch.items() if key != "labels" and not pd.isna(value)}
                for epoch in self.history_.to_dict("records")
            ],
        }
        arrays = {
            **{f"network.{name}": value.cpu().numpy() for name, value in self._network.state_dict().items()},
            **{f"readout.{name}": value for name, value in asdict(self._readout).items()},
            **{f"clusters.{name}": value for name, value in self._clusters.arrays().items()},
            "history.labels": np.stack(list(self.history_["labels"])).astype(np.int32),
        }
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

        def section(prefix: str) -> dict[str, np.ndarray]:
            return {
                name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)
            }

        try:
            model = cls(**{"clean": False, **description["parameters"], **moved, "device": device})
            model._settings = resolve_settings("fast", description["settings"])
            model._vocabulary = Vocabulary.from_json(description["vocabulary"])
            model.cleaning_ = Cleaning.from_json(description.get("cleaning"))
            model._readout = Readout(**section("readout."))
            model._clusters = Clusters.from_json(description["clusters"], section("clusters."))
            n_components, size = model._readout.centroids.shape
            with seeded(0):
                network = Network(
                    size, len(model._vocabulary.words), n_components, model._settings.architecture
                )
            network.load_state_dict(
                {name: torch.tensor(value) for name, value in section("network.").items()}
            )
            model._network = network.to(target)
            model._keep_embedder(
                Embedder.from_json(description, encoder, max_tokens=model._settings.max_tokens)
            )
            model.choices_ = description["choices"]
            model.k_criterion_ = description["k_criterion"] and pd.DataFrame(description["k_criterion"])
            model.history_ = pd.DataFrame(description["history"]).assign(
                labels=list(arrays["history.labels"])
            )
            model._publish_clusters()
        except (KeyError, TypeError, ValueError, RuntimeError, IndexError) as error:
            raise damaged_model_error(folder, repr(error)) from error
        model._tuned_encoder = None
        if model._settings.fine_tune_epochs:
            model._tuned_encoder = load_encoder(
                Path(folder).expanduser() / ENCODER_FOLDER, model._settings.max_tokens
            ).to(target)
        return model
