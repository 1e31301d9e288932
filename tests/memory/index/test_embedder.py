"""Getting the embedding model, and doing without it."""

import hashlib
import json
import os
import socket
import subprocess
import sys

import pytest
import respx

from memory.index import embedder
from tests.support.fixtures import wait_until

MODEL_FOLDER = os.environ.get("KILLICK_EMBEDDINGS__FOLDER")


@pytest.fixture(autouse=True)
def embeddings_on(home, monkeypatch):
    monkeypatch.setenv("KILLICK_EMBEDDINGS__ENABLED", "true")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def test_a_command_warns_and_uses_keywords_when_the_model_cannot_be_had(cli_process):
    cli_process("memory", "add", "Staging listens on port 9000")
    result = cli_process("memory", "search", "--json", "staging port")
    assert "keywords alone: cannot download" in result.stderr
    assert json.loads(result.stdout)[0]["cosine"] is None


def test_health_says_off_when_the_folder_holds_no_model(request, monkeypatch, tmp_path):
    monkeypatch.setenv("KILLICK_EMBEDDINGS__FOLDER", str(tmp_path))
    proxy = request.getfixturevalue("proxy")
    wait_until(lambda: proxy.health()["embeddings"] == "off")


def test_a_download_is_checked_kept_private_and_not_repeated(home, monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9/")
    monkeypatch.setattr(embedder, "FILES", {"onnx/m": hashlib.sha256(b"weights").hexdigest()})
    with respx.mock(base_url="http://127.0.0.1:9") as hub:
        hub.get(f"/{embedder.REPOSITORY}/resolve/main/onnx/m").respond(
            302, headers={"location": "/blob"}
        )
        blob = hub.get("/blob").respond(content=b"<html>Sign in to the Wi-Fi</html>")
        with pytest.raises(embedder.EmbeddingError, match="not the one"):
            embedder.download(home)
        assert not (home / "models").exists()
        blob.respond(content=b"weights")
        [path] = (embedder.download(home) / "onnx").iterdir()
        embedder.download(home)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"weights", 0o600)
    assert blob.call_count == 2


def test_a_download_that_hangs_holds_up_nothing(cli, provider, http, project_dir, monkeypatch):
    cli("memory", "add", "Staging listens on port 9000")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        arguments = ["serve", "--port", str(port), "--upstream", provider.url]
        server = subprocess.Popen([sys.executable, "-m", "killick", *arguments])
        try:
            hub.settimeout(60)
            with hub.accept()[0]:
                url = f"http://127.0.0.1:{port}"
                wait_until(lambda: listens(port))
                body = {"model": "m", "messages": [{"role": "user", "content": "staging port?"}]}
                headers = {"x-killick-project": str(project_dir)}
                http.post(f"{url}/v1/chat/completions", json=body, headers=headers)
                assert "port 9000" in provider.last.text
                assert http.get(f"{url}/_killick/health").json()["embeddings"] == "loading"
                server.terminate()
                server.wait(20)
        finally:
            server.kill()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.skipif(not MODEL_FOLDER, reason="set KILLICK_EMBEDDINGS__FOLDER to the real model")
def test_the_real_model_finds_a_paraphrase_and_abstains(load, found, monkeypatch):
    monkeypatch.setenv("KILLICK_EMBEDDINGS__FOLDER", MODEL_FOLDER)
    load(
        {"id": "db", "text": "We store everything in PostgreSQL."},
        {"id": "style", "text": "Indent with tabs."},
        {"id": "zh", "text": "我们决定使用 Redis 作为缓存"},
    )
    assert found("Which database did we pick?") == ["db"]
    assert found("缓存用什么？") == ["zh"]
    assert found("How long should bread rise?") == found("今天天气怎么样？") == []
