"""COTC: an encoder and a TF-IDF Gaussian-mixture VAE that teach each other to cluster short texts (chapter 5)."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_integer, check_number
from .._inputs import DistinctTexts, TextWarning, as_texts, warn
from .._options import option
from .._runtime import RandomState, resolve_device, resolve_seed, seeded
from ..io.models import load_model, load_weights, restoring, weights_as_arrays
from ..text.cleaning import Clean, Cleaning, clean_texts
from ..text.embedder import Embedder
from ..text.encoders import check_encoder, is_object
from ..text.words import Vocabulary
from ..themes.clusters import Clusters
from ..themes.description import Description
from ..themes.labels import read_themes
from ..themes.model import ThemeModel
from ..themes.reader import Reader
from ..themes.rounds import Labelling
from .network import REPRESENTATION_SIZE, Network
from .readout import drafted_state
from .settings import Settings, resolve_settings
from .stages import fit_modules
from .start import INITS

_SHARED = ("themes", "encoder", "clean", "ignore_words", "device", "verbose", "random_state")


class COTC(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, BaseEstimator):
    """Cluster short texts by co-training on sentence embeddings and TF-IDF (Li et al., 2024).

    Copies of a text count once and share a cluster. Blanks and non-responses such as "n/a" get cluster -1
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
        Read the texts without HTML and boilerplate, give emoji their names, and set non-responses aside. A list
        picks from ``"markup"``, ``"boilerplate"``, ``"emoji"`` and ``"non_answers"``. A dict may also list passages to
        ``"keep"`` and to ``"drop"``, beside these ``"steps"``.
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
        Each text's largest probability. Without labels it only ranks texts; labels calibrate it.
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
    theme_model_ : ThemeModel
        What answers for this model, with its clusters as a first draft. It has further edits, and audits.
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
        clean: Clean = True,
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

    def __copy__(self) -> Self:
        """A snapshot, which later updates and edits of this model leave as it is."""
        other = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(other, name, copy(value) if isinstance(value, ThemeModel) else value)
        return other

    def fit(
        self, X: Any, y: Any = None, *, known: Any = None, examples: Any = None, embeddings: Any = None
    ) -> Self:
        """Cluster the texts ``X``: a list, Series, array or generator. ``y`` is ignored.

        ``known`` has a theme's name or None for each text. Names match in any case and spacing, and a label is never
        overruled. ``examples`` is a dict from further texts to their themes. ``embeddings``, with one row for each
        text, skips the encoder.
        """
        settings, themes = resolve_settings(self.preset, self.settings), read_themes(self.themes)
        check_integer("n_clusters", self.n_clusters, 1, also=["auto"])
        check_number("epsilon2", self.epsilon2, also=["auto"])
        check_encoder(self.encoder)
        device, seed = resolve_device(self.device), resolve_seed(self.random_state)
        if embeddings is not None and settings.fine_tune_epochs:
            raise ValueError(f"preset={self.preset!r} fine-tunes the encoder, so it cannot take embeddings.")
        labelling = Labelling.of(as_texts(X), known, examples, multi_label=False)
        cleaning, rows = clean_texts(labelling.texts, self.clean, self.ignore_words, labelling.with_a_theme)
        self._check_counts(rows, names := labelling.names(rows, cleaning, themes))
        init = self._checked_init(rows, is_guided=bool(names))

        model = ThemeModel(**{name: value for name, value in vars(self).items() if name in _SHARED})
        embedder = self._choose_embedder(rows.texts, settings, is_given=embeddings is not None)
        texts = model._whole(rows, embeddings, Reader(embedder))
        reader, n_free = Reader(embedder, texts.embeddings.shape[1]), None
        if self.n_clusters != "auto":
            n_free = int(self.n_clusters) - len(names)
        if is_closed := n_free == 0 and isinstance(init, str):
            # The themes need no clusters, so the networks start from them, and serve ``transform`` alone.
            model._learn(reader, cleaning, labelling, rows, texts)
            init = np.unique(model._clusters.probabilities.argmax(axis=1), return_inverse=True)[1]
        with seeded(seed):
            fitted = fit_modules(
                rows.texts,
                texts.embeddings,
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
        reader = replace(reader, tuned_encoder=fitted.tuned_encoder)
        texts = replace(texts, embeddings=fitted.embeddings)
        if is_closed:
            ids = np.unique(model._clusters.id_of_component[model._clusters.probabilities.argmax(axis=1)])
            if fitted.tuned_encoder:
                model._learn(reader, cleaning, labelling, rows, texts)
        else:
            model._start(drafted := drafted_state(rows, texts, fitted), reader, cleaning)
            if names:
                model._learn(reader, cleaning, labelling, rows, texts, drafted, n_free)
            ids = model._clusters.id_of_component[: fitted.network.n_clusters]

        self.theme_model_, self._settings = model, settings
        self._network, self._vocabulary = fitted.network, fitted.vocabulary
        self.choices_, self.k_criterion_ = fitted.choices, fitted.k_criterion
        if names:
            self.choices_.update(init="guided", n_clusters=self.n_clusters_)
        ids = np.append(ids, -1)
        epochs = [{**epoch, "labels": rows.expand(ids[epoch["labels"]], -1)} for epoch in fitted.history]
        self.history_ = pd.DataFrame(epochs)
        asked = int(self.choices_["n_clusters"] if self.n_clusters == "auto" else self.n_clusters)
        if self.n_clusters_ < asked:
            warn(f"The embeddings tell apart only {self.n_clusters_} of {asked} clusters.")
        model._warn_of_empty_themes()
        return self

    def _check_counts(self, rows: DistinctTexts, names: list[str]) -> None:
        if self.n_clusters != "auto" and len(names) > int(self.n_clusters):
            raise ValueError(
                f"{option('n_clusters')} is {self.n_clusters}, but themes and known name {len(names)}: {names}. "
                "Correct a name, or ask for more clusters."
            )
        if len(rows.texts) < (1 if self.n_clusters in ("auto", len(names)) else int(self.n_clusters)):
            raise ValueError(
                f"{option('n_clusters')} is {self.n_clusters!r}, but X holds only {len(rows.texts)} distinct texts "
                "that are not blank. Pass more texts or ask for fewer clusters."
            )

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

    def _checked_init(self, rows: DistinctTexts, is_guided: bool) -> str | np.ndarray:
        if isinstance(self.init, str) or self.init is None:
            name, allowed = ("With named themes, init", ("auto",)) if is_guided else ("init", INITS)
            check_choice(name, self.init, allowed)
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

    @property
    def _themes(self) -> ThemeModel:
        check_is_fitted(self)
        self.theme_model_.device, self.theme_model_.verbose = self.device, self.verbose
        return self.theme_model_

    @property
    def _clusters(self) -> Clusters:
        return self._themes._clusters

    @property
    def labels_(self) -> np.ndarray:
        return self._clusters.labels

    @property
    def confidence_(self) -> np.ndarray:
        return self._clusters.confidence

    @property
    def cluster_names_(self) -> dict[int, str]:
        return dict(self._clusters.names)

    @property
    def n_clusters_(self) -> int:
        return len(self._clusters.ids)

    @property
    def previous_sizes_(self) -> dict[int, int] | None:
        return dict(self._clusters.previous_sizes) or None

    @property
    def cleaning_(self) -> Cleaning:
        return self._themes.cleaning_

    @cleaning_.setter
    def cleaning_(self, cleaning: Cleaning) -> None:
        self._themes.cleaning_ = cleaning

    @property
    def encoder_(self) -> Any:
        return self._themes.encoder_

    @property
    def encoder_precision_(self) -> str:
        return self._themes._reader.embedder.precision

    @property
    def _n_features_out(self) -> int:
        check_is_fitted(self)
        return REPRESENTATION_SIZE

    def predict(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Each text's cluster, or -1 for a blank.

        The texts are read in parts, so ``X`` may be a generator of any length, and ``embeddings`` a memory map.
        """
        id_of, tables = self._clusters.id_of_component, self._themes._tables(X, embeddings)
        return np.concatenate([rows.expand(id_of[table.argmax(axis=1)], -1) for rows, table in tables])

    def predict_proba(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Probabilities with one column for each cluster id. An id that was merged away has a zero column."""
        tables = self._themes._tables(X, embeddings)
        return np.concatenate([rows.expand(self._clusters.by_id(table)) for rows, table in tables])

    def fits_no_theme(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """For each text, whether it lies far from every cluster, though ``predict`` must give it one."""
        return self._themes.fits_no_theme(X, embeddings=embeddings)

    def describe(self, X: Any, *, embeddings: Any = None) -> Description:
        """All that a report says of these texts, as ``ThemeModel.describe`` gives it."""
        return self._themes.describe(X, embeddings=embeddings)

    def transform(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Each text's learned representation: 128 numbers, of unit length."""
        return self._represent(X, embeddings)

    def _represent(self, X: Any, embeddings: Any) -> np.ndarray:
        blocks = []
        for rows, texts in self._themes._in_parts(X, embeddings):
            outputs = self._network.read(texts.embeddings, self._vocabulary.tfidf(rows.texts))
            blocks.append(rows.expand(outputs.encoder_h))
        return np.concatenate(blocks)

    def fit_transform(
        self, X: Any, y: Any = None, *, known: Any = None, embeddings: Any = None
    ) -> np.ndarray:
        """``fit``, then ``transform`` the same texts."""
        texts = as_texts(X)
        self.fit(texts, known=known, embeddings=embeddings)
        with warnings.catch_warnings(action="ignore", category=TextWarning):
            return self._represent(texts, embeddings)

    def questions(self, X: Any, n: int = 20, *, embeddings: Any = None) -> np.ndarray:
        """The positions of the ``n`` unlabelled rows most worth labelling, best first; fewer if there are no more."""
        return self._themes.questions(X, n, embeddings=embeddings)

    def update(
        self,
        X: Any,
        *,
        known: Any = None,
        examples: Any = None,
        discover: bool = False,
        embeddings: Any = None,
    ) -> Self:
        """Take in labels or new texts. Ids and names stay, and ``labels_`` and ``summary`` then describe ``X``.

        A correction in ``known`` moves its text and those next to it. Labels that confirm a cluster, or that name a
        new theme, gradually take over from the clusters that they fall in. The rest is as in ``ThemeModel.update``.
        """
        self._themes._update(X, known, examples, discover, embeddings)
        return self

    def split_cluster(self, cluster: int, X: Any, into: int = 2, *, embeddings: Any = None) -> Self:
        """Cut a cluster into parts, judged by its texts in ``X``, which ``labels_`` then describes.

        The largest part keeps the id, any name that you gave, and the labelled texts. No other cluster changes.
        """
        self._clusters.check_ids([cluster])
        self._themes.split_theme(cluster, X, into, embeddings=embeddings)
        return self

    def hierarchy(self) -> pd.DataFrame:
        """A handful of broad themes: one row for each ``cluster``, with its ``parent`` and ``parent_name``.

        Parents are numbered apart from clusters. The parts of a split cluster share one.
        """
        return self._clusters.hierarchy(self._themes._state.centres)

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
        keywords, sizes = self.keywords(), self._clusters.sizes
        rows = [
            (cluster, sizes[cluster], name, keywords[cluster], self._clusters.examples(cluster))
            for cluster, name in self.cluster_names_.items()
        ]
        return pd.DataFrame(rows, columns=["cluster", "size", "name", "keywords", "examples"])

    def _edited(self, clusters: Clusters) -> Self:
        self.theme_model_._state = replace(self.theme_model_._state, clusters=clusters)
        return self

    def held_texts(self) -> list[str]:
        """The texts and words of yours that ``save`` would write."""
        return [*self._themes.held_texts(), *self._vocabulary.words]

    def rename_clusters(self, names: Mapping[int, str]) -> Self:
        """Name clusters, as in ``{0: "Late delivery"}``."""
        if not isinstance(names, Mapping):
            raise TypeError(
                f"names must be a dict from cluster id to name, as in {{0: 'Refunds'}}; got {names!r}."
            )
        self._clusters.check_ids(names)
        return self._edited(self._clusters.renamed(names))

    def merge_clusters(self, clusters: Iterable[int], name: str | None = None) -> Self:
        """Join clusters under the lowest of their ids. Every other cluster keeps its id and its texts."""
        self._clusters.check_ids(ids := list(clusters) if isinstance(clusters, Iterable) else [clusters])
        return self._edited(self._clusters.merged(ids, name))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model as a folder of JSON and safetensors. It holds words, embeddings and whole texts."""
        check_is_fitted(self)
        description = {
            "settings": asdict(self._settings),
            "vocabulary": self._vocabulary.to_json(),
            "n_components": self._network.n_clusters,
            "choices": self.choices_,
            "k_criterion": None if self.k_criterion_ is None else self.k_criterion_.to_dict("list"),
            "history": [
                {key: value for key, value in epoch.items() if key != "labels" and not pd.isna(value)}
                for epoch in self.history_.to_dict("records")
            ],
        }
        arrays = weights_as_arrays(self._network)
        arrays["history.labels"] = np.stack(list(self.history_["labels"])).astype(np.int32)
        self._themes._save(folder, self, description, arrays)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, encoder: Any = None, device: str = "auto") -> Self:
        """Read a model that ``save`` wrote. No code from the folder is run.

        ``encoder`` is the new place of an encoder that has moved, or the object that the model was fitted with.
        """
        saved, arrays = load_model(folder, "COTC")
        themes = ThemeModel._of_saved(folder, saved, arrays, encoder, device)
        with restoring(folder):
            model = cls(**{**saved["parameters"], **{name: getattr(themes, name) for name in _SHARED}})
            model.theme_model_, model._settings = themes, resolve_settings("fast", saved["settings"])
            model._vocabulary = Vocabulary.from_json(saved["vocabulary"])
            sizes = len(arrays["network.heads.centre"]), len(model._vocabulary.words)
            n_components = saved.get("n_components") or len(arrays["readout.offsets"])
            with seeded(0):  # spares the caller's random stream
                model._network = Network(*sizes, n_components, model._settings.architecture)
            load_weights(model._network, arrays)
            model.choices_ = saved["choices"]
            model.k_criterion_ = saved["k_criterion"] and pd.DataFrame(saved["k_criterion"])
            model.history_ = pd.DataFrame(saved["history"]).assign(labels=list(arrays["history.labels"]))
        model._network.to(resolve_device(device))
        return model
