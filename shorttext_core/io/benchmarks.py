"""Labelled corpora of short texts."""

import csv
import io
from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np

from .._checks import check_choice
from .downloads import fetch
from .field import SOURCES, field_texts_with_classes

EMBEDDED = "support"

CREDITS = {
    "agnews": "Gulli; subset by Rakib et al. 2020",
    "search_snippets": "Phan et al. 2008",
    "stackoverflow": "Kaggle; Xu et al. 2015, 2017",
    "biomedical": "BioASQ; Xu et al. 2017",
    "googlenews_ts": "Yin and Wang 2014",
    "googlenews_t": "Yin and Wang 2014",
    "googlenews_s": "Yin and Wang 2014",
    "tweet": "Yin and Wang 2014",
    "tagmynews": "Vitale et al. 2012; sample by Zeng et al. 2018",
    "web_snippets": "Phan et al. 2008",
    "banking77": "Casanueva et al. 2020, CC BY 4.0",
    "banking77_train": "Casanueva et al. 2020, CC BY 4.0",
    "banking77_test": "Casanueva et al. 2020, CC BY 4.0",
    **{name: source.credit for name, source in SOURCES.items()},
    EMBEDDED: "model-written and model-labelled for this book",
}
NAMES = tuple(CREDITS)

# These files number their classes from 1.
_CLASS_NAMES = {
    "agnews": "World Sports Business Sci/Tech",
    "search_snippets": "business computers culture-arts-entertainment education-science engineering health "
    "politics-society sports",
    "stackoverflow": "wordpress oracle svn apache excel matlab visual-studio cocoa osx bash spring hibernate "
    "scala sharepoint ajax qt drupal linq haskell magento",
}


@dataclass(frozen=True)
class Corpus:
    """Texts with their true classes, which are for scoring only.

    Attributes
    ----------
    name : str
    texts : list of str
    labels : ndarray of int
        For each text, an index into ``label_names``.
    label_names : list of str
    credit : str
        Who collected and labelled the texts.
    """

    name: str
    texts: list[str] = field(repr=False)
    labels: np.ndarray = field(repr=False)
    label_names: list[str] = field(repr=False)
    credit: str


def _csv_rows(content: bytes) -> list[tuple[str, str]]:
    rows = csv.DictReader(io.StringIO(content.decode("utf-8"), newline=""))
    return [(row["text"], row["category"]) for row in rows]


def _texts_with_classes(name: str) -> list[tuple[str, str]]:
    if name == EMBEDDED:
        return _csv_rows((files(__package__) / "support_messages.csv").read_bytes())
    if name in SOURCES:
        return field_texts_with_classes(name)
    if name == "banking77":
        return _texts_with_classes("banking77_train") + _texts_with_classes("banking77_test")
    if name.startswith("banking77"):
        return _csv_rows(fetch(f"{name}.csv"))
    # Not splitlines(), which also breaks at characters that occur inside texts.
    lines = [line.strip() for line in fetch(f"{name}.txt").decode("utf-8").split("\n") if line.strip()]
    if name in ("tagmynews", "web_snippets"):
        separator = "######" if name == "tagmynews" else " "
        return [line.rpartition(separator)[::2] for line in lines]
    return [line.partition("\t")[::-2] for line in lines]


def load_benchmark(name: str) -> Corpus:
    """Load a labelled corpus. The texts are in the order of its file, which is often sorted by class.

    The folder named by ``SHORTTEXT_DATA`` is tried first. Otherwise the file is downloaded from a pinned commit,
    verified, and kept in the cache, whose folder you can set with ``SHORTTEXT_CACHE``.

    Parameters
    ----------
    name : str
        The published benchmarks are ``agnews``, ``search_snippets``, ``stackoverflow``, ``biomedical``,
        ``googlenews_ts``, ``googlenews_t``, ``googlenews_s``, ``tweet``, ``tagmynews``, ``web_snippets``,
        ``banking77_train``, ``banking77_test`` and ``banking77`` (both files together). ``support`` holds
        model-written support messages, and ships with the package. The field corpora, whose texts are as people wrote
        them, are ``nhs_feedback``, ``argkp_keypoints``, ``corefx_issues``, ``hint3_curekart``, ``dstc11_insurance``,
        ``covid_questions``, ``de_xsid_intents`` (German) and ``ja_sib200`` (Japanese). Four more were held out while
        the defaults were developed: ``clinc150``, ``dstc11_banking``, ``hint3_sofmattress`` and ``anes_candidates``.

    Returns
    -------
    Corpus
    """
    check_choice("name", name, NAMES)
    texts, classes = zip(*_texts_with_classes(name), strict=True)
    distinct = sorted(set(classes), key=lambda label: (int(label) if label.isdigit() else 0, label))
    index_of = {label: index for index, label in enumerate(distinct)}
    return Corpus(
        name=name,
        texts=[text.strip() for text in texts],
        labels=np.array([index_of[label] for label in classes]),
        label_names=_CLASS_NAMES[name].split() if name in _CLASS_NAMES else distinct,
        credit=CREDITS[name],
    )
