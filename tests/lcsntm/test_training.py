import numpy as np
import pytest
from scipy import sparse

from shorttext_core._runtime import seeded
from shorttext_core.lcsntm.settings import resolve_settings
from shorttext_core.lcsntm.training import auto_epochs, build_network, train
from shorttext_core.metrics import clustering_accuracy


def planted(n_texts):
    """Texts of three topics with ten words each, and embeddings that say nothing."""
    random = np.random.default_rng(0)
    labels = np.arange(n_texts) % 3
    counts = random.poisson(0.8, (n_texts, 30)) * (np.arange(30) // 10 == labels[:, None])
    return sparse.csr_matrix(counts.astype(np.float32)), np.zeros((n_texts, 4), np.float32)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_planted_topics_are_recovered(preset):
    counts, embeddings = planted(3000)
    # At the paper preset's own rate, 15 epochs do not outgrow the decoder's random start.
    brief = {"epochs": 15, "batch_size": 100, "learning_rate": 0.01}
    settings = resolve_settings(preset, brief | {"embedding_weight": 0, "n_neighbours": 2})
    with seeded(0):
        history = train(network := build_network(30, 4, 3, settings), counts, embeddings, settings, False)
    assert clustering_accuracy(np.arange(30) // 10, network.beta.argmax(dim=0)) == 1
    assert history["loss"].iloc[-1] < history["loss"].iloc[0]


@pytest.mark.parametrize(("n_texts", "batch_size"), [(129, 128), (3, 2), (2, 256)])
def test_no_batch_holds_one_text(n_texts, batch_size):
    counts, embeddings = planted(n_texts)
    settings = resolve_settings(
        "fast", {"epochs": 1, "batch_size": batch_size, "embedding_weight": 0, "n_neighbours": 2}
    )
    assert np.isfinite(
        train(build_network(30, 4, 2, settings), counts, embeddings, settings, False)["loss"]
    ).all()


def test_divergence_is_reported():
    counts, embeddings = planted(12)
    settings = resolve_settings(
        "fast", {"epochs": 5, "learning_rate": 1e30, "embedding_weight": 0, "n_neighbours": 2}
    )
    with pytest.raises(FloatingPointError, match="learning_rate"):
        train(build_network(30, 4, 3, settings), counts, embeddings, settings, False)


def test_auto_epochs_bound_the_number_of_steps():
    assert [auto_epochs(n_texts, 256) for n_texts in (12, 5_000, 25_600, 2_000_000)] == [400, 25, 6, 1]


def test_the_start_alone_places_the_words_and_neighbours_double_the_words_to_explain():
    counts, embeddings = planted(300)
    losses = []
    for weight in (0, 1):
        changes = {"epochs": 1, "start_steps": 10, "n_neighbours": 5, "embedding_weight": 0}
        settings = resolve_settings("fast", changes | {"neighbour_weight": weight})
        with seeded(0):
            history = train(network := build_network(30, 4, 3, settings), counts, embeddings, settings, False)
        assert clustering_accuracy(np.arange(30) // 10, network.beta.argmax(dim=0)) == 1
        losses.append(history["reconstruction"].item())
    assert losses[1] / losses[0] == pytest.approx(2, abs=0.25)
