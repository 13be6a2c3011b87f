"""From labels, names and a draft to one function that gives any text its probabilities (chapter 12)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit, softmax
from sklearn.preprocessing import normalize

from .._parts import parts
from .codebook import Codebook
from .draft import Draft
from .likeness import Features, Likeness, unit
from .process import condition, fit_logistic_link, fit_sharpness
from .sample import Sample
from .settings import Settings

_BLOCK = 2048


@dataclass(frozen=True)
class Lesson:
    """All that the function is learned from. Components that share a column are learned as one theme."""

    settings: Settings
    multi_label: bool
    pool: Sample
    draft: Draft
    codebook: Codebook
    column_of: np.ndarray  # for each component, the component that stands for it
    labelled: np.ndarray  # rows of the pool
    targets: np.ndarray  # of bool, labels × components
    is_drafted: np.ndarray  # for each label, whether the draft was made with it, as in a model of format 2


class Classifier:
    """Its tables have a column for each component; those for which another stands hold zeros."""

    def __init__(self, lesson: Lesson, earlier: "Classifier | None" = None) -> None:
        self.lesson, self.settings, self.width = lesson, lesson.settings, len(lesson.column_of)
        self._columns = np.unique(lesson.column_of)
        self._join = (lesson.column_of[:, None] == self._columns).astype(np.float32)
        self._targets = lesson.targets @ self._join > 0
        self._is_drafted = lesson.draft.trusts(self.width) @ self._join > 0
        # With nothing to learn from, the rule below gives the draft, which is far cheaper to ask.
        self._is_draft = bool(lesson.draft.head) and lesson.is_drafted.all() and not lesson.codebook.words
        if earlier and earlier.lesson.pool is lesson.pool and not self._is_draft:
            self.likeness = earlier.likeness

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.lesson.pool, self.settings)

    def _joined(self, table: np.ndarray) -> np.ndarray:
        """From components to themes. A sum would let a merged theme take texts from the others."""
        if len(self._columns) == self.width:
            return table
        joined = np.column_stack(
            [table[:, self.lesson.column_of == one].max(axis=1) for one in self._columns]
        )
        if self.lesson.multi_label:
            return joined
        return joined * (table.sum(axis=1) / joined.sum(axis=1).clip(min=1e-9))[:, None]

    # The prior mean.

    @cached_property
    def _pool_draft(self) -> np.ndarray:
        return self.lesson.draft.probabilities(self.lesson.pool, self.width)

    @cached_property
    def _counts(self) -> np.ndarray:
        """How much each label says against the draft as a whole.

        One with a theme that the draft lacks counts whole, and one that confirms counts half. A correction does not
        count, since it was picked for being wrong.
        """
        drafted = self._joined(self._pool_draft[self.lesson.labelled]).argmax(axis=1)
        confirms = self._targets[np.arange(len(drafted)), drafted]
        is_new = self._targets[:, ~self._is_drafted].any(axis=1) | ~self._targets.any(axis=1)
        return np.where(is_new, 1, confirms / 2) * ~self.lesson.is_drafted

    def _wear(self, groups: np.ndarray) -> np.ndarray:
        """For each group of the pool. It is large only once both the group and the average theme have a few labels."""
        own = self._counts @ groups[self.lesson.labelled]
        return own * np.minimum(own, self._counts.sum() / len(self._columns)) ** 2

    @cached_property
    def _clusters(self) -> np.ndarray:
        """The pool's texts by the cluster of the draft, if any."""
        best = self._pool_draft.max(axis=1, keepdims=True)
        return (self._pool_draft == best) & (best > 1 - self._pool_draft.sum(axis=1, keepdims=True))

    @cached_property
    def trusts(self) -> np.ndarray:
        """For each component, the weight that the draft has left."""
        worn = self.lesson.draft.trusts(self.width) / (1 + self._wear(self._clusters)) ** 2
        return worn.astype(np.float32)

    def _by_names(self, features: Features) -> np.ndarray:
        codebook = self.lesson.codebook
        scores = np.zeros((len(features.meaning), len(self._columns)), np.float32)
        if codebook.words:
            named = codebook.scores(self.likeness, features)
            places = self._join[codebook.components].argmax(axis=1)
            for place in np.unique(places):
                scores[:, place] = named[:, places == place].max(axis=1)
        # A name's weight suits a prior that labels correct. Alone, it would leave every theme nearly as likely.
        return scores * (1 + self._guess_weight)

    @property
    def _guess_weight(self) -> float:
        """With several themes a text, how far the names must still stand in for labels: 1 at first, and then less."""
        return self.lesson.multi_label / (1 + len(self._targets) / self.settings.guess_worth)

    @cached_property
    def _rates(self) -> np.ndarray:
        """With several themes a text, how common each is among the labels."""
        counts = self._targets.sum(axis=0, dtype=np.float32) * self.lesson.multi_label
        return counts / (len(self._targets) + self.settings.guess_worth)

    @cached_property
    def _offsets(self) -> np.ndarray:
        """Until labels say more, a name gets a fair share of the texts, or none if it is near no text."""
        codebook, offsets = self.lesson.codebook, np.zeros(len(self._columns), np.float32)
        is_named = self._join[codebook.components].any(axis=0)
        if codebook.words and self.lesson.multi_label:
            named = self._by_names(self.likeness.features)[:, is_named]
            slope = self.settings.slope
            share = min(self.settings.guessed_themes / len(offsets), self.settings.largest_guessed_share)
            shift = brentq(lambda shift: expit(slope * (named + shift)).mean() - share, -10, 10, xtol=1e-5)
            offsets[is_named] = (self.settings.midpoint + shift) * self._guess_weight
        if codebook.words and (fits := codebook.fits_some_text(self.likeness)).any():
            is_backed = self._join[codebook.components[fits]].any(axis=0) | self._targets.any(axis=0)
            offsets -= is_named & ~is_backed & ~self._is_drafted
        return offsets

    def _prior(self, features: Features, draft: np.ndarray) -> np.ndarray:
        rates = np.outer(1 - self.held(draft), self._rates)
        return self._joined(draft * self.trusts) + rates + self._by_names(features) + self._offsets

    def held(self, draft: np.ndarray) -> np.ndarray:
        """The weight of the draft in each text's probabilities."""
        return (draft @ self.trusts).clip(max=1)

    # The posterior mean.

    def _given(self, features: Features, draft: np.ndarray) -> Features:
        """As far as the draft holds, a label reaches only texts that differ from their cluster as its own text does."""
        means = normalize(self._pool_draft, "l1", axis=0).T @ self.likeness.features.meaning
        peculiar = unit(features.meaning - (draft * self.trusts) @ means)
        return features._replace(peculiar=peculiar, openness=np.sqrt(1 - self.held(draft)))

    def _groups(self) -> list[tuple[np.ndarray, int, float]]:
        """The members, the theme and the noise of each group whose mean is observed, so that it keeps its rows.

        These are the draft's clusters, and the best texts that names alone give to a theme with no label yet.
        """
        lesson, noise = self.lesson, self.settings.group_noise
        groups, places = self._clusters & (self.trusts < 1), self._join.argmax(axis=1)
        noises = noise * (1 + self._wear(groups))
        is_waiting = self._join[lesson.codebook.components].any(axis=0) & ~self._targets.any(axis=0)
        if len(waiting := np.flatnonzero(is_waiting & ~self._is_drafted)):
            nothing = {name: getattr(lesson, name)[:0] for name in ("labelled", "targets", "is_drafted")}
            by_names = Classifier(replace(lesson, **nothing), self).probabilities(lesson.pool)
            least = self.settings.threshold if lesson.multi_label else by_names.max(axis=1, keepdims=True)
            is_typical = np.argsort(np.argsort(-by_names, axis=0), axis=0) < self.settings.group_size
            named = (is_typical & (by_names >= least))[:, self._columns[waiting]]
            groups, places = np.hstack([groups, named]), np.append(places, waiting)
            noises = np.append(noises, noise * (0.25 + self._wear(named)))
        is_free = ~np.isin(np.arange(len(lesson.pool)), lesson.labelled)
        members = [np.flatnonzero(group & is_free)[: self.settings.group_size] for group in groups.T]
        return [one for one in zip(members, places, noises, strict=True) if len(one[0])]

    @cached_property
    def _posterior(self) -> tuple[Features, np.ndarray, np.ndarray]:
        """The observed texts, their weights, and the scores of each labelled text if its own label is left out."""
        labelled, features, targets = self.lesson.labelled, self.likeness.features, self._targets
        if not len(labelled):
            nothing = np.zeros(targets.shape, np.float32)
            return features.of(labelled), nothing, nothing
        groups, prior = self._groups(), self._prior(features, self._pool_draft)
        members = [*labelled[:, None], *(rows for rows, _, _ in groups)]
        rows, columns = np.unique(np.concatenate(members), return_inverse=True)
        ends = np.cumsum([0, *map(len, members)])
        observed = normalize(sparse.csr_matrix((np.ones(ends[-1], np.float32), columns, ends)), "l1")
        surprise = np.vstack([targets, np.zeros((len(groups), targets.shape[1]))]) - observed @ prior[rows]
        for line, (group, place, _) in enumerate(groups, len(labelled)):
            # A group says only that its theme stays as the draft has it, or else that it holds.
            surprise[line] = self._joined(self._pool_draft[group] * (1 - self.trusts)).mean(axis=0)
            if not self._is_drafted[place]:
                surprise[line] -= self._rates
                surprise[line, place] = 1 - prior[group, place].mean()
        noise = np.array([self.settings.label_noise] * len(labelled) + [noise for _, _, noise in groups])
        support = self._given(features.of(rows), self._pool_draft[rows])
        weights, errors = condition(self.likeness.kernel(support, support), observed, noise, surprise)
        return support, weights, targets - errors[: len(labelled)]

    def _scores(self, features: Features, draft: np.ndarray) -> np.ndarray:
        support, weights, _ = self._posterior
        kernel = self.likeness.kernel(self._given(features, draft), support)
        return self._prior(features, draft) + kernel @ weights

    # From scores to probabilities.

    def _pull(self, features: Features, plan: np.ndarray) -> np.ndarray:
        """What a text's neighbours, the themes' centres and their sizes add, given the pool's probabilities."""
        settings, centres = self.settings, normalize(plan.T @ self.likeness.features.smoothed)
        # With no labels to hold them, small themes would be swallowed by large ones.
        size_weight = settings.size_weight * min(1, len(self._targets) / len(self._columns))
        return (
            settings.neighbour_weight * (features.neighbours @ plan)
            + settings.centre_weight * (features.smoothed @ centres.T)
            + size_weight * np.log(plan.mean(axis=0) + 1e-9)
        )

    def _drafted(self, draft: np.ndarray) -> np.ndarray:
        """The draft by theme. With several themes a text, even an atypical text stays in its cluster."""
        own = self._joined(draft)
        if self.lesson.multi_label and self.lesson.draft.head:
            return np.where(own == own.max(axis=1, keepdims=True), own.clip(min=0.5), own)
        return own

    def _blend(self, scores: np.ndarray, learned: np.ndarray, draft: np.ndarray) -> np.ndarray:
        """As far as the draft holds, its probabilities stand, moved towards the scores."""
        held, own = self.held(draft)[:, None], self._drafted(draft)
        # The move is scaled by the draft's confidence, or the faintest echo of a label would tip its flattest rows.
        corrected = (own + np.ptp(own, axis=1, keepdims=True) * (scores - own)).clip(1e-9, 1)
        if self.lesson.multi_label:
            held = held * self._is_drafted  # it has no say in the themes that it lacks
        else:
            corrected /= corrected.sum(axis=1, keepdims=True)
        return held * corrected + (1 - held) * learned

    @cached_property
    def _self_trained(self) -> tuple[np.ndarray, float]:
        """The pool's probabilities, with the labelled rows fixed; and how much the pull has widened the margins."""
        features, draft = self.likeness.features, self._pool_draft
        blocks = parts(len(draft), _BLOCK)
        scores = np.vstack([self._scores(features.of(rows), draft[rows]) for rows in blocks])
        pull = np.zeros_like(scores)
        for _ in range(self.settings.rounds):
            plan = self._blend(scores, softmax(self.settings.sharpness * (scores + pull), axis=1), draft)
            plan[self.lesson.labelled] = self._targets
            pull = self._pull(features, plan)
        before, after = (np.diff(np.sort(one)[:, -2:]).sum() + 1e-6 for one in (scores, scores + pull))
        return plan, float(after / before)

    @cached_property
    def _link(self) -> tuple[float, float]:
        """The slope and the midpoint, fitted to scores that did not see their own labels."""
        settings, left_out, targets = self.settings, self._posterior[2], self._targets
        if self.lesson.multi_label:
            return fit_logistic_link(left_out, targets, settings.slope, settings.midpoint)
        # A theme's only label cannot be foretold from the others.
        is_fair = targets[:, targets.sum(axis=0) > 1].any(axis=1)
        return fit_sharpness(left_out[is_fair], targets[is_fair], settings.sharpness), 0.0

    def _by_component(self, table: np.ndarray) -> np.ndarray:
        spread = np.zeros((len(table), self.width), dtype=np.float32)
        spread[:, self._columns] = table
        return spread

    def _probabilities(self, texts: Sample) -> np.ndarray:
        draft = self.lesson.draft.probabilities(texts, self.width)
        if self._is_draft:
            return self._drafted(draft)
        features, (slope, midpoint) = self.likeness.read(texts), self._link
        scores = self._scores(features, draft)
        if self.lesson.multi_label:
            return self._blend(scores, expit(slope * (scores - midpoint)), draft)
        # Self-training listens to itself, so it may change a text's theme but adds no confidence overall.
        plan, widening = self._self_trained
        learned = softmax(slope / widening * (scores + self._pull(features, plan)), axis=1)
        return self._blend(scores, learned, draft)

    def probabilities(self, texts: Sample) -> np.ndarray:
        blocks = [self._probabilities(texts[rows]) for rows in parts(len(texts), _BLOCK)]
        return self._by_component(np.vstack([np.zeros((0, len(self._columns)), np.float32), *blocks]))

    def scores(self, texts: Sample) -> np.ndarray:
        """The posterior mean, which ranks the texts for a theme even where none of them is given it."""
        draft = self.lesson.draft.probabilities(texts, self.width)
        return self._by_component(self._scores(self.likeness.read(texts), draft))
