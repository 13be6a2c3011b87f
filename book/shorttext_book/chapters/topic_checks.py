"""Chapter 8's check that its one-page model and the package's network are the same function."""

from typing import Any

import torch
from scipy import sparse

from shorttext_core.lcsntm.network import TopicNetwork
from shorttext_core.lcsntm.training import as_bags


def assert_same_as_package(ours: Any, counts: sparse.csr_matrix, b: torch.Tensor, seed: int) -> None:
    """Give ``ours``, a ``TopicModel`` without dropout, the package's weights. Compare losses and gradients."""
    n_topics, n_words = ours.beta.shape
    theirs: Any = TopicNetwork(n_words, b.shape[1], n_topics, separate_networks=True, dropout=0.0)
    ours.beta = theirs.beta
    for network, source in [(ours.to_mu, theirs), (ours.to_log_sigma2, theirs.variance_network)]:
        on_embedding = source.embedding_layer[0]
        network[0].weight.data = torch.cat([source.word_weights.T, on_embedding.weight], dim=1).data
        network[0].bias = on_embedding.bias
        network[2], network[5] = source.hidden_layer, source.output_layer

    torch.manual_seed(seed)
    our_loss = ours.negative_elbo(torch.tensor(counts.toarray()), b)
    torch.manual_seed(seed)
    reconstruction, divergence = theirs(as_bags(counts), b, noise=torch.randn(len(b), n_topics))
    their_loss = reconstruction + divergence

    our_gradient, their_gradient = (
        torch.autograd.grad(loss.mean(), theirs.beta) for loss in (our_loss, their_loss)
    )
    torch.testing.assert_close(our_loss, their_loss, rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(our_gradient, their_gradient, rtol=1e-3, atol=1e-3)
