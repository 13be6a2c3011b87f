"""The one training loop behind every preset and objective (chapter 5). Equations are those of Li et al. (2024)."""

import math
from collections import Counter
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.special import softmax
from torch import Tensor

from .._parts import parts
from .._runtime import progress, to_device
from ..graphs.neighbours import neighbour_graph
from ..graphs.partitions import cut_share, sample_rows
from ..transport import adaptive_transport
from . import losses
from .checkpoints import Checkpoint
from .descent import Descent
from .features import Features
from .gmvae import GMVAE, Posterior, batch_graph_loss, negative_elbo, unified_negative_elbo
from .network import Network, Outputs, sparse_tensor
from .settings import Settings

_TEXTS_FOR_POTENTIALS = 50_000
_CHANGING_ARRAYS = ("pseudo_labels", "encoder_graph", "tfidf_graph", "potentials")


def refresh_steps(n_steps: int, n_refreshes: int) -> set[int]:
    """When to refresh, on the paper's logarithmic schedule: at step 0, then ever more rarely."""
    return {int(step) for step in n_steps * (np.geomspace(1, 10, n_refreshes, endpoint=False) - 1) / 9}


class CoTraining:
    """The state of one fit: the network, the pseudo-labels, both graphs and the history."""

    def __init__(
        self, network: Network, tfidf: sparse.csr_matrix, settings: Settings, seed: int, verbose: bool = False
    ) -> None:
        self.network, self.tfidf, self.settings, self.verbose = network, tfidf, settings, verbose
        self.seed, self.random = seed, np.random.default_rng(seed)
        self.n_texts = tfidf.shape[0]
        self.has_words = tfidf.getnnz(axis=1) > 0
        self.n_batches = math.ceil(self.n_texts / settings.batch_size)
        self.steps_per_epoch = max(self.n_batches, settings.min_steps_per_epoch)
        self.batches_left: list[np.ndarray] = []
        self.pseudo_labels = np.zeros(self.n_texts, dtype=np.int64)
        self.start_graph = self.encoder_graph = self.tfidf_graph = np.full((self.n_texts, 1), -1)
        self.tfidf_share = 0.0
        self.potentials: np.ndarray | None = None
        self.history: list[dict[str, Any]] = []
        self.is_resumed = False

    def _next_batch(self) -> np.ndarray:
        if not self.batches_left:
            # Equal parts, so that no last batch is too small to supply negatives.
            self.batches_left = np.array_split(self.random.permutation(self.n_texts), self.n_batches)[::-1]
        return self.batches_left.pop()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return to_device(array, self.network.device)

    def _sample_neighbours(self, graph: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """One neighbour for each text. A text that has none stands in for its own."""
        n_real = (graph[rows] >= 0).sum(axis=1)
        picked = graph[rows, self.random.integers(np.maximum(n_real, 1))]
        return np.where(picked >= 0, picked, rows)

    def _reconstruct(
        self, vae: GMVAE, rows: np.ndarray, graph: np.ndarray
    ) -> tuple[Posterior, Tensor, Tensor]:
        """The posterior, a sample from it, and the word and graph losses of that sample (eq 48 and 49)."""
        neighbours = self._sample_neighbours(graph, rows)
        words = sparse_tensor(self.tfidf[rows], self.network.device)
        posterior = vae.encode(words)
        h = posterior.sample()
        neighbour_h = vae.encode(sparse_tensor(self.tfidf[neighbours], words.device)).sample()
        edges = batch_graph_loss(h, neighbour_h, self.settings.temperature, self.settings.n_neighbours)
        is_edge = self._tensor(self.has_words[neighbours] & (neighbours != rows))
        return posterior, h, vae.word_loss(h, words) + edges * is_edge

    def _encoder_terms(self, features: Features, rows: np.ndarray) -> tuple[dict[str, Tensor], Tensor]:
        """Eq 4, 7 and 8, and the cluster logits of the unaltered texts."""
        embeddings = features.batch(rows, self._sample_neighbours(self.tfidf_graph, rows))
        if not self.settings.exchange_graphs:
            embeddings = embeddings[:-1]
        dropout = self.settings.embedding_dropout
        keep = (torch.rand_like(embeddings) >= dropout) / (1 - dropout)
        keep[0] = 1
        (_, *view_h), (logits, *view_logits) = self.network.heads(embeddings, keep)
        terms = {
            "contrastive": losses.contrastive_loss(view_h, self.settings.temperature),
            "cross_entropy": losses.cross_entropy_loss(view_logits, self._tensor(self.pseudo_labels[rows])),
            "consistency": losses.consistency_loss(logits, view_logits),
        }
        return terms, logits

    def loss_terms(self, features: Features, rows: np.ndarray) -> dict[str, Tensor]:
        """Every term of the objective on one batch, unweighted."""
        terms, logits = self._encoder_terms(features, rows)
        vae = self.network.vae
        if not vae or not self.has_words[rows].any():
            return terms
        posterior, h, reconstruction = self._reconstruct(vae, rows, self.encoder_graph)
        # Indices, because selecting by a mask would wait for the GPU to count it.
        worded = self._tensor(np.flatnonzero(self.has_words[rows]))
        if self.settings.objective == "unified":
            temperature = self.settings.gumbel_temperature
            elbo = unified_negative_elbo(
                reconstruction, posterior, logits, vae.prior, gumbel_temperature=temperature
            )
        else:
            elbo = negative_elbo(reconstruction, posterior, h, vae.prior)
            tfidf_logits = vae.prior.log_responsibilities(h[worded])
            terms["alignment"] = losses.alignment_loss(logits[worded], tfidf_logits)
        terms["elbo"] = elbo[worded].mean()
        return terms

    def total_loss(self, terms: dict[str, Tensor]) -> Tensor:
        """Eq 19, or eq 22 when there is no alignment term."""
        tfidf_side = terms.get("elbo", 0) + self.settings.alignment_weight * terms.get("alignment", 0)
        encoder_side = terms["contrastive"] + terms["cross_entropy"] + terms["consistency"]
        return encoder_side + self.settings.elbo_weight * tfidf_side

    def pretrain_vae(self, graph: np.ndarray) -> None:
        """Learn the words and a fixed graph under a weak standard normal prior: there are no clusters yet."""
        if not (vae := self.network.vae):
            return
        descent = Descent(self.network, self.settings)
        n_steps = self.settings.vae_epochs * self.steps_per_epoch
        self.encoder_graph = graph
        for _ in progress(range(n_steps), "Learning the words", self.verbose):
            rows = self._next_batch()
            posterior, _h, reconstruction = self._reconstruct(vae, rows, graph)
            loss = reconstruction + self.settings.vae_kl_weight * posterior.kl_to_standard_normal()
            descent.step((loss * self._tensor(self.has_words[rows])).mean(), descent.optimisers[1:])

    def _set_head_rate(self, descent: Descent, rate: float, share_done: float) -> None:
        descent.optimisers[0].param_groups[0]["lr"] = rate * (1 - share_done * self.settings.falling_rates)

    def start_from(self, labels: np.ndarray, features: Features, graph: np.ndarray) -> None:
        """Fit the mixture prior and the heads to an initial partition, with neighbours from ``graph``."""
        self.pseudo_labels = labels.astype(np.int64)
        self.start_graph = self.tfidf_graph = graph
        if vae := self.network.vae:
            with torch.no_grad():
                posterior = vae.encode(sparse_tensor(self.tfidf[self.has_words], self.network.device))
            vae.prior.start_from(posterior, self._tensor(self.pseudo_labels[self.has_words]))
        if self.settings.standardised:
            self.network.heads.standardise_to(self._tensor(features.corpus()))
        self.network.train()
        descent, n_steps = Descent(self.network, self.settings), self.settings.head_steps
        if self.settings.head_epochs:
            # A corpus smaller than a batch has cheaper steps, so it gets more of them.
            cheaper = max(1, self.settings.batch_size // self.n_texts)
            n_steps = min(n_steps, self.settings.head_epochs * self.steps_per_epoch * cheaper)
        for step in progress(range(n_steps), "Learning the initial partition", self.verbose):
            self._set_head_rate(descent, self.settings.start_rate, step / n_steps)
            terms = self._encoder_terms(features, self._next_batch())[0]
            loss = self.total_loss(terms) if self.settings.pretrain_projection else terms["cross_entropy"]
            descent.step(loss, descent.optimisers[:1])

    def _refresh_graphs(self, outputs: Outputs) -> None:
        """Eq 3 and 11. When anchored, the TF-IDF graph has its say as far as it agrees with the clusters."""
        if not self.network.vae or not self.settings.exchange_graphs:
            return
        width = self.start_graph.shape[1]
        self.encoder_graph, self.tfidf_graph = (
            neighbour_graph(h, width, self.network.device, self.settings.exact_search_size, self.verbose)
            for h in (outputs.encoder_h, outputs.tfidf_h)
        )
        self.tfidf_share = 1.0
        if self.settings.anchored:
            errors = [cut_share(self.pseudo_labels, graph) for graph in (self.start_graph, self.tfidf_graph)]
            self.tfidf_share = min(1.0, errors[0] / errors[1]) ** 2
            is_drawn = self.random.random(self.tfidf_graph.shape) < self.tfidf_share
            is_taken = is_drawn & (self.tfidf_graph >= 0)
            self.tfidf_graph = np.where(is_taken, self.tfidf_graph, self.start_graph)

    def _refresh_pseudo_labels(self, logits: np.ndarray, epsilon2: float) -> None:
        """Eq 23 and 38. The K potentials decide each row of the plan, and a sample is enough to find them."""
        sample = sample_rows(self.n_texts, _TEXTS_FOR_POTENTIALS, seed=0)
        probabilities = torch.from_numpy(softmax(logits[sample].astype(np.float64), axis=1))
        # The solver needs float64, which Apple's GPUs lack.
        probabilities = probabilities.to(self.network.device if self.network.device.type == "cuda" else "cpu")
        solution = adaptive_transport(
            probabilities, self.settings.epsilon1, epsilon2, warm_start=self.potentials, tolerance=1e-6
        )
        self.potentials = solution.potentials.cpu().numpy()
        self.pseudo_labels = np.concatenate(
            [(logits[rows] + self.potentials).argmax(axis=1) for rows in parts(self.n_texts)]
        )

    def step(self, features: Features, descent: Descent) -> dict[str, Tensor]:
        """Train on the next batch and return its losses. Nothing here waits for the GPU."""
        self.network.train()
        rows, optimisers = self._next_batch(), descent.optimisers
        # Holding one module still while the other takes a step turns eq 19 into eq 10 and eq 18.
        turns = [[one] for one in optimisers] if self.settings.objective == "alternating" else [optimisers]
        for moving in turns:
            terms = self.loss_terms(features, rows)
            descent.step(loss := self.total_loss(terms), moving)
        return {name: term.detach() for name, term in {**terms, "loss": loss}.items()}

    def _state(self, features: Features, descent: Descent) -> dict[str, Any]:
        device = self.network.device
        return {
            "weights": [weight.detach() for weight in (*self.network.parameters(), *features.parameters())],
            "descent": descent.state_dict(),
            "arrays": {name: torch.as_tensor(getattr(self, name)) for name in _CHANGING_ARRAYS},
            "batches_left": [rows.tolist() for rows in self.batches_left],
            "tfidf_share": float(self.tfidf_share),
            "history": [{**epoch, "labels": torch.as_tensor(epoch["labels"])} for epoch in self.history],
            "numpy_random": self.random.bit_generator.state,
            "torch_random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(device) if device.type == "cuda" else None,
        }

    @torch.no_grad()
    def _restore(self, state: dict[str, Any], features: Features, descent: Descent) -> None:
        weights = (*self.network.parameters(), *features.parameters())
        for weight, saved in zip(weights, state["weights"], strict=True):
            weight.copy_(saved)
        descent.load_state_dict(state["descent"])
        for name, array in state["arrays"].items():
            setattr(self, name, array.numpy())
        self.batches_left = [np.array(rows) for rows in state["batches_left"]]
        self.tfidf_share = state["tfidf_share"]
        self.history = [{**epoch, "labels": epoch["labels"].numpy()} for epoch in state["history"]]
        self.random.bit_generator.state = state["numpy_random"]
        torch.set_rng_state(state["torch_random"])
        if state["cuda_random"] is not None:
            torch.cuda.set_rng_state(state["cuda_random"], self.network.device)

    def train(
        self,
        stage: str,
        features: Features,
        n_epochs: int,
        epsilon2: float,
        checkpoint: Checkpoint | None = None,
        refreshes: tuple[int, int] | None = None,
    ) -> Outputs:
        """Co-train until the clusters settle or ``n_epochs`` have passed, going on from ``checkpoint`` if it exists."""
        settings, descent = self.settings, Descent(self.network, self.settings, features)
        n_steps = n_epochs * self.steps_per_epoch
        refreshes = refreshes or (settings.label_refreshes, settings.graph_refreshes)
        label_steps, graph_steps = (refresh_steps(n_steps, count) for count in refreshes)
        if checkpoint and (state := checkpoint.read()):
            self._restore(state, features, descent)
            self.is_resumed = True
        first_step = sum(epoch["stage"] == stage for epoch in self.history) * self.steps_per_epoch

        outputs = self.network.read(features.corpus(), self.tfidf)
        labels = outputs.encoder_log_p.argmax(axis=1)
        sums: Counter[str] = Counter()
        for step in progress(range(first_step, n_steps), "Co-training", self.verbose):
            if step % self.steps_per_epoch and step in label_steps | graph_steps:
                self.network.read(features.corpus(), self.tfidf, into=outputs)
            if step in graph_steps:
                self._refresh_graphs(outputs)
            if step in label_steps:
                self._refresh_pseudo_labels(outputs.encoder_log_p, epsilon2)
            self._set_head_rate(descent, settings.head_rate, step / n_steps)
            sums.update(self.step(features, descent))
            if (step + 1) % self.steps_per_epoch:
                continue

            self.network.read(features.corpus(), self.tfidf, into=outputs)
            previous, labels = labels, outputs.encoder_log_p.argmax(axis=1)
            changed = float((labels != previous).mean())
            means = {name: float(total) / self.steps_per_epoch for name, total in sums.items()}
            epoch = {"epoch": len(self.history) + 1, "stage": stage}
            self.history.append({**epoch, **means, "changed": changed, "labels": labels})
            sums.clear()
            if changed < settings.tolerance:
                break
            if checkpoint:
                checkpoint.write(self._state(features, descent))
        return outputs
