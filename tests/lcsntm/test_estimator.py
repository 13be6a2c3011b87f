import json
import pickle
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from shorttext_core import LCSNTM, Imaginer
from shorttext_core._inputs import TextWarning
from shorttext_core.lcsntm.settings import WITHOUT_ADDITIONS
from shorttext_core.metrics import clustering_accuracy
from shorttext_core.text.encoders import DEFAULT_ENCODER

pytestmark = pytest.mark.filterwarnings("ignore:With neither extended")


@pytest.fixture(scope="module")
def texts(four_topics):
    return four_topics[0]


@pytest.fixture(scope="module")
def quick(tiny_encoder):
    return partial(
        LCSNTM, n_topics=3, encoder=tiny_encoder, settings={"epochs": 5}, verbose=False, random_state=0
    )


@pytest.fixture(scope="module")
def fitted(texts):
    return LCSNTM(4, verbose=False, random_state=0).fit(texts, extended=texts)


@pytest.fixture(scope="module")
def imagining(quick, texts):
    return quick(imaginer=Imaginer(max_new_tokens=3, random_state=None)).fit(texts[::20])


def test_the_default_finds_the_topics(fitted, four_topics):
    texts, labels = four_topics
    proportions = fitted.transform(texts)
    assert clustering_accuracy(labels, proportions.argmax(axis=1)) > 0.7
    np.testing.assert_allclose(proportions.sum(axis=1), 1, rtol=1e-5)
    assert fitted.encoder_ == DEFAULT_ENCODER
    assert fitted.components_.shape == (4, len(fitted.vocabulary_))
    for topic, words in enumerate(fitted.keywords(3)):
        assert proportions[[words[0] in text.lower() for text in texts]].mean(axis=0).argmax() == topic


def test_the_extended_text_is_read_but_not_reconstructed(quick):
    texts = [f"{words} {number}" for number in range(20) for words in ("league coach", "bank profit")]
    model = quick(n_topics=2, encoder="auto", settings={"epochs": 100, "embedding_weight": 0})
    model.fit(texts, extended=["football match goal", "stock market shares"] * 20)
    topics = model.transform(["unseen", "unknown"], extended=["a goal in the match", "shares fall"]).argmax(
        axis=1
    )
    assert [set(model.keywords(2)[topic]) for topic in topics] == [{"league", "coach"}, {"bank", "profit"}]
    assert model.variant_ == "LCSNTM" and len(model.vocabulary_) == 4


def test_without_extended_texts_it_is_ctm_and_says_so(quick, texts):
    with pytest.warns(TextWarning, match="this model is CTM"):
        implicit = (model := quick()).fit_transform(texts)
    with warnings.catch_warnings(action="error", category=TextWarning):
        np.testing.assert_array_equal(implicit, quick().fit_transform(texts, extended=[None, *texts[1:]]))
    assert model.variant_ == "CTM"
    with pytest.warns(TextWarning, match="fitted on extended texts"):
        model.fit(texts, extended=texts[::-1]).transform(texts)


def test_an_imaginer_stands_in_for_extended_texts(imagining, quick, texts):
    few = texts[::20]
    extended = imagining.imaginer_.transform(few)
    np.testing.assert_array_equal(imagining.transform(few), quick().fit_transform(few, extended=extended))
    assert imagining.variant_ == "LCSNTM" and not hasattr(imagining.imaginer, "seed_")


def test_clone_pickle_and_pipeline(imagining, quick, texts):
    few = texts[::20]
    pipeline = clone(make_pipeline(imagining, LogisticRegression()))
    pipeline.set_params(lcsntm__imaginer__random_state=imagining.imaginer_.seed_).fit(few, [0, 1] * 3)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(pipeline))[0].transform(few), imagining.transform(few)
    )
    assert pipeline.predict(few).shape == (6,)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_seed_repeats_and_a_row_does_not_depend_on_the_others(quick, texts, preset):
    state = torch.get_rng_state()
    proportions = (model := quick(preset=preset)).fit_transform(texts)
    np.testing.assert_array_equal(proportions, quick(preset=preset).fit(texts).transform(texts))
    np.testing.assert_allclose(model.transform(texts[5:6]), proportions[5:6], atol=1e-5)
    assert not np.allclose(proportions, quick(preset=preset, random_state=1).fit_transform(texts))
    assert torch.equal(state, torch.get_rng_state())


