import os
from pathlib import Path

import numpy as np
import pytest

from shorttext_book.experiments.coded_corpora import CODED
from shorttext_book.experiments.corpora import files_of
from shorttext_core import load_benchmark
from shorttext_core.io.benchmarks import EMBEDDED, NAMES
from shorttext_core.io.downloads import FILES

# Texts and classes, as their publishers count them.
SIZES = {
    "agnews": (8000, 4),
    "search_snippets": (12340, 8),
    "stackoverflow": (20000, 20),
    "biomedical": (20000, 20),
    "googlenews_ts": (11109, 152),
    "googlenews_t": (11108, 152),
    "googlenews_s": (11108, 152),
    "tweet": (2472, 89),
    "tagmynews": (5000, 7),
    "web_snippets": (12340, 8),
    "banking77_train": (10003, 77),
    "banking77_test": (3080, 77),
    "banking77": (13083, 77),
    # The field corpora, after the selection that field.py describes.
    "nhs_feedback": (2395, 28),
    "argkp_keypoints": (888, 34),
    "corefx_issues": (1591, 21),
    "hint3_curekart": (1008, 21),
    "dstc11_insurance": (905, 22),
    "covid_questions": (1200, 15),
    "de_xsid_intents": (679, 13),
    "ja_sib200": (1004, 7),
    "clinc150": (4500, 150),
    "dstc11_banking": (400, 18),
    "hint3_sofmattress": (577, 21),
    "anes_candidates": (1685, 21),
}


def load_local(name):
    folder = os.environ.get("SHORTTEXT_DATA")
    if not folder or not all((Path(folder).expanduser() / file).is_file() for file in files_of(name)):
        pytest.skip("SHORTTEXT_DATA does not hold this corpus")
    return load_benchmark(name)


def test_every_name_has_its_size_checked():
    assert set(NAMES) == {*SIZES, EMBEDDED}


def test_every_file_belongs_to_a_corpus():
    assert {file for name in (*NAMES, *CODED) for file in files_of(name)} == set(FILES)
    assert files_of("googlenews_t") == ["googlenews_t.txt"]


@pytest.mark.parametrize("name", SIZES)
def test_a_benchmark_has_its_published_size_and_clean_texts(name):
    corpus = load_local(name)
    n_texts, n_classes = SIZES[name]
    assert len(corpus.texts) == len(corpus.labels) == n_texts
    assert len(set(corpus.label_names)) == n_classes
    assert set(corpus.labels) == set(range(n_classes))
    assert all(text and text == text.strip() and "######" not in text for text in corpus.texts)


@pytest.mark.parametrize(
    ("name", "word_of_class"),
    [
        ("agnews", {"World": "iraq", "Sports": "coach", "Business": "profit", "Sci/Tech": "software"}),
        ("search_snippets", {"business": "market", "health": "cancer", "sports": "football"}),
        ("stackoverflow", {tag: tag for tag in ("wordpress", "oracle", "excel", "scala", "linq", "magento")}),
    ],
)
def test_numbered_classes_get_the_right_names(name, word_of_class):
    corpus = load_local(name)
    for class_name, word in word_of_class.items():
        holders = corpus.labels[[word in text.lower().split() for text in corpus.texts]]
        assert corpus.label_names[np.bincount(holders).argmax()] == class_name


def test_the_class_at_the_end_of_a_line_stays_out_of_the_text():
    corpus = load_local("web_snippets")
    pairs = zip(corpus.texts, corpus.labels, strict=True)
    assert np.mean([text.endswith(corpus.label_names[label]) for text, label in pairs]) < 0.2


def test_the_embedded_corpus_is_varied_unequal_and_shuffled(support):
    sizes = np.bincount(support.labels)
    lengths = [len(text.split()) for text in support.texts]
    assert len(set(support.texts)) == len(support.texts) == 600
    assert (len(sizes), sizes.min(), sizes.max()) == (12, 15, 100)
    assert (min(lengths), max(lengths)) == (3, 35)
    assert np.mean(np.diff(support.labels) == 0) < 0.2
    assert "model-written" in support.credit


def test_an_unknown_name_lists_the_corpora():
    with pytest.raises(ValueError, match="'stackoverflow'.*got 'stack_overflow'"):
        load_benchmark("stack_overflow")
