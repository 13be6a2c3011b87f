import json
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from shorttext_core import COTC, _inputs
from shorttext_core._inputs import TextWarning
from shorttext_core.metrics import clustering_accuracy
from shorttext_core.text.encoders import DEFAULT_ENCODER, MULTILINGUAL_ENCODER, embed

BRIEF = {"vae_epochs": 2, "head_steps": 40, "frozen_epochs": 2, "min_steps_per_epoch": 4}


def brief(n_clusters=4, **arguments):
    return COTC(n_clusters, **{"settings": BRIEF, "random_state": 0, "verbose": False, **arguments})


def planted(sizes, seed=0, noise=0.5):
    """Texts and embeddings in well-separated classes of the given sizes."""
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    embeddings = random.normal(size=(len(sizes), 48))[labels] + noise * random.normal(size=(len(labels), 48))
    texts = [
        f"topic{k} sub{k}x{random.integers(3)} filler{random.integers(9)} id{i}" for i, k in enumerate(labels)
    ]
    return texts, embeddings, labels


@pytest.fixture(scope="module")
def texts(four_topics):
    return four_topics[0]


@pytest.fixture(scope="module")
def fitted(texts):
    return COTC(4, random_state=0, verbose=False).fit(texts)


@pytest.fixture
def editable(fitted):
    return pickle.loads(pickle.dumps(fitted))


def test_the_default_finds_the_topics_and_shows_its_choices(fitted, four_topics):
    assert clustering_accuracy(four_topics[1], fitted.labels_) > 0.6
    assert fitted.encoder_ == DEFAULT_ENCODER
    assert fitted.choices_["init"] in ("even", "uneven")
    assert fitted.choices_["epsilon2"] in (0.01, 0.001)
    assert sum(fitted.choices_["view_weights"].values()) == pytest.approx(1)
    assert np.array_equal(fitted.history_["labels"].iloc[-1], fitted.labels_)


def test_outputs_agree_with_each_other(fitted, texts):
    probabilities, summary = fitted.predict_proba(texts), fitted.summary()
    assert np.array_equal(fitted.predict(texts), fitted.labels_)
    assert np.array_equal(probabilities.argmax(axis=1), fitted.labels_)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(probabilities.max(axis=1), fitted.confidence_, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(fitted.transform(texts), axis=1), 1, atol=1e-5)
    assert list(summary.columns) == ["cluster", "size", "name", "keywords", "examples"]
    assert list(summary["size"]) == sorted(np.bincount(fitted.labels_), reverse=True)
    for row in summary.itertuples():
        assert len(row.keywords) == 10
        assert set(fitted.predict(row.examples)) == {row.cluster}


def test_a_text_that_fits_nowhere_has_a_cluster_and_a_low_confidence(fitted):
    strangers = ["Lattice quantum chromodynamics at finite temperature", "The Ottoman siege of Vienna"]
    assert (fitted.predict(strangers) >= 0).all()
    assert fitted.predict_proba(strangers).max() < min(0.6, np.quantile(fitted.confidence_, 0.2))


def test_every_container_and_a_second_run_give_the_same_labels(texts):
    expected = brief().fit(texts).labels_
    gapped = pd.Series(texts, index=np.random.default_rng(0).permutation(len(texts)) * 3)
    for container in (gapped, np.array(texts), (text for text in texts)):
        assert np.array_equal(brief().fit(container, y=np.arange(len(texts))).labels_, expected)
    assert np.array_equal(brief().fit_predict(texts, embeddings=embed(texts)), expected)


