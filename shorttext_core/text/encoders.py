"""Sentence embeddings from a transformer."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn

from .._checks import check_choice
from .._inputs import warn
from .._jobs import run_jobs
from .._parts import parts
from .._runtime import Device, progress, resolve_device, to_device
from ..io.cache import TextCache
from .bert import PackedBert
from .pretrained import full_name, identity, load_pretrained, loading, model_folder, quiet_transformers

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The tests compare PackedBert with transformers on these, so it runs them on a CPU.
PACKED_ENCODERS = (DEFAULT_ENCODER, MULTILINGUAL_ENCODER)
PRECISIONS = ("float32", "int8")

_TEXTS_PER_CACHE_WRITE = 2048
_POOLING_FILE = "1_Pooling/config.json"
_KNOWN_TO_BE_PLAIN = ("sentence-transformers/all-", "sentence-transformers/paraphrase-")
_PLAIN = re.compile(r":sentence_transformers\S+\.Transformer 1_Pooling:\S+\.Pooling( \S+\.Normalize)?")
_TAKE_A_READY_MASK = ("bert", "distilbert", "roberta", "xlm-roberta")


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _pooling(folder: Path) -> list[str]:
    settings = _read_json(folder / _POOLING_FILE)
    switches = [key.split("_")[2] for key, is_on in settings.items() if "_mode_" in key and is_on]
    return [settings["pooling_mode"]] if "pooling_mode" in settings else switches


def has_own_pipeline(model: str | os.PathLike[str]) -> bool:
    """Whether a model is more than a transformer and the mean of its tokens."""
    if (name := full_name(model)).startswith(_KNOWN_TO_BE_PLAIN):
        return False
    with loading(model):
        folder = model_folder(model, weights=False)
        if not (modules := _read_json(folder / "modules.json")) and not Path(name).is_dir():
            try:
                huggingface_hub.get_cached_repo_tree(name)
            except huggingface_hub.errors.CachedRepoTreeNotFoundError:
                warn(
                    f"The copy of {name} on this machine names no pooling, so the mean of its tokens is taken. "
                    "If it is a sentence-transformers model, use it once with a network to complete the copy."
                )
        steps = " ".join(f"{module['path']}:{module['type']}" for module in modules)
        options = _read_json(folder / "config_sentence_transformers.json")
        options |= _read_json(folder / "sentence_bert_config.json")
        has_options = any(map(options.get, ["default_prompt_name", "truncate_dim", "do_lower_case"]))
        if modules:
            return has_options or not _PLAIN.fullmatch(steps) or _pooling(folder) != ["mean"]
        if _pooling(folder) not in ([], ["mean"], ["cls"]):
            raise FileNotFoundError(f"it pools by {_pooling(folder)}, but its modules.json is missing.")
        return False


class SentenceEncoder(nn.Module):
    """A transformer and its pooling: token ids in, one unit-length vector for each text out."""

    def __init__(self, model: str | os.PathLike[str], max_tokens: int) -> None:
        super().__init__()
        self.transformer = load_pretrained("AutoModel", model, dtype=torch.float32)
        if self.transformer.config.is_encoder_decoder:
            raise ValueError(f"{model} has a decoder. Name an encoder, or pass its vectors as embeddings=.")
        self.tokenizer = load_pretrained("AutoTokenizer", model)
        self.max_tokens = min(max_tokens, self.tokenizer.model_max_length)
        self.first_token = "cls" in _pooling(model_folder(model))

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return self.tokenizer(list(texts), truncation=True, max_length=self.max_tokens)["input_ids"]

    def forward(self, token_ids: Sequence[Sequence[int]]) -> Tensor:
        """Encode texts in groups of similar length, so that little work goes into padding."""
        device = self.transformer.device
        order = sorted(range(len(token_ids)), key=lambda row: -len(token_ids[row]))
        budget, pooled, start = 1024 if device.type == "cpu" else 32768, [], 0
        while start < len(order):
            size = max(1, budget // max(1, len(token_ids[order[start]])))
            pooled.append(self._pool([token_ids[row] for row in order[start : start + size]], device))
            start += size
        return nn.functional.normalize(torch.cat(pooled)[to_device(np.argsort(order), device)].float(), dim=1)

    def _pool(self, group: Sequence[Sequence[int]], device: torch.device) -> Tensor:
        width, padding = max(1, len(group[0])), self.tokenizer.pad_token_id or 0
        ids = to_device(np.array([[*row, *[padding] * (width - len(row))] for row in group]), device)
        mask = to_device(np.arange(width) < np.array([[len(row)] for row in group]), device)
        # Given a plain mask, transformers waits for the GPU to say whether anything is padded.
        config = self.transformer.config
        is_ready = config.model_type in _TAKE_A_READY_MASK and config._attn_implementation == "sdpa"
        attention = mask[:, None, None, :] if is_ready else mask.long()
        states = self.transformer(input_ids=ids, attention_mask=attention).last_hidden_state
        return states[:, 0] if self.first_token else (states * mask[..., None]).sum(dim=1)

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> np.ndarray:
        self.eval()
        return self(self.tokenize(texts)).cpu().numpy()

    def save(self, folder: Path) -> None:
        with quiet_transformers():
            self.transformer.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
        (folder / _POOLING_FILE).parent.mkdir(exist_ok=True)
        (folder / _POOLING_FILE).write_text(json.dumps({"pooling_mode_cls_token": self.first_token}))


class PipelineEncoder(SentenceEncoder):
    """A model with a pipeline of its own, which sentence-transformers runs. Its tokens are the texts themselves."""

    def __init__(self, model: str | os.PathLike[str], max_tokens: int) -> None:
        from sentence_transformers import SentenceTransformer

        nn.Module.__init__(self)
        with quiet_transformers(), loading(model):
            self.transformer = SentenceTransformer(str(model_folder(model)), device="cpu").float()
        if self.transformer.transformers_model:
            self.transformer.max_seq_length = min(max_tokens, self.transformer.max_seq_length)

    def tokenize(self, texts: Sequence[str]) -> list[Any]:
        return list(texts)

    def _pool(self, group: Sequence[Any], device: torch.device) -> Tensor:
        model = self.transformer
        features = dict(model.preprocess(list(group), prompt=model.prompts.get(model.default_prompt_name)))
        features |= {name: value.to(device) for name, value in features.items() if torch.is_tensor(value)}
        return model(features)["sentence_embedding"][:, : model.truncate_dim]

    def save(self, folder: Path) -> None:
        with quiet_transformers():
            self.transformer.save(str(folder), create_model_card=False)


def load_encoder(model: str | os.PathLike[str], max_tokens: int) -> SentenceEncoder:
    """The model as a torch module, which can be fine-tuned."""
    return (PipelineEncoder if has_own_pipeline(model) else SentenceEncoder)(model, max_tokens)


def is_object(encoder: Any) -> bool:
    """Whether ``encoder`` is the caller's own object, as opposed to a name or a folder."""
    return not isinstance(encoder, str) and callable(getattr(encoder, "encode", None))


