import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

from shorttext_core.report.findings import examine
from shorttext_core.text.cleaning import Cleaning

HOSTILE = [
    "card </script><script>window.hacked = 1</script>",
    'card <img src="picture.png" onerror="window.hacked = 1"> <a href="#x">here</a> <!--',
    "card fees of $5 and $6 &amp; %{x} {{ 7 * 7 }}",
]


class WordModel(BaseEstimator):
    """Stands in for COTC with clusters that a test can work out: a text goes to the word it uses most.

    Cluster 1 is missing, as after a merge. A text with none of the words fits no theme.
    """

    cluster_names_ = {0: "card <b>$1 or $2</b>", 2: "parcel", 3: "login jo@example.com"}
    words = ("card", None, "parcel", "login")
    encoder_ = random_state = None
    cleaning_, labels_ = Cleaning(), []

    def __init__(self, previous=None):
        self.previous = self.previous_sizes_ = previous

    def fit(self, texts): ...

    def update(self, texts, embeddings=None):
        probabilities = self.predict_proba(texts)
        is_answer = np.array([bool(self.cleaning_.read(text)) for text in texts])
        self.texts, self.labels_ = np.array(texts), np.where(is_answer, probabilities.argmax(axis=1), -1)
        self.confidence_ = probabilities.max(axis=1) * is_answer
        return self

    def transform(self, texts, embeddings=None):
        counts = np.array([[text.split().count(word) for word in self.words] for text in texts], dtype=float)
        counts[:, 1] = [len(text) / 200 for text in texts]
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    def predict_proba(self, texts, embeddings=None):
        weights = np.array([[10.0 ** text.split().count(word) for word in self.words] for text in texts])
        weights[:, 1] = 0
        return weights / weights.sum(axis=1, keepdims=True)

    def fits_no_theme(self, texts, embeddings=None):
        return np.array([not set(text.split()) & set(self.words) for text in texts])

    def questions(self, texts, n, embeddings=None):
        return np.argsort(np.where(self.labels_ < 0, 2, self.confidence_), kind="stable")[: min(n, 5)]

    def summary(self):
        keywords = {0: ["card", "<i>fees</i>"], 2: ["parcel"], 3: ["login", "ab1234567"]}
        members = {cluster: self.texts[self.labels_ == cluster].tolist() for cluster in keywords}
        rows = [
            (c, len(members[c]), name, keywords[c], members[c][-5:])
            for c, name in self.cluster_names_.items()
        ]
        return pd.DataFrame(rows, columns=["cluster", "size", "name", "keywords", "examples"])

    def hierarchy(self):
        names = ["<u>Account</u>", "parcel", "<u>Account</u>"]
        return pd.DataFrame({"cluster": [0, 2, 3], "parent": [0, 1, 0], "parent_name": names})

    def save(self, folder):
        Path(folder, "model.json").write_text(json.dumps(self.cluster_names_))
        Path(folder, "arrays.safetensors").touch()


@pytest.fixture(scope="session")
def word_model():
    return WordModel()


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def answers():
    """6 non-answers, 14 texts on parcels, 9 on cards and 4 on logins. One on cards is also on logins."""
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
    return examine(WordModel(previous={0: 90, 2: 10}), answers, n_questions=3)


@pytest.fixture(scope="session")
def counted_findings():
    """Findings of given numbers of texts on cards, parcels and logins, in that order for each group of rows."""

    def make(*groups, previous=None):
        words = [word for sizes in groups for word in np.repeat(["card", "parcel", "login"], sizes)]
        model = WordModel(previous)
        model.cluster_names_ = {0: "Cards", 2: "Parcels", 3: "Logins"}
        return examine(model, list(map(str, words)))

    return make
