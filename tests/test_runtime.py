import pytest
import torch

from shorttext_core._runtime import resolve_device


def test_apples_gpu_is_taken_only_where_it_is_and_only_when_named(monkeypatch):
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    with pytest.raises(ValueError, match="finds no MPS GPU. Use 'auto' or 'cpu'"):
        resolve_device("mps")
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    assert resolve_device("mps").type == "mps" != resolve_device("auto").type


@pytest.mark.parametrize("device", ["gpu", "meta", 1.5])
def test_a_device_that_cannot_compute_is_refused(device):
    with pytest.raises(ValueError, match="device must be"):
        resolve_device(device)
