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

    Copies of a text count once and share a cluster. Non-responses, such as a blank or "n/a", get the cluster -1,
    and a row of zeros in any table. Named themes take the first ids. The other clusters are numbered by size,
    beginning with the largest.

    Parameters
    ----------
    n_clusters : int or "auto"
        ``"auto"`` chooses the number from the texts. It is at most twice the square root of the number of texts, and
        at most 266. ``k_criterion_`` then shows other good choices, and ``hierarchy`` gives a coarser grouping.
    themes : list of str, or dict of str to str, optional
        A codebook: the names of themes, or each name with a description. If ``n_clusters`` equals the number of
        themes named here and in ``known``, the model has only those themes. A larger number, or ``"auto"``, leaves
        room for others. The encoder reads the names. If you pass ``embeddings`` and name no ``encoder``, the default
        encoder is used to compare the names with the texts.
    preset : {"fast", "full", "paper"}
        ``"fast"`` keeps the encoder frozen and trains a small adapter under the full objective. ``"full"`` goes on to
        fine-tune the encoder. ``"paper"`` has the paper's networks, learning rates and schedule, but leaves
        ``encoder``, ``init`` and ``epsilon2`` to you. The last two presets are slow without a GPU.
    encoder : str, path or object
        A Hugging Face name, a folder, or an object with ``encode(texts)``. ``"auto"`` is all-MiniLM-L6-v2, or a
        multilingual MiniLM when a fifth of the texts or more are not in English. A named encoder reads the first
        128 tokens of a text, and uses its own pooling, further layers and default prompt.
    init : {"auto", "kmeans", "agglomerative"} or array of int
        The initialisation, which is the partition that training starts from. ``"auto"`` smooths the embeddings and
        TF-IDF vectors over a graph of neighbours, and cuts them into clusters of even or uneven size, as the texts
        suggest. To decide that yourself, pass ``settings={"cluster_sizes": "even"}`` or ``"uneven"``. ``"kmeans"``
        and ``"agglomerative"`` are the paper's methods. They cluster the VAE's posterior means, so they need its long
        pre-training (``vae_epochs`` of 50). An array gives each text a cluster to start in. Training may move any
        text, and the clusters are renumbered; to fix the theme of a text, use ``known``.
    epsilon2 : float or "auto"
        How strongly the pseudo-labels are pushed towards clusters of equal size. ``"auto"`` takes a weak push
        wherever the usual one would undo the cluster sizes of the initialisation.
    settings : dict, optional
        Values that replace the preset's, such as ``{"objective": "joint"}``. The book lists them in a table.
    clean : bool, list of str or dict
        Whether to read the texts without HTML and boilerplate, give emoji their names, and set non-responses aside.
        A list chooses among these steps: ``"markup"``, ``"boilerplate"``, ``"emoji"`` and ``"non_answers"``. A dict
        has the steps under ``"steps"``, and may list passages to ``"keep"`` and to ``"drop"``.
    ignore_words : list of str, optional
        Words or phrases that the model does not read, such as the name of your company.
    device : str
        ``"cpu"``, ``"cuda"``, ``"cuda:N"`` or ``"mps"``. ``"auto"`` takes a CUDA GPU if there is one.
    verbose : bool
        Whether to show progress bars for slow steps.
    random_state : int, RandomState or None
        The seed. If it is an int, fine-tuning keeps a checkpoint in the cache, so that repeating an interrupted call
        resumes it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_texts,)
        The cluster of each text.
    confidence_ : ndarray of shape (n_texts,)
        Each text's largest probability. Until the model is given labels, it is not calibrated and only ranks texts.
    n_clusters_ : int
    cluster_names_ : dict of int to str
    previous_sizes_ : dict of int to int, or None
        After an ``update`` on other texts, the size that each cluster had in the earlier texts. A new theme is not
        listed. The parts of a split cluster divide its earlier size in proportion to their present sizes.
    cleaning_ : Cleaning
        What is left out of the texts. ``cleaning_.read(text)`` gives a text as the model reads it.
    choices_ : dict
        What was chosen from the texts: ``n_clusters``, ``init``, ``epsilon2`` and ``view_weights``, with the
        ``evidence`` for the choice of initialisation. ``resumed`` is there if fine-tuning went on from a checkpoint.
    k_criterion_ : DataFrame or None
        With ``n_clusters="auto"``, the ``score`` and the ``weight`` of each ``n_clusters`` that was tried. The chosen
        number is their weighted geometric mean.
    history_ : DataFrame
        One row for each epoch, after row 0 for the initialisation. It has the mean of each loss, the share of texts
        that ``changed`` cluster, and the ``labels`` of all texts. With more than 25,000 texts, the first epochs see
        only a sample, and give -1 for the other texts.
    encoder_ : str, object or None
        The encoder that was used. It is None if ``fit`` was given embeddings and no encoder was named.
    encoder_precision_ : {"float32", "int8"}
        The arithmetic in which the encoder ran. ``predict`` uses the same on any machine.
    theme_model_ : ThemeModel
        The model that makes the predictions, with these clusters as its first draft. It offers more ways to edit
        the themes, and estimates their shares from an audit.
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
        """Cluster the texts ``X``, which may be a list, a Series, an array or a generator. ``y`` is ignored.

        ``known`` gives each text a label, which is the name of a theme, or None. Names match in any case and spacing,
        and the model never overrules a label. ``examples`` is a dict from further texts to their themes.
        ``embeddings`` has one row for each text, and is used in place of the encoder's output.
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
        """Return the cluster of each text, or -1 for a non-response.

        The texts are read in batches, so ``X`` may be a generator of any length, and ``embeddings`` a memory map.
        """
        id_of, tables = self._clusters.id_of_component, self._themes._tables(X, embeddings)
        return np.concatenate([rows.expand(id_of[table.argmax(axis=1)], -1) for rows, table in tables])

    def predict_proba(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return probabilities, with a column for each cluster id. An id that was merged away has zeros."""
        tables = self._themes._tables(X, embeddings)
        return np.concatenate([rows.expand(self._clusters.by_id(table)) for rows, table in tables])

    def fits_no_theme(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return whether each text lies far from every cluster. ``predict`` still gives such a text a cluster."""
        return self._themes.fits_no_theme(X, embeddings=embeddings)

    def describe(self, X: Any, *, embeddings: Any = None) -> Description:
        """Describe the clusters in these texts without changing the model, as ``ThemeModel.describe`` does."""
        return self._themes.describe(X, embeddings=embeddings)

    def transform(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return the learned representation of each text, which is a unit vector with 128 entries."""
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
        """Fit the model, and then return what ``transform`` gives for the same texts."""
        texts = as_texts(X)
        self.fit(texts, known=known, embeddings=embeddings)
        with warnings.catch_warnings(action="ignore", category=TextWarning):
            return self._represent(texts, embeddings)

    def questions(self, X: Any, n: int = 20, *, embeddings: Any = None) -> np.ndarray:
        """Return the positions of up to ``n`` unlabelled rows that are most worth labelling, best first."""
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
        """Add labels, or move on to new texts. Afterwards, ``labels_`` and ``summary`` describe ``X``.

        The clusters keep their ids and names. A label in ``known`` that corrects the model moves its own text and
        very similar ones. Labels that confirm a cluster, or that name a new theme, gradually take over from the
        clusters in which their texts lie. The other arguments are those of ``ThemeModel.update``.
        """
        self._themes._update(X, known, examples, discover, embeddings)
        return self

    def split_cluster(self, cluster: int, X: Any, into: int = 2, *, embeddings: Any = None) -> Self:
        """Split a cluster into ``into`` parts, using its texts in ``X``. Afterwards, ``labels_`` describes ``X``.

        The largest part keeps the id, any name that you gave, and the labelled texts. No other cluster changes.
        """
        self._clusters.check_ids([cluster])
        self._themes.split_theme(cluster, X, into, embeddings=embeddings)
        return self

    def hierarchy(self) -> pd.DataFrame:
        """Group the clusters into a few broad themes, as a table of ``cluster``, ``parent`` and ``parent_name``.

        The parents have a numbering of their own. The parts of a split cluster have the same parent.
        """
        return self._clusters.hierarchy(self._themes._state.centres)

    def keywords(self, n: int = 10, *, phrases: bool = True) -> list[list[str]]:
        """Return up to ``n`` keywords for each cluster id, best first. An id that was merged away has none.

        A word ranks high if it is frequent in the cluster and likelier there than in the whole corpus. That second
        factor averages the observed log ratio with the one given by the VAE's decoder. With ``phrases``, a word that
        often occurs in one phrase is shown as that phrase.
        """
        check_integer("n", n, 1)
        return self._clusters.keywords(n, phrases)

    def summary(self) -> pd.DataFrame:
        """Return a table of each ``cluster`` with its ``size``, ``name``, ``keywords`` and typical ``examples``."""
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
        """Return the texts and words from your data that ``save`` would write to disk."""
        return [*self._themes.held_texts(), *self._vocabulary.words]

    def rename_clusters(self, names: Mapping[int, str]) -> Self:
        """Give clusters names of your own, as in ``{0: "Late delivery"}``."""
        if not isinstance(names, Mapping):
            raise TypeError(
                f"names must be a dict from cluster id to name, as in {{0: 'Refunds'}}; got {names!r}."
            )
        self._clusters.check_ids(names)
        return self._edited(self._clusters.renamed(names))

    def merge_clusters(self, clusters: Iterable[int], name: str | None = None) -> Self:
        """Merge clusters into the one with the lowest id. Every other cluster keeps its id and its texts."""
        self._clusters.check_ids(ids := list(clusters) if isinstance(clusters, Iterable) else [clusters])
        return self._edited(self._clusters.merged(ids, name))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Save the model as a folder of JSON and safetensors files, which hold whole texts and their embeddings."""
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
        """Load a model that ``save`` wrote. No code from the folder is run.

        If the encoder has moved, pass its new location as ``encoder``. If it was an object, pass that object.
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
