"""Check our CTM and our metrics against contextualized-topic-models and gensim, and store the result.

The first package needs more than the book does, so give it an environment of its own::

    pip install . gensim wordcloud
    pip install --no-deps contextualized-topic-models
    python -m shorttext_book.experiments.topic_references
"""

import argparse
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from shorttext_core._runtime import seeded
from shorttext_core.io.atomic import atomic_file
from shorttext_core.io.benchmarks import load_benchmark
from shorttext_core.lcsntm.network import TopicNetwork
from shorttext_core.lcsntm.training import as_bags
from shorttext_core.metrics import irbo, npmi
from shorttext_core.text.encoders import embed

from .topic_data import TopicData, prepare
from .topic_scores import TOP_WORDS
from .topics import FittedTopics, fit_topics, score_topics

FORMAT_VERSION = 1
RESULT = Path(__file__).with_suffix(".json")

_CORPUS, _N_TOPICS, _EPOCHS = "tagmynews", 20, 15


def _with_weights_of(theirs: Any) -> TopicNetwork:
    encoder, (n_topics, n_words) = theirs.inf_net, theirs.beta.shape
    ours = TopicNetwork(n_words, encoder.adapt_bert.in_features, n_topics, project_embedding=True, dropout=0)
    ours.embedding_layer[0], ours.hidden_layer = encoder.adapt_bert, encoder.hiddens[0][0]
    weights = {
        "word_weights": encoder.input_layer.weight[:, :n_words].T,
        "embedding_layer.1.weight": encoder.input_layer.weight[:, n_words:],
        "embedding_layer.1.bias": encoder.input_layer.bias,
        "output_layer.weight": torch.cat([encoder.f_mu.weight, encoder.f_sigma.weight]),
        "output_layer.bias": torch.cat([encoder.f_mu.bias, encoder.f_sigma.bias]),
        "beta": theirs.beta,
        "prior_mean": theirs.prior_mean,
        "prior_log_variance": theirs.prior_variance.log(),
    }
    ours.load_state_dict(ours.state_dict() | weights)
    return ours


@torch.no_grad()
def _losses(reference: Any, data: TopicData, embeddings: np.ndarray) -> dict[str, list[float]]:
    """Both networks' two terms on one batch, with the same weights and noise and with dropout off."""
    theirs, counts, context = reference.model.train(), data.counts[:256], torch.tensor(embeddings[:256])
    theirs.drop_theta.p = theirs.inf_net.dropout_enc.p = 0
    with seeded(0):
        *gaussians, probabilities, _ = theirs(dense := torch.tensor(counts.toarray()), context)
    kl, reconstruction = reference._loss(dense, probabilities, *gaussians)
    with seeded(0):
        noise = torch.randn(len(context), _N_TOPICS)
    ours = _with_weights_of(theirs)(as_bags(counts), context, noise)
    return {
        "reconstruction": [ours[0].mean().item(), reconstruction.mean().item()],
        "kl": [ours[1].mean().item(), kl.mean().item()],
    }


def compare() -> dict[str, Any]:
    """Each comparison is a pair: ours, then the reference's."""
    from contextualized_topic_models.datasets.dataset import CTMDataset
    from contextualized_topic_models.evaluation.measures import InvertedRBO
    from contextualized_topic_models.models.ctm import CombinedTM
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    data = prepare(load_benchmark(_CORPUS))
    embeddings = embed(data.corpus.texts)
    embeddings = (embeddings - embeddings.mean(axis=0)) / embeddings.std(axis=0).clip(min=1e-3)
    with seeded(0):
        sizes = {"bow_size": data.counts.shape[1], "contextual_size": embeddings.shape[1]}
        reference = CombinedTM(**sizes, n_components=_N_TOPICS, num_epochs=_EPOCHS, num_data_loader_workers=0)
        reference.fit(CTMDataset(embeddings, data.counts, dict(enumerate(data.vocabulary.words))))
    keywords = reference.get_topic_lists(TOP_WORDS)
    theirs = score_topics(
        FittedTopics(reference, keywords, reference.training_doc_topic_distributions, {}), data
    )
    ours = score_topics(fit_topics("ctm", data, 0, {"preset": "paper", "epochs": _EPOCHS}), data)
    coherence = CoherenceModel(
        topics=keywords,
        texts=data.documents,
        dictionary=Dictionary(data.documents),
        coherence="c_npmi",
        window_size=max(map(len, data.documents)),
        processes=1,
    )
    return {
        "format_version": FORMAT_VERSION,
        "versions": {name: version(name) for name in ("contextualized-topic-models", "gensim")},
        "settings": {"corpus": _CORPUS, "n_topics": _N_TOPICS, "epochs": _EPOCHS},
        "same_weights": _losses(reference, data, embeddings),
        "same_keywords": {
            "npmi": [npmi(keywords, data.documents), float(coherence.get_coherence())],
            "irbo": [irbo(keywords), float(InvertedRBO(keywords).score(TOP_WORDS, weight=0.9))],
        },
        "trained_apart": {name: [ours[name], theirs[name]] for name in ("npmi", "cwe", "irbo", "accuracy")},
    }


if __name__ == "__main__":
    argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    ).parse_args()
    with atomic_file(RESULT) as draft:
        draft.write_text(json.dumps(compare(), indent=1) + "\n", encoding="utf-8")
    print(RESULT.read_text(encoding="utf-8"))
