import json

import numpy as np
import pytest

from shorttext_core.io.models import load_model, save_model


@pytest.fixture
def folder(tmp_path):
    save_model(tmp_path / "model", "COTC", {"note": "first"}, {"weights": np.arange(3.0)})
    return tmp_path / "model"


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError("No space left on device")])
def test_an_interrupted_save_leaves_the_earlier_model_whole(folder, failure):
    def fail(_):
        raise failure

    with pytest.raises(type(failure)):
        save_model(folder, "COTC", {"note": "second"}, {"weights": np.ones(3)}, fail)
    description, arrays = load_model(folder, "COTC")
    assert description["note"] == "first" and list(arrays["weights"]) == [0, 1, 2]
    assert list(folder.parent.iterdir()) == [folder]


def test_saving_never_replaces_other_files(folder):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="notes.txt"):
        save_model(folder, "COTC", {}, {})
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("file", ["model.json", "arrays.safetensors"])
def test_a_truncated_file_is_named(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:-5])
    with pytest.raises(ValueError, match=f"damaged.*{file}"):
        load_model(folder, "COTC")


def test_another_kind_a_newer_format_and_a_wrong_folder_are_told_apart(folder):
    with pytest.raises(ValueError, match="Use COTC.load"):
        load_model(folder, "LCSNTM")
    with pytest.raises(FileNotFoundError, match="no model.json"):
        load_model(folder.parent, "COTC")
    (folder / "model.json").write_text(json.dumps({"format_version": 99, "kind": "COTC"}))
    with pytest.raises(ValueError, match="version 99.*Upgrade"):
        load_model(folder, "COTC")
