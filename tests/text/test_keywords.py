import numpy as np

from shorttext_core.text.keywords import describe_clusters

OTHERS = ["weather today", "weather tomorrow", "cold weather"]


def keywords(texts, typicality=None, relevance=None, **options):
    labels = np.array([0] * len(texts) + [1] * len(OTHERS))
    typicality = np.ones(len(labels)) if typicality is None else np.array([*typicality, 1, 1, 1])
    return describe_clusters([*texts, *OTHERS], labels, typicality, [relevance or {}, {}])[0].keywords(
        10, **options
    )


def test_phrases_stand_in_for_their_words():
    texts = ["my gift card expired", "gift card balance", "lost gift card"]
    assert keywords(texts)[0] == "gift card"
    assert keywords(texts, phrases=False)[:2] == ["card", "gift"]


def test_no_keyword_repeats_another():
    found = keywords(["top-up failed", "top up fails", "top-ups failing", "top up refund", "refunds #refund"])
    assert found[0] == "top up" and len(found) == 3


def test_a_phrase_is_not_cut_short_or_carried_over_punctuation():
    assert keywords(["order a virtual card", "please order a virtual card"]) == ["virtual card", "order"]
    assert keywords(["late, damaged", "Late. Damaged"]) == ["damaged", "late"]


def test_typical_texts_and_the_decoder_break_ties():
    assert keywords(["apple", "zebra"], typicality=[0.2, 0.9]) == ["zebra", "apple"]
    assert keywords(["apple", "zebra"], relevance={"zebra": 5.0}) == ["zebra", "apple"]
