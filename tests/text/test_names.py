import json
from collections import Counter

import numpy as np
import pytest

from shorttext_core.text.keywords import ClusterTerms, describe_clusters

OTHERS = ["weather today", "weather tomorrow", "cold weather"]
WORDS = "apple bus cat door egg fork gate hat ink jam key lamp map net oak pen quay rug sun toy".split()  # noqa: SIM905


def terms(texts):
    labels = np.array([0] * len(texts) + [1] * len(OTHERS))
    return describe_clusters([*texts, *OTHERS], labels, np.ones(len(labels)), [{}, {}])[0]


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("Change my address", ["Please change my address", "how do I change my address?", "CHANGE MY ADDRESS"]),
        ("NHS dentist", ["my NHS dentist left", "find an nhs dentist", "Is there an NHS dentist"]),
        ("iPhone battery", ["iPhone battery drains", "my iPhone battery died", "iphone battery swollen"]),
        ("C# generics", ["about C# generics", "C# generics explained", "why C# generics"]),
        ("Late parcel", ["Late parcel again", "Late parcel, sadly", "a late parcel"]),
        ("No refund", ["still no refund", "No refund yet", "no refund!"]),
        ("Falsche Rechnung", ["Es ist die falsche Rechnung", "Das ist eine falsche Rechnung"]),
        ("Carte bancaire", ["ma carte bancaire est perdue", "je veux une carte bancaire", "la carte bancaire"]),
        ("交通機関", ["交通機関が遅い", "交通機関は便利", "その交通機関"]),
        ("“😡”", ["😡", "😡 😡"]),
    ],
)  # fmt: skip
def test_a_name_is_a_phrase_of_the_texts_in_their_own_case(name, texts):
    assert terms(texts).name() == name


def test_where_no_word_covers_most_texts_two_may():
    texts = [
        "the sofa smells",
        "a torn sofa",
        "my sofa, sadly",
        "the table",
        "table wobbles",
        "it is a table",
    ]
    assert terms([*texts, "ugly"]).name() in ("Sofa & table", "Table & sofa")


@pytest.mark.parametrize("rare", ["friendly staff", "no staff", "staff up"])
def test_a_word_that_few_of_the_texts_hold_is_no_part_of_the_name(rare):
    texts = [f"{rare} {n}" for n in range(5)] + [f"{word} the staff" for word in WORDS[:15]]
    assert terms(texts).name() == "Staff"


def test_where_no_words_cover_a_cluster_a_short_typical_text_names_it():
    texts = [
        "far too long to be a name, though it is the most typical",
        "Cold; and late.",
        *WORDS,
        *["covid food"] * 3,
    ]
    described = terms(texts)
    assert described.name() == "“Cold, and late”"
    assert terms([f"{word} " * 20 for word in WORDS]).name() == "“" + "apple " * 6 + "apple…”"


@pytest.mark.parametrize(("pull", "name"), [(0, "Miscellaneous"), (3, "“apple”")])
@pytest.mark.parametrize("offset", [0, 50])
def test_texts_no_more_alike_than_any_are_called_leftovers(pull, name, offset):
    labels, texts = np.repeat(range(5), 20), [*WORDS, *(f"theme{n // 20}x" for n in range(80))]
    noise = (
        np.random.default_rng(0).normal(size=(100, 40))
        * np.where(labels, 0.3, 1 if not pull else 0.3)[:, None]
    )
    embeddings = offset + noise + np.eye(40)[labels] * np.where(labels, 3, pull)[:, None]
    described = describe_clusters(texts, labels, np.ones(100), [{}] * 5, embeddings)
    assert described[0].name() == name
    assert "Miscellaneous" not in [one.name() for one in described[1:]]


def test_names_differ_by_more_than_case():
    described, taken = terms(["gift card lost", "gift card gone"]), ["GIFT CARD"]
    for _ in range(10):
        taken.append(described.name(taken))
    assert len({name.casefold() for name in taken}) == 11


def test_a_merged_cluster_is_named_after_both_parts():
    cards, parcels = terms(["a gift card", "my gift card", "the gift card"]), terms(["late parcel"] * 2)
    assert (parcels + cards).name() == "Gift card / Late parcel"


def test_a_name_survives_json():
    stored = json.loads(json.dumps(vars(terms(["my NHS dentist", "an NHS dentist"]))))
    assert ClusterTerms.from_json(stored).name() == "NHS dentist"


def test_terms_saved_without_candidates_are_named_by_their_keywords():
    old = ClusterTerms(Counter(w=4, x=3, y=2, z=1))
    assert (old.name(), old.name({"w, x, y"})) == ("w, x, y", "w, x, y, z")
