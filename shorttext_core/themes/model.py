"""ThemeModel: one calibrated function from a text to its themes (chapter 12)."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._checks import check_choice, check_integer
from .._inputs import DistinctTexts, as_texts, distinct_parts, distinct_texts, warn
from .._runtime import RandomState, resolve_device, resolve_seed
from ..io.models import ENCODER_FOLDER, load_model, restoring, save_model, saved_kind
from ..text.cleaning import Clean, Cleaning, clean_texts
from ..text.embedder import Embedder, as_saved
from ..text.encoders import check_encoder, load_encoder
from . import audit
from .clusters import Clusters
from .description import Description, Round, describe
from .draft import Draft
from .labels import check_name, read_themes, reading
from .names import theme_key
from .open_list import with_clusters
from .reader import Reader
from .rounds import Labelling, changes, taught
from .sample import Sample
from .saving import pack, unpack
from .state import State

Theme = str | int


class ThemeModel(BaseEstimator):
    """Sort texts into themes, learning from the themes' names, from labels and from a first draft of clusters.

    Every text is sorted by the same rule, whether the model has seen it or not, and a label is never overruled.
    Non-responses, such as a blank or "n/a", get no theme and a row of zeros. Each method that encodes texts also takes
    ``embeddings``, with one row for each text, to use in place of the encoder's output. You can refer to a theme by
    its id, or by its name in any case and spacing.

    Parameters
    ----------
    themes : list of str, or dict of str to str, optional
        The codebook: the names of themes, or each name with a description. The encoder reads them. If you pass
        ``embeddings`` and name no ``encoder``, the default encoder reads them. A label that has a name outside the
        codebook adds a theme.
    multi_label : bool
        Whether a text may have several themes. If so, a label must list all the themes of its text.
    encoder, clean, ignore_words, device, verbose
        These are as for ``COTC``. With ``verbose``, each round of labels also prints how many rows changed theme.
    random_state : int, RandomState or None
        The seed for ``audit_rows`` and for a report's map. What the model learns does not depend on it.

    Attributes
    ----------
    themes_ : list of str
        The names of the themes, in the order of the columns of ``predict`` and ``predict_proba``.
    theme_ids_ : list of int
        The ids of the themes, in the same order. An edit never renumbers the remaining themes.
    descriptions_ : dict of str to str
        The description of each theme, or ``""``.
    former_names_ : dict of str to int
        The names that themes had before they were renamed or merged, each with the present id. A label may still use
        such a name. The name of a dropped theme has -1.
    n_labels_ : int
        The number of labelled texts, over all rounds.
    last_round_ : Round
        What the last ``update`` did: its new labels (``n_labels``), the other rows that changed theme (``n_moved``),
        the rows that hold a response (``n_rows``), and the names of the themes that it ``opened``.
    drafted_names_ : list of str
        The names that the model made itself, from the words of each theme's texts.
    masked_ : bool
        Whether the ``shorttext`` command hid personal details from this model. If so, it hides them in later runs too.
    cleaning_, encoder_
        These are as for ``COTC``.
    """

    def __init__(
        self,
        themes: Sequence[str] | Mapping[str, str] | None = None,
        *,
        multi_label: bool = False,
        encoder: Any = "auto",
        clean: Clean = True,
        ignore_words: Sequence[str] | None = None,
        device: str = "auto",
        verbose: bool = True,
        random_state: RandomState = None,
    ) -> None:
        self.themes = themes
        self.multi_label = multi_label
        self.encoder = encoder
        self.clean = clean
        self.ignore_words = ignore_words
        self.device = device
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any = None, *, known: Any = None, examples: Any = None, embeddings: Any = None
    ) -> Self:
        """Learn the themes of the texts ``X``.

        Pass the labels as ``known`` or as ``y``. Each row has a name, a list of names, ``[]`` for no theme, or None if
        it is not labelled. ``examples`` is a dict from further texts to their labels. The model learns from these
        examples, but does not count them in the sizes of the themes.
        """
        themes, multi_label = read_themes(self.themes), _flag("multi_label", self.multi_label)
        check_encoder(self.encoder), resolve_device(self.device), resolve_seed(self.random_state)
        if y is not None and known is not None:
            raise ValueError("Pass the labels as known or as y, not as both.")
        labelling = Labelling.of(as_texts(X), y if known is None else known, examples, multi_label)
        cleaning, rows = clean_texts(labelling.texts, self.clean, self.ignore_words, labelling.with_a_theme)
        if not (names := labelling.names(rows, cleaning, themes)):
            raise ValueError(
                "There is no theme to learn. Name some in themes, label some rows in known, or start from clusters "
                "with ThemeModel.from_clusters(COTC().fit(texts), texts)."
            )
        if embeddings is None:
            embedder = Embedder.choose(self.encoder, rows.texts, precision="auto", device=self.device)
        else:
            embedder = Embedder.of_given_embeddings(self.encoder)
        texts = self._whole(rows, embeddings, Reader(embedder))
        self._learn(Reader(embedder, texts.embeddings.shape[1]), cleaning, labelling, rows, texts)
        if themes and len(names) > len(themes):
            warn(f"Labels opened themes that the codebook does not have: {names[len(themes) :]}.")
        self._warn_of_empty_themes()
        return self

    @classmethod
    def from_clusters(cls, cotc: Any, X: Any, *, multi_label: bool = False, embeddings: Any = None) -> Self:
        """Make a model for the texts ``X`` that starts from a fitted ``COTC``, with its ids, names and labels."""
        source = cotc if isinstance(cotc, cls) else getattr(cotc, "theme_model_", None)
        if not isinstance(source, cls):
            raise TypeError(f"from_clusters takes a fitted COTC; got {cotc!r}.")
        model = cls(**{**source.get_params(deep=False), "multi_label": _flag("multi_label", multi_label)})
        state = source._state.in_mode(model.multi_label)
        model._start(state, source._reader, source.cleaning_, source.masked_)
        return model.update(X, embeddings=embeddings)

    def _start(self, state: State, reader: Reader, cleaning: Cleaning, masked: bool = False) -> Self:
        self.masked_ = masked
        self._state, self._reader, self.cleaning_, self.last_round_ = state, reader, cleaning, Round()
        return self

    def _learn(
        self,
        reader: Reader,
        cleaning: Cleaning,
        labelling: Labelling,
        rows: DistinctTexts,
        texts: Sample,
        drafted: State | None = None,
        n_free: int | None = None,
    ) -> None:
        """Learn the named themes. Of any ``drafted`` clusters, ``n_free`` or else the unclaimed ones stay too."""
        listed, none = read_themes(self.themes), Clusters(np.zeros(0, int), 0)
        state = State.first(texts, Draft(texts.embeddings.mean(axis=0)), none, bool(self.multi_label))
        state = state.with_themes(labelling.names(rows, cleaning, listed))
        state = self._named(state, reader, dict(enumerate(listed.values())))
        state = taught(state, labelling, rows, texts, cleaning, reader, self.device)
        state = with_clusters(state, drafted, n_free) if drafted else state
        self._start(state.describing(rows, texts), reader, cleaning)

    def _named(self, state: State, reader: Reader, descriptions: Mapping[int, str]) -> State:
        """With the encoder's reading of these themes' names and descriptions."""
        words = [reading(state.clusters.names[theme], text) for theme, text in descriptions.items()]
        vectors = reader.read_names(words, state.lesson.pool, self.device, self.verbose)
        return state.with_names_read(descriptions, words, vectors)

    def _warn_of_empty_themes(self) -> None:
        clusters = self._clusters
        if empty := [name for theme, name in clusters.given_names.items() if not clusters.sizes[theme]]:
            warn(
                f"No text fits {', '.join(map(repr, empty))}. Describe such a theme, or label a row with it."
            )

    @property
    def _clusters(self) -> Clusters:
        check_is_fitted(self)
        return self._state.clusters

    @property
    def themes_(self) -> list[str]:
        return list(self._clusters.names.values())

    @property
    def theme_ids_(self) -> list[int]:
        return list(self._clusters.ids)

    @property
    def descriptions_(self) -> dict[str, str]:
        clusters = self._clusters
        return {name: clusters.descriptions.get(theme, "") for theme, name in clusters.names.items()}

    @property
    def former_names_(self) -> dict[str, int]:
        return self._clusters.usable_former_names

    @property
    def drafted_names_(self) -> list[str]:
        clusters = self._clusters
        return [name for theme, name in clusters.names.items() if theme not in clusters.given_names]

    @property
    def n_labels_(self) -> int:
        check_is_fitted(self)
        return len(self._state.labels)

    @property
    def encoder_(self) -> Any:
        check_is_fitted(self)
        return self._reader.embedder.source

    def _rows(self, X: Any) -> DistinctTexts:
        check_is_fitted(self)
        return distinct_texts(X, warn=False, cleaning=self.cleaning_)

    def _whole(self, rows: DistinctTexts, embeddings: Any, reader: Reader | None = None) -> Sample:
        if not rows.texts:
            raise ValueError("X holds no text that is not blank or a non-response.")
        reader = reader or self._reader
        given = None if embeddings is None else rows.select_embeddings(embeddings, reader.size)
        return reader.read(rows, given, self.device, self.verbose)

    def _in_parts(self, X: Any, embeddings: Any) -> Iterator[tuple[DistinctTexts, Sample]]:
        check_is_fitted(self)
        for rows, given in distinct_parts(X, embeddings, self._reader.size or 0, cleaning=self.cleaning_):
            yield rows, self._reader.read(rows, given, self.device, self.verbose)

    def _tables(self, X: Any, embeddings: Any) -> Iterator[tuple[DistinctTexts, np.ndarray]]:
        for rows, texts in self._in_parts(X, embeddings):
            yield rows, self._state.probabilities(texts, self._state.labels_of(rows))

    def predict_proba(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return probabilities, with a column for each of ``themes_``. ``X`` may be a generator of any length."""
        clusters, tables = self._clusters, self._tables(X, embeddings)
        return np.concatenate([rows.expand(clusters.by_id(table)[:, clusters.ids]) for rows, table in tables])

    def predict(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return a Boolean array with a row for each text and a column for each of ``themes_``.

        A text gets its likeliest theme. With ``multi_label``, it gets every theme whose probability is above 0.35.
        """
        clusters, tables = self._clusters, self._tables(X, embeddings)
        return np.concatenate(
            [rows.expand(clusters.assigned(table)[:, clusters.ids]) for rows, table in tables]
        )

    def fits_no_theme(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return whether each text has no theme. Without ``multi_label``, a text far from all themes counts too."""
        found = []
        for rows, texts in self._in_parts(X, embeddings):
            table = self._state.probabilities(texts, labels := self._state.labels_of(rows))
            found.append(rows.expand(self._state.fits_no_theme(texts, labels, table)))
        return np.concatenate(found)

    def describe(self, X: Any, *, embeddings: Any = None) -> Description:
        """Return each theme's size, keywords and examples in ``X``, and each row's themes. The model is unchanged."""
        rows = self._rows(X)
        return describe(self, self._state, rows, self._whole(rows, embeddings))

    def questions(self, X: Any, n: int = 20, *, embeddings: Any = None) -> np.ndarray:
        """Return the positions of up to ``n`` unlabelled rows that are most worth labelling, best first.

        This is active learning. Up to half of the rows go to themes that have no label yet, one to each. The rest are
        texts about which the model is uncertain, and which resemble many other such texts.
        """
        rows = self._rows(X)
        check_integer("n", n, 0)
        places = self._state.questions(self._whole(rows, embeddings), self._state.labels_of(rows), n)
        return rows.first_rows[places]

    def audit_rows(
        self, X: Any, n: int = 150, random_state: RandomState = None, *, embeddings: Any = None
    ) -> np.ndarray:
        """Draw up to ``n`` unlabelled responses at random and return their positions. Label them for ``shares``."""
        seed = resolve_seed(self.random_state if random_state is None else random_state)
        return audit.audit_rows(self.describe(X, embeddings=embeddings), n, seed)

    def shares(self, X: Any, audited: audit.Audited | None = None, *, embeddings: Any = None) -> pd.DataFrame:
        """Estimate each theme's share of the responses in ``X``, as a DataFrame with a row for each theme.

        ``audited`` is a dict from the positions that ``audit_rows`` gave to their labels, written as in ``known``.
        These labels correct the ``share``, and give its 95% interval (``low`` and ``high``) and the model's
        ``precision`` and ``recall``. The model does not learn from them. Without ``audited``, every column except
        ``share`` is NaN.
        """
        result = audit.check(self.describe(X, embeddings=embeddings), audited)
        for note in result.notes:
            warn(note)
        return result.table

    def review(
        self,
        X: Any,
        path: str | os.PathLike[str] = "labels.csv",
        *,
        n_audited: int = 150,
        embeddings: Any = None,
    ) -> Any:
        """Return a notebook widget for labelling, editing and auditing. It saves its work in and beside ``path``."""
        widget = import_module("shorttext_core.report.review").Review
        return widget(self, X, Path(path).expanduser(), n_audited, embeddings)

    def labels_of(self, X: Any) -> list[list[str] | None]:
        """Return, for each row, the names of the themes that it was labelled with, or None if it has no label."""
        rows, names = self._rows(X), self._clusters.names
        labels = {
            place: sorted(self._state.ids_of(one)) for place, one in self._state.labels_of(rows).items()
        }
        return [
            [names[theme] for theme in labels[place]] if place in labels else None for place in rows.positions
        ]

    def held_texts(self) -> list[str]:
        """Return the texts and words from your data that ``save`` would write to disk."""
        clusters, state, cleaning = self._clusters, self._state, self.cleaning_
        held = [one.text for one in state.labels] + [one.text for one in cleaning.passages]
        held += [*cleaning.spared, *cleaning.kept]
        for sample in (state.lesson.pool, state.familiar, state.described, state.previous):
            held += sample.texts
        for texts, terms in zip(clusters.typical_texts, clusters.terms, strict=True):
            held += [*texts, *terms.counts, *terms.names]
        return [text for text in dict.fromkeys([*held, *self.themes_, *self.former_names_]) if text]

    def update(
        self,
        X: Any,
        *,
        known: Any = None,
        examples: Any = None,
        discover: bool = False,
        embeddings: Any = None,
    ) -> Self:
        """Add labels, or move on to the next file. The themes keep their ids and names.

        ``known`` and ``examples`` are as in ``fit``, and a new label for a text replaces its earlier one. With
        ``discover``, a group of texts that resembles nothing in the earlier files becomes a new theme. If there is no
        new label and no new theme, no prediction changes. A warning tells you if a label adds a theme, or if a theme
        loses most of its rows.
        """
        check_is_fitted(self)
        if opened := self._update(X, known, examples, discover, embeddings):
            warn(
                f"Labels opened new themes: {opened}. If one is a slip, merge it with the theme that was meant."
            )
        return self

    def _update(self, X: Any, known: Any, examples: Any, discover: bool, embeddings: Any) -> list[str]:
        before, cleaning, discover = self._state, self.cleaning_, _flag("discover", discover)
        labelling = Labelling.of(as_texts(X), known, examples, before.lesson.multi_label)
        earlier = [label.text for label in before.labels if before.ids_of(label)]
        if not before.describes(rows := self._rows(labelling.texts)):
            cleaning = cleaning.with_boilerplate_of(labelling.texts, sparing=earlier)
        before = before.turning_to(rows)
        cleaning, rows = cleaning.sparing([*earlier, *labelling.with_a_theme]).fit_rows(labelling.texts)
        texts = self._whole(rows, embeddings)
        state = taught(before, labelling, rows, texts, cleaning, self._reader, self.device)
        opened = state.clusters.ids[len(before.clusters.ids) :]
        if discover:
            state = state.discovered(texts, state.labels_of(rows))
        state = state.describing(rows, texts)
        self._state, self.cleaning_, self.last_round_ = state, cleaning, changes(before, state, rows, texts)
        if self.verbose and self.last_round_.n_labels:
            print(self.last_round_)
        return [state.clusters.names[theme] for theme in opened]

    def forget(self, X: Any) -> Self:
        """Remove the labels of these texts, and learn again without them."""
        state = self._state.forgetting([*(texts := as_texts(X)), *self._rows(texts).texts])
        if len(state.labels) < self.n_labels_:
            self._state = state.relearned(state.lesson.pool[:0])
        return self

    def _id(self, theme: Theme) -> int:
        id_of = {theme_key(name): one for name, one in self._clusters.id_of_name.items()}
        found = id_of.get(theme_key(theme)) if isinstance(theme, str) else theme
        if not isinstance(found, Integral) or found not in self._clusters.ids:
            raise ValueError(f"There is no theme {theme!r}. The themes are {self._clusters.names}.")
        return int(found)

    def _edited(self, state: State) -> Self:
        keys = [theme_key(name) for name in state.clusters.names.values()]
        for theme, name in state.clusters.names.items():
            if keys.count(theme_key(name)) > 1 and name != self._clusters.names.get(theme):
                raise ValueError(f"Two themes would be called {name!r}. Merge them, or choose another name.")
        self._state = state
        return self

    def rename_themes(self, names: Mapping[Theme, str]) -> Self:
        """Rename themes, as in ``{"Parking": "Transport"}``. No prediction changes."""
        if not isinstance(names, Mapping):
            raise TypeError(f"names must be a dict from a theme to its new name; got {names!r}.")
        clusters = self._clusters.renamed({self._id(theme): name for theme, name in names.items()})
        return self._edited(replace(self._state, clusters=clusters))

    def merge_themes(self, themes: Iterable[Theme], name: str | None = None) -> Self:
        """Merge themes into the one with the lowest id. Every other theme keeps its texts."""
        ids = [self._id(theme) for theme in ([themes] if isinstance(themes, str | int) else themes)]
        return self._edited(replace(self._state, clusters=self._clusters.merged(ids, name)))

    def split_theme(self, theme: Theme, X: Any, into: int = 2, *, embeddings: Any = None) -> Self:
        """Split a theme into ``into`` parts, using its texts in ``X``. No other theme changes.

        The largest part keeps the id, any name that you gave, and the labelled texts.
        """
        theme, rows = self._id(theme), self._rows(X)
        check_integer("into", into, 2)
        texts, before = self._whole(rows, embeddings), self._state.turning_to(rows)
        state = before.split(theme, texts, before.labels_of(rows), into).describing(rows, texts)
        parts = state.clusters.ids[len(before.clusters.ids) :]
        self._state = replace(state, clusters=state.clusters.after_split(theme, parts))
        return self

    def add_theme(self, name: str, description: str = "") -> Self:
        """Add a theme. It takes the texts that best fit its name and description, and ``questions`` asks about it."""
        theme, state = self._clusters.n_ids, self._state.with_themes([check_name(name)])
        return self._edited(self._named(state, self._reader, {theme: description}))

    def drop_theme(self, theme: Theme) -> Self:
        """Remove a theme. Its texts lose that theme, and no other theme changes."""
        if self._clusters.ids == [theme := self._id(theme)]:
            raise ValueError("A model needs a theme, and this is its last. Add another first.")
        return self._edited(replace(self._state, clusters=self._clusters.dropped(theme)))

    def edit_theme(
        self, theme: Theme, *, description: str | None = None, broad_theme: str | None = None
    ) -> Self:
        """Set a theme's description, which the encoder reads, or its broad theme. An empty string clears either."""
        theme, state = self._id(theme), self._state
        if description is not None and description != self._clusters.descriptions.get(theme, ""):
            state = self._named(state, self._reader, {theme: description})
        broad = state.clusters.broad_themes | ({} if broad_theme is None else {theme: broad_theme})
        kept = {one: name for one, name in broad.items() if theme_key(name)}
        return self._edited(replace(state, clusters=replace(state.clusters, broad_themes=kept)))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Save the model as a folder of JSON and safetensors files. ``held_texts`` lists the texts that they hold."""
        self._save(folder, self, {}, {})

    def _save(
        self,
        folder: str | os.PathLike[str],
        owner: Any,
        more: dict[str, Any],
        more_arrays: dict[str, np.ndarray],
    ) -> None:
        check_is_fitted(self)
        (packed, arrays), tuned = pack(self._state), self._reader.tuned_encoder
        parameters = {**owner.get_params(deep=False), "encoder": as_saved(owner.encoder)}
        description = {"parameters": parameters, **self._reader.embedder.to_json(), **more}
        description |= {"is_fine_tuned": bool(tuned), "masked": self.masked_}
        description |= {"cleaning": self.cleaning_.to_json(), **packed}
        kind = "COTC" if more else "ThemeModel"
        save_model(folder, kind, description, arrays | more_arrays, tuned.save if tuned else None)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, encoder: Any = None, device: str = "auto") -> Self:
        """Load a model that ``save`` wrote, or the themes of a saved ``COTC``. No code from the folder is run.

        If the encoder has moved, pass its new location as ``encoder``. If it was an object, pass that object.
        """
        kind = "COTC" if saved_kind(folder) == "COTC" else "ThemeModel"
        return cls._of_saved(folder, *load_model(folder, kind), encoder, device)

    @classmethod
    def _of_saved(
        cls,
        folder: str | os.PathLike[str],
        saved: dict[str, Any],
        arrays: dict[str, np.ndarray],
        encoder: Any,
        device: str,
    ) -> Self:
        moved, target = {} if encoder is None else {"encoder": check_encoder(encoder)}, resolve_device(device)
        with restoring(folder):
            names = cls._get_param_names()
            shared = {name: value for name, value in saved["parameters"].items() if name in names}
            model = cls(**{"clean": False, **shared, **moved, "device": device})
            cleaning, settings = Cleaning.from_json(saved.get("cleaning")), saved.get("settings", {})
            state = unpack(saved, arrays, cleaning)
            embedder = Embedder.from_json(saved, encoder, max_tokens=settings.get("max_tokens", 128))
        tuned = None
        if saved.get("is_fine_tuned", settings.get("fine_tune_epochs")):
            tuned = load_encoder(Path(folder).expanduser() / ENCODER_FOLDER, embedder.max_tokens).to(target)
        reader = Reader(embedder, len(state.lesson.draft.centre), tuned)
        return model._start(state, reader, cleaning, saved.get("masked", False))


def _flag(name: str, value: Any) -> bool:
    check_choice(name, bool(value) if isinstance(value, np.bool_) else value, (True, False))
    return bool(value)