def check_encoder(encoder: Any) -> Any:
    if not is_object(encoder) and not (isinstance(encoder, str | os.PathLike) and str(encoder).strip()):
        raise ValueError(
            f"encoder must be a Hugging Face name or a folder, or an object with encode(texts); got {encoder!r}."
        )
    return encoder


@dataclass(frozen=True)
class Recipe:
    """All that decides a named encoder's vectors. It is the key of their cache, and what a worker is sent."""

    name: str
    max_tokens: int
    precision: str
    own_pipeline: bool

    def cache(self) -> TextCache:
        key: dict[str, Any] = {"encoder": identity(self.name), "max_tokens": self.max_tokens}
        if self.own_pipeline:
            key["pipeline"] = identity(self.name, nested=True)
        if self.precision != "float32":
            key["precision"] = self.precision
        return TextCache("embeddings", key)

    def encode(self, texts: list[str], device: Device) -> np.ndarray:
        """One job, past the cache. A worker loads the model for its first and keeps it."""
        return _loaded(self, identity(self.name), resolve_device(device)).encode(texts)

    def embed(self, texts: Sequence[str], device: Device, verbose: bool) -> np.ndarray:
        cache, distinct = self.cache(), dict.fromkeys(texts)
        known = cache.get(distinct)
        if missing := sorted((text for text in distinct if text not in known), key=len):
            chunks = [missing[rows] for rows in parts(len(missing), _TEXTS_PER_CACHE_WRITE)]
            with progress(None, "Embedding", verbose, total=len(missing), unit="text") as bar:
                for chunk, rows in run_jobs(partial(self.encode, device=device), chunks):
                    vectors = {text: row.tobytes() for text, row in zip(chunk, rows, strict=True)}
                    cache.put(vectors)
                    known.update(vectors)
                    bar.update(len(chunk))
        forget_loaded_model()
        return np.stack([np.frombuffer(known[text], dtype=np.float32) for text in texts])


@lru_cache(maxsize=1)
def _loaded(recipe: Recipe, _identity: str, device: torch.device) -> SentenceEncoder | PackedBert:
    if recipe.precision == "int8" or (recipe.name in PACKED_ENCODERS and device.type == "cpu"):
        return PackedBert(recipe.name, recipe.max_tokens, recipe.precision)
    kind = PipelineEncoder if recipe.own_pipeline else SentenceEncoder
    return kind(recipe.name, recipe.max_tokens).to(device)


forget_loaded_model = _loaded.cache_clear


def recipe_for(encoder: str | os.PathLike[str], max_tokens: int, precision: str) -> Recipe:
    check_choice("precision", precision, PRECISIONS)
    recipe = Recipe(full_name(encoder), max_tokens, precision, has_own_pipeline(encoder))
    if precision == "int8" and (recipe.own_pipeline or "cls" in _pooling(Path(recipe.name))):
        raise ValueError(f"int8 needs a BERT that is pooled by the mean, which {recipe.name} is not.")
    return recipe


def _from_object(encoder: Any, texts: Sequence[str]) -> np.ndarray:
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    made = encoder.encode(list(places))
    vectors = np.asarray(made.detach().float().cpu() if torch.is_tensor(made) else made, dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(places) or not np.isfinite(vectors).all():
        raise ValueError(
            f"encoder.encode must give a row of finite numbers for each of {len(places)} texts; "
            f"got an array of shape {vectors.shape}."
        )
    return normalize(vectors)[[places[text] for text in texts]]


def embed(
    texts: Sequence[str],
    encoder: Any = DEFAULT_ENCODER,
    *,
    max_tokens: int = 128,
    precision: str = "float32",
    device: Device = "auto",
    verbose: bool = False,
) -> np.ndarray:
    """Unit-length embeddings, one row for each text. Each distinct text is encoded once.

    ``encoder`` is a name or a folder, whose vectors are cached on disk, or an object with ``encode(texts)``.
    """
    if is_object(encoder):
        return _from_object(encoder, texts)
    return recipe_for(encoder, max_tokens, precision).embed(texts, device, verbose)
