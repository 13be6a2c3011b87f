"""A fitted COTC's state as JSON and arrays, and back (the manual's page on stored formats)."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from .._runtime import seeded
from ..cotc.network import Network
from ..cotc.readout import Readout
from ..text.words import Vocabulary
from .clusters import Clusters
from .hierarchy import Split
from .memory import Memory
from .state import State


def pack(state: State) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    description = {
        "vocabulary": state.vocabulary.to_json(),
        "clusters": state.clusters.to_json(),
        "splits": [asdict(split) for split in state.splits],
        "answered": state.answered,
    }
    sections = {
        "network": {name: value.cpu().numpy() for name, value in state.network.state_dict().items()},
        "readout": vars(state.readout),
        "clusters": state.clusters.arrays(),
        "memory": vars(state.memory),
    }
    return description, {
        f"{prefix}.{name}": value for prefix, one in sections.items() for name, value in one.items()
    }


def unpack(description: dict[str, Any], arrays: dict[str, np.ndarray], architecture: str) -> State:
    """Format 1 has no memory, splits or answers."""

    def section(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}

    vocabulary, readout = Vocabulary.from_json(description["vocabulary"]), Readout(**section("readout."))
    with seeded(0):  # the caller's random stream is not spent on weights that are about to be replaced
        network = Network(len(readout.centre), len(vocabulary.words), len(readout.offsets), architecture)
    network.load_state_dict({name: torch.tensor(value) for name, value in section("network.").items()})
    memory = Memory.of([], readout.centroids[:0]).widened(len(readout.centroids))
    return State(
        vocabulary,
        network,
        readout,
        tuple(Split(**split) for split in description.get("splits", [])),
        Memory(**section("memory.")) if section("memory.") else memory,
        Clusters.from_json(description["clusters"], section("clusters.")),
        tuple(description.get("answered", [])),
    )
