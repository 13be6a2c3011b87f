"""The studies of COTC itself, in chapters 5 and 6."""

from typing import Any

from shorttext_core.cotc.settings import PRESETS

from ..records import Experiment
from .baselines import PUBLISHED_EPSILON2, PUBLISHED_INIT
from .grid import CORPORA, PAPER_CORPORA, SMALL_CORPORA, Variants, grid


def _as_in_the_paper(*names: str) -> tuple[str, dict[str, Any]]:
    return "cotc", {"settings": {name: getattr(PRESETS["paper"], name) for name in names}}


_FLOAT32 = {"encoder_precision": "float32"}
_COTC: Variants = {"COTC": ("cotc", {})}
_PEERS: Variants = {
    "K-Means": ("kmeans", {}),
    "Smoothed K-Means": ("smoothed_kmeans", {}),
    "BERTopic": ("bertopic", {}),
}
# The means of a briefly trained VAE would be unfair to the paper's start.
_PAPER_PRETRAINING = _as_in_the_paper("vae_epochs", "vae_graph")[1]
_DEPARTURES: Variants = {
    "K-Means on the VAE means": ("cotc", {"init": "kmeans", **_PAPER_PRETRAINING}),
    "Linkage on the VAE means": ("cotc", {"init": "agglomerative", **_PAPER_PRETRAINING}),
    **{f"ε2 = {value} everywhere": ("cotc", {"epsilon2": value}) for value in (0.1, 0.01, 0.001)},
    "TF-IDF graph at full weight": _as_in_the_paper("anchored"),
    "Pre-training on the TF-IDF graph": _as_in_the_paper("vae_graph"),
    "Gumbel-Softmax": _as_in_the_paper("gumbel_temperature"),
    "No embedding dropout": _as_in_the_paper("embedding_dropout"),
    "Raw counts and embeddings, one head": _as_in_the_paper("sublinear_tf", "standardised", "pretrain_projection"),
    "No int8": ("cotc", {"settings": _FLOAT32}),
    "Five times the training": ("cotc", {"settings": {"vae_epochs": 10, "head_epochs": 30, "frozen_epochs": 20}}),
    "32 tokens": _as_in_the_paper("max_tokens"),
    "The paper's networks": _as_in_the_paper("architecture"),
    "The paper's schedule and rates": (
        "cotc",
        {
            "settings": {
                **_as_in_the_paper(
                    "vae_epochs", "head_steps", "head_epochs", "start_rate", "min_steps_per_epoch", "tolerance",
                    "label_refreshes", "graph_refreshes", "batch_size", "head_rate", "vae_rate", "mixture_rate",
                    "falling_rates",
                )[1]["settings"],
                "frozen_epochs": PRESETS["paper"].fine_tune_epochs,
            }
        },
    ),
}  # fmt: skip
LARGER_ENCODERS: Variants = {
    name: ("cotc", {"encoder": name}) for name in ("all-MiniLM-L12-v2", "all-mpnet-base-v2")
}
_ENCODERS = {"all-MiniLM-L6-v2": _COTC["COTC"], **LARGER_ENCODERS}

# A start as rough as the paper's leaves co-training more to do than the default schedule allows for.
_LONG_SCHEDULE = {
    "head_epochs": None, "start_rate": 1e-3, "frozen_epochs": 8, "min_steps_per_epoch": 20, "label_refreshes": 16,
    "graph_refreshes": 3, "exact_search_size": 25_000, "batch_size": 256, "head_rate": 2e-3, "vae_rate": 2e-3,
    "head_steps": 200, "falling_rates": False,
}  # fmt: skip

ABLATION: dict[str, dict[str, Any]] = {
    "Basis": {"objective": "joint", "alignment_weight": 0.0, "exchange_graphs": False},
    "Graph": {"objective": "joint", "alignment_weight": 0.0},
    "Align": {"objective": "joint"},
    "Joint": {},
    "Alternating": {"objective": "alternating"},
    "Gumbel": {"gumbel_temperature": 0.5},
}
SENSITIVITIES: dict[str, dict[float, dict[str, Any]]] = {
    "L": {0: {"exchange_graphs": False}, 10: {}, **{n: {"n_neighbours": n} for n in (2, 5, 20)}},
    "λ1": {0.1: {}, **{weight: {"elbo_weight": weight} for weight in (0.01, 0.04, 0.16, 1.0)}},
    "τg": {temperature: {"gumbel_temperature": temperature} for temperature in (0.1, 0.5, 2.0)},
}


