import numpy as np
import pytest

from shorttext_core.cotc.choose_k import choose_n_clusters
from shorttext_core.cotc.settings import Settings
from shorttext_core.cotc.start import choose_start
from shorttext_core.cotc.views import Views
from shorttext_core.metrics import clustering_accuracy


def planted(sizes, noise=0.7, **settings):
    """Views of classes of the given sizes, each made of four knots, with no usable word."""
    random = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    knots = 0.4 * random.normal(size=(4 * len(sizes), 48))[4 * labels + random.integers(4, size=len(labels))]
    embeddings = (
        random.normal(size=(len(sizes), 48))[labels] + knots + noise * random.normal(size=knots.shape)
    )
    return Views([f"id{row}" for row in range(len(labels))], embeddings, Settings(**settings), 0), labels


@pytest.mark.parametrize(("sizes", "name"), [([50] * 10, "even"), ([200, 150, 100, *[10] * 7], "uneven")])
def test_the_start_is_as_even_as_the_classes(sizes, name):
    views, labels = planted(sizes)
    start = choose_start(views, 10)
    assert (start.name, start.is_uneven) == (name, name == "uneven")
    assert clustering_accuracy(labels, start.labels) > 0.97


def test_even_sizes_can_be_asked_for():
    start = choose_start(planted([200, 150, 100, *[10] * 7], cluster_sizes="even")[0], 10)
    assert start.name == "even" and np.bincount(start.labels).max() < 200


@pytest.mark.parametrize("n_classes", [3, 4])
def test_a_small_file_of_plain_topics_gets_that_many(n_classes):
    assert choose_n_clusters(planted([20] * n_classes)[0], False)[0] == n_classes


def test_texts_with_no_groups_get_about_the_priors_number():
    n_clusters, curve = choose_n_clusters(planted([1000], noise=10)[0], False)
    assert 10 <= n_clusters <= 20
    assert curve["weight"].sum() == pytest.approx(1)


def test_a_thousand_texts_never_get_two_clusters():
    assert choose_n_clusters(planted([500, 500])[0], False)[0] >= 4


def test_the_frequent_words_are_what_a_smaller_vocabulary_would_count(support):
    views = Views(support.texts, np.ones((600, 2)), Settings(max_words=50), 0)
    expected = views.vocabulary.most_frequent(50).tfidf(support.texts)
    np.testing.assert_allclose(views.frequent_words.toarray(), expected.toarray(), atol=1e-6)
