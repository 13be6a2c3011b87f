"""From a few answers and names to a plan for every text, and to the next questions (chapter 12).

``answers`` holds, for each text, a theme's column or -1. An answered row of the plan is fixed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..graphs.neighbours import nearest_neighbours
from ..graphs.partitions import indicator, sample_rows
from ..graphs.smoothing import centred, side_by_side


@dataclass(frozen=True)
class Guidance:
    """Every number of guidance. Weights are in logits."""

    n_texts: int = 10_000  # a larger corpus is guided on a sample, with all its answers
    n_neighbours: int = 10
    spelling_size: int = 256
    evidence_weight: float = 15.0
    answer_noise: float = 0.05
    name_weight: float = 1.5
    neighbour_weight: float = 3.0
    centre_weight: float = 2.0
    size_weight: float = 0.5
    rounds: int = 10
    question_sharpness: float = 6.0
    # Names, where the list of themes is open.
    least_name_cosine: float = 0.24
    claim_share: float = 0.6
    group_share: float = 0.2
    # Updates.
    most_corrections: float = 0.8
    follow_cosine: float = 0.5  # above a half, so that it outweighs what the text had
    recall_temperature: float = 0.07
    misfit_share: float = 0.5
    # New themes.
    n_familiar: int = 3000
    novel_odds: float = 5.0
    surprise_margin: float = 2.5
    old_text_cost: float = 2.5
    smallest_theme: int = 5
    as_typical: float = 0.85  # under 1, since the members were picked for being alike


GUIDANCE = Guidance()
_MOST_ANSWERS_SOLVED, _CANDIDATES = 2000, 600


def guided_rows(answers: np.ndarray) -> np.ndarray:
    """All rows, or those of a sample and of the answers."""
    sample = sample_rows(len(answers), GUIDANCE.n_texts, seed=0, covering=answers)
    return np.union1d(sample, np.flatnonzero(answers >= 0)[: GUIDANCE.n_texts])


def _spelling(texts: Sequence[str]) -> np.ndarray:
    """TF-IDF of letter triples, reduced. They match across typos and inflections, in any script."""
    counts = CountVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32).fit_transform(texts)
    counts = counts[:, counts.getnnz(axis=0) > 1]
    if not counts.shape[1]:
        return np.zeros((len(texts), 1), dtype=np.float32)
    tfidf = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    left, values, _ = randomized_svd(
        tfidf, min(GUIDANCE.spelling_size, *tfidf.shape), n_iter=1, random_state=0
    )
    return centred(left * values)


class Likeness:
    """How alike the texts are, by meaning and by spelling, as they stand and smoothed over their neighbours."""

    def __init__(self, texts: Sequence[str], embeddings: np.ndarray) -> None:
        meaning, spelling = centred(embeddings), _spelling(texts)
        # Spelling counts only as far as texts of like meaning share it, which serial numbers do not.
        nearest, cosines = nearest_neighbours(meaning, 1)
        shared = np.einsum("ij,ij->", spelling, spelling[nearest[:, 0]]) / max(cosines.sum(), 1e-6)
        plain = side_by_side(meaning, np.float32(np.clip(2 * shared, 0, 1)) * spelling)
        n_neighbours = max(1, min(GUIDANCE.n_neighbours, round(len(texts) ** 0.5 / 2), len(texts) // 6))
        graph = nearest_neighbours(plain, n_neighbours)[0]
        rows, places = np.nonzero(graph >= 0)
        links = sparse.csr_matrix(
            (np.ones(len(rows), np.float32), (rows, graph[rows, places])), (len(graph),) * 2
        )
        self.neighbour_mean = normalize(links + links.T, "l1")
        self._with_itself = normalize(links + links.T + sparse.identity(len(graph), dtype=np.float32), "l1")
        self.smoothed = normalize(self.smooth(plain))
        self.vectors = side_by_side(plain, self.smoothed)

    def smooth(self, values: np.ndarray) -> np.ndarray:
        return self._with_itself @ (self._with_itself @ values)

    def kernel(self, rows: np.ndarray, sharpness: float = 1.0) -> np.ndarray:
        """exp(sharpness (cosine - 1)) between these rows and all texts."""
        return np.exp(sharpness * (self.vectors[rows] @ self.vectors.T - 1))


def name_prior(likeness: Likeness, embeddings: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Logits from the names' embeddings. Names differ from texts in style, so each is centred on its own kind."""
    # One imaginary name at the texts' mean keeps one or two names from being centred to nothing.
    style = (names.sum(axis=0) + embeddings.mean(axis=0)) / (len(names) + 1)
    scores = centred(embeddings) @ normalize(names - style).T
    scores -= scores.mean(axis=0)
    scores /= np.sqrt(scores.std(axis=0)).clip(min=1e-6)
    scores /= max(scores.std(), 1e-6)
    return GUIDANCE.name_weight * (scores + likeness.smooth(scores)) / 2


