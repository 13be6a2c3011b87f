import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.stats import norm

from shorttext_book.experiments import case_study, clustering, cotc_parts
from shorttext_book.experiments.word_features import DenseGMVAE, word_features

BRIEF = {"vae_epochs": 1, "head_steps": 10, "frozen_epochs": 1, "min_steps_per_epoch": 1}


@pytest.fixture(scope="module")
def corpus(support):
    return clustering.sampled(support, 150)


def parts(corpus, words="tfidf", **settings):
    return cotc_parts.score("cotc_parts", corpus, 0, {"words": words, "settings": BRIEF | settings})["scores"]


def test_a_variant_that_shares_a_start_scores_as_its_own_fit_of_cotc(corpus):
    basis = parts(corpus, exchange_graphs=False, objective="joint", alignment_weight=0.0)
    shared = parts(corpus, gumbel_temperature=0.5)
    alone = clustering.score("cotc", corpus, 0, {"settings": BRIEF | {"gumbel_temperature": 0.5}})["scores"]
    assert {name: shared[name] for name in alone} == pytest.approx(alone)
    assert basis["start_nmi"] == shared["start_nmi"] and basis["nmi"] != shared["nmi"]


def test_a_fine_tuned_variant_that_shares_a_start_scores_as_the_paper_preset(corpus, tiny_encoder):
    brief = {
        "vae_epochs": 1,
        "head_steps": 5,
        "fine_tune_epochs": 2,
        "tolerance": 0,
        "augmenter": tiny_encoder,
    }
    paper = {"preset": "paper", "init": "kmeans", "encoder": tiny_encoder, "settings": brief}
    cotc_parts.score("cotc_parts", corpus, 0, paper | {"settings": brief | {"objective": "joint"}})
    shared = cotc_parts.score("cotc_parts", corpus, 0, paper)
    alone = clustering.score("cotc", corpus, 0, paper)
    assert {name: shared["scores"][name] for name in alone["scores"]} == pytest.approx(alone["scores"])
    assert [epoch["stage"] for epoch in shared["epochs"]] == ["fine-tuned"] * 2
    assert [epoch["changed"] for epoch in shared["epochs"]] == [one["changed"] for one in alone["epochs"]]


def test_each_kind_of_word_feature_gives_its_own_run(corpus):
    assert len({parts(corpus, words)["tfidf_precision"] for words in ("tfidf", "counts", "word2vec")}) == 3


def test_the_bag_of_words_has_no_idf():
    texts = ["refund parcel parcel", "refund parcel", "refund invoice", "refund invoice"]
    words = word_features("counts", texts, 0).most_frequent(3)
    row = dict(zip(words.words, words.tfidf(texts).toarray()[0], strict=True))
    assert row == pytest.approx({"refund": 5**-0.5, "parcel": 2 * 5**-0.5, "invoice": 0})


def test_the_dense_decoder_is_a_gaussian_likelihood():
    torch.manual_seed(0)
    vae, h, x = DenseGMVAE(4, 2), torch.randn(3, 128), torch.randn(3, 4)
    expected = -norm.logpdf(2 * x, vae.decoder(h).detach()).sum(axis=1) - 2 * np.log(2 * np.pi)
    np.testing.assert_allclose(vae.word_loss(h, x.to_sparse()).detach(), expected, rtol=1e-4)


def test_neighbour_precision_skips_empty_places():
    graph = np.array([[1, 2], [0, -1], [0, -1]])
    assert cotc_parts.neighbour_precision(np.array([0, 0, 1]), graph) == 0.5


def test_the_far_quartet_is_of_one_class_and_scattered():
    tfidf = sparse.csr_matrix(np.repeat(np.eye(3), 4, axis=0))
    embeddings = np.vstack([np.eye(4)[[0] * 4], np.eye(4), np.eye(4) - 0.25])
    classes = np.array([0] * 4 + [1] * 4 + [2, 2, 2, 0])
    assert sorted(case_study.far_quartets(tfidf, embeddings, classes)[0]) == [4, 5, 6, 7]


def test_a_case_study_holds_no_text(corpus):
    record = case_study.score("cotc_case_study", corpus, 0, {"settings": BRIEF})
    assert len(set(corpus.labels[record["map"]["example_rows"]])) == 1
    assert len(record["map"]["after"]) == len(record["map"]["classes"])
    assert not any(text in str(record) for text in corpus.texts if len(text) > 20)


def test_noise_is_fitted_and_not_scored(corpus):
    arguments = {"noise": {"source": "support", "share": 0.1}}
    model = clustering.fit("kmeans", corpus, 0, arguments)
    assert len(model.labels_) == 165
    model.labels_ = np.concatenate([corpus.labels, np.zeros(15, int)])
    assert clustering.describe(model, corpus, arguments)["scores"]["acc"] == 1
