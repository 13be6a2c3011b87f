import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from shorttext_core import COTC
from shorttext_core.cotc import loop
from shorttext_core.cotc.descent import Descent
from shorttext_core.cotc.features import FineTunedFeatures, FrozenFeatures
from shorttext_core.cotc.network import Network
from shorttext_core.cotc.settings import resolve_settings
from shorttext_core.graphs.neighbours import nearest_neighbours
from shorttext_core.text.augmentation import contextual_views
from shorttext_core.text.encoders import SentenceEncoder
from shorttext_core.text.words import Vocabulary

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def texts(four_topics):
    return four_topics[0][::3]


def started(texts, features, preset="fast", **settings):
    torch.manual_seed(0)
    settings = resolve_settings(preset, {"head_steps": 3, "min_steps_per_epoch": 2, **settings})
    tfidf, embeddings = Vocabulary.from_texts(texts).tfidf(texts), features.corpus()
    network = Network(embeddings.shape[1], tfidf.shape[1], 4, settings.architecture)
    training = loop.CoTraining(network, tfidf, settings, seed=0)
    training.start_from(np.arange(len(texts)) % 4, features, nearest_neighbours(embeddings, 3)[0])
    return training


@pytest.fixture
def frozen(texts):
    return FrozenFeatures(np.random.default_rng(0).normal(size=(len(texts), 8)).astype(np.float32), CPU)


@pytest.mark.parametrize(("objective", "reaches"), [("unified", True), ("joint", False)])
def test_gradient_reaches_the_encoder_from_the_unified_elbo_only(texts, tiny_encoder, objective, reaches):
    encoder = SentenceEncoder(tiny_encoder, 32)
    features = FineTunedFeatures(encoder, texts, [texts, texts])
    training = started(texts, features, "paper", objective=objective)
    encoder.zero_grad()
    training.loss_terms(features, np.arange(len(texts)))["elbo"].backward()
    gradient = encoder.transformer.embeddings.word_embeddings.weight.grad
    assert (gradient is not None and bool(gradient.abs().sum() > 0)) == reaches


@pytest.mark.parametrize(("preset", "is_ours"), [("fast", True), ("paper", False)])
def test_the_papers_start_trains_the_cluster_head_alone_and_uses_no_statistics(
    texts, frozen, preset, is_ours
):
    early, late = (started(texts, frozen, preset, head_steps=n).network.heads for n in (1, 3))
    assert not torch.equal(early.cluster[-1].weight, late.cluster[-1].weight)
    assert torch.equal(early.projection[-1].weight, late.projection[-1].weight) != is_ours
    assert bool(late.centre.any()) == is_ours


@pytest.mark.parametrize("preset", ["paper", "full"])
def test_fine_tuning_moves_the_encoder_and_is_saved(texts, tiny_encoder, preset, tmp_path):
    brief = {"vae_epochs": 1, "head_steps": 3, "fine_tune_epochs": 2, "min_steps_per_epoch": 1}
    settings = {**brief, "augmenter": tiny_encoder}
    model = COTC(3, preset=preset, encoder=tiny_encoder, settings=settings, verbose=False, random_state=0)
    model.fit(texts).save(tmp_path)
    before = SentenceEncoder(tiny_encoder, 32).transformer.encoder.state_dict()
    after = SentenceEncoder(tmp_path / "encoder", 32).transformer.encoder.state_dict()
    assert not torch.equal(before["layer.0.output.dense.weight"], after["layer.0.output.dense.weight"])
    assert ("frozen" in set(model.history_["stage"])) == (preset == "full")
    assert np.array_equal(COTC.load(tmp_path).predict(texts), model.labels_)


def test_contextual_views_change_a_few_words_and_are_made_once(texts, tiny_encoder, monkeypatch):
    views = contextual_views(texts, tiny_encoder, CPU)
    assert len(views) == 2 and views[0] != views[1]
    kept = [
        np.mean([word in view for word in text.lower().split() if word.isalpha()])
        for text, view in zip(texts, views[0], strict=True)
    ]
    assert 0.7 < np.mean(kept) < 0.99
    monkeypatch.setitem(__import__("sys").modules, "nlpaug.augmenter.word", None)
    assert contextual_views(texts, tiny_encoder, CPU) == views


def test_the_joint_loss_is_equation_19(texts, frozen):
    training = started(texts, frozen, objective="joint", elbo_weight=0.3, alignment_weight=2.0)
    terms = training.loss_terms(frozen, np.arange(len(texts)))
    cluster = terms["cross_entropy"] + terms["consistency"]
    expected = terms["contrastive"] + cluster + 0.3 * (terms["elbo"] + 2 * terms["alignment"])
    torch.testing.assert_close(training.total_loss(terms), expected)


