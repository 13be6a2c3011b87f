"""All that a theme model knows. Each change gives a new state, so one that fails changes nothing (chapter 12)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.preprocessing import normalize

from .._inputs import DistinctTexts
from .._parts import parts
from ..graphs.partitions import sample_rows
from .classifier import Classifier, Lesson
from .clusters import Clusters, corpus_mark
from .codebook import Codebook
from .discovery import gate_for, new_groups
from .draft import Draft, widened
from .hierarchy import Split, finer_centres
from .labels import Label
from .questions import doubt, most_informative
from .sample import Sample, keys_of, places_of
from .settings import Settings

_MOST_SEARCHED = 10_000  # texts of a file, for questions and for new themes
_CANDIDATES_A_THEME = 10


def _tidy(text: str) -> str:
    return " ".join(text.split())


@dataclass(frozen=True)
class State:
    classifier: Classifier
    clusters: Clusters
    centres: np.ndarray  # of the components, as directions
    familiar: Sample  # texts that were in view when the themes were found
    described: Sample  # of the texts last described
    previous: Sample  # of the texts before those
    labels: tuple[Label, ...] = ()
    splits: tuple[Split, ...] = ()
    previous_was_fitted: bool = False  # whether the previous texts are those that the draft was made on

    @classmethod
    def first(cls, texts: Sample, draft: Draft, clusters: Clusters, multi_label: bool) -> "State":
        """With no name and no label yet."""
        settings, n_components = Settings(), len(clusters.id_of_component)
        pool, none = texts.first(settings.n_texts), np.zeros(0, int)
        codebook, targets = Codebook(none, [], texts.embeddings[:0]), np.zeros((0, n_components), bool)
        lesson = Lesson(
            settings, multi_label, pool, draft, codebook, np.arange(n_components), none, targets, none > 0
        )
        centres = draft.head.centroids if draft.head else texts.embeddings[:0]
        clusters = replace(clusters, threshold=settings.threshold if multi_label else None)
        return cls(Classifier(lesson), clusters, centres, pool, texts.of_rows(settings.n_texts), pool[:0])

    @property
    def lesson(self) -> Lesson:
        return self.classifier.lesson

    @property
    def width(self) -> int:
        return len(self.clusters.id_of_component)

    def directions(self, texts: Sample) -> np.ndarray:
        return self.lesson.draft.directions(texts.embeddings)

    # Reading.

    @cached_property
    def _label_of(self) -> dict[str, Label]:
        return {text: label for label in self.labels for text in (label.read, _tidy(label.text))}

    def labels_of(self, rows: DistinctTexts) -> dict[int, Label]:
        """By the place of their distinct text."""
        pairs = enumerate(zip(rows.texts, rows.originals, strict=True)) if self.labels else ()
        found = (
            (place, self._label_of.get(read) or self._label_of.get(text)) for place, (read, text) in pairs
        )
        return {place: label for place, label in found if label}

    def ids_of(self, label: Label) -> frozenset[int]:
        return frozenset(self.clusters.id_of_component[list(label.components)].tolist()) - {-1}

    def _ancestors(self, n_splits: int) -> np.ndarray:
        """For each component, the one that stood for its texts when ``n_splits`` had been made."""
        ancestors = np.arange(self.width)
        for split in self.splits[n_splits:]:
            ancestors[split.components] = ancestors[split.components[0]]
        return ancestors

    @cached_property
    def _taught_splits(self) -> list[Split]:
        taught, pool, worth = [], self.lesson.pool, self.lesson.settings.centre_worth
        for number, split in enumerate(self.splits, 1):
            later, ancestors = [one for one in self.labels if one.n_splits >= number], self._ancestors(number)
            places = places_of(keys_of([one.read for one in later]), pool.keys)
            found = [
                (row, part)
                for row, label in zip(places, later, strict=True)
                for part, components in enumerate(split.components)
                if row >= 0 and np.isin(ancestors[list(label.components)], components).any()
            ]
            rows, sides = np.array(found, dtype=int).reshape(-1, 2).T
            taught.append(split.taught(self.directions(pool[rows]), sides, worth) if found else split)
        return taught

    def inferred(self, texts: Sample) -> np.ndarray:
        """Probabilities by component, by one rule for every text."""
        table = widened(self.classifier.probabilities(texts), self.width)
        for split in self._taught_splits:
            table = split.apply(table, self.directions(texts))
        return table

    def probabilities(self, texts: Sample, labels: Mapping[int, Label]) -> np.ndarray:
        """The same, but that a labelled text has its label."""
        table = self.inferred(texts)
        for place, label in labels.items():
            table[place] = 0
            table[place, list(label.components)] = 1
        return table

    def held(self, texts: Sample) -> np.ndarray:
        return self.classifier.held(self.lesson.draft.probabilities(texts, self.classifier.width))

    def expected(self, texts: Sample, probabilities: np.ndarray) -> np.ndarray:
        """Probabilities to add up. Those of a draft are not calibrated, so as far as it holds, a text counts whole."""
        held = self.held(texts)[:, None]
        is_drafted = self.lesson.draft.trusts(self.width)[self._ancestors(0)] > 0
        held = held * is_drafted if self.lesson.multi_label else held
        return self.clusters.by_id((1 - held) * probabilities + held * self.clusters.chosen(probabilities))

    def cosines(self, texts: Sample) -> np.ndarray:
        return np.vstack([self.directions(texts[rows]) @ self.centres.T for rows in parts(len(texts))])

    def fits_no_theme(self, texts: Sample, labels: Mapping[int, Label], table: np.ndarray) -> np.ndarray:
        """Whether a text has no theme, or, with no label, is under half as near to any as a familiar text is."""
        head, nearness = self.lesson.draft.head, self.cosines(self.familiar).max(axis=1)
        usual = head.usual_cosine if head and not len(nearness) else np.median(nearness)
        is_far = self.cosines(texts).max(axis=1) < self.lesson.settings.misfit_share * usual
        is_far[list(labels)] = False
        # Where a text may have several themes, it need not lie near the centre of any.
        return ~self.clusters.assigned(table).any(axis=1) | (is_far & (not self.lesson.multi_label))

    def describes(self, rows: DistinctTexts) -> bool:
        """Whether these are the texts that the clusters describe, in any order."""
        if not self.clusters.corpus:
            # Format 1 has no mark of its corpus, only its size and its typical texts.
            typical = {text for texts in self.clusters.typical_texts for text in texts}
            return len(rows.positions) == len(self.clusters.positions) and typical <= set(rows.texts)
        return self.clusters.corpus == corpus_mark(rows)

    def questions(self, texts: Sample, labels: Mapping[int, Label], n: int) -> np.ndarray:
        """Places in ``texts``. Up to half of the questions go to themes that have no label yet, one to each."""
        free = np.setdiff1d(np.argsort(texts.keys), list(labels), assume_unique=True)[:_MOST_SEARCHED]
        if not len(free) or not n:
            return free[:0]
        texts, pool = texts[free], self.lesson.pool
        table, likeness = self.inferred(texts), self.classifier.likeness
        assigned, counts = self.clusters.assigned(table), self.label_counts()
        waiting = [theme for theme in self.clusters.ids if not counts[theme]]
        waiting.sort(key=lambda theme: -assigned[:, theme].sum())
        # Nothing has checked the texts of such a theme, however sure the model is of them.
        is_unchecked = assigned[:, waiting].any(axis=1)
        doubts = np.maximum(doubt(self.clusters.by_id(table), self.lesson.multi_label), is_unchecked)
        groups = [np.flatnonzero(assigned[:, theme])[: 10 * _CANDIDATES_A_THEME] for theme in waiting]
        if not all(map(len, groups)):
            scores = widened(self.classifier.scores(texts), self.width)
            for place, theme in enumerate(waiting):
                best = np.argsort(-scores[:, self.clusters.components(theme)].max(axis=1))
                groups[place] = groups[place] if len(groups[place]) else best[:_CANDIDATES_A_THEME]
        labelled = likeness.read(pool[self.lesson.labelled])
        chosen = most_informative(
            likeness, likeness.read(texts), labelled, doubts, texts.copies, n, groups[: n // 2]
        )
        return free[chosen]

    def label_counts(self) -> np.ndarray:
        """For each id, the labels that name it."""
        ids = [theme for label in self.labels for theme in self.ids_of(label)]
        return np.bincount(np.array(ids, dtype=int), minlength=self.clusters.n_ids)

    # Changing.

    def with_components(self, ids: list[int], centres: np.ndarray | None = None) -> "State":
        if centres is None:
            centres = np.zeros((len(ids), self.centres.shape[1]), dtype=np.float32)
        clusters = self.clusters.with_components(ids)
        return replace(self, clusters=clusters, centres=np.vstack([self.centres, centres]))

    def with_themes(self, names: list[str]) -> "State":
        named = dict(enumerate(names, self.clusters.n_ids))
        state = self.with_components(list(named))
        return replace(state, clusters=replace(state.clusters, given_names=self.clusters.given_names | named))

    def _with_lesson(self, lesson: Lesson) -> "State":
        return replace(self, classifier=Classifier(lesson, self.classifier))

    def in_mode(self, multi_label: bool) -> "State":
        """With one theme a text, or with several."""
        one_theme_each = all(len(self.ids_of(label)) == 1 for label in self.labels)
        if self.lesson.multi_label and not multi_label and not one_theme_each:
            raise ValueError(
                "This model has labels with several themes or with none, so it needs multi_label=True."
            )
        clusters = replace(self.clusters, threshold=self.lesson.settings.threshold if multi_label else None)
        return replace(self, clusters=clusters)._with_lesson(replace(self.lesson, multi_label=multi_label))

    def with_names_read(
        self, descriptions: Mapping[int, str], words: list[str], vectors: np.ndarray
    ) -> "State":
        components = [int(self.clusters.components(theme)[-1]) for theme in descriptions]
        clusters = replace(self.clusters, descriptions=self.clusters.descriptions | dict(descriptions))
        codebook = self.lesson.codebook.with_entries(components, words, vectors)
        return replace(self, clusters=clusters).relearned(self.lesson.pool[:0], codebook=codebook)

    def with_labels(self, texts: Sample, typed: list[str], ids: list[frozenset[int]]) -> "State":
        """A label goes to the likeliest of its theme's components, and replaces an earlier one of the same text."""
        wanted = [themes or ({-1} if not self.lesson.multi_label else set()) for themes in ids]
        needs_none = {-1} in wanted and -1 not in self.clusters.id_of_component
        state = self.with_components([-1] * needs_none)
        components = {theme: state.clusters.components(theme) for theme in set().union(*wanted)}
        has_choice = any(len(some) > 1 for some in components.values())
        table = state.inferred(texts) if has_choice else np.zeros((len(texts), state.width))
        labels = []
        for text, read, row, themes in zip(typed, texts.texts, table, wanted, strict=True):
            likeliest = tuple(int(max(components[one], key=row.item)) for one in sorted(themes))
            labels.append(Label(text, read, likeliest, len(self.splits)))
        return replace(state, labels=(*state.forgetting([*typed, *texts.texts]).labels, *labels))

    def forgetting(self, texts: list[str]) -> "State":
        gone = set(map(_tidy, texts))
        kept = tuple(one for one in self.labels if not {one.read, _tidy(one.text)} & gone)
        return replace(self, labels=kept)

    def _pool_with(self, texts: Sample) -> Sample:
        """A sample of the pool and of ``texts``, with the labelled ones among them."""
        settings, earlier = self.lesson.settings, self.lesson.pool
        firsts = np.array([min(label.components, default=-1) for label in self.labels], dtype=int)
        sampled = sample_rows(len(firsts), settings.n_labels, 0, firsts)
        keys = keys_of([label.read for label in self.labels])[sampled]
        labelled = earlier.where(np.isin(earlier.keys, keys)) + texts.where(np.isin(texts.keys, keys))
        pool = earlier.joined(texts, settings.n_texts) + labelled
        # The same pool keeps its neighbours, which are the dearest part of a round.
        is_same = pool.texts == earlier.texts and np.array_equal(pool.embeddings, earlier.embeddings)
        return earlier if is_same else pool

    def relearned(
        self, texts: Sample, draft: Draft | None = None, codebook: Codebook | None = None
    ) -> "State":
        """Learn the function again, from all that is now known, with ``texts`` in the pool."""
        pool, roots, id_of = self._pool_with(texts), self._ancestors(0), self.clusters.id_of_component
        # The components of a merged theme are learned as one, unless a split tells them apart.
        is_split = np.isin(roots, [one for split in self.splits for one in split.components.ravel()])
        column_of = np.where(is_split, roots, ((id_of[:, None] == id_of) & ~is_split).argmax(axis=1))
        rows = places_of(keys_of([label.read for label in self.labels]), pool.keys)
        held = [self.labels[place] for place in np.flatnonzero(rows >= 0)]
        targets = np.zeros((len(held), self.width), dtype=bool)
        for target, label in zip(targets, held, strict=True):
            target[list(label.components)] = True
        lesson = replace(
            self.lesson,
            pool=pool,
            draft=draft or self.lesson.draft,
            codebook=codebook or self.lesson.codebook,
            column_of=column_of,
            labelled=rows[rows >= 0],
            targets=targets,
            is_drafted=np.array([label.is_drafted for label in held], dtype=bool),
        )
        state = self._with_lesson(lesson)
        sums = state.clusters.chosen(state.inferred(pool)).T.astype(np.float32) @ state.directions(pool)
        centres = np.where(sums.any(axis=1, keepdims=True), normalize(sums), self.centres)
        return replace(state, centres=centres)

    def discovered(self, texts: Sample, labels: Mapping[int, Label]) -> "State":
        """With a new theme for each group of these texts that the familiar texts had nothing like."""
        settings, draft, familiar = self.lesson.settings, self.lesson.draft, self.familiar
        if not len(familiar) and draft.head:
            # A model of format 1 holds no texts, so the texts that suit it stand in for them.
            old = self.directions(texts.where(self.cosines(texts).max(axis=1) >= draft.head.usual_cosine))
        else:
            old = self.directions(familiar)
        is_new = ~np.isin(texts.keys, familiar.keys) & ~np.isin(np.arange(len(texts)), list(labels))
        new = texts.where(is_new).first(_MOST_SEARCHED)
        directions, old = self.directions(new), old[-_MOST_SEARCHED:]
        if not (groups := new_groups(directions, old, settings)):
            return self
        gates = [
            gate_for(component, directions[group], np.vstack([np.delete(directions, group, axis=0), old]))
            for component, group in enumerate(groups, self.width)
        ]
        state = self.with_components(list(range(self.clusters.n_ids, self.clusters.n_ids + len(groups))))
        state = state.relearned(new[np.concatenate(groups)], replace(draft, gates=(*draft.gates, *gates)))
        return replace(state, familiar=familiar.joined(texts, settings.n_texts))

    def split(self, theme: int, texts: Sample, labels: Mapping[int, Label], into: int) -> "State":
        is_member = self.clusters.assigned(self.inferred(texts))[:, theme]
        members = texts[np.setdiff1d(np.flatnonzero(is_member), list(labels))]
        if len(members) < into:
            raise ValueError(
                f"into is {into}, but cluster {theme} holds only {len(members)} of these distinct texts, apart "
                "from labelled ones, which stay."
            )
        centres = finer_centres(members, self.directions(members), into, self.lesson.settings)
        own = self.clusters.components(theme)
        added = self.width + np.arange((into - 1) * len(own)).reshape(into - 1, -1)
        ids = self.clusters.n_ids + np.repeat(np.arange(into - 1), len(own))
        state = self.with_components(ids.tolist(), np.repeat(centres[1:], len(own), axis=0))
        return replace(state, splits=(*self.splits, Split(np.vstack([own, added]), centres)))

    def turning_to(self, rows: DistinctTexts) -> "State":
        """With today's names kept for good and, before another corpus, today's texts and sizes noted."""
        clusters = replace(self.clusters, settled_names=self.clusters.names)
        if self.describes(rows):
            return replace(self, clusters=clusters)
        earlier = replace(clusters, previous_sizes=clusters.sizes)
        return replace(
            self, clusters=earlier, previous=self.described, previous_was_fitted=not clusters.previous_sizes
        )

    def describing(self, rows: DistinctTexts, texts: Sample) -> "State":
        """With the keywords, examples and probabilities of these texts."""
        table = self.probabilities(texts, self.labels_of(rows))
        clusters = self.clusters.describing(rows, texts.embeddings, table, self.cosines(texts))
        return replace(self, clusters=clusters, described=texts.of_rows(self.lesson.settings.n_texts))
