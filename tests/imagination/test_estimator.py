import json
import platform
import shutil
import warnings
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from shorttext_book.experiments import generation_speed, imagined
from shorttext_book.experiments.generation_speed import total_variation
from shorttext_core import Imaginer
from shorttext_core._inputs import TextWarning
from shorttext_core.imagination import estimator as imagination
from shorttext_core.imagination.generation import FAMILIES, Generator, family_of, without_echo
from shorttext_core.io.cache import TextCache
from shorttext_core.text.encoders import embed
from shorttext_core.text.pretrained import identity

TEXTS = ["my parcel is late", "refund", "the app crashes whenever I try to open my basket", "wrong size sent"]
needs_x86 = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="int8 needs x86")
PRECISIONS = ["float32", pytest.param("int8", marks=needs_x86)]


@pytest.fixture
def empty_cache(monkeypatch, tmp_path_factory):
    def empty():
        monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path_factory.mktemp("cache")))

    empty()
    return empty


@pytest.fixture
def tiny(generators, empty_cache):
    return partial(Imaginer, model=generators["gpt2"], max_new_tokens=6, verbose=False)


@pytest.fixture
def batches(monkeypatch):
    """Every batch that reaches a model."""
    seen, original = [], Generator.new_tokens
    monkeypatch.setattr(
        Generator, "new_tokens", lambda self, texts: seen.append(texts) or original(self, texts)
    )
    return seen


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_extends_a_text_alike_in_any_batch(generators, tiny, empty_cache, family, precision):
    tiny = partial(tiny, precision=precision)
    assert family_of(generators[family]) == family
    together = tiny(model=generators[family]).transform(TEXTS)
    assert all(long.startswith(f"{short} ") for short, long in zip(TEXTS, together, strict=True))
    empty_cache()
    assert tiny(model=generators[family], batch_size=1).transform(TEXTS[::-1]) == together[::-1]


@pytest.mark.parametrize(
    ("family", "start", "end", "beams"),
    [
        ("gpt2", "refund", "refund", 1),
        ("bart", "refund", "refund", 2),
        ("t5", "summarize:", "refund", 1),
        ("chat", "user", "refund assistant", 1),
    ],
)
def test_each_family_gets_its_prompt_and_decoding(generators, family, start, end, beams):
    generator = Generator(generators[family], Imaginer(generators[family])._decoding(), torch.device("cpu"))
    short, long = (
        generator.tokenizer.decode(generator.prompt_ids(text)) for text in ("refund", "refund " * 300)
    )
    assert short.startswith(start) and short.endswith(end) and long.endswith(end)
    assert len(long.split()) - len(short.split()) == 127
    assert generator.decoding.num_beams == beams


