import platform

import pytest
import torch

from shorttext_core.imagination.int8 import Int8Linear, check_int8_runs

pytestmark = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="int8 needs x86"
)


@pytest.fixture
def problem():
    """A layer and its inputs, of which one channel is far off centre and another far wider than the rest."""
    random = torch.Generator().manual_seed(0)
    weight, bias, inputs = (torch.randn(*shape, generator=random) for shape in [(48, 64), (48,), (300, 64)])
    inputs[:, 0] += 200
    inputs[:, 1] *= 100
    weight[:, 1] /= 100
    return weight, bias, inputs


def test_it_is_close_to_the_float_product_despite_huge_channels(problem):
    weight, bias, inputs = problem
    exact = inputs @ weight.T + bias
    error = Int8Linear(weight, bias, inputs[:50])(inputs) - exact
    assert 0 < error.norm() / (exact - exact.mean(dim=0)).norm() < 0.03


def test_a_row_gives_the_same_bits_beside_any_others(problem):
    weight, bias, inputs = problem
    layer = Int8Linear(weight, bias, inputs[:50])
    inputs[1] *= 1000
    assert torch.equal(layer(inputs[:1]), layer(inputs)[:1])
    assert torch.equal(layer(inputs[7:13].view(2, 3, 64)).flatten(0, 1), layer(inputs)[7:13])


def test_the_largest_sums_do_not_saturate_and_zeros_stay_zero():
    layer = Int8Linear(torch.ones(2, 64), None, torch.tensor([[1.0], [-1.0]]).expand(2, 64))
    inputs = torch.tensor([[1.0], [-1.0], [0.0]]).expand(3, 64)
    torch.testing.assert_close(layer(inputs), 64 * inputs[:, :2])


def test_other_hardware_is_refused_with_advice(monkeypatch):
    with pytest.raises(ValueError, match="device='cpu'"):
        check_int8_runs(torch.device("cuda"))
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    with pytest.raises(ValueError, match="x86"):
        check_int8_runs(torch.device("cpu"))
