"""The topic models of chapter 9. CTM and LCSNTM are the published models; CTM+ and LCSNTM+ are our variants."""

from typing import Any

from shorttext_core.lcsntm.settings import CTM_NETWORK, PRESETS

from ..records import Experiment
from .grid import Variants, grid

# Flan-T5-small on each corpus: 32 tokens for TagMyNews, and 50 in 8-bit arithmetic for the large two.
FLAN_T5: dict[str, dict[str, Any]] = {
    "stackoverflow": {"precision": "int8", "max_new_tokens": 50},
    "tagmynews": {},
    "web_snippets": {"precision": "int8", "max_new_tokens": 50},
}
T5 = FLAN_T5  # the name that copies of the released chapters import
BRIEF_BART = {"model": "bart-large-cnn", "precision": "int8", "max_new_tokens": 50}
# The paper's beams and lengths, in 8-bit arithmetic so that a CPU can write a whole corpus.
PAPER_BART = BRIEF_BART | {"num_beams": 2, "min_new_tokens": 100, "max_new_tokens": 200}
SMOLLM = {"model": "HuggingFaceTB/SmolLM2-360M-Instruct", "max_new_tokens": 100}

PAPER = {"preset": "paper"}
# The published models, with the optimiser and the number of steps of the fast preset.
SHORT_TRAINING = PAPER | {
    "project_embedding": False, "epochs": "auto", "batch_size": 256,
    "learning_rate": 0.005, "momentum": 0.9, "anneal": True,
}  # fmt: skip

# With CTM's one network, LCSNTM differs from CTM in nothing but the text that is embedded.
_ONE_NETWORK = SHORT_TRAINING | {"separate_networks": False}
_NEWS = ["tagmynews"]
_SAMPLE, _SMALL_SAMPLE = {"n_texts": 1000, "min_texts": 2}, {"n_texts": 200, "min_texts": 2, "n_topics": 10}
# As many texts as TagMyNews has, and its rule for the vocabulary, so that the three corpora can be compared.
_LIKE_NEWS = {"n_texts": 5000, "min_texts": 5}
_OWN: Variants = {"CTM+": ("ctm", {}), "CTM": ("ctm", SHORT_TRAINING)}


def _distilgpt2(n_tokens: int = 30) -> dict[str, Any]:
    return {"model": "distilgpt2", "precision": "int8", "max_new_tokens": n_tokens}


def _with(variants: Variants, arguments: dict[str, Any]) -> Variants:
    return {label: (method, own | arguments) for label, (method, own) in variants.items()}


def _reading(imaginer: dict[str, Any], name: str = "") -> Variants:
    """The default model, and the model that depends most on the generator."""
    variants: Variants = {f"LCSNTM+{name}": ("lcsntm", {}), f"CTM, extended{name}": ("ctm", SHORT_TRAINING)}
    return _with(variants, {"imaginer": imaginer})


def _tables_3_and_4(corpus: str, size: dict[str, Any]) -> list[Experiment]:
    imagined = {"imaginer": FLAN_T5[corpus]}
    once: Variants = {name: (name.lower(), {}) for name in ("LDA", "BTM", "CLNTM", "GraphBTM", "NQTM")}
    once |= {f"{name}, extended": (name.lower(), imagined) for name in ("LDA", "CLNTM")}
    thrice = _OWN | _reading(FLAN_T5[corpus])
    if not size:
        thrice["LCSNTM"] = ("lcsntm", SHORT_TRAINING | imagined)
        thrice["LCSNTM, one network"] = ("lcsntm", _ONE_NETWORK | imagined)
    if not size and corpus in _NEWS:
        thrice |= {label: once.pop(label) for label in ("LDA", "LDA, extended")}
    return grid(_with(once, size), [corpus], 1) + grid(_with(thrice, size), [corpus], 3)


def _controls(corpus: str) -> list[Experiment]:
    swapped = {"control": "other continuation"}
    variants: Variants = {
        "One network, another's continuation": ("lcsntm", _ONE_NETWORK | swapped),
        "One network, another's text": ("lcsntm", _ONE_NETWORK | {"control": "other text"}),
        "LCSNTM+, another's continuation": ("lcsntm", swapped),
        "CTM, extended, short texts' words": ("ctm", SHORT_TRAINING | {"words": "short"}),
    }
    return grid(_with(variants, {"imaginer": FLAN_T5[corpus]}), [corpus], 3)