@pytest.mark.parametrize("options", [{"top_k": 1}, {"num_beams": 3}])
def test_greedy_and_beam_search_agree_with_transformers(generators, tiny, options):
    network = transformers.AutoModelForCausalLM.from_pretrained(generators["gpt2"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(generators["gpt2"])
    ids = tokenizer(TEXTS[0], return_tensors="pt")["input_ids"]
    beams = options.get("num_beams", 1)
    output = network.generate(
        ids, min_new_tokens=6, max_new_tokens=6, no_repeat_ngram_size=3, num_beams=beams
    )
    expected = without_echo(tokenizer.decode(output[0, ids.shape[1] :]), TEXTS[0])
    assert tiny(**options).transform(TEXTS)[0] == f"{TEXTS[0]} {expected}"


@pytest.mark.parametrize("family", ["gpt2", "t5", "flan-t5"])
def test_a_batch_whose_texts_end_early_writes_what_each_would_alone(generators, family):
    decoding = Imaginer(generators[family], min_new_tokens=2, max_new_tokens=8, temperature=3.0)._decoding()
    generator = Generator(generators[family], decoding, torch.device("cpu"))
    generator.network.generation_config.eos_token_id = list(range(0, 300, 5))
    alone = [generator.new_tokens([text])[0] for text in TEXTS]
    assert generator.decode(generator.new_tokens(TEXTS)) == generator.decode(alone)
    assert len(set(map(len, alone))) > 1


@needs_x86
@pytest.mark.parametrize("family", ["gpt2", "flan-t5", "bart"])
def test_int8_moves_little_probability(generators, family):
    decoding = Imaginer(generators[family], max_new_tokens=4, num_beams=1)._decoding()
    pair = (
        Generator(generators[family], decoding, torch.device("cpu"), each) for each in ("float32", "int8")
    )
    assert 0 < total_variation(*pair, TEXTS) < 0.1


@needs_x86
def test_int8_takes_the_cpu_where_there_is_a_gpu(tiny, empty_cache, monkeypatch):
    expected = tiny(precision="int8").transform(TEXTS)
    empty_cache()
    monkeypatch.setattr(
        imagination, "resolve_device", lambda name: torch.device("cuda" if name == "auto" else name)
    )
    assert tiny(precision="int8").transform(TEXTS) == expected
    with pytest.raises(ValueError, match="device='cpu'"):
        tiny(precision="int8", device="cuda").transform(["a new text"])


@needs_x86
def test_int8_texts_are_read_on_a_cpu_that_cannot_write_them(
    tiny, support, tmp_path, empty_cache, monkeypatch
):
    corpus, imaginer = imagined.sample_of(support, 3), tiny(precision="int8")
    imagined.store_continuations(corpus, imaginer, tmp_path)
    expected = imaginer.transform(corpus.texts)
    empty_cache()
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    assert imagined.load_extended(corpus, imaginer.fit(), tmp_path) == expected
    with pytest.raises(ValueError, match="x86"):
        imaginer.transform(TEXTS)


@needs_x86
def test_the_speed_benchmark_gives_every_engine_the_same_work(generators, tmp_path):
    output = tmp_path / "speed.json"
    generation_speed.main(
        ["--model", generators["t5"], "--corpus", "support", "--texts", "2", "--output", str(output)]
    )
    fresh, stored = (json.loads(path.read_text()) for path in (output, generation_speed.STORED))
    assert {engine["tokens"] for engine in fresh["engines"].values()} == {2 * 64}
    assert fresh.keys() == stored.keys() and fresh["engines"].keys() == stored["engines"].keys()


def test_the_guard_keeps_the_closest_candidate_and_reuses_the_unguarded_one(tiny, tiny_encoder, batches):
    plain = tiny().transform(TEXTS)
    guarded = tiny(n_candidates=3, encoder=tiny_encoder)
    kept = guarded.transform(TEXTS)
    assert len(batches) == 3 and kept != plain
    caches = [guarded._cache(decoding).get(TEXTS) for decoding in guarded._candidate_decodings()]
    for text, short, long in zip(TEXTS, plain, kept, strict=True):
        candidates = [without_echo(cache[text].decode(), text) for cache in caches]
        vectors = embed([text, *candidates], tiny_encoder)
        assert len(set(candidates)) == 3 and short == f"{text} {candidates[0]}"
        assert long == f"{text} {candidates[(vectors[1:] @ vectors[0]).argmax()]}"
    assert guarded.transform(TEXTS[2:3]) == kept[2:3]


def test_the_guard_fails_before_any_work(tiny, batches, tmp_path):
    for no_sampling in ({"num_beams": 2}, {"top_k": 1}):
        with pytest.raises(ValueError, match="n_candidates must be 1"):
            tiny(n_candidates=2, **no_sampling).transform(TEXTS)
    with pytest.raises(OSError, match="Could not load"):
        tiny(n_candidates=2, encoder=tmp_path).transform(TEXTS)
    assert not batches


def test_a_long_run_is_forecast_and_the_trial_batch_is_kept(tiny, batches, monkeypatch, capsys):
    monkeypatch.setattr(imagination, "time", SimpleNamespace(perf_counter=lambda: 120.0 * len(batches)))
    imaginer = tiny(batch_size=1, verbose=True)
    assert imaginer.estimate_time(TEXTS) == timedelta(minutes=6)
    imaginer.transform(TEXTS)
    assert capsys.readouterr().err.count("about 4 min more") == 1
    assert sorted(batches) == sorted([text] for text in TEXTS)
    assert imaginer.estimate_time(TEXTS) == imaginer.estimate_time([]) == timedelta(0)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_stored_prefixes_are_what_a_shorter_run_writes(
    generators, tiny, empty_cache, batches, support, tmp_path, precision
):
    settings = {"model": generators["gpt2"], "max_new_tokens": 9, "precision": precision}
    options = [
        "--sample",
        "3",
        "--prefixes",
        "4",
        "--folder",
        str(tmp_path),
        "--settings",
        json.dumps(settings),
    ]
    imagined.main(["support", *options])
    empty_cache()
    some, shorter = imagined.sample_of(support, 3), tiny(max_new_tokens=4, precision=precision)
    assert imagined.is_stored(some, shorter, tmp_path) and not imagined.is_stored(support, shorter, tmp_path)
    stored = imagined.load_extended(some, shorter, tmp_path)
    assert sum(map(len, batches)) == 3 and stored == shorter.transform(some.texts)


def test_an_interrupted_run_resumes_to_the_same_texts(tiny, empty_cache, batches, monkeypatch):
    expected = tiny().transform(TEXTS)
    empty_cache()
    batches.clear()
    working = Generator.new_tokens

    def interrupted(self, texts):
        if batches:
            raise KeyboardInterrupt
        return working(self, texts)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Generator, "new_tokens", interrupted)
        tiny(batch_size=2).transform(TEXTS)
    assert tiny().transform(TEXTS) == tiny().transform(TEXTS) == expected
    assert batches == [[TEXTS[2], TEXTS[0]], [TEXTS[3], TEXTS[1]]]  # longest first, and none twice


@pytest.mark.parametrize(
    "change",
    [
        {"random_state": 1},
        {"prompt": "{braces} {text} is"},
        {"top_k": 2},
        {"temperature": 3.0},
        {"max_new_tokens": 7},
        {"num_beams": 2},
    ],
)
def test_other_settings_give_other_texts_despite_the_cache(tiny, change):
    assert tiny().transform(TEXTS) != tiny(**change).transform(TEXTS)


def test_another_model_or_engine_does_not_read_the_cache(generators, tiny, batches, monkeypatch):
    tiny().transform(TEXTS)
    tiny(model=generators["chat"], prompt="{text}").transform(TEXTS)
    monkeypatch.setitem(imagination.ENGINES, "float32", "another")
    tiny().transform(TEXTS)
    assert len(batches) == 3


def test_the_first_releases_cache_is_still_read(generators, tiny, batches):
    key = {
        "model": identity(generators["gpt2"]),
        "engine": "transformers-float32-v1",
        "prompt": "{text}",
        "seed": 0,
    }
    key |= {"min_new_tokens": 6, "max_new_tokens": 6, "num_beams": 1, "top_k": 20, "temperature": 0.7}
    TextCache("imagined", key).put({"refund": b"written long ago"})
    assert tiny().transform(["refund"]) == ["refund written long ago"] and not batches


def test_fit_settles_a_random_seed(tiny):
    fitted = tiny(random_state=None).fit(TEXTS)
    assert (
        fitted.transform(TEXTS) == fitted.transform(TEXTS) == tiny(random_state=fitted.seed_).transform(TEXTS)
    )
    assert fitted.seed_ != tiny(random_state=None).fit(TEXTS).seed_


def test_copies_blanks_non_answers_and_numbers_keep_their_rows(tiny, batches):
    with pytest.warns(TextWarning, match="4 of 7") as caught:
        rows = tiny().transform(["refund", None, "n/a", 404, "", float("nan"), " refund "])
    assert len(caught) == 1 and sorted(batches[0]) == ["404", "refund"]
    assert rows[0] == rows[6] and rows[3].startswith("404 ")
    assert [rows[row] for row in (1, 2, 4, 5)] == ["", "n/a", "", ""]
    assert tiny().transform([]) == []


@pytest.mark.parametrize("container", [partial(pd.Series, index=[7, 2, 9, 0]), np.array, iter])
def test_any_container_gives_the_same_texts(tiny, container):
    assert tiny().fit_transform(container(TEXTS)) == tiny().transform(TEXTS)


@pytest.mark.parametrize(
    ("texts", "advice"), [("one text", "list of texts"), (pd.DataFrame({"a": TEXTS}), "text column")]
)
def test_a_bare_string_or_a_table_is_refused(tiny, texts, advice):
    with pytest.raises(TypeError, match=advice):
        tiny().transform(texts)


def test_odd_texts_are_extended_and_a_huge_one_is_truncated(tiny):
    odd = ["😀😀", "包裹还没有到", "the of and", "=1+1 <script> {text} $5"]
    with pytest.warns(TextWarning, match="truncated") as caught:
        *rows, huge = tiny().transform([*odd, "order " * 50_000])
    assert len(caught) == 1 and len(huge) < 2_200
    assert all(long.startswith(f"{short} ") for short, long in zip(odd, rows, strict=True))


def test_an_english_model_advises_against_other_languages(generators, tiny, tmp_path):
    english = tiny(model=shutil.copytree(generators["gpt2"], tmp_path / "gpt2"))
    with pytest.warns(TextWarning, match="multilingual"):
        english.transform(["包裹还没有到", "我想要退款"])
    with warnings.catch_warnings(action="error", category=TextWarning):
        english.transform(TEXTS)


def test_clone_and_pipeline(tiny):
    pipeline = clone(make_pipeline(tiny(), CountVectorizer()))
    expected = CountVectorizer().fit_transform(tiny().transform(TEXTS))
    assert (pipeline.fit(TEXTS).transform(TEXTS) != expected).nnz == 0


@pytest.mark.parametrize(
    "wrong",
    [
        {"prompt": "no place"},
        {"max_new_tokens": 0},
        {"max_new_tokens": 500},
        {"min_new_tokens": 7},
        {"num_beams": "two"},
        {"top_k": 0},
        {"temperature": 0},
        {"batch_size": 0},
        {"n_candidates": 0},
        {"precision": "int4"},
        {"device": "gpu"},
        {"random_state": -1},
    ],
)
def test_a_wrong_argument_is_named(tiny, wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must"):
        tiny(**wrong).transform(TEXTS)


def test_a_missing_damaged_or_unsuitable_model_gets_a_clear_error(generators, tiny, tiny_encoder, tmp_path):
    damaged = shutil.copytree(generators["gpt2"], tmp_path / "damaged")
    (damaged / "model.safetensors").write_bytes(b"cut short")
    for model in (tmp_path / "mistyped", damaged):
        with pytest.raises(OSError, match="Could not load the model"):
            tiny(model=model).transform(TEXTS)
    with pytest.raises(ValueError, match="cannot write text"):
        tiny(model=tiny_encoder).transform(TEXTS)
