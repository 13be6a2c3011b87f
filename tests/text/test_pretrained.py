import socket

import pytest
import transformers
from huggingface_hub import constants

from shorttext_core.text.pretrained import full_name, load_pretrained


def test_short_names_get_their_publisher(tmp_path):
    assert full_name("gpt2") == "openai-community/gpt2"
    assert full_name("someone/gpt2") == "someone/gpt2"
    assert full_name(tmp_path) == str(tmp_path.resolve())


def test_an_unreachable_hub_is_reported_before_its_client_starts_retrying(monkeypatch):
    attempts = []
    monkeypatch.setattr(transformers.AutoTokenizer, "from_pretrained", lambda *a, **k: attempts.append(a))
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/{{repo_id}}/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url)
        with pytest.raises(OSError, match="'some/model'.*network connection, or pass a folder"):
            load_pretrained("AutoTokenizer", "some/model")
    assert not attempts