def test_pandas_output_has_named_topics_and_the_index_of_its_input(quick, texts):
    column = pd.Series(texts, index=range(3 * len(texts), 0, -3))
    with pytest.raises(NotFittedError):
        quick().get_feature_names_out()
    pipeline = make_pipeline(quick()).set_output(transform="pandas")
    for frame in (pipeline.fit_transform(column), pipeline.transform(column)):
        assert list(frame) == list(pipeline.get_feature_names_out()) == ["lcsntm0", "lcsntm1", "lcsntm2"]
        assert frame.index.equals(column.index)
        np.testing.assert_allclose(frame, quick().fit_transform(texts), atol=1e-6)


def test_the_paper_preset_ranks_words_by_weight(quick, texts):
    model = quick(preset="paper").fit(texts)
    assert model.keywords(1) == [[model.vocabulary_[column]] for column in model.components_.argmax(axis=1)]


def test_copies_blanks_and_non_answers_change_nothing_else(quick, texts):
    clean = (plain := quick()).fit_transform(texts)
    rows = [None, "n/a", *texts, *["No comment", "none", "-", "", np.nan] * 12, texts[0]]
    with pytest.warns(TextWarning, match="62 of 183") as caught:
        messy = (model := quick()).fit_transform(rows, extended=rows)
    assert len(caught) == 1 and model.keywords() == plain.keywords()
    np.testing.assert_array_equal(messy, np.vstack([np.zeros((2, 3)), clean, np.zeros((60, 3)), clean[:1]]))
    with pytest.warns(TextWarning):
        np.testing.assert_array_equal(model.transform([None, "n/a"]), np.zeros((2, 3)))
    assert model.transform([]).shape == (0, 3)
    np.testing.assert_allclose(model.transform([404, "404", "zzzz qqqq"]).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("container", [partial(pd.Series, index=range(240, 0, -2)), np.array, iter])
def test_any_container_gives_the_same_result(quick, texts, container):
    expected = quick().fit_transform(texts, extended=texts[::-1])
    np.testing.assert_array_equal(
        quick().fit_transform(container(texts), extended=container(texts[::-1])), expected
    )


@pytest.mark.parametrize("n_texts", [12, 129])
def test_small_and_awkward_sizes(quick, support, n_texts):
    model = quick(settings={"epochs": 5, "batch_size": 128})
    assert np.isfinite(model.fit_transform(support.texts[:n_texts])).all()
    assert [len(set(words)) for words in model.keywords(10)] == [10] * 3


@pytest.mark.parametrize(("n_texts", "weight"), [(99, 0.2), (100, 0)])
def test_the_embedding_is_reconstructed_only_where_words_are_few(quick, n_texts, weight):
    hundred_words = " ".join(f"word{number}" for number in range(100))
    texts = [f"{hundred_words} {number}" for number in range(n_texts)]
    assert quick().fit(texts).settings_["embedding_weight"] == weight


def test_texts_that_share_no_word_are_grouped_by_the_encoder():
    texts = "dog cat horse rabbit cow sheep paris london berlin madrid rome vienna".split()  # noqa: SIM905
    model = LCSNTM(2, settings={"epochs": 100}, verbose=False, random_state=0)
    assert clustering_accuracy([0] * 6 + [1] * 6, model.fit_transform(texts).argmax(axis=1)) == 1
    assert sorted(map(sorted, model.keywords(6))) == sorted([sorted(texts[:6]), sorted(texts[6:])])


@pytest.mark.parametrize(
    "texts", [["it is the", "and so on", "he or she", "we were there"], ["1", "22", "3", "$"]]
)
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_a_corpus_without_words_has_proportions_and_no_keywords(quick, texts, preset, tmp_path):
    with pytest.warns(TextWarning, match="only stop words.*no keywords"):
        proportions = (model := quick(preset=preset)).fit_transform(texts)
    np.testing.assert_allclose(proportions.sum(axis=1), 1, rtol=1e-5)
    model.save(tmp_path)
    assert model.keywords() == LCSNTM.load(tmp_path).keywords() == [[], [], []]


@pytest.mark.parametrize(
    ("texts", "present", "absent"),
    [
        (["我的订单还没有发货", "请问订单什么时候发货", "我想申请退款", "退款还没有到账"], {"退款"}, {"的"}),
        (
            [
                "Die Lieferung ist nicht da",
                "Wo ist die Lieferung",
                "Ich möchte eine Rückerstattung",
                "Die Größe ist falsch",
            ],
            {"lieferung", "größe"},
            {"die", "ist"},
        ),
    ],
)
def test_other_languages_get_real_words_and_advice(quick, texts, present, absent):
    with pytest.warns(TextWarning, match="multilingual encoder"):
        model = quick(n_topics=2, encoder=DEFAULT_ENCODER).fit(texts, extended=texts)
    words = set(model.keywords(100)[0])
    assert present <= words and not absent & words


def test_keywords_are_tokens_that_a_person_would_recognise(quick):
    texts = ["C# &amp; .NET https://example.org/a", "C++ at the café &gt; #weekend", "@shop C++ or C#"]
    assert set(quick().fit(texts).keywords(100)[0]) == {"c#", ".net", "c++", "café", "#weekend", "@shop"}


def test_cleaning_gives_the_topics_of_the_bare_texts_and_is_saved(quick, texts, tmp_path):
    forms = ["<p>{}</p>", "{}\nSent from my iPhone", "@acme {}"]
    dressed = [forms[row % 3].format(text) for row, text in enumerate(texts)]
    bare = quick().fit_transform(texts, extended=texts)
    with pytest.warns(TextWarning, match="left out of 40 of the distinct texts.*Sent from my iPhone"):
        model = quick(ignore_words=["acme"]).fit(dressed, extended=dressed)
    model.save(tmp_path)
    loaded = LCSNTM.load(tmp_path)
    assert (model.variant_, loaded.cleaning_) == ("CTM", model.cleaning_)
    np.testing.assert_allclose(loaded.transform(dressed[:3]), bare[:3], atol=1e-5)
    assert not loaded.transform(["Nothing to say"]).any()
    assert "iphone" in quick(clean=False).fit(dressed).vocabulary_


def test_a_model_of_format_1_reads_texts_as_it_did():
    model = LCSNTM.load(Path(__file__).parents[1] / "released" / "v1" / "lcsntm")
    texts = ["n/a", "Nothing to say", "<p>Late</p>", "😡"]
    assert model.clean is False and [model.cleaning_.read(text) for text in texts] == ["", *texts[1:]]
    word = model.vocabulary_[0]
    assert model._vocabulary.counts([word, f"{word[:1]}\xad{word[1:]}"])[:, 0].toarray().tolist() == [
        [1],
        [0],
    ]


def test_a_huge_text_is_truncated_with_one_warning(quick, texts):
    rows = [*texts, "parcel " * 50_000]
    with pytest.warns(TextWarning, match="truncated") as caught:
        proportions = quick().fit_transform(rows, extended=[f"{row} and more" for row in rows])
    assert len(caught) == 1 and np.isfinite(proportions).all()


def test_wrong_input_is_explained(quick, texts):
    with pytest.raises(TypeError, match="list of texts"):
        quick().fit("one text")
    with pytest.raises(TypeError, match="text column"):
        quick().fit(pd.DataFrame({"text": texts}))
    with pytest.raises(ValueError, match="n_topics is 3, but there are only 2"):
        quick().fit(texts[:2] * 9)
    with pytest.raises(ValueError, match="120 rows of X; got 119"):
        quick().fit(texts, extended=texts[1:])
    with pytest.raises(NotFittedError):
        quick().keywords()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"n_topics": 1}, "n_topics must"),
        ({"preset": "slow"}, "'fast', 'paper'"),
        ({"imaginer": "gpt2"}, "must be an Imaginer"),
        ({"encoder": None}, "name or a folder"),
        ({"settings": 5}, "must be a dict"),
        ({"settings": {"epoch": 5}}, "'epochs'"),
        ({"settings": {"dropout": 1}}, "dropout must"),
    ],
)
def test_a_wrong_argument_is_named(quick, texts, wrong, message):
    with pytest.raises(ValueError, match=message):
        quick(**wrong).fit(texts)


