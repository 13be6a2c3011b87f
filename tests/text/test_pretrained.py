import pytest
import torch
from huggingface_hub import constants

from shorttext_core.text import pretrained
from shorttext_core.text.pretrained import full_name, load_pretrained


def test_short_names_get_their_publisher(tmp_path):
    assert full_name("gpt2") == "openai-community/gpt2"
    assert full_name("someone/gpt2") == "someone/gpt2"
    assert full_name(tmp_path) == str(tmp_path.resolve())


def test_no_network_gives_one_error_with_the_way_out(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(OSError, match="'some/model'.*network connection, or pass a folder"):
        load_pretrained("AutoTokenizer", "some/model")


def test_a_downloaded_model_asks_the_hub_nothing(monkeypatch):
    folder = pretrained.model_folder("all-MiniLM-L6-v2")
    monkeypatch.setattr(pretrained.hub.HfApi, "repo_info", None)
    assert pretrained.model_folder("all-MiniLM-L6-v2") == folder


@pytest.mark.parametrize("commit", ["a" * 40, None], ids=["with config.json", "without"])
def test_a_model_is_fetched_at_the_commit_that_serves_its_files(commit, tmp_path, monkeypatch):
    def fetch_one(name, file):
        if commit is None:
            raise pretrained.hub.errors.EntryNotFoundError(file)
        return tmp_path / commit / file

    monkeypatch.setattr(pretrained.hub, "hf_hub_download", fetch_one)
    monkeypatch.setattr(pretrained.hub, "snapshot_download", lambda name, revision, **_: f"/at/{revision}")
    assert pretrained.model_folder("some/model", weights=False).name == str(commit)


def test_pickled_weights_are_taken_from_the_hub_alone(tiny_encoder, tmp_path, monkeypatch):
    model = load_pretrained("AutoModel", tiny_encoder)
    model.config.save_pretrained(tmp_path)

    def download(name, allow_patterns, **_):
        if "pytorch_model*" in allow_patterns:
            torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
        return tmp_path

    monkeypatch.setattr(pretrained.hub, "snapshot_download", download)
    monkeypatch.setattr(pretrained.hub, "hf_hub_download", lambda name, file: tmp_path / file)
    load_pretrained("AutoConfig", "some/old-model")
    assert not (tmp_path / "pytorch_model.bin").exists()
    loaded = load_pretrained("AutoModel", "some/old-model")
    assert torch.equal(loaded.get_input_embeddings().weight, model.get_input_embeddings().weight)
    with pytest.raises(OSError, match="safetensors"):
        load_pretrained("AutoModel", tmp_path)
