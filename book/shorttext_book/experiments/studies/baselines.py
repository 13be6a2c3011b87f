"""The baselines of the COTC paper, in chapter 6."""

from collections.abc import Callable, Sequence

from ..records import Experiment
from .grid import PAPER_CORPORA, Variants, grid

# Two choices that the publications make for each corpus, knowing how even its classes are: RSTC's ε2
# (Zheng et al., 2023) and the GMVAE's start (Li et al., 2024).
PUBLISHED_EPSILON2 = {
    **dict.fromkeys(("agnews", "stackoverflow", "biomedical"), 0.1),
    "search_snippets": 0.01,
    **dict.fromkeys(("googlenews_ts", "googlenews_t", "googlenews_s", "tweet"), 0.001),
}
PUBLISHED_INIT = {
    **dict.fromkeys(("agnews", "search_snippets", "stackoverflow", "biomedical"), "kmeans"),
    **dict.fromkeys(("googlenews_ts", "googlenews_t", "googlenews_s", "tweet"), "agglomerative"),
}
# The corpus's "Sci/Tech" is spelled out: the model writes "Science" for it, which would count as no class.
_ZERO_SHOT = {"corpus_sample": 1000, "class_names": ["World", "Sports", "Business", "Science/Tech"]}


def _table_1(corpus: str) -> Variants:
    """Its rows but K-Means on the encoder, which is in the benchmark study, and one row more."""
    transport = {"epsilon2": PUBLISHED_EPSILON2[corpus]}
    return {
        "TF-IDF K-Means": ("tfidf_kmeans", {}),
        "K-Means_IC": ("kmeans_ic", {}),
        "STC²-LPI": ("stc2", {}),
        "Self-Train": ("self_train", {}),
        "SCCL": ("sccl", {}),
        "RSTC": ("rstc", transport),
        "GMVAE": ("gmvae", {"init": PUBLISHED_INIT[corpus]}),
        **{
            f"RSTC {name}": ("fused_rstc", {"fusion": name.lower(), **transport})
            for name in ("Linear", "Concat-1", "Concat-2")
        },
        "Smoothed linkage": ("smoothed_linkage", {}),
    }


# Schedules that take about COTC's time on SearchSnippets. On Tweet COTC takes under a third as long.
_LONG_SCHEDULES = {
    "K-Means_IC": {"n_rounds": 600},
    "STC²-LPI": {"n_steps": 1050},
    "Self-Train": {"pretraining_steps": 10000, "n_steps": 15000},
    "SCCL": {"frozen_steps": 4000},
    "RSTC": {"frozen_steps": 6000},
    "GMVAE": {"pretraining_steps": 2700, "n_steps": 540},
    "RSTC Linear": {"frozen_steps": 5400},
    "RSTC Concat-1": {"frozen_steps": 4500},
    "RSTC Concat-2": {"frozen_steps": 4800},
}


def _equal_budget(corpus: str, divisor: int) -> list[Experiment]:
    usual = _table_1(corpus)
    variants: Variants = {
        label: (usual[label][0], usual[label][1] | {name: n // divisor for name, n in schedule.items()})
        for label, schedule in _LONG_SCHEDULES.items()
    }
    return grid(variants, [corpus], 1)


def _fine_tuned(corpus: str) -> Variants:
    return {
        "SCCL": ("sccl", {"fine_tune": True}),
        "RSTC": ("rstc", {"fine_tune": True, "epsilon2": PUBLISHED_EPSILON2[corpus]}),
    }


def _fairer(corpus: str) -> Variants:
    """What the strongest baselines make of a better start, more pseudo-labels or free cluster sizes."""
    transport = {"epsilon2": PUBLISHED_EPSILON2[corpus]}
    return {
        "RSTC, 50 refreshes": ("rstc", {"n_refreshes": 50, "frozen_steps": 600, **transport}),
        "RSTC from our start": ("rstc", {"init": "cotc", **transport}),
        "BERTopic, linkage": ("bertopic", {"clusterer": "linkage"}),
    }


def _other_encoders(corpus: str) -> Variants:
    return {
        name.partition("/")[2]: ("rstc", {"encoder": name, "epsilon2": PUBLISHED_EPSILON2[corpus]})
        for name in ("google-bert/bert-base-uncased", "FacebookAI/roberta-base")
    }


def _three_seeds(variants: Callable[[str], Variants], corpora: Sequence[str]) -> list[Experiment]:
    return [experiment for corpus in corpora for experiment in grid(variants(corpus), [corpus], 3)]


STUDIES = {
    "baselines": _three_seeds(_table_1, PAPER_CORPORA),
    "fairer_baselines": _three_seeds(_fairer, PAPER_CORPORA),
    "equal_budget": _equal_budget("search_snippets", 1) + _equal_budget("tweet", 3),
    "zero_shot": grid({"flan-t5-base": ("zero_shot", _ZERO_SHOT)}, ["agnews"], 1),
    "baselines_fine_tuned": _three_seeds(_fine_tuned, PAPER_CORPORA[::-1]),
    "rstc_encoders": _three_seeds(_other_encoders, ["tweet"]),
}
