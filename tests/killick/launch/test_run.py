"""`killick run` as a process, with a small program for an agent."""

import fcntl
import json
import os
import pty
import resource
import signal
import socket
import subprocess
import sys
import termios
import threading
from functools import partial

import pytest

from killick.launch.leases import close_if_unused
from killick.launch.ports import KILLICK, Port
from killick.launch.proxies import leased_proxy
from killick_core.local.launches import Launch, register_launch
from killick_core.settings.load import load_settings
from tests.support.files import files_holding
from tests.support.fixtures import wait_until

# Makes one model call for each line of its input.
AGENT = """
import json, os, sys, urllib.request
for line in sys.stdin:
    body = {"model": "claude-opus-5-5", "messages": [{"role": "user", "content": line}]}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    print(urllib.request.urlopen(url, json.dumps(body).encode()).status, flush=True)
sys.exit(7)
"""
COUNT_INTERRUPTS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
print("ready", flush=True)
while signal.sigwait([signal.SIGINT, signal.SIGUSR1]) == signal.SIGINT:
    print("interrupted", flush=True)
"""


@pytest.fixture
def start(project_dir):
    started = []

    def start(*options, program=AGENT, **popen):
        command = [*KILLICK, "run", *options, "--", sys.executable, "-c", program]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(command, text=True, **pipes | popen))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def shared(proxy, port, monkeypatch):
    monkeypatch.setenv("KILLICK_SERVER__PORT", str(proxy.port))
    return proxy


def call(process, prompt="Hello there"):
    print(prompt, file=process.stdin, flush=True)
    return process.stdout.readline().strip()


def test_launches_share_a_proxy_revive_it_and_the_last_one_ends_it(
    start, home, port, provider, monkeypatch
):
    monkeypatch.setenv("KILLICK_UPSTREAMS__ANTHROPIC", provider.url)
    first, second, listener = start(), start(), Port(home, port)
    assert call(first) == call(second) == "200"
    pid = listener.health()["pid"]

    _, receipt = first.communicate()
    assert first.returncode == 7 and "Killick receipt · shop" in receipt and "1 call" in receipt
    assert call(second) == "200" and listener.health()["pid"] == pid

    (home / "config.toml").write_text("[compaction\n")  # a typo must not keep it down
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: (listener.health() or {}).get("pid", pid) != pid)
    assert call(second) == "200"
    assert "not valid TOML" in (home / "proxy.log").read_text()

    second.kill()  # the launcher; its agent still has a proxy, and leaves none behind
    second.wait()
    assert not close_if_unused(listener) and call(second) == "200"
    second.stdin.close()
    wait_until(lambda: not listener.in_use())


def test_on_a_full_disk_the_agent_goes_direct_unless_that_bypasses_a_gateway(
    start, cli, monkeypatch
):
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0))
    process = start(preexec_fn=no_room)
    assert "so this session goes direct" in process.communicate()[1]
    assert process.returncode == 7

    monkeypatch.setattr("killick.commands.run.has_room", lambda home: False)
    monkeypatch.setenv("KILLICK_UPSTREAMS__ANTHROPIC", "http://127.0.0.1:9")
    assert "bypass your [upstreams]" in cli("run", sys.executable, "-V").stderr


def test_a_damaged_launch_record_gets_a_clear_error(proxy, provider, home):
    prefix = register_launch(home, Launch(upstream=provider.url))
    for damage in (b"", b"[]", b"\xff", b'{"upstream'):
        next((home / "launches").iterdir()).write_bytes(damage)
        reply = proxy.client.post(f"{proxy.url}{prefix}/v1/messages", json={})
        assert reply.status_code == 404 and "damaged" in reply.text
    assert not provider.seen


def test_a_strangers_port_is_left_alone(home, port):
    with socket.create_server(("127.0.0.1", port)) as stranger:
        stranger.settimeout(30)
        hang_up = threading.Thread(target=lambda: [stranger.accept()[0].close() for _ in "ab"])
        hang_up.start()
        with leased_proxy(home, load_settings(home), "run1") as found:
            assert found.number != port and found.is_ours()
        hang_up.join()
    wait_until(lambda: not found.in_use())


def test_an_own_gateway_a_users_proxy_and_a_private_run(start, shared, provider, cli, monkeypatch):
    cli("memory", "add", "The staging server listens on port 9123.")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{provider.url}/team")
    monkeypatch.setenv("http_proxy", os.environ["KILLICK_UPSTREAMS__OPENAI"])  # which is dead
    process = start("--private")
    assert call(process, "Always use tabs. Which port does the staging server use?") == "200"
    process.communicate()
    assert provider.last.target == "/team/v1/messages" and "9123" in provider.last.text
    assert len(json.loads(cli("memory", "list", "--json").stdout)) == 1
    assert shared.health()["status"] == "ok"


def test_a_signal_reaches_the_agent_and_sets_the_exit_code(start, shared):
    process = start(program=COUNT_INTERRUPTS, start_new_session=True)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n"
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert "no model call" in process.stderr.read()


def test_ctrl_c_at_a_terminal_arrives_once(start, shared):
    keyboard, terminal = pty.openpty()
    process = start(
        program=COUNT_INTERRUPTS,
        stdin=terminal,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    assert process.stdout.readline() == "ready\n"
    os.write(keyboard, b"\x03")
    assert process.stdout.readline() == "interrupted\n"
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.read() == "" and process.wait() == 0
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize(
    ("program", "remedy"),
    [("codex", "npm install -g @openai/codex"), ("clade", "Did you mean claude?")],
)
def test_a_missing_agent_is_named_with_its_remedy(
    cli, home, project_dir, monkeypatch, program, remedy
):
    monkeypatch.setenv("PATH", str(project_dir))
    result = cli("run", program, "--help")
    assert result.exit_code == 127 and remedy in result.stderr
    assert not home.exists()


@pytest.mark.parametrize(
    ("command", "sign_in"),
    [
        (["gemini"], "oauth-personal"),
        (["gemini"], None),
        (["gemini", "--sandbox"], "gemini-api-key"),
        (["codex", "--oss"], None),
        (["opencode", "-m", "github-copilot/gpt-5"], None),
        (["claude", "--bg", "--settings", '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}'], None),
    ],
)
def test_a_private_run_that_would_go_direct_is_refused(
    cli, shared, write_user_file, monkeypatch, command, sign_in
):
    stand_in = write_user_file(f"bin/{command[0]}", "#!/bin/sh\nexit 7")
    stand_in.chmod(0o700)
    monkeypatch.setenv("PATH", str(stand_in.parent))
    monkeypatch.setenv("GEMINI_SANDBOX", "docker" if "--sandbox" in command else "")
    write_user_file(
        ".gemini/settings.json", json.dumps({"security": {"auth": {"selectedType": sign_in}}})
    )
    refused = cli("run", "--private", *command)
    assert refused.exit_code == 1 and "goes direct" in refused.stderr
    assert "cannot keep private" in refused.stderr
    assert cli("run", *command).exit_code == 7


def test_a_base_urls_password_lasts_no_longer_than_its_run(
    start, shared, cli, home, provider, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url.replace("//", "//alice:hunter2@"))
    for command in (["env"], ["install", "claude"]):
        assert "ANTHROPIC_BASE_URL holds a password" in cli(*command).stderr
    assert not files_holding(home, "hunter2")

    killed, ended, last = start(), start(), start()
    assert call(killed) == call(ended) == call(last) == "200"
    killed.kill()
    killed.communicate()
    ended.communicate()
    assert call(last) == "200"
    assert provider.last.headers["authorization"] == "Basic YWxpY2U6aHVudGVyMg=="
    last.communicate()
    assert not files_holding(home, "hunter2")


def test_an_upstreams_password_is_not_announced_yet_a_revived_proxy_has_it(
    start, home, port, provider, monkeypatch
):
    url = provider.url.replace("//", "//alice:hunter2@")
    monkeypatch.setenv("KILLICK_UPSTREAMS__ANTHROPIC", url)
    process, listener = start(), Port(home, port)
    assert call(process) == "200"
    os.kill(pid := listener.health()["pid"], signal.SIGKILL)
    wait_until(lambda: (listener.health() or {}).get("pid", pid) != pid)
    assert call(process) == "200"
    assert provider.last.headers["authorization"] == "Basic YWxpY2U6aHVudGVyMg=="
    assert not files_holding(listener.folder, "hunter2")
    process.communicate()
    wait_until(lambda: not listener.in_use())


@pytest.mark.parametrize("prompts", ["", "Hello there\n"])
def test_the_exit_code_is_the_agents_when_no_one_reads_the_receipt(
    start, shared, monkeypatch, prompts
):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    process = start(stderr=writer)
    os.close(writer)
    process.communicate(prompts)
    assert process.returncode == 7


def test_the_way_to_resume_stays_behind_killick(shared, cli, tmp_path, monkeypatch):
    named = AGENT.replace("sys.stdin", "['Hello']").replace(
        "urlopen(url, json.dumps(body).encode())",
        "urlopen(urllib.request.Request(url, json.dumps(body).encode(), {'x-session-id': 'a b'}))",
    )
    (tmp_path / "claude").write_text(f"#!{sys.executable}\n{named}")
    (tmp_path / "claude").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    said = cli("run", "--private", "claude").stderr
    assert said.endswith("\n  killick run --private claude --resume 'a b'\n")