def test_copies_blanks_and_non_answers_change_nothing_for_the_other_texts(texts):
    aside = ["", None, float("nan"), "  ", *["n/a", "None", "No comment.", "-"] * 15]
    with pytest.warns(TextWarning, match="4 blank, 60 with a non-response") as caught:
        model = brief().fit([*texts, *aside, *[texts[5]] * 50])
    assert len(caught) == 1
    real, set_aside, copies = np.split(model.labels_, [len(texts), len(texts) + len(aside)])
    assert clustering_accuracy(real, brief().fit(texts).labels_) == 1
    assert set(set_aside) == {-1} and set(copies) == {real[5]}
    assert "comment" not in str(model.keywords(50))
    with pytest.warns(TextWarning):
        assert not model.predict_proba([None]).any() and not model.transform([""]).any()
    assert model.predict([]).shape == (0,)
    assert np.array_equal(model.predict([404, 3.5]), model.predict(["404", "3.5"]))


def test_one_huge_text_is_truncated_with_one_warning(texts):
    with pytest.warns(TextWarning, match="1 of 121 texts were truncated") as caught:
        model = brief().fit([*texts, "refund please " * 25_000])
    assert len(caught) == 1 and model.labels_[-1] >= 0


@pytest.mark.parametrize(
    ("n_texts", "n_clusters"), [(1, 1), (2, 2), (3, "auto"), (12, 3), (12, 12), (129, 4)]
)
def test_small_and_awkward_sizes(support, n_texts, n_clusters):
    # A cluster for each text needs the default's training of the heads.
    settings = {"vae_epochs": 2, "frozen_epochs": 2, "batch_size": 128}
    model = brief(n_clusters, settings=settings).fit(support.texts[:n_texts])
    assert set(model.labels_) == set(range(1 if n_clusters == "auto" else n_clusters))
    assert all(words and all(words) for words in model.keywords())


@pytest.mark.parametrize(
    "wordless",
    [
        ["the and of", "it is what it is", "to be or not to be", "who are you", "me too", "not at all"],
        ["😀", "😀😀", "😡", "😡🔥", "🎉", "👍"],
        ["apple", "pear", "mango", "lorry", "tractor", "scooter"],
    ],
)
def test_texts_with_no_usable_word_are_clustered_by_the_encoder(wordless, tmp_path):
    model = brief(2).fit(wordless)
    assert set(model.labels_) == {0, 1}
    assert all(words and all(word.strip() for word in words) for words in model.keywords())
    model.save(tmp_path)
    assert np.array_equal(COTC.load(tmp_path).predict(wordless), model.labels_)


def test_chinese_gets_a_multilingual_encoder_and_real_words():
    cards = [
        "我的信用卡丢了",
        "信用卡被盗了怎么办",
        "如何申请信用卡",
        "信用卡还没有收到",
        "我想注销信用卡",
        "信用卡额度太低",
    ]
    weather = [
        "今天天气很好",
        "明天天气怎么样",
        "天气太冷了",
        "周末的天气预报",
        "这里的天气经常下雨",
        "天气越来越热",
    ]
    model = brief(2).fit(cards + weather)
    assert model.encoder_ == MULTILINGUAL_ENCODER
    assert {words[0] for words in model.keywords()} == {"信用卡", "天气"}
    with pytest.warns(TextWarning, match="multilingual"):
        brief(2, encoder="all-MiniLM-L6-v2").fit(cards + weather)


def test_many_classes_of_very_unequal_size_are_neither_merged_nor_evened_out():
    texts, embeddings, labels = planted([400, 200, 90, *[12] * 40, *[3] * 24, *[1] * 10])
    model = brief(77, settings={"vae_epochs": 1, "frozen_epochs": 1}).fit(texts, embeddings=embeddings)
    assert model.choices_["init"] == "uneven"
    assert len(set(model.labels_)) == 77
    assert clustering_accuracy(labels, model.labels_) > 0.95


