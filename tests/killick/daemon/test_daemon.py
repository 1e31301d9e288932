import json
import os
import plistlib
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from killick.daemon.services import service_for
from memory.capture import inbox
from memory.capture.ingest import ingest_lock
from memory.capture.presence import poke
from memory.capture.store import CaptureStore
from memory.capture.watcher import Debouncer
from tests.support import transcripts as agents
from tests.support.agent import Agent
from tests.support.fixtures import wait_until
from tests.support.transcripts import TALK, append, codex_message

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs systemd's layout")


@pytest.fixture
def start(provider):
    """Starts a daemon on a home, and returns its process once it listens."""
    started = []

    def run(home):
        command = [sys.executable, "-m", "killick", "daemon", "--port", "0"]
        process = subprocess.Popen([*command, "--upstream", provider.url])
        started.append(process)
        wait_until(lambda: poke(home) or process.poll() is not None)
        assert process.poll() is None
        return process

    yield run
    for process in started:
        process.kill()
        process.wait()


def captured(home, session):
    return len(CaptureStore(home).messages(session))


def stop_event(path):
    return json.dumps({"session_id": path.stem, "transcript_path": str(path)})


def test_a_decision_appended_by_codex_is_recalled_to_claude(
    start, configure, home, project_dir, provider, http
):
    configure("[capture]\ndebounce_seconds = 0.1")
    path = agents.codex(project_dir)
    start(home)
    wait_until(lambda: captured(home, "s-codex") and not inbox.waiting(home))
    proxy = SimpleNamespace(url=poke(home).url, client=http, provider=provider)

    decision = "We decided to use PostgreSQL for the orders database."
    append(path, codex_message("user", decision, time.time()))
    wait_until(lambda: captured(home, "s-codex") == 5 and not inbox.waiting(home))
    claude = Agent(proxy, "messages", cwd=project_dir)
    assert decision in claude.say("Which database do we use for orders?").text

    agents.opencode(project_dir)  # an agent that was not installed when the daemon started
    wait_until(lambda: captured(home, "s-opencode"))


def test_one_daemon_on_a_deep_home_is_poked_and_flushes_when_stopped(
    start, cli, ask, tmp_path, project_dir, monkeypatch
):
    home = tmp_path / ("deep" * 30)
    monkeypatch.setenv("KILLICK_HOME", str(home))
    monkeypatch.setenv("KILLICK_CAPTURE__DEBOUNCE_SECONDS", "600")
    path = agents.claude(project_dir, [])
    process = start(home)
    status, socket = ask("daemon", "status"), Path(poke(home).socket)
    assert (status["pid"], status["agents"]) == (process.pid, ["claude"])
    assert f"(PID {process.pid})" in cli("daemon", "--upstream", "http://127.0.0.1:9").stderr

    agents.claude(project_dir)
    cli("hook", "stop", input=stop_event(path))
    wait_until(lambda: captured(home, "s-claude"))

    agents.claude(project_dir, session="last")
    assert cli("daemon", "stop").stdout == "Stopped.\n"
    assert (process.wait(30), socket.exists()) == (0, False)
    wait_until(lambda: captured(home, "last"))
    assert "Claude Code: 1 found (1 read), 4 new messages" in cli("daemon", "logs").stdout


def test_a_running_daemon_follows_its_capture_settings(start, configure, home, project_dir):
    configure("[capture]\nautomatic = false")
    agents.claude(project_dir)
    agents.codex(project_dir)
    start(home)
    configure("[capture]\nroots.codex = []")
    wait_until(lambda: captured(home, "s-claude"))
    configure("[capture]\ndebounce_seconds = 0.1")
    wait_until(lambda: captured(home, "s-codex"))


def test_a_stale_file_with_a_reused_pid_is_not_a_daemon(cli, home):
    home.mkdir()
    stale = {"pid": os.getpid(), "url": "", "started": 0, "socket": str(home / "daemon.sock")}
    for content in (json.dumps(stale), "garbage"):
        (home / "daemon.json").write_text(content)
        assert cli("daemon", "status").exit_code == 1
        assert cli("daemon", "stop").stdout == "The daemon is not running.\n"


