import numpy as np
import pytest
import torch

from shorttext_core.imagination.sampling import sample_top_k, uniform_draws


@pytest.mark.parametrize(("top_k", "temperature"), [(1, 1.0), (3, 1.0), (3, 0.5), (99, 2.0)])
def test_sampling_follows_the_tempered_top_k_distribution(top_k, temperature):
    probabilities = np.array([0.05, 0.4, 0.1, 0.25, 0.2])
    grid = (torch.arange(10_000, dtype=torch.float64) + 0.5) / 10_000
    tokens = sample_top_k(torch.tensor(probabilities).log().expand(len(grid), -1), grid, top_k, temperature)
    expected = probabilities ** (1 / temperature)
    expected[np.argsort(-expected)[top_k:]] = 0
    np.testing.assert_allclose(
        np.bincount(tokens[:, 0], minlength=5) / len(grid), expected / expected.sum(), atol=2e-4
    )


def test_a_forbidden_token_is_never_drawn():
    logits = torch.tensor([[0.0, -torch.inf, 1.0]]).expand(2, -1)
    assert sample_top_k(logits, torch.tensor([0.0, 0.999999]), 3, 1.0)[:, 0].tolist() == [2, 0]


def test_draws_belong_to_the_text_and_the_seed():
    draws = uniform_draws("a text", 0, 8)
    np.testing.assert_array_equal(draws[:4], uniform_draws("a text", 0, 4))
    assert not np.isin(draws, [uniform_draws("a text", 1, 8), uniform_draws("another", 0, 8)]).any()


def test_a_long_list_of_tokens_gives_its_true_top():
    logits = torch.randn(1, 5003, generator=torch.Generator().manual_seed(0))
    logits[0, -1] = 9
    grid = (torch.arange(10, dtype=torch.float64) + 0.5) / 10
    drawn = sample_top_k(logits.expand(10, -1), grid, 10, temperature=1e6)
    assert drawn[:, 0].tolist() == logits[0].argsort(descending=True)[:10].tolist()