def partition_prior(probabilities: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Logits from an earlier plan. They fade fast as answers come in, since that plan has drawn on them too."""
    n_themes = len(np.unique(probabilities.argmax(axis=1)))
    return GUIDANCE.evidence_weight * probabilities * (n_themes / (n_themes + int((answers >= 0).sum()))) ** 2


def evidence(likeness: Likeness, prior: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The posterior mean of a Gaussian process over the logits, whose prior mean is ``prior``."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(answers >= 0))[:_MOST_ANSWERS_SOLVED]
    kernel = likeness.kernel(rows)
    surprise = (
        GUIDANCE.evidence_weight * np.eye(prior.shape[1], dtype=np.float32)[answers[rows]] - prior[rows]
    )
    noisy = kernel[:, rows] + GUIDANCE.answer_noise * np.eye(len(rows), dtype=np.float32)
    return prior + kernel.T @ np.linalg.solve(noisy, surprise)


def with_stand_ins(likeness: Likeness, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The answers, and the most typical text of each theme in ``labels`` that has none, which would else be overrun."""
    standing = answers.copy()
    for theme in np.setdiff1d(labels, [-1, *answers]) if answers.max() >= 0 else ():
        members = np.flatnonzero(labels == theme)
        typical = members[(likeness.vectors[members] @ likeness.vectors[members].sum(axis=0)).argmax()]
        standing[typical] = theme if answers[typical] < 0 else answers[typical]
    return standing


def infer_plan(
    likeness: Likeness, prior: np.ndarray, answers: np.ndarray, upheld: np.ndarray | None = None
) -> np.ndarray:
    """Logits for each text: its evidence, and the pull of its neighbours, of the themes' centres and of their sizes.

    ``upheld`` has a column or -1 for each text: themes that are to last even with no answer of their own.
    """
    observed = answers if upheld is None else with_stand_ins(likeness, upheld, answers)
    logits = own = evidence(likeness, prior.astype(np.float32), observed)
    is_answered, n_themes = answers >= 0, prior.shape[1]
    fixed = indicator(answers[is_answered], n_themes).toarray()
    # With no answers to hold them, small themes would be swallowed by large ones.
    size_weight = GUIDANCE.size_weight * min(1, len(fixed) / n_themes)
    for _ in range(GUIDANCE.rounds):
        plan = softmax(logits, axis=1)
        plan[is_answered] = fixed
        logits = (
            own
            + GUIDANCE.neighbour_weight * (likeness.neighbour_mean @ plan)
            + GUIDANCE.centre_weight * (likeness.smoothed @ normalize(plan.T @ likeness.smoothed).T)
            + size_weight * np.log(plan.mean(axis=0) + 1e-9)
        )
    logits[is_answered] = np.where(fixed, 0, -np.inf)
    return logits


def doubt(logits: np.ndarray) -> np.ndarray:
    """One minus the margin between each text's two likeliest themes, squared."""
    ranked = np.sort(softmax(logits, axis=1), axis=1)
    return (1 - ranked[:, -1] + ranked[:, -2]) ** 2


def most_informative(
    likeness: Likeness, doubts: np.ndarray, copies: np.ndarray, answers: np.ndarray, n: int
) -> np.ndarray:
    """Greedily, the doubtful texts that resemble the most doubt that no answer yet resembles."""
    sharpness, at_stake = GUIDANCE.question_sharpness, (doubts * copies).astype(np.float32)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(answers < 0))
    candidates = shuffled[np.argsort(-doubts[shuffled], kind="stable")[: max(_CANDIDATES, 2 * n)]]
    covered = likeness.kernel(np.flatnonzero(answers >= 0)[:_MOST_ANSWERS_SOLVED], sharpness).max(
        axis=0, initial=0
    )
    reach, gains, chosen = (
        likeness.kernel(candidates, sharpness),
        np.full(len(candidates), np.inf),
        list[int](),
    )
    while len(chosen) < min(n, len(candidates)):
        # Gains only fall, so a candidate that is still the best once its gain is renewed is the best of all.
        best = int(gains.argmax())
        gains[best] = doubts[candidates[best]] * (np.maximum(reach[best] - covered, 0) @ at_stake)
        if gains[best] >= gains.max():
            chosen.append(best)
            covered, gains[best] = np.maximum(covered, reach[best]), -1
    return candidates[chosen]
