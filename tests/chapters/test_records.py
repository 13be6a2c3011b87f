import json
from dataclasses import replace

import pandas as pd
import pytest

from shorttext_book.chapters import records as chapter
from shorttext_book.experiments import command
from shorttext_book.experiments.baselines.kmeans import EncoderKMeans
from shorttext_book.experiments.baselines.sccl import SCCL
from shorttext_book.experiments.records import PACKAGED_RECORDS, Experiment, read_record
from shorttext_book.experiments.run import run_experiment, stale_settings
from shorttext_book.experiments.studies import STUDIES

KMEANS = Experiment("kmeans", "support", label="K-Means")


@pytest.fixture(autouse=True)
def notices(monkeypatch):
    monkeypatch.setitem(STUDIES, "small", [KMEANS, replace(KMEANS, seed=1)])
    monkeypatch.setattr(chapter, "say", (said := []).append)
    return said


def test_one_cell_is_rerun_once(tmp_path, notices):
    records = chapter.Records(tmp_path, retrain=True, study="small", method="K-Means", seed=1)
    first = records.load("small")
    written = replace(KMEANS, seed=1).path(tmp_path).stat().st_mtime_ns
    assert list(first["seed"]) == [1] and not first["stale"].any() and not notices
    records.load("small")
    assert [path.stat().st_mtime_ns for path in tmp_path.iterdir()] == [written]


def test_a_cell_that_no_table_has_is_refused_with_the_choices(tmp_path):
    with pytest.raises(ValueError, match=r"method \['cotc'\].*K-Means"):
        chapter.Records(tmp_path, retrain=True, study="small", method="cotc")


def test_a_changed_default_makes_a_record_stale_and_it_is_replaced_only_on_request(
    tmp_path, monkeypatch, notices, capsys
):
    run_experiment(KMEANS, tmp_path)
    monkeypatch.setitem(EncoderKMeans.__init__.__kwdefaults__, "n_init", 1)
    assert chapter.Records(tmp_path, True, "small", seed=0).load("small")["stale"].all()
    assert "`n_init`" in notices[0]
    arguments = ["run", "small", "--seeds", "0", "--records", str(tmp_path)]
    command.main(arguments)
    assert "--remake-stale" in capsys.readouterr().out
    assert read_record(KMEANS.path(tmp_path))["settings"]["n_init"] == 3
    command.main([*arguments, "--remake-stale"])
    assert not stale_settings(read_record(KMEANS.path(tmp_path)))


def test_a_setting_of_a_preset_counts_and_a_newer_setting_does_not():
    record = json.loads(Experiment("cotc", "tweet").path(PACKAGED_RECORDS).read_text())
    del record["settings"]["settings"]["temperature"]
    record["settings"]["settings"]["batch_size"] = 7
    assert stale_settings(record) == ["batch_size"]


def test_a_record_that_names_no_recipe_counts_as_the_simplified_one(monkeypatch):
    record = read_record(Experiment("sccl", "tweet").path(PACKAGED_RECORDS))
    monkeypatch.setitem(SCCL.__init__.__kwdefaults__, "recipe", "authors")
    assert stale_settings(record) == ["recipe"]


def test_no_packaged_record_is_stale():
    assert not [path.name for path in PACKAGED_RECORDS.glob("*.json") if stale_settings(read_record(path))]


def test_a_study_that_mixes_machines_is_named():
    one, two = (pd.DataFrame({"hardware": [{"cpu": name} for name in names]}) for names in ("AA", "AB"))
    assert "of `two` come from more" in chapter.machines_of({"one": one, "two": two, "none": pd.DataFrame()})
    assert "one kind of CPU" in chapter.machines_of({"one": one}) and "`" not in chapter.machines_of(
        {"one": one}
    )


def test_two_generations_of_a_cpu_with_one_name_are_two_kinds():
    def study(*details):
        return {"own": pd.DataFrame({"hardware": [{"cpu": "AMD EPYC", **one} for one in details]})}

    older, newer = {"fine_tunes_in": "float32"}, {"fine_tunes_in": "bfloat16"}
    assert "of `own` come from more" in chapter.machines_of(study(older, newer))
    assert "`own`" not in chapter.machines_of(study(older, {}))