_GENERATORS = _OWN | _reading({}, ": Flan-T5") | _reading(_distilgpt2(), ": DistilGPT-2")
_LENGTHS: Variants = {
    f"{n} tokens": ("ctm", SHORT_TRAINING | {"imaginer": _distilgpt2(n)}) for n in (20, 30, 50, 100)
}
_GUARD = _OWN | _reading({}, ": unguarded") | _reading({"n_candidates": 3}, ": guarded")
_FULL_TRAINING: Variants = {
    "CTM, 100 epochs": ("ctm", PAPER),
    "LCSNTM, 100 epochs": ("lcsntm", PAPER | {"imaginer": {}}),
}
_AS_PUBLISHED: Variants = {
    "CTM": ("ctm", PAPER),
    "CTM, extended": ("ctm", PAPER | {"imaginer": PAPER_BART}),
    "LCSNTM": ("lcsntm", PAPER | {"imaginer": PAPER_BART}),
    "LCSNTM, CTM's network": ("lcsntm", PAPER | CTM_NETWORK | {"imaginer": PAPER_BART}),
    "CTM+": ("ctm", {}),
    "LCSNTM+": ("lcsntm", {"imaginer": PAPER_BART}),
}
# Each of chapter 8's seven changes, and the settings that undo it.
_UNDONE = {
    "One network": ["separate_networks"],
    "Dropout on the inputs": ["word_dropout", "embedding_dropout"],
    "Fewer, larger steps": [
        "epochs",
        "batch_size",
        "learning_rate",
        "momentum",
        "anneal",
        "posterior_samples",
    ],
    "Keywords by relevance": ["keyword_ranking", "keyword_temperature"],
    "The neighbours' words": ["neighbour_weight"],
    "An initial partition": ["start_steps"],
    "Both embeddings": ["short_text_share"],
}
WITHOUT_ONE_CHANGE: Variants = {
    change: ("lcsntm", {name: getattr(PRESETS["paper"], name) for name in names})
    for change, names in _UNDONE.items()
}


def _changes(corpus: str) -> list[Experiment]:
    variants: Variants = {"LCSNTM+": ("lcsntm", {}), **WITHOUT_ONE_CHANGE}
    return grid(_with(variants, _LIKE_NEWS | {"imaginer": FLAN_T5[corpus]}), [corpus], 3)


# A table's name for each encoder, and its arguments. DistilBERT was never trained to embed sentences.
ENCODERS: dict[str, dict[str, Any]] = {
    "DistilBERT": {"encoder": "distilbert-base-uncased"},
    "MiniLM-L3": {"encoder": "paraphrase-MiniLM-L3-v2"},
    "MiniLM-L6": {},
}


def _on_encoder(name: str) -> list[Experiment]:
    """Two pairs of models, each of which differs only in whether it reads the continuation."""
    imagining: Variants = {"LCSNTM+": ("lcsntm", {}), "LCSNTM, one network": ("lcsntm", _ONE_NETWORK)}
    variants = _with(_OWN | _with(imagining, {"imaginer": {}}), _SAMPLE | ENCODERS[name])
    return grid({f"{label}: {name}": variant for label, variant in variants.items()}, _NEWS, 3)


# The continuations that these read ship with the package.
STUDIES: dict[str, list[Experiment]] = {
    "topics": [
        run for size in ({}, {"n_topics": 50}) for corpus in FLAN_T5 for run in _tables_3_and_4(corpus, size)
    ],
    "topic_controls": [run for corpus in FLAN_T5 for run in _controls(corpus)]
    + grid(_FULL_TRAINING, _NEWS, 3),
    "topic_generators": grid(_GENERATORS, _NEWS, 3),
    "topic_generators_sample": grid(
        _with(_GENERATORS | _reading(BRIEF_BART, ": BART"), _SMALL_SAMPLE), _NEWS, 3
    ),
    "topic_lengths": grid(_LENGTHS, _NEWS, 3),
    "topic_guard": grid(_with(_GUARD, _SAMPLE), _NEWS, 3),
    "topic_smollm": grid(_with(_OWN | _reading(SMOLLM), _SAMPLE), _NEWS, 3),
    "topic_bart": grid(_AS_PUBLISHED, _NEWS, 3),
    "topic_lengths_other_corpora": grid(_with(_LENGTHS, _LIKE_NEWS), ["stackoverflow", "web_snippets"], 3),
    "topic_changes": [run for corpus in _NEWS for run in _changes(corpus)],
    "topic_encoders": [run for name in ENCODERS for run in _on_encoder(name)],
}

# Labels that an earlier release used, which still choose their runs.
FORMER_LABELS = {
    "Own embedding": "CTM+",
    "LCSNTM, plain": "LCSNTM, one network",
    "CTM, paper preset": "CTM, 100 epochs",
    "Another's text, plain": "One network, another's text",
    "Another's continuation, plain": "One network, another's continuation",
    "Another's continuation": "LCSNTM+, another's continuation",
    "CTM, extended: T5": "CTM, extended: Flan-T5",
    "CTM, extended: GPT-2": "CTM, extended: DistilGPT-2",
    "LCSNTM: T5": "LCSNTM+: Flan-T5",
    "LCSNTM: GPT-2": "LCSNTM+: DistilGPT-2",
} | {f"LCSNTM: {name}": f"LCSNTM+: {name}" for name in ("BART", "unguarded", "guarded")}
