import tracemalloc

import numpy as np
import pytest

from shorttext_core import COTC, _inputs
from shorttext_core._inputs import TextWarning
from shorttext_core.cotc import loop
from shorttext_core.metrics import clustering_accuracy

BRIEF = {"vae_epochs": 1, "head_steps": 30, "frozen_epochs": 1, "min_steps_per_epoch": 2, "sample_size": 200}


@pytest.fixture(scope="module")
def planted():
    random = np.random.default_rng(0)
    labels = random.integers(4, size=1200)
    texts = [
        f"{['parcel', 'refund', 'login', 'invoice'][label]} case {row}" for row, label in enumerate(labels)
    ]
    return texts, (np.eye(4, 16)[labels] + 0.15 * random.normal(size=(1200, 16))).astype(np.float32), labels


@pytest.fixture(scope="module")
def model(planted):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "_TEXTS_FOR_POTENTIALS", 300)
        return COTC(settings=BRIEF | {"exact_search_size": 500}, verbose=False, random_state=0).fit(
            planted[0], embeddings=planted[1]
        )


def test_a_sample_chooses_k_and_starts_and_the_whole_corpus_finishes(model, planted, tmp_path):
    texts, embeddings, labels = planted
    assert list(model.history_["stage"]) == ["start", "frozen", "whole"]
    assert [(epoch >= 0).sum() for epoch in model.history_["labels"]] == [200, 200, 1200]
    assert model.n_clusters_ == 4 and clustering_accuracy(labels, model.labels_) > 0.98
    model.save(tmp_path)
    assert np.array_equal(COTC.load(tmp_path).predict(texts, embeddings=embeddings), model.labels_)


def test_a_given_start_keeps_a_class_too_rare_for_the_sample(planted):
    texts, embeddings, labels = planted
    init = np.where(np.arange(len(labels)) == 777, 4, labels)
    model = COTC(init=init, settings=BRIEF | {"whole_corpus_epochs": 0}, verbose=False, random_state=0)
    assert model.fit(texts, embeddings=embeddings).n_clusters_ == 5


def test_predicting_in_parts_changes_neither_results_nor_messages(model, planted, monkeypatch):
    texts, embeddings = ["", *planted[0][1:299], "n/a"], planted[1][:300].copy()
    with pytest.warns(TextWarning):
        at_once = model.predict_proba(texts, embeddings=embeddings)
    monkeypatch.setattr(_inputs, "_ROWS_PER_PART", 100)
    with pytest.warns(TextWarning, match="2 of 300") as caught:
        np.testing.assert_allclose(
            model.predict_proba(iter(texts), embeddings=embeddings), at_once, atol=1e-5
        )
    assert len(caught) == 1
    for n_rows in (150, 301):
        with pytest.raises(ValueError, match=rf"shape \(300, 16\).*got \({n_rows}, 16\)"):
            model.predict(iter(texts), embeddings=planted[1][:n_rows])
    embeddings[250] = np.nan
    with pytest.raises(ValueError, match="row 250"):
        model.predict(texts, embeddings=embeddings)


def test_predict_holds_one_part_at_a_time(model, planted, monkeypatch):
    monkeypatch.setattr(_inputs, "_ROWS_PER_PART", 200)
    peaks = []
    for n_texts in (400, 4000):
        embeddings = np.broadcast_to(planted[1][0], (n_texts, 16))
        tracemalloc.start()
        model.predict((f"parcel {row}" for row in range(n_texts)), embeddings=embeddings)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_texts_beyond_the_second_stage_are_assigned(planted):
    texts, embeddings, labels = planted
    settings = BRIEF | {"whole_corpus_size": 500, "whole_corpus_epochs": 2, "tolerance": 0}
    model = COTC(4, settings=settings, verbose=False, random_state=0).fit(texts, embeddings=embeddings)
    assert [(epoch >= 0).sum() for epoch in model.history_["labels"]] == [200, 200, 500, 1200]
    assert np.array_equal(model.history_["labels"].iloc[-1], model.labels_)
    assert clustering_accuracy(labels, model.labels_) > 0.98
