import numpy as np
import pytest
import torch
from scipy import sparse
from torch.distributions import Normal, kl_divergence

from shorttext_core.lcsntm.network import TopicNetwork, drop, gaussian_kl, laplace_prior, normalised_logits
from shorttext_core.lcsntm.training import as_bags


@pytest.fixture(autouse=True, params=range(3))
def seed(request):
    torch.manual_seed(request.param)


def test_the_laplace_prior_has_the_mode_and_curvature_of_the_dirichlet():
    alpha = 0.2 + 3 * torch.rand(5, dtype=torch.float64)
    mean, variance = laplace_prior(alpha)

    def log_density(z):
        return (alpha * z.log_softmax(dim=0)).sum()

    assert torch.autograd.functional.jacobian(log_density, mean).abs().max() < 1e-12
    covariance = torch.linalg.pinv(-torch.autograd.functional.hessian(log_density, mean), atol=1e-9)
    torch.testing.assert_close(variance, covariance.diag())


def test_kl_agrees_with_torch():
    (mean, log_variance), (prior_mean, prior_log_variance) = torch.randn(2, 6, 4), torch.randn(2, 4)
    q, p = Normal(mean, (log_variance / 2).exp()), Normal(prior_mean, (prior_log_variance / 2).exp())
    ours = gaussian_kl(mean, log_variance, prior_mean, prior_log_variance)
    torch.testing.assert_close(ours, kl_divergence(q, p).sum(dim=1))


def test_the_decoder_is_batch_norm_then_softmax_in_value_and_gradient():
    theta = torch.randn(9, 4, dtype=torch.float64).softmax(dim=1).requires_grad_()
    beta = torch.randn(4, 7, dtype=torch.float64, requires_grad=True)
    shift = (1000 * torch.rand(7, dtype=torch.float64)).requires_grad_()
    counts = torch.poisson(torch.full((9, 7), 0.5)).index_fill(0, torch.tensor([0, 8]), 0)
    bags = as_bags(sparse.csr_matrix(counts.numpy()))
    for added in (shift, shift / 1000):
        logits = normalised_logits(theta, beta).shifted(added)
        ours = logits.log_likelihood(bags._replace(counts=bags.counts.double()))
        normalised = torch.nn.BatchNorm1d(7, affine=False).double()(theta @ beta)
        plain = (counts * (normalised + added).log_softmax(dim=1)).sum(dim=1)
        torch.testing.assert_close(ours, plain)
        gradients = [
            torch.autograd.grad(value.sum(), (theta, beta, shift), retain_graph=True)
            for value in (ours, plain)
        ]
        torch.testing.assert_close(*gradients)


def test_dropout_hides_its_share_and_keeps_the_mean():
    dropped = drop(ones := torch.ones(20_000), 0.6, training=True)
    assert dropped.unique().tolist() == pytest.approx([0, 2.5]) and abs(dropped.mean() - 1) < 0.04
    assert torch.equal(drop(ones, 0.6, training=False), ones)


def test_the_projection_to_the_vocabulary_folds_into_one_layer():
    wide, narrow = (TopicNetwork(11, 5, 3, project_embedding=project).eval() for project in (True, False))
    first, second = wide.embedding_layer
    folded = {
        "embedding_layer.0.weight": second.weight @ first.weight,
        "embedding_layer.0.bias": second(first.bias),
    }
    narrow.load_state_dict({name: folded.get(name, wide.state_dict()[name]) for name in narrow.state_dict()})
    inputs = as_bags(sparse.csr_matrix(np.eye(4, 11))), torch.randn(4, 5)
    torch.testing.assert_close(narrow.encode(*inputs), wide.encode(*inputs))


@pytest.mark.parametrize("separate", [True, False])
def test_separate_networks_share_no_weight_between_the_mean_and_the_variance(separate):
    network = TopicNetwork(11, 5, 3, separate_networks=separate).eval()
    outputs = network.encode(as_bags(sparse.csr_matrix(np.eye(4, 11))), torch.randn(4, 5))
    weights = list(network.parameters())
    of_mean, of_variance = (
        [g is not None for g in torch.autograd.grad(out.sum(), weights, allow_unused=True, retain_graph=True)]
        for out in outputs
    )
    assert outputs[0].shape == outputs[1].shape == (4, 3) and sum(of_mean) == sum(of_variance) == 7
    assert np.logical_and(of_mean, of_variance).any() != separate
