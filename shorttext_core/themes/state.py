"""All that a fitted COTC knows. Each change returns a new state, so one that fails changes nothing (chapter 12)."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import normalize

from .._inputs import DistinctTexts
from ..cotc.network import Network, Outputs
from ..cotc.readout import Readout
from ..cotc.stages import Fitted
from ..graphs.partitions import cluster_sums, sample_rows
from ..text.words import Vocabulary
from .clusters import Clusters, corpus_mark
from .codebook import GuidedStart
from .corrections import follow, is_survey, resurvey
from .discovery import new_groups
from .guidance import GUIDANCE, Likeness, doubt, guided_rows, infer_plan, most_informative
from .hierarchy import Split, finer_centres
from .memory import Memory, keys_of


@dataclass(frozen=True)
class State:
    vocabulary: Vocabulary
    network: Network
    readout: Readout
    splits: tuple[Split, ...]
    memory: Memory
    clusters: Clusters
    answered: tuple[str, ...] = ()  # as typed, so that later cleaning can go on reading them in the same way

    @classmethod
    def of_fit(cls, rows: DistinctTexts, fitted: Fitted) -> "State":
        readout = Readout.fit(fitted.outputs, fitted.embeddings)
        clusters = Clusters.of_fit(rows, fitted, readout)
        sample = sample_rows(len(rows.texts), GUIDANCE.n_familiar, seed=0)
        memory = Memory.of([rows.texts[row] for row in sample], readout.directions(fitted.embeddings[sample]))
        memory = replace(memory, is_familiar=np.ones(len(sample), dtype=bool))
        return cls(
            fitted.vocabulary, fitted.network, readout, (), memory.widened(len(readout.offsets)), clusters
        )

    def guided(
        self, texts: list[str], embeddings: np.ndarray, start: GuidedStart, answers: np.ndarray
    ) -> "State":
        """After a guided fit: the named themes take the first ids, and the texts keep the plan of the start."""
        clusters = replace(self.clusters, id_of_component=start.ids, given_names=dict(enumerate(start.names)))
        every_id = np.arange(start.plan.shape[1])
        state = replace(self, clusters=clusters).with_components(np.setdiff1d(every_id, start.ids).tolist())
        plan = state.plan(texts, embeddings)
        plan[start.rows] = start.plan
        return state.with_plan(texts, embeddings, plan, answers, every_id)

    def read(self, texts: list[str], embeddings: np.ndarray) -> Outputs:
        return self.network.read(embeddings, self.vocabulary.tfidf(texts))

    def _own(self, texts: list[str], embeddings: np.ndarray) -> np.ndarray:
        """What the networks say, by component."""
        own = self.readout.probabilities(self.read(texts, embeddings), embeddings)
        own = np.pad(own, ((0, 0), (0, len(self.clusters.id_of_component) - own.shape[1])))
        for split in self.splits:
            own = split.apply(own, self.readout.directions(embeddings))
        return own

    def by_component(self, texts: list[str], embeddings: np.ndarray) -> np.ndarray:
        """What the memory says, and the networks as far as it is silent."""
        own = self._own(texts, embeddings)
        if not self.memory.plan.any():
            return own
        places = self.memory.places(keys_of(texts))
        recalled = self.memory.recall(places, self.readout.directions(embeddings))
        share, is_new = recalled.sum(axis=1, keepdims=True).clip(max=1), places < 0
        mixed = recalled + (1 - share) * own
        # The nearest remembered texts may be sure of their themes, and yet far from this one.
        doubted = self.readout.tempered(mixed[is_new], embeddings[is_new], np.arange(own.shape[1]))
        mixed[is_new] += share[is_new] * (doubted - mixed[is_new])
        return mixed

    def plan(self, texts: list[str], embeddings: np.ndarray) -> np.ndarray:
        """Probabilities with a column for each id."""
        return self.clusters.by_id(self.by_component(texts, embeddings))

    def answers(self, texts: list[str]) -> np.ndarray:
        """The id that the user gave each text, or -1."""
        return np.append(self.clusters.id_of_component, -1)[self.memory.answers(keys_of(texts))]

    def fits_no_theme(self, texts: list[str], embeddings: np.ndarray) -> np.ndarray:
        """Whether a text is under half as near to any centre as the median familiar text is to one."""
        familiar, centroids = self.memory.directions[self.memory.is_familiar], self.readout.centroids
        usual = (
            np.median((familiar @ centroids.T).max(axis=1)) if len(familiar) else self.readout.usual_cosine
        )
        nearness = (self.readout.directions(embeddings) @ centroids.T).max(axis=1)
        return (nearness < GUIDANCE.misfit_share * usual) & (self.answers(texts) < 0)

    def describes(self, rows: DistinctTexts) -> bool:
        """Whether these are the texts that the clusters describe, in any order."""
        if not self.clusters.corpus:
            # Format 1 has no mark of its corpus, only its size and its typical texts.
            typical = {text for texts in self.clusters.typical_texts for text in texts}
            return len(rows.positions) == len(self.clusters.positions) and typical <= set(rows.texts)
        return self.clusters.corpus == corpus_mark(rows)

    def settled(self, is_same_corpus: bool) -> "State":
        """With today's names kept for good and, before another corpus, today's sizes noted."""
        sizes = self.clusters.previous_sizes if is_same_corpus else self.clusters.sizes()
        return replace(
            self, clusters=replace(self.clusters, settled_names=self.clusters.names(), previous_sizes=sizes)
        )

    def with_components(self, ids: list[int], centres: np.ndarray | None = None) -> "State":
        """Further components, each for the cluster with the id given."""
        if centres is None:
            centres = np.zeros((len(ids), len(self.readout.centre)), dtype=np.float32)
        clusters = deepcopy(self.clusters)
        clusters.id_of_component = np.append(clusters.id_of_component, ids).astype(int)
        readout = replace(self.readout, centroids=np.vstack([self.readout.centroids, centres]))
        return replace(
            self, readout=readout, memory=self.memory.widened(len(readout.centroids)), clusters=clusters
        )

    def with_plan(
        self,
        texts: list[str],
        embeddings: np.ndarray,
        plan: np.ndarray,
        answers: np.ndarray,
        recentre: np.ndarray,
    ) -> "State":
        """Remember a plan for these texts, and move the centres of the clusters ``recentre`` to their texts."""
        current, id_of = self.by_component(texts, embeddings), self.clusters.id_of_component
        is_changed = (plan != self.clusters.by_id(current)).any(axis=1) | (answers >= 0)
        rows = np.union1d(guided_rows(answers), np.flatnonzero(is_changed))
        texts, embeddings, plan, answers = (
            [texts[row] for row in rows],
            embeddings[rows],
            plan[rows],
            answers[rows],
        )
        directions, is_answer, is_changed = (
            self.readout.directions(embeddings),
            answers >= 0,
            is_changed[rows],
        )
        plan[is_answer] = np.eye(len(id_of), dtype=np.float32)[answers[is_answer]]

        ids, first_components = np.unique(id_of, return_index=True)
        centroids, sums = (
            self.readout.centroids.copy(),
            cluster_sums(directions, plan.argmax(axis=1), len(id_of)),
        )
        is_moving = np.isin(id_of, recentre) & sums[id_of].any(axis=1)
        centroids[is_moving] = normalize(sums)[id_of[is_moving]]
        readout = replace(self.readout, centroids=centroids)

        stored = current[rows] * ~is_changed[:, None]
        stored[np.ix_(is_changed, first_components)] = normalize(plan[:, ids], "l1")[is_changed]
        is_inferred = is_changed & ~is_answer
        stored[is_inferred] = readout.tempered(stored[is_inferred], embeddings[is_inferred], first_components)
        stored[~is_changed & (stored.argmax(axis=1) == self._own(texts, embeddings).argmax(axis=1))] = 0
        later = replace(Memory.of(texts, directions), plan=stored, is_answer=is_answer)
        return replace(self, readout=readout, memory=self.memory.joined(later))

    def corrected(self, texts: list[str], embeddings: np.ndarray, typed: np.ndarray) -> "State":
        """After the answers ``typed``: an id or -1 for each text."""
        earlier = self.answers(texts)
        if not (is_new := (typed >= 0) & (typed != earlier)).any():
            return self
        components = self.by_component(texts, embeddings)
        answers, plan = np.where(is_new, typed, earlier), self.clusters.by_id(components)
        labels, cosines = plan.argmax(axis=1), self.readout.cosines(embeddings, components.argmax(axis=1))
        revised = follow(
            self.readout.directions(embeddings), cosines, plan, answers, is_new & (answers != labels)
        )
        recentre = self.clusters.id_of_component[~self.readout.centroids.any(axis=1)]
        if is_survey(labels, answers, is_new):
            is_surveyed = np.isin(labels, labels[answers >= 0])[:, None]
            revised = np.where(is_surveyed, resurvey(texts, embeddings, plan, answers), revised)
            recentre = np.unique(answers)
        return self.with_plan(texts, embeddings, revised, answers, recentre)

    def questions(self, rows: DistinctTexts, embeddings: np.ndarray, n: int) -> np.ndarray:
        sample = guided_rows(answers := self.answers(rows.texts))
        texts, embeddings, answers = [rows.texts[row] for row in sample], embeddings[sample], answers[sample]
        likeness, plan, doubts = (
            Likeness(texts, embeddings),
            self.plan(texts, embeddings),
            np.ones(len(sample)),
        )
        # Until the answers can tell what is doubtful, all texts are, and typical ones are asked about.
        labels, given = plan.argmax(axis=1), answers[answers >= 0]
        if len(np.unique(given)) > 1 and len(given) >= len(np.unique(labels)):
            upheld = np.where(np.isin(labels, labels[answers >= 0]), -1, labels)
            doubts = doubt(infer_plan(likeness, np.zeros_like(plan), answers, upheld))
        return rows.first_rows[sample[most_informative(likeness, doubts, rows.copies[sample], answers, n)]]

    def discovered(self, texts: list[str], embeddings: np.ndarray) -> "State":
        """With a new cluster for each group of these texts that the familiar texts had nothing like."""
        answers, directions, memory = self.answers(texts), self.readout.directions(embeddings), self.memory
        sample, keys = guided_rows(answers), keys_of(texts)
        is_new, old = ~np.isin(keys, memory.keys[memory.is_familiar]), memory.directions[memory.is_familiar]
        plan = self.plan(texts, embeddings)
        if not len(old):
            # A model of format 1 remembers no texts, so the texts that suit it stand in for them.
            cosines = self.readout.cosines(embeddings, self.by_component(texts, embeddings).argmax(axis=1))
            old = directions[sample[cosines[sample] >= self.readout.usual_cosine]]
        new = sample[is_new[sample] & (answers[sample] < 0)]
        groups = new_groups(directions[new], old[-GUIDANCE.n_texts :].astype(np.float32))
        ids = list(range(plan.shape[1], plan.shape[1] + len(groups)))
        plan = np.pad(plan, ((0, 0), (0, len(ids))))
        for theme, group in zip(ids, groups, strict=True):
            plan[new[group]] = np.arange(plan.shape[1]) == theme
        if not groups:
            return self
        state = self.with_components(ids).with_plan(texts, embeddings, plan, answers, np.array(ids))
        is_familiar = state.memory.is_familiar | np.isin(state.memory.keys, keys)
        return replace(state, memory=replace(state.memory, is_familiar=is_familiar))

    def split(self, cluster: int, rows: DistinctTexts, embeddings: np.ndarray, into: int) -> "State":
        is_member = self.plan(rows.texts, embeddings).argmax(axis=1) == cluster
        members = np.flatnonzero(is_member & (self.answers(rows.texts) < 0))
        if len(members) < into:
            raise ValueError(
                f"into is {into}, but cluster {cluster} holds only {len(members)} of these distinct texts, apart "
                "from answered ones, which stay."
            )
        directions = self.readout.directions(embeddings[members])
        centres = finer_centres([rows.texts[row] for row in members], directions, rows.copies[members], into)
        own, first = self.clusters.components(cluster), len(self.clusters.id_of_component)
        added = first + np.arange((into - 1) * len(own)).reshape(into - 1, -1)
        ids = first + np.repeat(np.arange(into - 1), len(own))
        state = self.with_components(ids.tolist(), np.repeat(centres[1:], len(own), axis=0))
        split, memory = Split([own.tolist(), *added.tolist()], centres.tolist()), state.memory
        plan = np.where(memory.is_answer[:, None], memory.plan, split.apply(memory.plan, memory.directions))
        state = replace(state, splits=(*self.splits, split), memory=replace(memory, plan=plan)).describing(
            rows, embeddings
        )
        state.clusters.note_split(cluster, np.unique(ids).tolist())
        return state

    def describing(self, rows: DistinctTexts, embeddings: np.ndarray) -> "State":
        """With the keywords, examples and labels of these texts."""
        probabilities = self.by_component(rows.texts, embeddings)
        return replace(self, clusters=self.clusters.describing(rows, embeddings, probabilities, self.readout))
