from types import SimpleNamespace

import torch

from shorttext_core.cotc.descent import Descent
from shorttext_core.cotc.network import Network
from shorttext_core.cotc.settings import Settings


def descent_in(precision):
    network = Network(4, 6, 2, "small")
    return network, Descent(network, Settings(), SimpleNamespace(precision=precision, parameters=list))


def encoder_loss(network):
    return network.heads(torch.ones(3, 4))[1].square().mean()


def test_in_float16_a_module_that_the_loss_does_not_reach_stays_still():
    network, descent = descent_in(torch.float16)
    heads, words = network.heads.cluster[0].weight.clone(), network.vae.word_weights.clone()
    for optimiser in descent.optimisers:
        descent.step(encoder_loss(network), [optimiser])
    assert not torch.equal(heads, network.heads.cluster[0].weight)
    assert torch.equal(words, network.vae.word_weights)


def test_a_state_saved_in_bfloat16_resumes_in_float16():
    network, first = descent_in(torch.bfloat16)
    first.step(encoder_loss(network), first.optimisers)
    network, second = descent_in(torch.float16)
    second.load_state_dict(first.state_dict())
    second.step(encoder_loss(network), second.optimisers)
    assert second.optimisers[0].state[network.heads.cluster[0].weight]["step"] == 2