@pytest.mark.parametrize("n_classes", [2, 7, 23])
def test_auto_finds_the_planted_number_of_clusters(n_classes):
    texts, embeddings, _ = planted([300 // n_classes] * n_classes)
    model = brief("auto").fit(texts, embeddings=embeddings)
    assert model.n_clusters_ == n_classes
    assert model.k_criterion_.set_index("n_clusters")["score"].idxmax() == n_classes


@pytest.mark.parametrize("seed", range(8))
def test_invariants_on_random_corpora(seed, tmp_path):
    random = np.random.default_rng(seed)
    texts, embeddings, _ = planted(random.integers(1, 25, size=random.integers(3, 7)), seed, noise=1.5)
    rows = random.integers(len(texts), size=2 * len(texts))
    texts, embeddings = (
        [texts[row] if row % 7 else None for row in rows],
        embeddings[rows] * 10.0 ** (seed - 4),
    )
    n_clusters = int(random.integers(2, 6))
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        model = brief(n_clusters, random_state=seed).fit(texts, embeddings=embeddings)
        model.save(tmp_path)
        backwards = COTC.load(tmp_path).predict(texts[::-1], embeddings=embeddings[::-1])
    assert np.array_equal(backwards[::-1], model.labels_)
    assert np.array_equal(model.labels_ == -1, rows % 7 == 0)
    assert set(model.labels_) - {-1} == set(range(n_clusters))
    assert len(set(zip(texts, model.labels_, strict=True))) == len(set(texts))


@pytest.mark.parametrize("init", ["kmeans", "agglomerative", "given"])
def test_the_start_and_epsilon2_can_be_set(init):
    texts, embeddings, labels = planted([30, 30, 30])
    model = brief(3, init=labels if init == "given" else init, epsilon2=0.5).fit(texts, embeddings=embeddings)
    assert (model.choices_["init"], model.choices_["epsilon2"]) == (init, 0.5)
    assert clustering_accuracy(labels, model.labels_) > 0.9


def test_merging_and_renaming_leave_the_rest_alone_and_survive_saving(editable, fitted, texts, tmp_path):
    editable.rename_clusters({0: "Kept"}).merge_clusters([2, 1], name="Joined").save(tmp_path)
    expected = np.where(fitted.labels_ == 2, 1, fitted.labels_)
    for model in (editable, COTC.load(tmp_path)):
        assert np.array_equal(model.labels_, expected) and np.array_equal(model.predict(texts), expected)
        assert model.cluster_names_ == {0: "Kept", 1: "Joined", 3: fitted.cluster_names_[3]}
        assert model.n_clusters_ == 3 and list(model.summary()["cluster"]) == [0, 1, 3]
        assert model.keywords()[2] == [] and model.keywords()[3] == fitted.keywords()[3]
        np.testing.assert_allclose(model.predict_proba(texts).sum(axis=1), 1, atol=1e-5)
    for bad_edit in (
        lambda: editable.merge_clusters([0, 2]),
        lambda: editable.rename_clusters({0: "A", 9: "B"}),
    ):
        with pytest.raises(ValueError, match=r"The clusters are \[0, 1, 3\]"):
            bad_edit()
    assert editable.cluster_names_[0] == "Kept"


def test_a_saved_model_predicts_the_same_in_another_process(fitted, texts, tmp_path):
    fitted.save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}
    code = "import json, sys; from shorttext_core import COTC; print(COTC.load(sys.argv[1]).predict(json.load(sys.stdin)).tolist())"  # noqa: E501
    output = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path], input=json.dumps(texts), text=True
    )
    assert json.loads(output) == fitted.labels_.tolist()
    loaded = COTC.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.summary(), fitted.summary())
    pd.testing.assert_frame_equal(loaded.history_, fitted.history_, check_like=True)
    assert loaded.choices_ == fitted.choices_ and loaded.get_params() == fitted.get_params()


def test_given_embeddings_of_any_length_agree_with_the_named_encoder(texts, tmp_path, monkeypatch):
    model = brief(encoder=DEFAULT_ENCODER).fit(texts, embeddings=pd.Series(list(7 * embed(texts))))
    monkeypatch.setenv("HOME", str(tmp_path))
    model.save("~/model")
    np.testing.assert_allclose(
        COTC.load(tmp_path / "model").predict_proba(texts).max(axis=1), model.confidence_, atol=1e-4
    )