def test_each_project_rests_by_itself_and_none_waits_for_ever():
    pending = Debouncer(30)
    pending.add("quiet", ("codex", None), 0)
    due = {}
    for now in range(0, 130, 10):
        pending.add("busy", ("claude", None), now)
        due |= dict.fromkeys(pending.take(now), now)
    assert due == {("codex", None): 30, ("claude", None): 120}
    assert pending.wait(130) is None


def test_without_a_daemon_the_hook_hands_off_to_a_worker(cli, said, project_dir):
    assert cli("hook", "stop", input=stop_event(agents.codex(project_dir))).exit_code == 0
    wait_until(lambda: cli("show", "s-codex").exit_code == 0)
    assert said("s-codex") == list(TALK)


def test_hooks_do_not_pile_up_and_a_busy_lock_loses_nothing(cli, home, project_dir, monkeypatch):
    workers = []
    monkeypatch.setattr(inbox, "start_worker", workers.append)
    monkeypatch.setattr(os, "nice", lambda _: 0)
    with ingest_lock(home):
        for session in "abc":
            cli("hook", "stop", input=stop_event(agents.claude(project_dir, session=session)))
        cli("ingest", "--inbox")
    assert (len(workers), captured(home, "a")) == (1, 0)
    cli("ingest", "--inbox")
    assert ([captured(home, session) for session in "abc"], inbox.waiting(home)) == ([4] * 3, [])


def test_a_private_runs_hook_captures_nothing_then_or_later(cli, ask, project_dir, monkeypatch):
    monkeypatch.setenv("KILLICK_PRIVATE", "1")
    cli("hook", "stop", input=stop_event(agents.claude(project_dir)))
    assert ask("ingest", "claude")[0]["skipped"] == 1


def test_the_hook_can_be_told_not_to_capture(cli, configure, home, project_dir):
    configure("[capture]\nautomatic = false")
    cli("hook", "stop", input=stop_event(agents.claude(project_dir)))
    assert not (home / "inbox").exists()


@pytest.fixture
def systemctl(tmp_path, monkeypatch):
    """A stand-in, alone on the PATH, that notes its arguments."""
    program = tmp_path / "bin" / "systemctl"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$*" >> "$0.log"\n')
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(program.parent))
    return program


@on_linux
def test_install_is_idempotent_and_uninstall_undoes_it(cli, systemctl):
    unit = Path.home() / ".config/systemd/user/killick.service"
    assert [cli("daemon", "install").exit_code for _ in range(2)] == [0, 0]
    assert "--force" in cli("daemon", "install", "--port", "7000").stderr
    assert cli("daemon", "install", "--port", "7000", "--force").exit_code == 0
    assert '"daemon" "--port" "7000"' in unit.read_text()
    assert cli("daemon", "uninstall").exit_code == 0
    calls = systemctl.with_suffix(".log").read_text().splitlines()
    assert calls[:2] == ["--user daemon-reload", "--user enable --now killick.service"]
    assert (calls[-1], unit.exists()) == ("--user disable --now killick.service", False)


def test_install_writes_no_password_into_the_service(cli, systemctl):
    refused = cli("daemon", "install", "--upstream", "http://alice:hunter2@127.0.0.1:9")
    assert refused.exit_code == 1 and "holds a password" in refused.stderr
    assert "hunter2" not in refused.output and not any(Path.home().iterdir())


@on_linux
def test_install_says_when_there_is_no_service_manager(cli, systemctl):
    systemctl.unlink()
    assert (
        "is written, but `systemctl --user daemon-reload` failed" in cli("daemon", "install").stderr
    )


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:secret@127.0.0.1:9")
    service = service_for([sys.executable, "daemon"], tmp_path / '100% "odd" $home', "linux")
    (unit := tmp_path / "killick.service").write_bytes(service.content)
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0
    assert "killick.service" not in done.stderr
    assert b"secret" not in service.content


def test_the_launch_agent(home):
    service = service_for(["/bin/killick", "daemon"], home, "darwin")
    agent = plistlib.loads(service.content)
    assert service.path == Path.home() / "Library/LaunchAgents" / f"{agent['Label']}.plist"
    assert (agent["ProgramArguments"], agent["RunAtLoad"]) == (["/bin/killick", "daemon"], True)
    assert agent["EnvironmentVariables"]["KILLICK_HOME"] == str(home)
