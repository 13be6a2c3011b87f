import json
from collections import Counter

import numpy as np
import pytest

from shorttext_core.text.keywords import ClusterTerms, describe_clusters

OTHERS = ["weather today", "weather tomorrow", "cold weather"]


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
        ("😡", ["😡", "😡 😡"]),
    ],
)  # fmt: skip
def test_a_name_is_a_phrase_of_the_texts_in_their_own_case(name, texts):
    assert terms(texts).name() == name


def test_with_no_common_phrase_a_name_pairs_words_of_a_kind():
    texts = [
        "the sofa is what smells",
        "it smells, the sofa",
        "the sofa",
        "the table",
        "it smells; the table",
    ]
    assert terms([*texts, "the sofa, sadly"]).name() == "Sofa & table"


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
