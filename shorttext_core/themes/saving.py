"""A theme model's state as JSON and arrays, and back (the manual's page on stored formats)."""

from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ..text.cleaning import Cleaning
from ..text.keywords import ClusterTerms
from .classifier import Classifier, Lesson
from .clusters import KEYED_BY_ID, Clusters
from .codebook import Codebook
from .draft import Draft, Gate, Head
from .hierarchy import Split
from .labels import Label
from .memory import Memory
from .sample import Sample, keys_of, places_of
from .settings import Settings
from .state import State

Arrays = dict[str, np.ndarray]
_PARTS = (Lesson, Settings, Draft, Head, Gate, Split, Memory, Codebook, Label)
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in _PARTS}
_CLUSTER_ARRAYS = ("id_of_component", "probabilities", "positions")


def section(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}


def _packed(value: Any, path: str, arrays: Arrays, texts: Sample) -> Any:
    """JSON in which an array is its name in ``arrays``, and a sample is its rows of ``texts``."""
    if isinstance(value, Sample):
        arrays[path] = np.stack([places_of(value.keys, texts.keys), value.copies])
        return {"kind": "Sample", "name": path}
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"kind": "array", "name": path}
    if isinstance(value, tuple):
        items = [_packed(one, f"{path}.{n}", arrays, texts) for n, one in enumerate(value)]
        return {"kind": "tuple", "items": items}
    if isinstance(value, _PARTS):
        fields = {name: _packed(one, f"{path}.{name}", arrays, texts) for name, one in vars(value).items()}
        return {"kind": type(value).__name__, **fields}
    return value


def _unpacked(value: Any, arrays: Arrays, texts: Sample) -> Any:
    if not isinstance(value, dict):
        return value
    if value["kind"] == "Sample":
        return replace(texts[arrays[value["name"]][0]], copies=arrays[value["name"]][1])
    if value["kind"] == "array":
        return arrays[value["name"]]
    if value["kind"] == "tuple":
        return tuple(_unpacked(one, arrays, texts) for one in value["items"])
    fields = {name: _unpacked(value[name], arrays, texts) for name in value.keys() - {"kind"}}
    return _KINDS[value["kind"]](**fields)


def pack(state: State) -> tuple[dict[str, Any], Arrays]:
    texts = reduce(add, [state.familiar, state.previous, state.described, state.lesson.pool])
    arrays = {"texts.keys": texts.keys, "texts.embeddings": texts.embeddings}
    arrays |= {f"clusters.{name}": getattr(state.clusters, name) for name in _CLUSTER_ARRAYS}
    plain = Clusters.__dataclass_fields__.keys() - set(_CLUSTER_ARRAYS)
    clusters = {name: getattr(state.clusters, name) for name in sorted(plain)}
    clusters["terms"] = [vars(one) for one in state.clusters.terms]
    names = State.__dataclass_fields__.keys() - {"classifier", "clusters"}
    parts = {name: getattr(state, name) for name in ("lesson", *sorted(names))}
    packed = {name: _packed(part, name, arrays, texts) for name, part in parts.items()}
    return {"clusters": clusters, "state": packed, "texts": texts.texts}, arrays


def _clusters(content: dict[str, Any], arrays: Arrays) -> Clusters:
    fields = {"n_ids": len(arrays["clusters.id_of_component"]), **content, **section(arrays, "clusters.")}
    for name in KEYED_BY_ID:
        fields[name] = {int(theme): value for theme, value in content.get(name, {}).items()}
    fields["terms"] = [ClusterTerms.from_json(one) for one in content["terms"]]
    return Clusters(**fields)


def unpack(description: dict[str, Any], arrays: Arrays, cleaning: Cleaning) -> State:
    clusters = _clusters(description["clusters"], arrays)
    if description["format_version"] < 3:
        return _migrated(description, arrays, clusters, cleaning)
    keys = arrays["texts.keys"]
    texts = Sample(description["texts"], keys, arrays["texts.embeddings"], np.ones(len(keys), int))
    parts = {name: _unpacked(part, arrays, texts) for name, part in description["state"].items()}
    return State(Classifier(parts.pop("lesson")), clusters, **parts)


def _migrated(description: dict[str, Any], arrays: Arrays, clusters: Clusters, cleaning: Cleaning) -> State:
    """A COTC of format 1 or 2, whole, as the draft of a theme model. Format 1 has no memory, splits or labels."""
    readout, memory = section(arrays, "readout."), section(arrays, "memory.")
    centre, head = readout.pop("centre"), Head.of(section(arrays, "network."), **readout)
    splits = tuple(
        Split(np.array(one["components"]), np.array(one["centres"], np.float32))
        for one in description.get("splits", [])
    )
    is_guided = memory and memory["plan"].any()
    remembered = Memory(memory["keys"], memory["directions"], memory["plan"]) if is_guided else None
    # Only directions were kept, so they are given the usual length. Format 1 has only those of its clusters.
    directions = memory.get("directions", head.centroids).astype(np.float32)
    keys, length = memory.get("keys", np.arange(len(directions))), head.scale * len(centre) ** 0.5
    texts = Sample([""] * len(keys), keys, centre + length * directions, np.ones(len(keys), int))
    labels = []
    read = {cleaning.read(text): text for text in description.get("answered", [])}
    for row, text in zip(places_of(keys_of(list(read)), keys), read, strict=True):
        if row >= 0 and memory["is_answer"][row]:
            texts.texts[row] = text
            labels.append(Label(read[text], text, (int(memory["plan"][row].argmax()),), is_drafted=True))
    draft = Draft(centre, head, splits=splits, memory=remembered)
    state = State.first(texts, draft, clusters, multi_label=False)
    pool = state.lesson.pool + texts.where(np.array([bool(text) for text in texts.texts]))
    # The value of the releases that wrote these formats.
    lesson = replace(state.lesson, pool=pool, settings=Settings(misfit_share=0.5))
    familiar = texts.where(memory.get("is_familiar", keys < 0))
    return replace(
        state, classifier=Classifier(lesson), familiar=familiar, described=pool[:0], labels=tuple(labels)
    )
