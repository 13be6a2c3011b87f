"""Each loss against a literal loop over its equation in Li et al. (2024)."""

import math

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy

from shorttext_core.cotc.losses import (
    alignment_loss,
    categorical_kl,
    consistency_loss,
    contrastive_loss,
    cross_entropy_loss,
    info_nce,
)

N_TEXTS = 7


def random(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=shape))


@pytest.mark.parametrize("n_views", [2, 3])
@pytest.mark.parametrize("tau", [0.1, 0.5, 2.0])
def test_contrastive_loss_is_equation_4(n_views, tau):
    h = random(n_views, N_TEXTS, 5)

    def delta(u, v):
        return math.exp(u @ v / (u.norm() * v.norm()) / tau)

    expected = 0
    for i in range(N_TEXTS):
        for j in range(1, n_views):
            positive = delta(h[0, i], h[j, i])
            negatives = sum(delta(h[0, i], h[m, k]) for k in range(N_TEXTS) if k != i for m in (0, j))
            expected -= math.log(positive / (positive + negatives)) / N_TEXTS
    assert contrastive_loss(list(h), tau).item() == pytest.approx(expected)


def test_info_nce_of_identical_texts_is_the_log_of_the_number_of_candidates():
    h = torch.ones(N_TEXTS, 3)
    assert info_nce(h, h, 0.5).tolist() == pytest.approx([math.log(2 * N_TEXTS - 1)] * N_TEXTS)


def test_info_nce_of_one_text_is_zero():
    assert info_nce(random(1, 3), random(1, 3, seed=1), 0.5).tolist() == [0]


def test_info_nce_ignores_lengths_and_has_the_right_gradient():
    anchors, positives = random(2, N_TEXTS, 4)
    stretched = anchors * random(N_TEXTS, 1, seed=1).exp()
    torch.testing.assert_close(info_nce(stretched, 3 * positives, 0.5), info_nce(anchors, positives, 0.5))
    inputs = anchors.clone().requires_grad_(), positives.clone().requires_grad_()
    assert torch.autograd.gradcheck(lambda a, b: info_nce(a, b, 0.5), inputs)


def test_cross_entropy_loss_is_equation_7():
    logits, labels = random(3, N_TEXTS, 4), torch.arange(N_TEXTS) % 4
    terms = [math.log(softmax(logits[m, i].numpy())[labels[i]]) for i in range(N_TEXTS) for m in range(3)]
    assert cross_entropy_loss(list(logits), labels).item() == pytest.approx(-sum(terms) / N_TEXTS)


def test_consistency_loss_is_equation_8():
    logits = random(4, N_TEXTS, 5)
    p = softmax(logits.numpy(), axis=-1)
    expected = sum(entropy(p[0, i], p[m, i]) for i in range(N_TEXTS) for m in (1, 2, 3)) / N_TEXTS
    assert consistency_loss(logits[0], list(logits[1:])).item() == pytest.approx(expected)


def test_alignment_loss_is_equation_9_and_teaches_both_modules():
    logits = random(2, N_TEXTS, 5).requires_grad_()
    p_b, p_t = softmax(logits.detach().numpy(), axis=-1)
    loss = alignment_loss(*logits)
    assert loss.item() == pytest.approx(np.mean([entropy(p_b[i], p_t[i]) for i in range(N_TEXTS)]))

    loss.backward()
    towards_tfidf = p_b * (np.log(p_b / p_t) - entropy(p_b, p_t, axis=1)[:, None])
    np.testing.assert_allclose(logits.grad * N_TEXTS, [towards_tfidf, p_t - p_b], atol=1e-12)


def test_kl_is_zero_for_shifted_logits_and_finite_for_extreme_ones():
    logits = random(N_TEXTS, 4)
    assert categorical_kl(logits, logits + 5).abs().max() < 1e-12
    extreme = torch.tensor([[1e4, -1e4]], requires_grad=True)
    kl = categorical_kl(extreme, -extreme)
    assert kl.item() == pytest.approx(2e4)
    assert torch.autograd.grad(kl, extreme)[0].isfinite().all()
