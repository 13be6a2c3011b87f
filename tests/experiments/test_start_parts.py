from dataclasses import replace

import numpy as np
import pytest

from shorttext_book.experiments import clustering, exchange, start_parts
from shorttext_core.cotc.settings import Settings
from shorttext_core.cotc.start import choose_start, ward_tree
from shorttext_core.cotc.views import Views
from shorttext_core.text.encoders import embed
from shorttext_core.text.words import Vocabulary

BRIEF = {"settings": {"vae_epochs": 1, "head_steps": 10, "frozen_epochs": 1, "min_steps_per_epoch": 1}}
K = 6


@pytest.fixture(scope="module")
def corpus(support):
    return clustering.sampled(support, 150)


def views_of(corpus, vocabulary=None, **settings):
    return Views(corpus.texts, embed(corpus.texts), Settings(**settings), 0, vocabulary=vocabulary)


def test_the_unchanged_variants_are_what_cotc_fits(corpus):
    fit = clustering.score("cotc", corpus, 0, BRIEF)["scores"]
    assert start_parts.score("start_parts", corpus, 0, {})["scores"]["nmi"] == fit["start_nmi"]
    trained = exchange.score("cotc_exchange", corpus, 0, BRIEF)["scores"]
    assert {name: trained[name] for name in fit} == pytest.approx(fit)
    assert len({trained[f"{prefix}nmi"] for prefix in ("", "apart_", "alone_")}) == 3


@pytest.mark.parametrize("sizes", ["even", "uneven"])
def test_the_variant_without_ward_differs_in_nothing_else(corpus, sizes):
    views = views_of(corpus, cluster_sizes=sizes)
    labels = start_parts.start_with(lambda vectors: ward_tree(views, vectors, K), views, K, sizes == "uneven")
    np.testing.assert_array_equal(labels, choose_start(views, K).labels)


def test_a_variant_that_shares_views_equals_one_made_from_nothing(corpus):
    views = views_of(corpus, cluster_sizes="even")
    found = start_parts.variants(views, choose_start(views, K), K)
    alone = {
        "no_smoothing": views_of(corpus, cluster_sizes="even", smoothing_rounds=0),
        "no_fusion": views_of(corpus, Vocabulary([], np.ones(0)), cluster_sizes="even"),
        "always_uneven": views_of(corpus, cluster_sizes="uneven"),
    }
    for name, own in alone.items():
        np.testing.assert_array_equal(found[name], choose_start(own, K).labels, name)


@pytest.mark.parametrize(
    ("unevenness", "steepness", "pull"), [(0.05, 0, 0), (0.15, 15, 0.01), (0.3, 30, 0.02)]
)
def test_the_ramp(unevenness, steepness, pull):
    settings = start_parts.on_the_ramp(Settings(), unevenness)
    assert (settings.gap_steepness, settings.size_pull) == pytest.approx((steepness, pull))


def test_spoiled_starts_keep_every_cluster():
    labels, random = np.repeat(np.arange(12), 100), np.random.default_rng(0)
    flipped = exchange.flipped(labels, random)
    assert (np.bincount(flipped) == 100).all()
    assert (flipped != labels).mean() == pytest.approx(0.3 * 11 / 12, abs=0.02)
    sizes = np.bincount(exchange.merged_and_split(labels, random))
    assert sorted(sizes) == [50] * 4 + [100] * 6 + [200] * 2


def test_true_neighbours_that_only_the_words_find():
    classes = np.array([0, 0, 0, 1])
    by_encoder, by_words = np.array([[1], [0], [3], [2]]), np.array([[2], [0], [-1], [0]])
    assert exchange.found_only_by_words(classes, by_encoder, by_words) == pytest.approx(1 / 3)


def test_no_partition_sees_the_true_labels(corpus):
    shuffled = replace(corpus, labels=np.random.default_rng(0).permutation(corpus.labels))
    true, false = (start_parts.score("start_parts", one, 0, {}) for one in (corpus, shuffled))
    assert true["choices"] == false["choices"]
    assert all(true["scores"][name] > 0.1 > false["scores"][name] for name in true["scores"] if "ari" in name)
