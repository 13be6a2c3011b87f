import numpy as np
import pytest

from shorttext_core.report.findings import examine

HOSTILE = [
    "card </script><script>window.hacked = 1</script>",
    'card <img src="picture.png" onerror="window.hacked = 1"> <a href="#x">here</a> <!--',
    "card fees of $5 and $6 &amp; %{x} {{ 7 * 7 }}",
]


class WordModel:
    """Stands in for COTC with clusters that a test can work out: a text goes to the word it uses most.

    Cluster 1 is missing, as after a merge.
    """

    cluster_names_ = {0: "card <b>$1 or $2</b>", 2: "parcel", 3: "login jo@example.com"}
    words = ("card", None, "parcel", "login")

    def transform(self, texts):
        counts = np.array([[text.split().count(word) for word in self.words] for text in texts], dtype=float)
        counts[:, 1] = [len(text) / 200 for text in texts]
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    def predict_proba(self, texts):
        weights = np.array([[10.0 ** text.split().count(word) for word in self.words] for text in texts])
        weights[:, 1] = 0
        return weights / weights.sum(axis=1, keepdims=True)

    def keywords(self, n):
        return [["card", "<i>fees</i>"], [], ["parcel"], ["login", "ab1234567"]]


@pytest.fixture(scope="session")
def word_model():
    return WordModel()


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def answers():
    """14 texts on parcels, 9 on cards, 4 on logins and 6 non-answers."""
    return [
        *["", "n/a", "N/A", "n/a", "-", " "],
        *[f"my parcel is {'very ' * n}late" for n in range(11)],
        *["the parcel smells of café"] * 3,
        *[f"card number {n} broke" for n in range(5)],
        *HOSTILE,
        "a card for my login",
        *[f"login fails {n} times" for n in range(4)],
    ]


@pytest.fixture(scope="session")
def findings(word_model, answers):
    return examine(word_model, answers)
