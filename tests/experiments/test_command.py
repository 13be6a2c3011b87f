import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits

from shorttext_book.experiments import clustering, command, offline
from shorttext_book.experiments.records import PACKAGED_RECORDS, Experiment, read_record, results
from shorttext_book.experiments.run import run_experiment, stale_settings
from shorttext_book.experiments.studies import STUDIES
from shorttext_core.cotc.checkpoints import Checkpoint
from shorttext_core.cotc.settings import PRESETS
from shorttext_core.text import augmentation

BRIEF = {"vae_epochs": 1, "head_steps": 5, "frozen_epochs": 1, "min_steps_per_epoch": 1}
KMEANS = Experiment("smoothed_kmeans", "support", label="K-Means")


def test_a_run_leaves_a_record_and_is_not_repeated(tmp_path):
    record = run_experiment(KMEANS, tmp_path)
    assert {"format_version", "settings", "scores", "seconds", "hardware", "commit"} <= record.keys()
    assert 0.3 < record["scores"]["acc"] < 1
    KMEANS.path(tmp_path).write_text(json.dumps({**record, "seconds": -1}))
    assert run_experiment(KMEANS, tmp_path)["seconds"] == -1
    assert run_experiment(KMEANS, tmp_path, rerun=True)["scores"] == record["scores"]
    table = results([KMEANS, replace(KMEANS, seed=1)], tmp_path)
    assert list(table["ran"]) == [True, False] and np.isnan(table["acc"][1])


def test_a_resumed_run_is_recorded_without_a_time(tmp_path, tiny_encoder, monkeypatch, capsys):
    settings = BRIEF | {"fine_tune_epochs": 2, "tolerance": 0, "augmenter": tiny_encoder}
    run = Experiment(
        "cotc", "support", 0, {"encoder": tiny_encoder, "corpus_sample": 60, "settings": settings}
    )
    monkeypatch.setitem(STUDIES, "small", [run])
    whole, write = run_experiment(run, tmp_path / "whole"), Checkpoint.write

    def write_and_stop(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "write", write_and_stop)
        run_experiment(run, tmp_path)
    command.main(["run", "small", "--records", str(tmp_path)])
    resumed = read_record(run.path(tmp_path))
    assert whole.keys() - resumed.keys() == {"seconds", "cpu_seconds"}
    assert resumed["epochs"] == whole["epochs"] and "(resumed)" in capsys.readouterr().out


def test_true_labels_reach_the_scores_and_nothing_else(support):
    shuffled = replace(support, labels=np.random.default_rng(0).permutation(support.labels))
    true, false = (clustering.score("cotc", one, 0, {"settings": BRIEF}) for one in (support, shuffled))
    assert true["choices"] == false["choices"] and true["scores"]["nmi"] > 3 * false["scores"]["nmi"]


def test_the_command_runs_what_is_missing_and_stops_on_time(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(STUDIES, "small", [KMEANS, replace(KMEANS, seed=1)])
    command.main(["run", "small", "--seeds", "1", "--records", str(tmp_path)])
    command.main(["run", "small", "--minutes", "0", "--records", str(tmp_path)])
    assert "1 of 2 runs are recorded" in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ["smoothed_kmeans-support-1.json"]


def test_a_prepared_folder_fine_tunes_with_no_augmenter_and_no_model_by_name(
    tmp_path, tiny_encoder, monkeypatch
):
    class Reverser:
        def substitute(self, texts):
            return [" ".join(text.split()[::-1]) for text in texts]

    monkeypatch.setenv("SHORTTEXT_CACHE", str(tmp_path / "cache"))
    with monkeypatch.context() as patch:
        patch.setattr(augmentation, "_augmenter", lambda *_: Reverser())
        patch.setattr(offline, "DEFAULT_ENCODER", tiny_encoder)
        offline.prepare(tmp_path / "prepared", ["support"])
    monkeypatch.setitem(sys.modules, "nlpaug.augmenter.word", None)
    experiment = Experiment(
        "cotc", "support", 0, {"preset": "full", "settings": {**BRIEF, "fine_tune_epochs": 1}}
    )
    with offline.opened(tmp_path / "prepared") as local:
        record = run_experiment(experiment, tmp_path, **local)
    assert record["choices"]["epochs"] == 2 and "half-precision" in record["settings"]["encoder"]
    assert not stale_settings(record)


def test_a_prepared_folder_carries_a_second_encoder(tmp_path, tiny_encoder, monkeypatch):
    other = str(shutil.copytree(tiny_encoder, tmp_path / "other"))
    monkeypatch.setattr(offline, "DEFAULT_ENCODER", tiny_encoder)
    folder = tmp_path / "prepared"
    command.main(["prepare", str(folder), "--corpora", "support", "--no-views", "--encoders", other])
    shutil.rmtree(other)
    with offline.opened(folder) as local:
        record = run_experiment(Experiment("kmeans", "support", 0, {"encoder": other}), tmp_path, **local)
    assert record["settings"]["encoder"] == f"{other}, from half-precision weights"
    assert not stale_settings(record)


def test_a_lost_copy_of_the_default_encoder_is_not_replaced_from_the_hub(tmp_path):
    with pytest.raises(OSError, match="lost"):
        run_experiment(Experiment("kmeans", "support"), tmp_path, encoder_copy=tmp_path / "lost")
    assert not list(tmp_path.glob("*.json"))


def test_a_run_leaves_the_number_of_threads_as_it_found_it(tmp_path, monkeypatch):
    threads = torch.get_num_threads()

    def take_more_threads(*_):
        threadpool_limits(threads + 1, "openmp")
        assert torch.get_num_threads() == threads + 1
        return {"scores": {}}

    monkeypatch.setattr(clustering, "score", take_more_threads)
    run_experiment(Experiment("kmeans", "support"), tmp_path)
    assert torch.get_num_threads() == threads


def test_every_packaged_record_opens_and_belongs_to_a_study():
    expected = {experiment.path(PACKAGED_RECORDS) for study in STUDIES.values() for experiment in study}
    paths = set(PACKAGED_RECORDS.glob("*.json"))
    assert paths and paths <= expected
    for path in paths:
        scores = read_record(path)["scores"]
        names = ("acc", "irbo", "held", "found", "f1_200", "f1_400", "shows_change")
        shares = [scores[name] for name in names if name in scores]
        assert shares and all(0 <= share <= 1 for share in shares), path.name


def test_a_damaged_record_is_named(tmp_path):
    KMEANS.path(tmp_path).write_text("{")
    with pytest.raises(ValueError, match="not a run record"):
        results([KMEANS], tmp_path)


def test_a_threshold_that_an_early_record_does_not_list_still_makes_it_stale(monkeypatch):
    record = {"method": "cotc", "corpus": "tweet", "arguments": {}, "settings": {"settings": {}}}
    monkeypatch.setitem(PRESETS, "fast", replace(PRESETS["fast"], vae_kl_weight=0.37))
    assert "vae_kl_weight" in stale_settings(record)
