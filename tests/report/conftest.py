from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from shorttext_core.report.findings import examine
from shorttext_core.text.cleaning import Cleaning
from shorttext_core.themes.description import Description

HOSTILE = [
    "card </script><script>window.hacked = 1</script>",
    'card <img src="picture.png" onerror="window.hacked = 1"> <a href="#x">here</a> <!--',
    "card fees of $5 and $6 &amp; %{x} {{ 7 * 7 }}",
]

WORDS = {0: "card", 2: "parcel", 3: "login"}  # id 1 is missing, as after a merge
NAMES = ("card <b>$1 or $2</b>", "parcel", "login jo@example.com")


def describe(texts, *, previous=None, multi_label=False, names=NAMES, n_labels=0):
    """Stands in for a model's description, with themes that a test can work out from the words of a text.

    With one theme a text, a tie goes to the first word, at a probability of 0.5.
    """
    cleaning, texts = Cleaning(), np.array(texts)
    positions, distinct = pd.factorize(np.array([cleaning.read(str(text)) or None for text in texts]))
    counts = np.array([[text.split().count(word) for word in WORDS.values()] for text in texts], dtype=float)
    probabilities = (counts > 0) / (
        1 if multi_label else np.maximum((counts > 0).sum(axis=1, keepdims=True), 1)
    )
    assigned = (counts > 0) & (multi_label or np.eye(3, dtype=bool)[counts.argmax(axis=1)])
    centres = np.array([[word in text.split() for word in WORDS.values()] for text in distinct], dtype=float)
    themes = {
        "name": names,
        "description": "",
        "size": assigned.sum(axis=0),
        "n_labels": 0,
        "keywords": [["card", "<i>fees</i>"], ["parcel"], ["login", "ab1234567"]],
        "examples": [texts[members].tolist()[-5:] for members in assigned.T],
        "parent": [0, 1, 0],
        "parent_name": ["<u>Account</u>", "parcel", "<u>Account</u>"],
    }
    total = sum((previous or {}).values())
    return Description(
        model=SimpleNamespace(encoder_=None, random_state=None, n_labels_=n_labels, former_names_={}),
        cleaning=cleaning,
        multi_label=multi_label,
        themes=pd.DataFrame(themes, list(WORDS)),
        probabilities=probabilities,
        assigned=assigned,
        scores=probabilities,
        is_response=positions >= 0,
        is_labelled=np.zeros(len(texts), dtype=bool),
        fits_no_theme=(positions >= 0) & ~assigned.any(axis=1),
        positions=positions,
        vectors=centres + np.random.default_rng(0).normal(0, 0.1, centres.shape),
        previous_sizes=previous,
        previous_shares=previous and {theme: size / total for theme, size in previous.items()},
        previous_total=total,
        questions=lambda n: np.flatnonzero(positions >= 0)[:n],
    )


@pytest.fixture(scope="session")
def described():
    return describe


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def answers():
    """6 non-responses, 14 texts on parcels, 8 on cards, 4 on logins and 1 on none. One on cards is also on logins."""
    return [
        *["", "n/a", "N/A", "n/a", "-", " "],
        *[f"my parcel is {'very ' * n}late" for n in range(11)],
        *["the parcel smells of café"] * 3,
        *[f"card number {n} broke" for n in range(4)],
        "a cardigan",
        *HOSTILE,
        "my card broke and my login too",
        *[f"login fails {n} times" for n in range(4)],
    ]


@pytest.fixture(scope="session")
def findings(answers):
    return examine(describe(answers, previous={0: 90, 2: 10}), answers, n_questions=3)


@pytest.fixture(scope="session")
def counted_findings():
    """Findings of given numbers of texts on cards, parcels and logins, in that order for each group of rows."""

    def make(*groups, previous=None):
        words = [str(word) for sizes in groups for word in np.repeat(list(WORDS.values()), sizes)]
        return examine(describe(words, previous=previous, names=("Cards", "Parcels", "Logins")), words)

    return make
