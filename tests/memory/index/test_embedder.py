"""Getting the embedding model, and doing without it."""

import hashlib
import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from memory.index import embedder
from tests.support.fixtures import wait_until


@pytest.fixture(autouse=True)
def embeddings_on(home, monkeypatch):
    monkeypatch.setenv("KILLICK_EMBEDDINGS__ENABLED", "true")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def test_a_command_warns_and_uses_keywords_when_the_model_cannot_be_had(cli_process):
    cli_process("memory", "add", "Staging listens on port 9000")
    result = cli_process("memory", "search", "--json", "staging port")
    assert "keywords alone: cannot download" in result.stderr
    assert json.loads(result.stdout)[0]["cosine"] is None


def test_an_install_without_onnxruntime_says_so_and_fetches_nothing(cli, home, port, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    cli("memory", "add", "Staging listens on port 9000")
    found = cli("memory", "search", "staging port")
    assert "9000" in found.stdout and "onnxruntime is not installed" in found.stderr
    assert "--python 3.13" in cli("doctor").stdout and not (home / "models").exists()


def test_health_says_off_when_the_folder_holds_no_model(request, monkeypatch, tmp_path):
    monkeypatch.setenv("KILLICK_EMBEDDINGS__FOLDER", str(tmp_path))
    proxy = request.getfixturevalue("proxy")
    wait_until(lambda: proxy.health()["embeddings"] == "off")


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.seen.append((self.command, self.path, str(self.headers).lower()))
        self.send_response(200)
        self.send_header("content-length", len(self.server.content))
        self.send_header("etag", "e")
        self.send_header("x-repo-commit", "c" * 40)
        self.send_header("x-hf-warning", "unauthenticated; Please set a token")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    """A stand-in. huggingface-hub reads its variables once, so its constants are set instead."""
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.seen, url = [], f"http://127.0.0.1:{hub.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        yield hub
        hub.shutdown()


def test_a_download_is_checked_anonymous_private_and_not_repeated(home, hub, monkeypatch, capfd):
    monkeypatch.setenv("HF_TOKEN", "hf_dummy")
    monkeypatch.setenv("AI_AGENT", "some-agent")
    monkeypatch.setattr(embedder, "FILES", {"onnx/m": hashlib.sha256(b"weights").hexdigest()})
    hub.content = b"<html>Sign in to the Wi-Fi</html>"
    with pytest.raises(embedder.EmbeddingError, match="not the one"):
        embedder.download(home)
    assert not (home / "models").exists()
    hub.content = b"weights"
    [path] = (embedder.download(home) / "onnx").iterdir()
    embedder.download(home)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"weights", 0o600)
    methods, paths, headers = zip(*hub.seen, strict=True)
    assert methods.count("GET") == 2
    assert set(paths) == {f"/{embedder.REPOSITORY}/resolve/main/onnx/m"}
    assert not any("authorization" in sent or "agent/" in sent for sent in headers)
    assert capfd.readouterr() == ("", "")


def test_an_unreachable_hub_is_reported_without_retries(home, hub, monkeypatch):
    hub.shutdown()
    hub.server_close()
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waited to retry"))
    with pytest.raises(embedder.EmbeddingError, match=r"cannot download .*refused"):
        embedder.download(home)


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
