"""The loop that trains the topic model's network (chapter 8)."""

import math

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from torch.nn import functional

from .._runtime import progress
from .neighbours import first_partition, neighbour_means
from .network import Bags, TopicNetwork
from .settings import TopicSettings

_AUTO_EPOCHS, _AUTO_MIN_STEPS, _AUTO_MAX_STEPS = 25, 400, 600
_START_SCALE = 0.5


def _n_batches(n_texts: int, batch_size: int) -> int:
    """Batches are cut to near-equal sizes of two texts or more, because batch norm fails on one."""
    return min(math.ceil(n_texts / batch_size), n_texts // 2)


def auto_epochs(n_texts: int, batch_size: int) -> int:
    """Twenty-five epochs: more for a small corpus, which would get too few steps, and fewer for a large one."""
    n_batches = _n_batches(n_texts, batch_size)
    return math.ceil(min(max(_AUTO_EPOCHS * n_batches, _AUTO_MIN_STEPS), _AUTO_MAX_STEPS) / n_batches)


def as_bags(counts: sparse.csr_matrix, device: torch.device | str = "cpu") -> Bags:
    return Bags(
        torch.as_tensor(counts.indices, dtype=torch.int64, device=device),
        torch.as_tensor(counts.data, dtype=torch.float32, device=device),
        torch.as_tensor(counts.indptr, dtype=torch.int64, device=device),
    )


def build_network(n_words: int, embedding_size: int, n_topics: int, settings: TopicSettings) -> TopicNetwork:
    return TopicNetwork(
        n_words,
        embedding_size,
        n_topics,
        separate_networks=settings.separate_networks,
        hidden_size=settings.hidden_size,
        project_embedding=settings.project_embedding,
        dropout=settings.dropout,
        word_dropout=settings.word_dropout,
        embedding_dropout=settings.embedding_dropout,
    )


def _start_from(
    partition: np.ndarray,
    network: TopicNetwork,
    counts: sparse.csr_matrix,
    embeddings: np.ndarray,
    settings: TopicSettings,
) -> None:
    """Teach the network a partition, and give each word to the parts that use it, at the usual small scale."""
    device, n_topics = network.beta.device, len(network.beta)
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    for _ in range(settings.start_steps):
        rows = torch.randint(len(embeddings), (settings.batch_size,)).numpy()
        context = torch.as_tensor(embeddings[rows], device=device)
        mean, _ = network.encode(as_bags(counts[rows], device), context)
        optimiser.zero_grad()
        functional.cross_entropy(mean, torch.as_tensor(partition[rows], device=device).long()).backward()
        optimiser.step()
    if counts.shape[1]:
        members = normalize(sparse.identity(n_topics, format="csr")[partition].T, "l1")
        use = normalize((members @ counts).toarray(), axis=0)
        with torch.no_grad():
            network.beta.copy_(torch.as_tensor(_START_SCALE * use))


def train(
    network: TopicNetwork,
    counts: sparse.csr_matrix,
    embeddings: np.ndarray,
    settings: TopicSettings,
    verbose: bool,
) -> pd.DataFrame:
    """Minimise the negative ELBO on the network's device, and return its mean for each epoch."""
    device, n_texts = network.beta.device, len(embeddings)
    network.train()
    seed, n_topics = int(torch.randint(2**31 - 1, ())), len(network.beta)
    means = sparse.csr_matrix((n_texts, n_texts))
    if settings.n_neighbours:
        means = neighbour_means(counts, embeddings, int(settings.n_neighbours), n_topics, seed)
    if settings.start_steps:
        partition = first_partition(counts, embeddings, means, n_topics, seed)
        _start_from(partition, network, counts, embeddings, settings)
    targets = counts + settings.neighbour_weight * (means @ counts)
    betas = (settings.momentum, 0.99)
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, betas=betas, fused=True)
    history = []
    for epoch in progress(range(1, int(settings.epochs) + 1), "Learning topics", verbose, unit="epoch"):
        if settings.anneal:
            share_left = 1 - (epoch - 1) / int(settings.epochs)
            optimiser.param_groups[0]["lr"] = settings.learning_rate * min(1, 2 * share_left)
        totals = torch.zeros(2, device=device)
        for rows in np.array_split(torch.randperm(n_texts).numpy(), _n_batches(n_texts, settings.batch_size)):
            noise = torch.randn(len(rows), len(network.beta), device=device)
            bags, context = as_bags(counts[rows], device), torch.as_tensor(embeddings[rows], device=device)
            weight, wanted = float(settings.embedding_weight), as_bags(targets[rows], device)
            terms = torch.stack(network(bags, context, noise, weight, wanted)).sum(dim=1)
            optimiser.zero_grad()
            (terms.sum() / len(rows)).backward()
            optimiser.step()
            totals += terms.detach()
        reconstruction, kl = (totals / n_texts).tolist()
        if not math.isfinite(reconstruction + kl):
            raise FloatingPointError(
                f"Training diverged in epoch {epoch}. Lower learning_rate, which is {settings.learning_rate}."
            )
        history.append(
            {"epoch": epoch, "loss": reconstruction + kl, "reconstruction": reconstruction, "kl": kl}
        )
    network.eval()
    return pd.DataFrame(history)
