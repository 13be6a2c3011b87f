"""What every clustering baseline must do."""

import json

import numpy as np
import pytest
import torch
from sklearn.base import clone

from shorttext_book.experiments.baselines import contrastive, fusion, rstc
from shorttext_book.experiments.baselines.clusterers import BASELINES
from shorttext_book.experiments.baselines.descent import UNSCALED, descend
from shorttext_book.experiments.studies.baselines import STUDIES
from shorttext_core.cotc import features
from shorttext_core.metrics import clustering_accuracy
from shorttext_core.text.encoders import load_encoder

TOPICS = [
    "bread butter cheese soup pasta salad onion garlic pepper rice oven recipe",
    "goal striker referee stadium league coach penalty match keeper tackle trophy season",
    "planet comet orbit galaxy rocket telescope asteroid moon nebula gravity lunar cosmos",
]
# Short schedules are enough for so plain a corpus.
QUICK = {
    "tfidf_kmeans": {},
    "smoothed_linkage": {},
    "kmeans_ic": {"n_rounds": 3},
    "stc2": {"n_bits": 3, "n_steps": 10},
    "self_train": {"width": 16, "pretraining_steps": 30, "n_steps": 20},
    "sccl": {"frozen_steps": 5},
    "rstc": {"frozen_steps": 5},
    "gmvae": {"pretraining_steps": 25, "n_steps": 5},
    "gmvae agglomerative": {"init": "agglomerative", "pretraining_steps": 25, "n_steps": 5},
    **{f"fused_rstc {name}": {"fusion": name, "frozen_steps": 5} for name in fusion.FUSIONS},
}
each_method = pytest.mark.parametrize("name", QUICK)


def quick(name, n_clusters=3, **arguments):
    return BASELINES[name.split()[0]](n_clusters, **{**QUICK[name], **arguments})


@pytest.fixture(autouse=True)
def short_fixed_stages(monkeypatch):
    monkeypatch.setattr(rstc, "_START_STEPS", 10)
    monkeypatch.setattr(fusion, "_AUTOENCODER_STEPS", 10)


@pytest.fixture(scope="module")
def planted():
    random, labels = np.random.default_rng(0), np.repeat(range(3), 25)
    texts = [" ".join(random.choice(TOPICS[label].split(), random.integers(4, 7), False)) for label in labels]
    # Two texts with no usable word follow, which must be given a cluster and do no harm.
    return [*texts, "", "zzz"], labels


@each_method
def test_recovers_planted_clusters(name, planted):
    texts, labels = planted
    found = quick(name).fit(texts).labels_
    assert found.shape == (len(texts),) and set(found) == {0, 1, 2}
    assert clustering_accuracy(labels, found[:-2]) >= 0.95


def test_rstc_can_begin_from_the_initial_partition_of_cotc(planted, monkeypatch):
    monkeypatch.delattr(rstc, "k_means_start")
    found = quick("rstc", init="cotc", n_refreshes=2).fit(planted[0]).labels_
    assert clustering_accuracy(planted[1], found[:-2]) >= 0.95


@pytest.mark.parametrize("name", [name for name in QUICK if not name.endswith(("agglomerative", "concat-1"))])
def test_the_seed_alone_decides_the_result(name, planted):
    # With more clusters than topics, the cut inside each topic is down to chance.
    model, state = quick(name, 7, random_state=1), torch.get_rng_state()
    first = model.fit(planted[0]).labels_
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    assert np.array_equal(first, clone(model).fit(planted[0]).labels_)
    if name != "smoothed_linkage":
        assert not np.array_equal(first, model.set_params(random_state=2).fit(planted[0]).labels_)


@each_method
def test_more_clusters_than_texts_is_an_error_with_both_numbers(name):
    with pytest.raises(ValueError, match="n_clusters is 3, but there are only 2"):
        quick(name).fit(["bread", "goal", "goal"])


@pytest.mark.parametrize(
    ("name", "message"), [("tfidf_kmeans", "needs TF-IDF"), ("self_train", "no word occurs twice")]
)
def test_a_corpus_with_no_repeated_word_is_explained(name, message):
    with pytest.raises(ValueError, match=message):
        quick(name).fit(["bread", "goal", "comet", "oven"])


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        ("kmeans_ic", "n_trees", 0),
        ("stc2", "n_bits", "many"),
        ("self_train", "width", 0.5),
        ("sccl", "fine_tune", "false"),
        ("sccl", "recipe", "author"),
        ("rstc", "epsilon2", 0),
        ("rstc", "max_steps", 0),
        ("gmvae", "init", "ward"),
        ("fused_rstc linear", "fusion", "sum"),
    ],
)
def test_a_bad_argument_is_named(name, argument, value, planted):
    with pytest.raises(ValueError, match=f"{argument} must be"):
        quick(name, **{argument: value}).fit(planted[0])


