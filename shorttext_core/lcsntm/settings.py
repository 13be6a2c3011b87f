"""Every number in LCSNTM's training, and the two presets (chapter 8)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._checks import check_choice, check_integer, check_number, resolve_preset


@dataclass(frozen=True)
class TopicSettings:
    """The defaults are the ``fast`` preset, LCSNTM+. ``LCSNTM`` documents each field."""

    max_words: int = 2048
    hidden_size: int = 100
    separate_networks: bool = False
    project_embedding: bool = False
    dropout: float = 0.2
    word_dropout: float = 0.6
    embedding_dropout: float = 0.6
    embedding_weight: float | str = "auto"
    short_text_share: float = 0.5
    n_neighbours: int | str = "auto"
    neighbour_weight: float = 1.0
    start_steps: int = 60
    epochs: int | str = "auto"
    batch_size: int = 256
    learning_rate: float = 5e-3
    momentum: float = 0.9
    anneal: bool = True
    posterior_samples: int = 0
    keyword_ranking: str = "relevance"
    keyword_temperature: float = 2.0

    def __post_init__(self) -> None:
        check_integer("max_words", self.max_words, 2)
        check_integer("hidden_size", self.hidden_size, 1)
        for name in ("separate_networks", "project_embedding", "anneal"):
            check_choice(name, getattr(self, name), (True, False))
        for name in ("dropout", "word_dropout", "embedding_dropout", "short_text_share", "momentum"):
            check_number(name, getattr(self, name), allow_zero=True, below=1)
        check_number("embedding_weight", self.embedding_weight, allow_zero=True, also=["auto"])
        check_integer("n_neighbours", self.n_neighbours, 0, also=["auto"])
        check_number("neighbour_weight", self.neighbour_weight, allow_zero=True)
        check_integer("start_steps", self.start_steps, 0)
        check_integer("epochs", self.epochs, 1, also=["auto"])
        check_integer("batch_size", self.batch_size, 2)
        check_number("learning_rate", self.learning_rate)
        check_integer("posterior_samples", self.posterior_samples, 0)
        check_choice("keyword_ranking", self.keyword_ranking, ("relevance", "weight"))
        check_number("keyword_temperature", self.keyword_temperature)


# The values that switch off what the fast preset adds.
WITHOUT_ADDITIONS: dict[str, Any] = {
    "short_text_share": 0.0,
    "n_neighbours": 0,
    "neighbour_weight": 0.0,
    "start_steps": 0,
    "keyword_temperature": 1.0,
}

# What a saved model was fitted with, if it is older than the setting.
UNLISTED = WITHOUT_ADDITIONS | {"separate_networks": False}

PRESETS = {
    "fast": TopicSettings(),
    # The paper gives the two networks and the epochs. The rest are the defaults of CTM, on which it builds.
    "paper": TopicSettings(
        separate_networks=True,
        word_dropout=0.0,
        embedding_dropout=0.0,
        embedding_weight=0.0,
        **WITHOUT_ADDITIONS,
        epochs=100,
        batch_size=64,
        learning_rate=2e-3,
        momentum=0.99,
        anneal=False,
        posterior_samples=20,
        keyword_ranking="weight",
    ),
}

# Where CTM (Bianchi et al., 2020) differs from the paper preset.
CTM_NETWORK = {"separate_networks": False, "project_embedding": True}


def resolve_settings(preset: str, overrides: Mapping[str, Any] | None) -> TopicSettings:
    return resolve_preset(PRESETS, preset, overrides)