def test_a_mistyped_encoder_fails_before_imagining_and_spares_the_earlier_fit(
    quick, texts, tmp_path, monkeypatch
):
    proportions = (model := quick()).fit_transform(texts)
    monkeypatch.setattr(Imaginer, "transform", lambda *_: pytest.fail("imagined first"))
    with pytest.raises(OSError, match="Could not load the model"):
        model.set_params(encoder=tmp_path / "mistyped", imaginer=Imaginer()).fit(texts)
    np.testing.assert_array_equal(model.transform(texts), proportions)


def test_a_saved_model_gives_the_same_result_in_another_process(fitted, texts, tmp_path):
    fitted.save(tmp_path / "model")
    script = (
        "import json, sys; from shorttext_core import LCSNTM; model = LCSNTM.load(sys.argv[1]); "
        "print(json.dumps([model.transform(json.load(sys.stdin)).tolist(), model.keywords()]))"
    )
    command = [sys.executable, "-c", script, tmp_path / "model"]
    output = subprocess.run(
        command, input=json.dumps(texts), capture_output=True, text=True, check=True
    ).stdout
    proportions, keywords = json.loads(output)
    np.testing.assert_allclose(proportions, fitted.transform(texts), atol=1e-6)
    assert keywords == fitted.keywords()


def test_a_saved_model_keeps_its_imaginer_and_seed(imagining, texts, tmp_path):
    imagining.save(tmp_path)
    loaded = LCSNTM.load(tmp_path)
    np.testing.assert_array_equal(loaded.transform(texts[::20]), imagining.transform(texts[::20]))
    pd.testing.assert_frame_equal(loaded.history_, imagining.history_)


