"""Writes ``v1/``. Run it only with the package at commit 5466efa, whose files these must stay.

PYTHONPATH=CHECKOUT_OF_5466efa python make_v1.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from shorttext_core.experiments.records import Experiment
from shorttext_core.experiments.run import run_experiment
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from shorttext_core import COTC, LCSNTM, Imaginer, load_benchmark
from shorttext_core.experiments import imagined, offline
from shorttext_core.io.benchmarks import subset
from shorttext_core.text.augmentation import contextual_views
from shorttext_core.text.encoders import embed
from shorttext_core.text.words import Vocabulary

FOLDER = Path(__file__).parent / "v1"
# Later releases may read such texts differently, but not on behalf of a model that was saved earlier.
AWKWARD = [
    "<div>Where is my parcel?</div>",
    "I was charged twice. Sent from my iPhone",
    "Nothing to say",
    "pass\u00adword reset, İade",
    "😡🤬",
    "n/a",
    "",
]


def tiny_encoder(texts):
    folder = Path(tempfile.mkdtemp())
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *Vocabulary.from_texts(texts).words]
    BertTokenizer({word: place for place, word in enumerate(words)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertForMaskedLM(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    return str(folder)


def answers_of_cotc(model, texts):
    return {
        "labels": model.labels_.tolist(),
        "confidence": model.confidence_.tolist(),
        "summary": model.summary().to_dict("list"),
        "choices": model.choices_,
        "epochs": len(model.history_),
        "predictions": model.predict(texts).tolist(),
        "probabilities": model.predict_proba(texts).tolist(),
        "representation": model.transform(texts)[:, :4].tolist(),
    }


os.environ["SHORTTEXT_CACHE"] = tempfile.mkdtemp()
support = load_benchmark("support")
corpus = subset(support, np.concatenate([np.flatnonzero(support.labels == k)[:20] for k in range(5)]))
texts, new_texts = [*corpus.texts, "", corpus.texts[0]], support.texts[::40] + AWKWARD
tiny = tiny_encoder(texts)
answers = {"texts": texts, "new_texts": new_texts}

model = COTC(5, settings={"max_words": 64}, random_state=0).fit(texts)
model.merge_clusters([1, 3]).rename_clusters({0: "Größte Gruppe"}).save(FOLDER / "cotc")
answers["cotc"] = answers_of_cotc(model, new_texts)

settings = {"max_words": 16, "fine_tune_epochs": 1, "augmenter": tiny}
model = COTC(preset="full", encoder=tiny, settings=settings, random_state=0).fit(texts)
model.save(FOLDER / "cotc_fine_tuned")
answers["cotc_fine_tuned"] = answers_of_cotc(model, new_texts)

topics = LCSNTM(4, imaginer=Imaginer(max_new_tokens=8), settings={"hidden_size": 24}, random_state=0).fit(
    texts
)
topics.save(FOLDER / "lcsntm")
extended = [f"{text} And so on." for text in new_texts]
answers["lcsntm"] = {
    "keywords": topics.keywords(),
    "vocabulary": topics.vocabulary_,
    "settings": topics.settings_,
    "extended": extended,
    "proportions": topics.transform(new_texts, extended=extended).tolist(),
}

few = subset(support, range(3))
imagined.store_continuations(few, Imaginer(max_new_tokens=8), FOLDER / "imagined")
record = run_experiment(Experiment("kmeans", "support", 1), FOLDER / "records")
answers["record"] = record["scores"]

with patch.object(offline, "DEFAULT_ENCODER", tiny), patch.object(offline, "load_benchmark", lambda _: few):
    offline.prepare(FOLDER / "prepared", ["support"])
shutil.rmtree(FOLDER / "prepared" / "packages")  # other people's code
answers["prepared"] = embed(few.texts, FOLDER / "prepared" / "encoder").tolist()

os.environ["SHORTTEXT_CACHE"] = str(FOLDER / "cache")
answers["cache"] = {
    "texts": few.texts,
    "embeddings": embed(few.texts)[:, :8].tolist(),
    "imagined": Imaginer(max_new_tokens=8).transform(few.texts),
    "views": contextual_views(few.texts, "distilbert/distilbert-base-uncased", torch.device("cpu")),
}

# The tiny encoder's temporary path says nothing, and the model holds the encoder itself.
description = FOLDER / "cotc_fine_tuned" / "model.json"
description.write_text(description.read_text().replace(tiny, "tiny-bert"))
(FOLDER / "answers.json").write_text(json.dumps(answers) + "\n")
