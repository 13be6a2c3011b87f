"""Top-k sampling in which each text has its own random numbers, so that no batch changes its words."""

import numpy as np
import torch
from torch import Tensor

from .._runtime import widest_float
from ..graphs.top_k import top_of_each_row
from ..io.cache import text_hash

# Small models fall into loops, and GPT-2 into endless line breaks, unless no three tokens may recur.
NO_REPEAT = 3


def uniform_draws(text: str, seed: int, n_draws: int) -> np.ndarray:
    """The random numbers behind one text's continuation, one for each token."""
    return np.random.default_rng([seed, int(text_hash(text), 16)]).random(n_draws)


def sample_top_k(logits: Tensor, uniform: Tensor, top_k: int, temperature: float) -> Tensor:
    """For each row, the first top token at which the cumulative probability passes ``uniform``."""
    k = min(top_k, logits.shape[1])
    best, tokens = top_of_each_row(logits, k)
    cumulative = (best.to(widest_float(best.device)) / temperature).softmax(dim=1).cumsum(dim=1)
    return tokens.gather(1, (cumulative[:, :-1] <= uniform[:, None]).sum(dim=1, keepdim=True))


class SeededSampler:
    """A logits processor that leaves greedy search one choice: the token drawn with the text's numbers."""

    def __init__(self, draws: Tensor, top_k: int, temperature: float) -> None:
        self.draws_by_step, self.top_k, self.temperature = iter(draws.T), top_k, temperature

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        chosen = sample_top_k(scores, next(self.draws_by_step), self.top_k, self.temperature)
        return scores.scatter_(1, chosen, torch.inf)
