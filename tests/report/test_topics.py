from types import SimpleNamespace

import numpy as np

from shorttext_core.report.topics import examine_topics, varied


def test_a_topic_has_the_share_of_the_texts_that_it_leads():
    model = SimpleNamespace(keywords=lambda n: [["card"], ["parcel"]])
    weights = np.array([[0.48, 0.52], [0.0, 0.0], [0.47, 0.53], [0.49, 0.51], [0.55, 0.45]])
    topics = examine_topics(model, ["a", "", "b", "c", "d"], weights)
    assert list(topics.topics["share"].items()) == [(1, 0.75), (0, 0.25)]
    assert topics.topics.at[1, "examples"] == ["b", "a", "c"]
    assert topics.rows.loc[:1].to_numpy().tolist() == [[1, "parcel", 0.48, 0.52], [-1, "(no answer)", 0, 0]]


def test_typical_texts_are_not_rewordings():
    texts = ["My card is late", "my card is late!", "my new card is late", "Nothing came by post", "More"]
    assert varied(texts, 2) == ["My card is late", "Nothing came by post"]
