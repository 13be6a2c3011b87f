import math
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.spatial.distance import cosine
from scipy.stats import entropy

from shorttext_core.metrics import clustering_accuracy, cwe, irbo, nmi, npmi


@pytest.mark.parametrize("seed", range(10))
def test_accuracy_is_the_best_of_all_matchings(seed):
    rng = np.random.default_rng(seed)
    classes, clusters = (rng.integers(rng.integers(1, 6), size=30) for _ in range(2))
    best = max(np.mean(np.array(match)[clusters] == classes) for match in permutations(range(5)))
    assert clustering_accuracy(classes, clusters) == pytest.approx(best)


def test_accuracy_is_neither_greedy_nor_purity():
    assert clustering_accuracy([0, 0, 0, 1, 1, 0, 0], [0, 0, 0, 0, 0, 1, 1]) == pytest.approx(4 / 7)
    assert clustering_accuracy([0, 0, 1, 1], [0, 1, 2, 3]) == 0.5


@pytest.mark.parametrize("seed", range(5))
def test_nmi_is_equation_55(seed):
    rng = np.random.default_rng(seed)
    classes, clusters = rng.integers(3, size=40), rng.integers(5, size=40)
    separate = entropy(np.bincount(classes)) + entropy(np.bincount(clusters))
    information = separate - entropy(np.bincount(5 * classes + clusters))
    assert nmi(classes, clusters) == pytest.approx(2 * information / separate)


@pytest.mark.parametrize("score", [clustering_accuracy, nmi])
def test_cluster_scores_ignore_names_and_refuse_unequal_lengths(score):
    assert score(["a", "a", "b", "c"], [7, 7, -1, 0]) == pytest.approx(1)
    for classes, clusters in [([0, 1], [0]), ([], []), ([[0, 1]], [[0, 1]])]:
        with pytest.raises(ValueError, match="same length"):
            score(classes, clusters)


@pytest.mark.parametrize("seed", range(3))
def test_npmi_matches_gensim_with_a_window_wider_than_any_text(seed):
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    rng, words = np.random.default_rng(seed), [f"w{index}" for index in range(30)]
    documents = [rng.choice(words, size=rng.integers(1, 7)).tolist() for _ in range(120)]
    topics = [rng.permutation(words)[:12].tolist() for _ in range(4)]
    settings = {"coherence": "c_npmi", "window_size": 100, "topn": 10, "processes": 1}
    reference = CoherenceModel(topics=topics, texts=documents, dictionary=Dictionary(documents), **settings)
    assert npmi(topics, documents) == pytest.approx(reference.get_coherence(), abs=1e-9)
    assert npmi(topics, iter(documents), unseen="zero") > npmi(topics, documents) + 0.05


DOCUMENTS = [text.split() for text in ["a b c all any", "a b a all any", "c d all any", "d all any"]]


@pytest.mark.parametrize(
    ("pair", "smooth", "zero"),
    [
        ("a b", 1, 1),
        ("a c", 0, 0),
        ("a d", math.log(1e-12 / 0.25) / -math.log(1e-12), 0),
        ("a absent", -1, 0),
        ("all any", 1, 1),
    ],
    ids=["always together", "independent", "never together", "absent", "in every text"],
)
def test_npmi_of_a_pair(pair, smooth, zero):
    assert npmi([pair.split()], DOCUMENTS) == pytest.approx(smooth, abs=1e-9)
    assert npmi([pair.split()], DOCUMENTS, unseen="zero") == pytest.approx(zero, abs=1e-9)


def test_npmi_refuses_unsplit_documents_and_an_unknown_convention():
    for documents in [["a b"], []]:
        with pytest.raises(ValueError, match="split each text"):
            npmi([["a", "b"]], documents)
    with pytest.raises(ValueError, match="'smooth', 'zero'; got 'skip'"):
        npmi([["a", "b"]], DOCUMENTS, unseen="skip")


def test_cwe_is_the_mean_cosine_of_the_top_words_that_have_vectors():
    vectors = dict(zip("abcdef", np.random.default_rng(0).normal(size=(6, 4)), strict=True))
    means = [
        np.mean([1 - cosine(vectors[u], vectors[v]) for u, v in combinations(words, 2)])
        for words in ["abcd", "efa"]
    ]
    assert cwe([list("abcde"), list("e?fab")], vectors, top=4) == pytest.approx(np.mean(means))
    with pytest.raises(ValueError, match="fewer than two words"):
        cwe([["a", "?"]], vectors)


def test_irbo_closed_forms():
    assert irbo([list("abc"), list("abc")]) == pytest.approx(0, abs=1e-12)
    assert irbo([list("abc"), list("def")]) == 1
    # The lists disagree at depth 1 only, which has the weight 1 - p.
    assert irbo([list("abc"), list("bac")], p=0.8) == pytest.approx(0.2)
    assert irbo([list("abc"), list("aef")]) < irbo([list("abc"), list("efc")])


@pytest.mark.parametrize("seed", range(5))
def test_irbo_is_the_infinite_series_with_the_last_agreement_continued(seed):
    rng = np.random.default_rng(seed)
    topics = [rng.permutation(list("abcdefghijklmnop"))[:12].tolist() for _ in range(4)]

    def overlap(first, second):
        agreement = [sum(word in second[:d] for word in first[:d]) / d for d in range(1, 11)]
        return sum(0.1 * 0.9**d * agreement[min(d, 9)] for d in range(400))

    assert irbo(topics) == pytest.approx(1 - np.mean([overlap(*pair) for pair in combinations(topics, 2)]))


@pytest.mark.parametrize("topics", [[], ["a b", "c d"], [["a"], ["b", "c"]]])
def test_topic_scores_refuse_what_is_not_a_list_of_word_lists(topics):
    for score in [irbo, lambda topics: npmi(topics, DOCUMENTS), lambda topics: cwe(topics, {})]:
        with pytest.raises(ValueError, match="list of word lists"):
            score(topics)


def test_irbo_refuses_one_topic_and_bad_settings():
    with pytest.raises(ValueError, match="two or more"):
        irbo([["a", "b"]])
    with pytest.raises(ValueError, match="p must be"):
        irbo([list("ab"), list("cd")], p=1)
    with pytest.raises(ValueError, match="top must be"):
        irbo([list("ab"), list("cd")], top=1)