@pytest.fixture
def made(planted, monkeypatch):
    """Each encoder that is fine-tuned, with its first embeddings. The views drop a word, and need no model."""
    made = []

    def watched(*arguments):
        encoder = load_encoder(*arguments)
        made.append((encoder, encoder.encode(planted[0])))
        return encoder

    def views(texts, *_):
        return [[" ".join(text.split()[cut]) for text in texts] for cut in (slice(1, None), slice(-1))]

    monkeypatch.setattr(contrastive, "load_encoder", watched)
    monkeypatch.setattr(contrastive, "contextual_views", views)
    return made


@pytest.mark.parametrize("name", ["sccl", "rstc"])
def test_fine_tuning_moves_the_encoder_and_reports_its_epochs(name, planted, tiny_encoder, made):
    model = quick(name, encoder=tiny_encoder, fine_tune=True, max_epochs=2).fit(planted[0])
    ((encoder, before),) = made
    assert np.abs(encoder.encode(planted[0]) - before).max() > 1e-6
    assert 1 <= model.choices_["epochs"] == len(model.choices_["changed"]) <= 2
    assert len(model.labels_) == len(planted[0])


@pytest.mark.parametrize("precision", [None, torch.float16])
@pytest.mark.parametrize("name", ["sccl", "rstc"])
def test_the_authors_recipes_fine_tune(name, precision, planted, tiny_encoder, made, monkeypatch):
    monkeypatch.setattr(features, "reduced_precision", lambda device: precision)
    monkeypatch.setattr(rstc, "_AUTHORS_REFRESHES", {2})
    model = quick(name, encoder=tiny_encoder, fine_tune=True, recipe="authors", max_steps=4).fit(planted[0])
    ((encoder, before),) = made
    assert 1e-6 < np.abs(encoder.encode(planted[0]) - before).max() < 0.1
    assert model.choices_["steps"] == 4 and len(model.labels_) == len(planted[0])


def test_the_authors_rstc_recovers_planted_clusters_and_stops_when_they_settle(planted):
    model = quick("rstc", recipe="authors", max_steps=500).fit(planted[0][:-2])
    assert clustering_accuracy(planted[1], model.labels_) >= 0.95 and model.choices_["steps"] < 500


def test_the_authors_sccl_refuses_a_frozen_encoder(planted):
    with pytest.raises(ValueError, match="fine_tune=True"):
        quick("sccl", recipe="authors").fit(planted[0])


def test_raw_vectors_are_each_texts_own_mean_state(planted, tiny_encoder, made):
    tuned = contrastive.RawTunedEncoder(planted[0][:5], tiny_encoder, "", torch.device("cpu"))
    tuned.precision = None
    found = tuned.corpus()
    alone = [
        tuned.encoder.transformer(torch.tensor([ids])).last_hidden_state[0].mean(0) for ids in tuned.tokens[0]
    ]
    np.testing.assert_allclose(found, torch.stack(alone).detach(), atol=1e-5)


def test_in_float16_a_small_gradient_survives_only_with_the_scaler(planted, tiny_encoder, made, monkeypatch):
    monkeypatch.setattr(features, "reduced_precision", lambda device: torch.float16)
    tuned = contrastive.TunedEncoder(planted[0][:5], tiny_encoder, "", torch.device("cpu"))
    for scaler, expected in ((UNSCALED, 0), (tuned.scaler, -1e-8)):
        weight = torch.zeros(1, requires_grad=True)
        descend(1e-8 * weight.half().float().sum(), torch.optim.SGD([weight], lr=1), scaler)
        assert weight.item() == pytest.approx(expected, rel=0.01)


def test_every_run_of_the_studies_has_settings_that_a_record_can_hold():
    for experiment in (experiment for study in STUDIES.values() for experiment in study):
        arguments = {name: value for name, value in experiment.arguments.items() if name != "corpus_sample"}
        settings = BASELINES[experiment.method](4, **arguments).get_params()
        assert json.loads(json.dumps(settings)) == settings
