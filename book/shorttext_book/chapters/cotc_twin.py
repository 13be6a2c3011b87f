"""The package's ``paper`` preset with the weights of chapter 5's networks, so that the two can be compared."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from shorttext_core.cotc.network import Network


def _counterparts(page: Any, twin: Any) -> Iterator[tuple[list[Tensor], Tensor]]:
    """Each weight of the package's network, after the page's weights that it holds."""
    vae = twin.vae
    layers = [
        (page.f, twin.heads.projection),
        (page.g, twin.heads.cluster),
        (page.mu[2], vae.to_mean),
        (page.log_var[2], vae.to_log_variance),
        (page.decoder, vae.decoder),
    ]
    for ours, theirs in layers:
        yield from (([one], other) for one, other in zip(ours.parameters(), theirs.parameters(), strict=True))
    yield [page.mu[0].weight, page.log_var[0].weight], vae.word_weights
    yield [page.mu[0].bias, page.log_var[0].bias], vae.hidden_bias
    yield [page.log_pi], vae.prior.weight_logits
    yield [page.mu_c], vae.prior.means
    yield [page.log_var_c], vae.prior.log_variances


def _joined(parts: list[Tensor]) -> Tensor:
    """The package stores the first layers of the mean and the variance as one, with a row for each word."""
    return parts[0] if len(parts) == 1 else torch.cat(parts).t()


@torch.no_grad()
def twin_of(page: Any) -> Network:
    twin = Network(page.encoder.size, page.decoder.out_features, len(page.log_pi), "paper")
    for ours, theirs in _counterparts(page, twin):
        theirs.copy_(_joined(ours))
    return twin


def switch_off_dropout(*modules: nn.Module) -> None:
    """In a way that lasts, since the package puts a module in training mode before each step."""
    for module in modules:
        for layer in module.modules():
            if isinstance(layer, nn.Dropout):
                layer.p = 0.0


def gradients(page: Any, twin: Network, page_loss: Tensor, twin_loss: Tensor) -> tuple[Tensor, Tensor]:
    """Each loss's gradient as one long vector, in one order: the shared encoder's weights, and then the rest."""
    encoder, pairs = list(page.encoder.parameters()), list(_counterparts(page, twin))
    by_page = dict(zip(page.parameters(), _gradient(page_loss, list(page.parameters())), strict=True))
    ours = [by_page[weight] for weight in encoder]
    ours += [_joined([by_page[weight] for weight in weights]) for weights, _ in pairs]
    theirs = _gradient(twin_loss, encoder + [weight for _, weight in pairs])
    return torch.cat([one.flatten() for one in ours]), torch.cat([one.flatten() for one in theirs])


def _gradient(loss: Tensor, weights: list[Tensor]) -> tuple[Tensor, ...]:
    # BERT has a pooling layer that a mean over tokens never uses.
    return torch.autograd.grad(loss, weights, materialize_grads=True)