@pytest.mark.parametrize("fault", ["arrays", "json", "missing", "variant", "words"])
def test_a_damaged_folder_is_reported(fitted, tmp_path, fault):
    fitted.save(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    if fault == "arrays":
        (tmp_path / "arrays.safetensors").write_bytes(b"cut short")
    elif fault == "missing":
        del description["settings"]
    elif fault == "variant":
        description["variant"] = "LDA"
    elif fault == "words":
        description["vocabulary"]["words"].pop()
    (tmp_path / "model.json").write_text("{" if fault == "json" else json.dumps(description))
    with pytest.raises(ValueError, match="damaged"):
        LCSNTM.load(tmp_path)


def test_a_model_saved_before_the_blend_existed_reads_the_extended_text_alone(quick, texts, tmp_path):
    model = quick(settings={"epochs": 2, **WITHOUT_ADDITIONS})
    expected = model.fit_transform(texts, extended=texts[::-1])
    model.settings_["short_text_share"] = 0.5
    assert not np.allclose(model.transform(texts, extended=texts[::-1]), expected, atol=1e-3)
    model.settings = None
    model.settings_ = {
        name: value for name, value in model.settings_.items() if name not in WITHOUT_ADDITIONS
    }
    model.save(tmp_path)
    np.testing.assert_array_equal(LCSNTM.load(tmp_path).transform(texts, extended=texts[::-1]), expected)


def test_a_paper_model_saved_with_one_network_keeps_it(quick, texts, tmp_path):
    settings = {"epochs": 2, "separate_networks": False, "project_embedding": True}
    expected = (model := quick(preset="paper", settings=settings)).fit_transform(texts)
    model.settings = None
    del model.settings_["separate_networks"]
    model.save(tmp_path)
    loaded = LCSNTM.load(tmp_path)
    np.testing.assert_array_equal(loaded.transform(texts), expected)
    assert loaded.settings_["separate_networks"] is False