def test_pandas_output_has_named_columns_and_keeps_the_index(texts):
    column = pd.Series(texts, index=np.arange(len(texts))[::-1] * 2)
    pipeline = make_pipeline(brief()).set_output(transform="pandas")
    frame = pipeline.fit_transform(column)
    assert frame.index.equals(column.index)
    assert list(frame) == list(pipeline.get_feature_names_out()) == [f"cotc{n}" for n in range(128)]
    pd.testing.assert_frame_equal(pipeline.transform(column), frame)


def test_clone_and_pipeline(texts):
    pipeline = clone(make_pipeline(FunctionTransformer(list), brief()))
    assert pipeline.fit_transform(texts).shape == (len(texts), 128)
    assert np.array_equal(pipeline.predict(texts), pipeline[-1].labels_)
    with pytest.raises(NotFittedError):
        brief().predict(texts)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_clusters": 0}, "whole number of 1 or more or 'auto'; got 0"),
        ({"n_clusters": 500}, "500.* 120 distinct"),
        ({"preset": "quick"}, "'fast', 'full', 'paper'; got 'quick'"),
        ({"init": "ward"}, "'auto', 'kmeans', 'agglomerative'"),
        ({"init": [0, 1]}, "one label for each of 120"),
        ({"init": [-1, 0, 1, 2] * 30}, "every text a cluster"),
        ({"epsilon2": -1}, "above 0"),
        ({"settings": {"epochs": 3}}, "frozen_epochs.*got 'epochs'"),
        ({"settings": {"objective": "both"}}, "'unified', 'joint', 'alternating'"),
        ({"device": "gpu"}, "device must be"),
        ({"random_state": "one"}, "random_state must be"),
    ],
)
def test_a_wrong_argument_is_named_with_what_is_allowed(texts, arguments, message):
    with pytest.raises(ValueError, match=message):
        brief(**arguments).fit(texts)


def test_wrong_inputs_say_what_to_pass(texts, tmp_path, monkeypatch):
    with pytest.raises(TypeError, match="list of texts"):
        brief().fit("one text")
    with pytest.raises(TypeError, match="text column"):
        brief().fit(pd.DataFrame({"text": texts}))
    with pytest.raises(ValueError, match=r"shape \(120, 'any'\)"):
        brief().fit(texts, embeddings=np.ones((3, 8)))
    with pytest.raises(ValueError, match="NaN"):
        brief().fit(texts, embeddings=np.full((120, 8), np.nan))
    with pytest.raises(ValueError, match="cannot take embeddings"):
        brief(preset="full").fit(texts, embeddings=embed(texts))
    with pytest.raises(ValueError, match="pass embeddings= here too"):
        brief().fit(texts, embeddings=embed(texts)).predict(texts)
    with pytest.raises(OSError, match="Could not load the model"):
        brief(encoder=tmp_path).fit(texts)
    monkeypatch.setattr(_inputs, "MAX_TEXTS", 50)
    with pytest.raises(ValueError, match="limit of 50 texts"):
        brief().fit(iter(texts))


def test_after_mixed_precision_the_training_texts_are_read_as_predict_reads_them(
    four_topics, tiny_encoder, monkeypatch
):
    monkeypatch.setattr("shorttext_core.cotc.features.reduced_precision", lambda _: torch.bfloat16)
    texts = four_topics[0][::3]
    settings = {"vae_epochs": 1, "head_steps": 2, "frozen_epochs": 1, "min_steps_per_epoch": 2}
    settings |= {"fine_tune_epochs": 1, "augmenter": tiny_encoder}
    model = COTC(3, encoder=tiny_encoder, settings=settings, verbose=False, random_state=0).fit(texts)
    np.testing.assert_allclose(model.confidence_, model.predict_proba(texts).max(axis=1), atol=1e-5)
