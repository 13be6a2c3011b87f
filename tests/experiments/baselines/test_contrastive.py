"""The objectives of SCCL, Self-Train, RSTC and its fusions, against sums written out term by term."""

import numpy as np
import pytest
import torch
from scipy import sparse, stats
from scipy.special import log_softmax

from shorttext_book.experiments.baselines.contrastive import until_settled
from shorttext_book.experiments.baselines.fusion import HeadsOnTableAndWords
from shorttext_book.experiments.baselines.rstc import (
    AuthorsSelfLabelling,
    HeadsOnTable,
    SelfLabelling,
    k_means_start,
    rstc_loss,
)
from shorttext_book.experiments.baselines.sccl import sccl_loss, view_consistency


def twin_loss(projections, temperature):
    views = [view / np.linalg.norm(view) for view in np.concatenate(projections)]
    total = 0
    for i, view in enumerate(views):
        shares = {j: np.exp(view @ other / temperature) for j, other in enumerate(views) if j != i}
        total -= np.log(shares[(i + len(views) // 2) % len(views)] / sum(shares.values()))
    return total / len(views)


def test_sccl_loss():
    random = np.random.default_rng(0)
    points, projections, centres = (random.normal(size=shape) for shape in [(6, 4), (2, 6, 5), (3, 4)])
    p = stats.t.pdf(np.linalg.norm(points[:, None] - centres, axis=2), df=1)
    p /= p.sum(axis=1, keepdims=True)
    # SciPy normalises each row of the target itself.
    divergence = stats.entropy(p**2 / p.sum(axis=0), p, axis=1).mean()
    found = sccl_loss(*map(torch.from_numpy, (points, projections, centres)))
    assert found.item() == pytest.approx(divergence + 10 * twin_loss(projections, 0.5), abs=1e-9)


def test_sccls_consistency_between_a_text_and_its_views():
    random = np.random.default_rng(0)
    versions, centres = random.normal(size=(3, 6, 4)), random.normal(size=(3, 4))
    p = stats.t.pdf(np.linalg.norm(versions[:, :, None] - centres, axis=3), df=1)
    expected = sum(stats.entropy(p[0], view, axis=1).mean() for view in p[1:])
    assert view_consistency(*map(torch.from_numpy, (versions, centres))).item() == pytest.approx(expected)


def test_the_authors_rstc_first_relabels_after_41_steps_and_with_dropout_on(monkeypatch):
    torch.manual_seed(0)
    network = HeadsOnTable(torch.randn(30, 8).numpy(), 2, "paper")
    training, seen = AuthorsSelfLabelling(network, np.arange(30) % 2, 1e-3, 0.1, 0), []

    def relabel(logits):
        steps = training.optimiser.state[network.heads.cluster[-1].weight]["step"]
        seen.append((int(steps), torch.allclose(logits, network.logits())))

    monkeypatch.setattr(training, "relabel", relabel)
    training.train(None, 50)
    assert seen == [(41, False), (49, False)]


def test_rstc_loss():
    random = np.random.default_rng(0)
    projections, logits, labels = (
        random.normal(size=(2, 6, 5)),
        random.normal(size=(2, 6, 3)),
        np.arange(6) % 3,
    )
    class_wise = -log_softmax(logits, axis=2)[:, range(6), labels].sum() / 6
    found = rstc_loss(*map(torch.from_numpy, (projections, logits, labels)))
    assert found.item() == pytest.approx(class_wise + 10 * twin_loss(projections, 1), abs=1e-9)


@pytest.mark.parametrize(("epsilon2", "sizes"), [(1e-3, [10, 50]), (1e3, [30, 30])])
def test_rstc_keeps_or_evens_the_sizes_as_epsilon2_says(epsilon2, sizes):
    torch.manual_seed(0)
    vectors = (torch.randn(60, 8) + 4 * (torch.arange(60) < 10)[:, None]).numpy()
    training = SelfLabelling(HeadsOnTable(vectors, 2), k_means_start(vectors, 2, 0), 1e-3, epsilon2, 0)
    training.relabel()
    assert sorted(training.pseudo_labels.bincount().tolist()) == pytest.approx(sizes, abs=2)


def test_sparse_concatenation_is_the_dense_one():
    torch.manual_seed(0)
    b, t = torch.randn(7, 4), torch.rand(7, 9) * (torch.rand(7, 9) < 0.3)
    t[-1] = 0
    network = HeadsOnTableAndWords(b.numpy(), sparse.csr_matrix(t.numpy()), 3)
    heads, first = network.heads, network.heads.adapter[0]
    weights = torch.cat([first.weight.T, network.word_weights])
    hidden = (torch.cat([b - heads.centre, t], dim=1) / heads.scale @ weights + first.bias).relu()
    torch.testing.assert_close(network.logits(), heads.cluster(hidden))


@pytest.mark.parametrize(("max_epochs", "changed"), [(25, [0.05, 0.01, 0.005]), (2, [0.05, 0.01])])
def test_training_stops_below_one_percent_or_at_the_limit(max_epochs, changed):
    epochs = [np.arange(200) < n for n in (10, 12, 13, 100)]
    labels, found = until_settled(np.zeros(200, dtype=bool), iter(epochs).__next__, 100, max_epochs)
    assert found == changed and labels is epochs[len(changed) - 1]


def test_short_epochs_are_judged_fifty_steps_at_a_time():
    epochs = [np.arange(200) < n for n in (1, 2, 3, 4, 4, 4, 100)]
    labels, found = until_settled(np.zeros(200, dtype=bool), iter(epochs).__next__, 20, 25)
    assert found == [0.005, 0.01, 0.015, 0.015, 0.01, 0.005] and labels is epochs[5]
