"""The optimisers of the two modules, and one step of them (chapter 5)."""

from typing import Any

import torch
from torch import Tensor

from .features import Features
from .network import Network
from .settings import Settings


def _has_gradient(optimiser: torch.optim.Adam) -> bool:
    return any(weight.grad is not None for group in optimiser.param_groups for weight in group["params"])


class Descent:
    """Fused Adam for the encoder module and, if there is one, for the TF-IDF module.

    In float16 the loss is scaled up, or small gradients would round to zero.
    """

    def __init__(self, network: Network, settings: Settings, features: Features | None = None) -> None:
        encoder = features.parameters() if features else []
        modules = [[(list(network.heads.parameters()), settings.head_rate), (encoder, settings.encoder_rate)]]
        if vae := network.vae:
            networks = [weight for name, weight in vae.named_parameters() if not name.startswith("prior.")]
            prior = list(vae.prior.parameters())
            modules.append([(networks, settings.vae_rate), (prior, settings.mixture_rate)])
        self.optimisers = [
            torch.optim.Adam(
                [{"params": weights, "lr": rate} for weights, rate in groups if weights], fused=True
            )
            for groups in modules
        ]
        is_float16 = features is not None and features.precision == torch.float16
        self.scaler = torch.amp.GradScaler(network.device.type, init_scale=1024, enabled=is_float16)

    def step(self, loss: Tensor, moving: list[torch.optim.Adam]) -> None:
        for optimiser in moving:
            optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        # A batch with no known word gives the TF-IDF module no gradient, which the scaler takes for a mistake.
        if reached := list(filter(_has_gradient, moving)):
            for optimiser in reached:
                self.scaler.step(optimiser)
            self.scaler.update()

    def state_dict(self) -> dict[str, Any]:
        optimisers = [one.state_dict() for one in self.optimisers]
        return {"optimisers": optimisers, "scaler": self.scaler.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        # A GPU with bfloat16 saves no scale, and one without may be the one to resume.
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
