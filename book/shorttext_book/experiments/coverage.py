"""How often an audit's interval holds the true share, and how wide it is (chapter 13).

People's codes stand in for the analyst. To remake the stored result::

    python -m shorttext_book.experiments.coverage
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from shorttext_core import TextWarning, ThemeModel
from shorttext_core._checks import check_integer
from shorttext_core.io.atomic import atomic_file
from shorttext_core.io.benchmarks import load_benchmark
from shorttext_core.themes.shares import IMAGINED_MISTAKES, Shares, Z, corrected_shares

from .coded_corpora import CODED, N_FITTED, CodedCorpus, load_coded
from .records import FORMAT_VERSION, current_commit

STORED = Path(__file__).with_name("coverage.json")
ONE_THEME_A_TEXT = ("hint3_curekart", "corefx_issues", "covid_questions")
N_LABELLED, N_AUDITED, RARE = 200, 150, 0.03
_ROUND = 50


def load_file(name: str, seed: int) -> CodedCorpus:
    """At most 1,500 rows of a coded corpus, or of a benchmark whose classes then serve as codes."""
    if name in CODED:
        coded = load_coded(name, seed)
        return CodedCorpus(
            name, coded.texts[:N_FITTED], coded.codes[:N_FITTED], coded.code_names, coded.credit
        )
    corpus = load_benchmark(name)
    rows = np.random.default_rng(seed).permutation(len(corpus.texts))[:N_FITTED]
    codes = corpus.labels[rows, None] == np.arange(len(corpus.label_names))
    return CodedCorpus(name, [corpus.texts[row] for row in rows], codes, list(corpus.label_names), "")


def answer_questions(model: ThemeModel, file: CodedCorpus, n: int) -> None:
    """Label ``n`` more of the rows that the model asks about, in rounds."""
    for done in range(0, n, _ROUND):
        asked = set(model.questions(file.texts, min(_ROUND, n - done)))
        model.update(
            file.texts, known=[file.names_of(r) if r in asked else None for r in range(len(file.texts))]
        )


def wilson(truth: np.ndarray) -> Shares:
    """From the audited rows alone."""
    n, share = len(truth), truth.mean(axis=0)
    centre = (n * share + Z**2 / 2) / (n + Z**2)
    reach = Z * np.sqrt(n * share * (1 - share) + Z**2 / 4) / (n + Z**2)
    return Shares(share, np.maximum(centre - reach, 0), centre + reach)


def textbook(
    probabilities: np.ndarray, is_labelled: np.ndarray, audited: np.ndarray, truth: np.ndarray
) -> Shares:
    """The corrected share, with 1.96 standard errors on each side."""
    residuals, n, n_unlabelled = truth - probabilities[audited], len(audited), (~is_labelled).sum()
    share = probabilities.mean(axis=0) + (~is_labelled).mean() * residuals.mean(axis=0)
    variance = residuals.var(axis=0) / n * (n_unlabelled - n) / (n_unlabelled - 1)
    reach = Z * (~is_labelled).mean() * np.sqrt(variance)
    return Shares(share, np.maximum(share - reach, 0), share + reach)


def repeated_audits(
    probabilities: np.ndarray, is_labelled: np.ndarray, codes: np.ndarray, n: int, n_draws: int, seed: int
) -> dict[str, Shares]:
    """What each method makes of the same audits, as draws × themes."""
    random, unlabelled = np.random.default_rng(seed), np.flatnonzero(~is_labelled)
    probabilities = np.where(is_labelled[:, None], codes, probabilities)
    methods = {
        "wilson": lambda rows: wilson(codes[rows]),
        "textbook": lambda rows: textbook(probabilities, is_labelled, rows, codes[rows]),
        "ours": lambda rows: corrected_shares(probabilities, is_labelled, rows, codes[rows]),
    }
    draws = [random.choice(unlabelled, n, replace=False) for _ in range(n_draws)]
    return {name: Shares(*np.stack(list(map(method, draws)), axis=1)) for name, method in methods.items()}


def covers(audits: Shares, true_share: np.ndarray) -> np.ndarray:
    return (audits.low - 1e-9 <= true_share) & (true_share <= audits.high + 1e-9)


def _runs(name: str, seed: int, n_draws: int) -> Iterator[dict[str, Any]]:
    file = load_file(name, seed)
    model = ThemeModel(file.code_names, multi_label=name in CODED, verbose=False, random_state=seed)
    answer_questions(model.fit(file.texts), file, N_LABELLED)
    first = model.describe(file.texts)
    answer_questions(model, file, N_AUDITED)
    later = model.describe(file.texts)
    shuffled = np.random.default_rng(seed).permutation(first.probabilities)
    for case, described, probabilities, n in (
        ("model", first, first.probabilities, N_AUDITED),
        ("useless", first, shuffled, N_AUDITED),
        ("blind", first, np.zeros_like(shuffled), N_AUDITED),
        ("contrary", first, 1.0 - first.assigned, N_AUDITED),
        ("more labels", later, later.probabilities, N_AUDITED),
        ("larger audit", first, first.probabilities, 2 * N_AUDITED),
    ):
        rows = described.is_response
        codes = file.codes[rows]
        true_share = codes.mean(axis=0)
        by_theme = {"true_share": true_share}
        if case == "model":
            by_theme["counted_error"] = abs(described.assigned[rows].mean(axis=0) - true_share)
            by_theme["summed_error"] = abs(probabilities[rows].mean(axis=0) - true_share)
        results = repeated_audits(probabilities[rows], described.is_labelled[rows], codes, n, n_draws, seed)
        for method, audits in results.items():
            by_theme[f"{method}_covers"] = covers(audits, true_share).mean(axis=0)
            by_theme[f"{method}_width"] = (audits.high - audits.low).mean(axis=0)
            if case == "model" and method != "textbook":
                by_theme[f"{method}_error"] = abs(audits.share - true_share).mean(axis=0)
        given, true = described.assigned[~described.is_labelled], file.codes[~described.is_labelled]
        yield {
            "corpus": name,
            "seed": seed,
            "case": case,
            "f1": round(2 * (given & true).sum() / (given.sum() + true.sum()), 4),
            "by_theme": {key: values.astype(float).round(4).tolist() for key, values in by_theme.items()},
        }


def main() -> None:
    parser = argparse.ArgumentParser(description="coverage: " + __doc__.splitlines()[0])
    parser.add_argument("--corpora", nargs="+", default=[*CODED, *ONE_THEME_A_TEXT])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--draws", type=int, default=1000, help="audits for each model")
    parser.add_argument("--output", type=Path, default=STORED, help="default: the book's own file")
    options = parser.parse_args()
    check_integer("--draws", options.draws, 1)
    record = {
        "format_version": FORMAT_VERSION,
        "commit": current_commit(),
        "date": date.today().isoformat(),
        "n_draws": options.draws,
        "imagined_mistakes": IMAGINED_MISTAKES,
    }
    with warnings.catch_warnings(action="ignore", category=TextWarning):
        runs = [
            run
            for name in options.corpora
            for seed in options.seeds
            for run in _runs(name, seed, options.draws)
        ]
    with atomic_file(options.output) as draft:
        draft.write_text(json.dumps({**record, "runs": runs}, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
