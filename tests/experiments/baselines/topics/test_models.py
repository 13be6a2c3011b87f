from functools import partial

import numpy as np
import pytest
import torch
from sklearn.base import clone

from shorttext_book.experiments.baselines.topics import BTM, CLNTM, LDA, NQTM, GraphBTM
from shorttext_core.metrics import clustering_accuracy

MODELS = [
    partial(LDA, n_readings=3000),
    partial(BTM, n_sweeps=30),
    *(partial(model, n_steps=60, batch_size=60, learning_rate=0.03) for model in (CLNTM, NQTM)),
    partial(GraphBTM, n_steps=120, batch_size=90, learning_rate=0.03),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.func.__name__)


@pytest.fixture(scope="module")
def planted():
    """Texts of three topics that share no word, and their labels."""
    random, labels = np.random.default_rng(0), np.arange(150) % 3
    return [" ".join(f"w{label}x{word}" for word in random.choice(8, 6)) for label in labels], labels


@each_model
def test_planted_topics_are_recovered(model, planted):
    texts, labels = planted
    fitted = model(3, random_state=0).fit(texts)
    proportions = fitted.transform([*texts, "w0x1", "unknown", None])
    np.testing.assert_allclose(proportions.sum(axis=1), [1] * 151 + [0, 0], atol=1e-5)
    assert clustering_accuracy(labels, proportions[:150].argmax(axis=1)) > 0.9
    typical = proportions[:150].reshape(50, 3, 3).mean(axis=0)
    placed = (typical @ fitted.components_).argmax(axis=0) == [int(word[1]) for word in fitted.vocabulary_]
    assert placed.mean() > 2 / 3  # twice chance: so short a fit leaves a few words astray
    assert fitted.keywords(1) == [[fitted.vocabulary_[best]] for best in fitted.components_.argmax(axis=1)]


@each_model
def test_a_seed_repeats_and_a_row_does_not_depend_on_the_others(model, planted):
    texts, state = planted[0][:30], torch.get_rng_state()
    first = model(3, random_state=0)
    first.set_params(**{name: 3 for name in first.get_params() if name.startswith("n_")})
    proportions = first.fit_transform(texts)
    np.testing.assert_array_equal(proportions, clone(first).fit_transform(texts))
    np.testing.assert_allclose(first.transform(texts[5:6]), proportions[5:6], atol=1e-5)
    assert not np.allclose(proportions, clone(first).set_params(random_state=1).fit_transform(texts))
    assert torch.equal(state, torch.get_rng_state())


@each_model
def test_bad_input_is_explained(model, planted):
    with pytest.raises(ValueError, match="only 0 texts hold a word"):
        model(2).fit(["the", "and", "of"])
    with pytest.raises(TypeError, match="single string"):
        model(2).fit("one text")
    budget = next(iter(model.keywords))
    with pytest.raises(ValueError, match=budget):
        model(2, **{budget: 0}).fit(planted[0])
