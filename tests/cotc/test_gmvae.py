import math

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.integrate import quad
from scipy.special import expit, log_softmax, rel_entr
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal, kl_divergence
from torch.testing import assert_close

from shorttext_core._runtime import seeded
from shorttext_core.cotc.gmvae import (
    GMVAE,
    GaussianMixturePrior,
    Posterior,
    batch_graph_loss,
    graph_loss,
    negative_elbo,
    unified_negative_elbo,
)


@pytest.fixture(autouse=True)
def fixed_seed():
    with seeded(0):
        yield


def random(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def random_prior(n_clusters=3, latent_size=4):
    prior = GaussianMixturePrior(n_clusters, latent_size).double().requires_grad_(False)
    prior.weight_logits.normal_()
    prior.log_variances.normal_(std=0.4)
    return prior


def random_posterior(n_texts=6, latent_size=4):
    return Posterior(random(n_texts, latent_size), 0.5 * random(n_texts, latent_size) - 1)


def gaussian(mean, log_variance):
    return Independent(Normal(mean, (log_variance / 2).exp()), 1)


def repeated(posterior, times):
    return Posterior(*(part.expand(times, -1) for part in posterior))


@pytest.fixture
def tfidf():
    """Its first, middle and last texts have no word."""
    weights = torch.rand(7, 12, dtype=torch.float64) * (torch.rand(7, 12) < 0.4)
    weights[[0, 3, 6]] = 0
    return weights


def test_posterior_entropy_and_kl_match_torch_distributions():
    posterior = random_posterior()
    standard = gaussian(torch.zeros(4), torch.zeros(4))
    assert_close(posterior.entropy(), gaussian(*posterior).entropy())
    assert_close(posterior.kl_to_standard_normal(), kl_divergence(gaussian(*posterior), standard))


def test_posterior_samples_are_independent_with_the_right_moments():
    posterior = random_posterior(1)
    samples = repeated(posterior, 50_000).sample()
    assert_close(samples.mean(dim=0), posterior.mean[0], atol=0.02, rtol=0)
    assert_close(samples.T.cov(), posterior.log_variance[0].exp().diag(), atol=0.02, rtol=0)


def test_prior_matches_scipy_and_torch_distributions():
    prior, h = random_prior(), random(6, 4)
    densities = [
        stats.multivariate_normal(mean, np.diag(log_variance.exp())).pdf(h)
        for mean, log_variance in zip(prior.means, prior.log_variances, strict=True)
    ]
    joint = prior.weight_logits.softmax(dim=0) * torch.tensor(np.transpose(densities))
    assert_close(prior.log_joint(h), joint.log())
    assert_close(prior.log_responsibilities(h).exp(), joint / joint.sum(dim=1, keepdim=True))
    components = gaussian(prior.means, prior.log_variances)
    mixture = MixtureSameFamily(Categorical(logits=prior.weight_logits), components)
    assert_close(prior.log_joint(h).logsumexp(dim=1), mixture.log_prob(h))


def test_start_from_matches_moments_and_survives_an_empty_cluster():
    labels = torch.tensor([0] * 3000 + [1] * 1000)
    means = 0.5 * random(4000, 2) + torch.tensor([[-2.0, 0], [2, 1]])[labels]
    prior = random_prior(3, 2)
    prior.start_from(Posterior(means, torch.full_like(means, math.log(0.75))), labels)
    assert_close(prior.means[:2].float(), torch.tensor([[-2.0, 0], [2, 1]]), atol=0.06, rtol=0)
    assert_close(prior.log_variances[:2].exp().float(), torch.ones(2, 2), atol=0.06, rtol=0)
    assert prior.weight_logits.softmax(dim=0).tolist() == pytest.approx([0.75, 0.25, 0], abs=1e-3)
    assert_close(prior.means[2], means.mean(dim=0))
    assert prior.log_joint(means).isfinite().all()


@pytest.mark.parametrize("separate_towers", [False, True])
def test_sparse_and_dense_input_both_equal_an_ordinary_network(tfidf, separate_towers):
    model = GMVAE(12, 3, hidden_size=8, latent_size=4, mean_bound=2, separate_towers=separate_towers).double()
    model.hidden_bias.data.normal_()
    hidden = (tfidf @ model.word_weights + model.hidden_bias).relu()
    expected = 2 * torch.tanh(model.to_mean(hidden[:, :8]) / 2), model.to_log_variance(hidden[:, -8:])
    expected_gradient = torch.autograd.grad(sum(expected).sum(), model.word_weights)
    for form in [tfidf, tfidf.to_sparse()]:
        posterior = model.encode(form)
        assert_close(tuple(posterior), expected)
        assert_close(torch.autograd.grad(sum(posterior).sum(), model.word_weights), expected_gradient)


def test_a_batch_without_any_word_is_encoded_and_costs_nothing():
    model, nothing = GMVAE(12, 3, hidden_size=8, latent_size=4), torch.zeros(2, 12)
    mean = model.encode(nothing).mean
    assert_close(mean, 3 * torch.tanh(model.to_mean.bias / 3).expand(2, 4))
    assert model.word_loss(mean, nothing).tolist() == [0, 0]


def test_word_loss_is_equation_48_whatever_the_weights(tfidf):
    model, h = GMVAE(12, 3, latent_size=4).double().requires_grad_(False), random(7, 4)
    log_p = log_softmax((h @ model.decoder.weight.T + model.decoder.bias).numpy(), axis=1)
    expected = [-sum(log_p[i, w] for w in range(12) if tfidf[i, w] > 0) for i in range(7)]
    for form in [tfidf, tfidf.to_sparse(), tfidf**3]:
        assert model.word_loss(h, form).tolist() == pytest.approx(expected)


def test_word_relevance_is_the_rise_in_each_logit_at_a_centre():
    model = GMVAE(12, 3, latent_size=4)
    assert_close(model.word_relevance(), model.decoder(model.prior.means) - model.decoder(torch.zeros(4)))


def delta(u, v, tau=0.5):
    return math.exp(torch.cosine_similarity(u, v, dim=0) / tau)


def test_graph_loss_is_equation_49():
    h, neighbours = random(6, 4), (torch.arange(6)[:, None] + torch.tensor([1, 3])) % 6
    totals = [sum(delta(h[i], h[k]) for k in range(6) if k != i) for i in range(6)]
    expected = [-sum(math.log(delta(h[i], h[j]) / totals[i]) for j in neighbours[i]) for i in range(6)]
    assert graph_loss(h, neighbours, 0.5).tolist() == pytest.approx(expected)
    assert torch.autograd.gradcheck(lambda x: graph_loss(x, neighbours, 0.5), h.requires_grad_())


def test_batch_graph_loss_is_equation_49_on_the_batch_with_one_neighbour_counted_l_times():
    h, neighbour_h = random(2, 5, 4)
    partners = (torch.arange(10)[:, None].expand(10, 3) + 5) % 10
    exact = graph_loss(torch.cat([h, neighbour_h]), partners, 0.5)[:5]
    assert_close(batch_graph_loss(h, neighbour_h, 0.5, n_neighbours=3), exact)


def test_unified_elbo_is_reconstruction_plus_two_closed_form_kls():
    prior, posterior, logits, reconstruction = random_prior(), random_posterior(), random(6, 3), random(6)
    q_c, q_h = Categorical(logits=logits), gaussian(posterior.mean[:, None], posterior.log_variance[:, None])
    to_components = kl_divergence(q_h, gaussian(prior.means, prior.log_variances))
    to_weights = kl_divergence(q_c, Categorical(logits=prior.weight_logits))
    expected = reconstruction + (q_c.probs * to_components).sum(dim=1) + to_weights
    assert_close(unified_negative_elbo(reconstruction, posterior, logits, prior), expected)


@pytest.mark.parametrize("n_clusters", [1, 2, 9])
def test_the_elbos_differ_by_the_alignment_draw_by_draw(n_clusters):
    prior, posterior, logits = random_prior(n_clusters), random_posterior(), random(6, n_clusters)
    h, reconstruction = posterior.sample(), random(6)
    alignment = kl_divergence(Categorical(logits=logits), Categorical(logits=prior.log_joint(h)))
    assert_close(
        unified_negative_elbo(reconstruction, posterior, logits, prior, h=h),
        negative_elbo(reconstruction, posterior, h, prior) + alignment,
    )


@pytest.mark.parametrize("seed", range(5))
def test_elbos_evidence_and_jensen_gap_by_quadrature(seed):
    """One latent dimension and the likelihood N(1; h, 1), so that the evidence has a closed form."""
    torch.manual_seed(seed)
    prior, posterior, logits = random_prior(3, 1), random_posterior(1, 1), random(1, 3)
    weights, p_b = prior.weight_logits.softmax(dim=0).numpy(), logits.softmax(dim=1)[0].numpy()
    centres, variances = prior.means[:, 0].numpy(), prior.log_variances[:, 0].exp().numpy()
    q = stats.norm(posterior.mean.item(), math.exp(posterior.log_variance.item() / 2))
    nodes, mass = np.polynomial.hermite_e.hermegauss(120)
    h, mass = q.mean() + q.std() * nodes[:, None], mass / mass.sum()
    joint = weights * stats.norm.pdf(h, centres, variances**0.5)
    responsibilities = joint / joint.sum(axis=1, keepdims=True)
    reconstruction = -stats.norm.logpdf(1, h[:, 0])

    arguments = torch.tensor(reconstruction), repeated(posterior, len(h))
    old = mass @ negative_elbo(*arguments, torch.tensor(h), prior).numpy()
    new = mass @ unified_negative_elbo(*arguments, logits, prior).numpy()
    assert old == pytest.approx(mass @ (reconstruction + q.logpdf(h[:, 0]) - np.log(joint.sum(axis=1))))
    assert old > -math.log(weights @ stats.norm.pdf(1, centres, (variances + 1) ** 0.5))

    p_t = mass @ responsibilities
    jensen_gap = p_b @ (np.log(p_t) - mass @ np.log(responsibilities))
    assert jensen_gap > 1e-4
    assert new - old - rel_entr(p_b, p_t).sum() == pytest.approx(jensen_gap, abs=1e-9)


def test_gradient_reaches_the_encoder_logits_and_vanishes_at_the_closed_form_optimum():
    prior, posterior, logits = random_prior(), random_posterior(), random(6, 3).requires_grad_()

    def gradient(logits, **options):
        loss = unified_negative_elbo(torch.zeros(6), posterior, logits, prior, **options)
        return torch.autograd.grad(loss.sum(), logits)[0]

    best = prior.log_joint(posterior.mean, posterior.log_variance.exp())
    p, excess = logits.softmax(dim=1), logits.log_softmax(dim=1) - best
    assert_close(gradient(logits), p * (excess - (p * excess).sum(dim=1, keepdim=True)))
    assert gradient(best.clone().requires_grad_()).abs().max() < 1e-12
    assert (gradient(logits, gumbel_temperature=0.5).abs().sum(dim=1) > 0).all()


@pytest.mark.parametrize(("temperature", "is_biased"), [(0.01, False), (0.5, True), (2.0, True)])
def test_gumbel_estimate_has_the_bias_that_quadrature_predicts(temperature, is_biased):
    """With two clusters, the difference of the two Gumbel draws is logistic."""
    prior, posterior, logits = random_prior(2), random_posterior(1), torch.tensor([[1.5, 0.0]]).double()
    prior.means[1] += 3
    arguments = torch.zeros(1), repeated(posterior, 100_000), logits.expand(100_000, 2), prior
    draws = unified_negative_elbo(*arguments, gumbel_temperature=temperature)
    exact = unified_negative_elbo(torch.zeros(1), posterior, logits, prior).item()

    def weighted(x):
        return expit((1.5 + x) / temperature) * expit(x) * expit(-x)

    first_weight = quad(weighted, -40, 40, points=[-1.6, -1.5, -1.4])[0]
    terms = (logits.log_softmax(dim=1) - prior.log_joint(posterior.mean, posterior.log_variance.exp()))[0]
    bias = (first_weight - expit(1.5)) * (terms[0] - terms[1]).item()
    margin = 4 * draws.std().item() / math.sqrt(len(draws))
    assert draws.mean().item() == pytest.approx(exact + bias, abs=margin)
    assert (abs(draws.mean().item() - exact) > margin) == is_biased
