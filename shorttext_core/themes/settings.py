"""Every number of the theme model (chapter 12). They are saved with a model, so that it keeps its predictions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Weights are on the scale of the scores, on which a label is 1 for its themes and 0 for the others."""

    # The pool: a sample of the texts, and the labelled ones. Further labels hold, but teach nothing.
    n_texts: int = 4000
    n_labels: int = 3000

    # How alike two texts are.
    n_neighbours: int = 10
    spelling_size: int = 256
    smoothed_share: float = 0.4
    narrow_weight: float = 0.2
    letter_weight: float = 0.5

    # What is observed: labels, names, and groups of texts that have only a draft or a name to go by.
    label_noise: float = 0.01
    name_weight: float = 0.08
    name_letter_weight: float = 0.5
    group_noise: float = 0.15
    group_size: int = 30

    # With one theme a text: self-training, and the softmax.
    sharpness: float = 15.0
    neighbour_weight: float = 0.2
    centre_weight: float = 0.13
    size_weight: float = 0.033
    rounds: int = 10

    # With several: the logistic link before there are labels, and the probability above which a theme is given.
    slope: float = 9.0
    midpoint: float = 0.45
    threshold: float = 0.35

    # Before any label, a text is taken to have this many themes. That guess is worth `guess_worth` labels.
    guessed_themes: float = 2.0
    largest_guessed_share: float = 0.3
    guess_worth: int = 5

    question_sharpness: float = 6.0
    misfit_share: float = 0.5
    centre_worth: int = 5  # in labels: how firmly the parts of a split theme keep their centres

    # Names, where the list of themes is open.
    least_name_cosine: float = 0.24
    claim_share: float = 0.6
    claimed_trust: float = 0.2

    # New themes.
    novel_odds: float = 5.0
    surprise_margin: float = 2.5
    old_text_cost: float = 2.5
    smallest_theme: int = 5
    as_typical: float = 0.85  # under 1, since the members were picked for being alike