@pytest.mark.parametrize(
    ("objective", "expected"),
    [("alternating", [(True, False), (False, True)] * 2), ("joint", [(True, True)] * 2)],
)
def test_which_modules_move_at_each_step(texts, frozen, objective, expected, monkeypatch):
    training, moved = started(texts, frozen, objective=objective), []
    weights, step = (
        [training.network.heads.cluster[0].weight, training.network.vae.decoder.weight],
        Descent.step,
    )

    def watched(*arguments):
        before = [weight.clone() for weight in weights]
        step(*arguments)
        moved.append(tuple(not torch.equal(*pair) for pair in zip(before, weights, strict=True)))

    monkeypatch.setattr(Descent, "step", watched)
    training.train("frozen", frozen, 1, 0.1)
    assert moved == expected


def test_graphs_and_labels_are_refreshed_densely_at_first(texts, frozen, monkeypatch):
    steps = sorted(loop.refresh_steps(1000, 10))
    assert steps[0] == 0 and len(steps) == 10 and (np.diff(steps, 2) > 0).all()
    calls = []
    for name in ("adaptive_transport", "neighbour_graph"):
        real = getattr(loop, name)
        monkeypatch.setattr(
            loop, name, lambda *a, name=name, real=real, **k: calls.append(name) or real(*a, **k)
        )
    started(texts, frozen, tolerance=0, label_refreshes=4, graph_refreshes=3).train("frozen", frozen, 10, 0.1)
    assert (calls.count("adaptive_transport"), calls.count("neighbour_graph")) == (4, 2 * 3)


@pytest.mark.parametrize(("tolerance", "n_epochs"), [(0, 4), (1.1, 1)])
def test_training_stops_when_few_texts_change_cluster(texts, frozen, tolerance, n_epochs):
    training = started(texts, frozen, tolerance=tolerance)
    training.train("frozen", frozen, 4, 0.1)
    assert len(training.history) == n_epochs


def test_without_exchange_no_neighbour_reaches_the_encoder_module(texts, frozen):
    def losses(exchange, graph):
        training = started(texts, frozen, exchange_graphs=exchange)
        training.tfidf_graph = np.full_like(training.tfidf_graph, graph)
        return float(training.loss_terms(frozen, np.arange(len(texts)))["contrastive"].detach())

    assert losses(False, 0) == losses(False, 1) and losses(True, 0) != losses(True, 1)


def test_pseudo_labels_are_the_rows_of_the_plan(texts, frozen):
    training = started(texts, frozen)
    log_p = torch.randn(len(texts), 4).add(torch.tensor([2, 0, 0, 0])).log_softmax(dim=1).numpy()
    training._refresh_pseudo_labels(log_p, 1.0)
    plan = loop.adaptive_transport(np.exp(log_p), 0.1, 1.0).plan
    assert np.array_equal(training.pseudo_labels, plan.argmax(axis=1))
    assert not np.array_equal(training.pseudo_labels, log_p.argmax(axis=1))


class Waits(TorchDispatchMode):
    """Lists the operations that, on a GPU, would make the host wait for a result."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.__name__.partition(".")[0]
        by_mask = name in ("index", "index_put", "index_put_") and any(
            index is not None and index.dtype == torch.bool for index in args[1]
        )
        if by_mask or name in (
            "_local_scalar_dense",
            "is_nonzero",
            "nonzero",
            "masked_select",
            "equal",
            "_coalesce",
        ):
            self.seen.append(name)
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize(("objective", "precision"), [("unified", torch.float16), ("joint", torch.bfloat16)])
def test_a_step_in_mixed_precision_learns_and_never_waits(texts, tiny_encoder, objective, precision):
    features = FineTunedFeatures(SentenceEncoder(tiny_encoder, 32), texts, [texts, texts])
    training = started(texts, features, objective=objective, head_steps=1)
    features.precision, layer = precision, features.encoder.transformer.encoder.layer[0].output.dense
    descent, before, types = (
        Descent(training.network, training.settings, features),
        layer.weight.clone(),
        set(),
    )
    layer.register_forward_hook(lambda _, __, output: types.add(output.dtype))
    with Waits() as waits:
        loss = training.step(features, descent)["loss"]
        during_the_step = list(waits.seen)
        float(loss)
    assert not during_the_step and waits.seen
    assert types == {precision} and loss.dtype == torch.float32
    assert descent.scaler.is_enabled() == (precision == torch.float16)
    assert layer.weight.isfinite().all() and not torch.equal(before, layer.weight)