def _parts(settings: dict[str, Any], **arguments: Any) -> tuple[str, dict[str, Any]]:
    return "cotc_parts", {**arguments, **({"settings": settings} if settings else {})}


def _ablation_from_the_papers_start(corpus: str) -> list[Experiment]:
    init, epsilon2 = PUBLISHED_INIT[corpus], PUBLISHED_EPSILON2[corpus]
    paper = _as_in_the_paper("vae_epochs", "vae_graph", "anchored")[1]["settings"] | _LONG_SCHEDULE
    shared = {"init": init, "epsilon2": epsilon2, "clean": False}
    variants = {name: _parts(paper | _FLOAT32 | own, **shared) for name, own in ABLATION.items()}
    return grid(variants, [corpus], 3)


_SENSITIVITY: Variants = dict(
    sorted(
        (
            (f"{name} = {value:g}", _parts(settings))
            for name, values in SENSITIVITIES.items()
            for value, settings in values.items()
        ),
        # Runs that share a start are adjacent, so that it is made once.
        key=lambda variant: variant[1][1].get("settings", {}).get("n_neighbours", 0),
    )
)
_WORD_FEATURES: Variants = {
    "TF-IDF": _parts({}),
    "Bag of words": _parts({}, words="counts"),
    "Word2Vec": _parts({}, words="word2vec"),
}
_BASE_MODELS: Variants = {
    name.partition("/")[2]: ("cotc", {"encoder": name})
    for name in ("google-bert/bert-base-uncased", "FacebookAI/roberta-base", "xlnet/xlnet-base-cased")
}
_NOISE: Variants = {
    "0%": _COTC["COTC"],
    **{f"{n}%": ("cotc", {"noise": {"source": "biomedical", "share": n / 100}}) for n in (1, 2, 3, 4)},
}

STUDIES = {
    "ablation": grid({name: _parts(own) for name, own in ABLATION.items()}, PAPER_CORPORA, 3),
    "ablation_paper_start": [run for name in PAPER_CORPORA for run in _ablation_from_the_papers_start(name)],
    "sensitivity": grid(_SENSITIVITY, SMALL_CORPORA, 1),
    "word_features": grid(
        _WORD_FEATURES, ("agnews", "stackoverflow", "biomedical", "googlenews_ts", "tweet"), 1
    ),
    "base_models": grid(_BASE_MODELS, ("tweet",), 3),
    "noise": grid(_NOISE, ("stackoverflow",), 1),
    "case_study": grid({"COTC": ("cotc_case_study", {})}, ("search_snippets", "stackoverflow"), 1),
    "benchmark": grid(_COTC, CORPORA, 3) + grid(_PEERS, CORPORA, 5),
    "auto_k": grid({"COTC, K chosen": ("cotc", {"n_clusters": "auto"})}, CORPORA, 1),
    "encoders": grid(_ENCODERS, (*SMALL_CORPORA, "googlenews_t"), 2),
    "departures": grid(_COTC | _DEPARTURES, SMALL_CORPORA, 1),
    "sampled_start": grid(
        {"5,000 texts": ("cotc", {"settings": {"sample_size": 5000}})}, ("stackoverflow", "biomedical"), 2
    ),
    "speed": grid(_COTC | {"BERTopic": _PEERS["BERTopic"]}, ("tweet", "stackoverflow"), 1, cold=True),
    "fine_tuned_samples": grid(
        {name: ("cotc", {"preset": name, "corpus_sample": 3000}) for name in ("fast", "full")},
        ("stackoverflow", "biomedical", "agnews"),
        1,
    ),
    "fine_tuned": grid(
        {name: ("cotc", {"preset": name}) for name in ("full", "paper")}, PAPER_CORPORA[::-1], 3
    ),
}
