import asyncio
import re
import signal
import tempfile
import threading

from proxy.recorder import Recorder


def test_the_demo_recalls_compacts_and_saves(cli, home):
    shown = cli("demo").stdout

    assert "simulated" in shown
    assert re.search(r"The reply:\s+From Killick memory:\s+> .*integer cents", shown)
    assert "don't touch the migrations folder" in shown
    assert "dead-topic turns suppressed" in shown
    assert "`python3 -m pytest` worked" in " ".join(shown.split())
    assert "KILLICK RECENT SESSIONS" in shown
    assert re.search(r"At call \d+, from .* to fold", shown)
    assert re.search(r"MCP server tracker +never", shown)
    assert "kettle" not in shown
    assert "Saved about $" in shown
    assert not home.exists()


def test_an_interrupted_demo_leaves_no_thread_and_no_home(cli, tmp_path, monkeypatch):
    warm_up, stop, stopped = Recorder._warm_up, Recorder.stop, threading.Event()

    async def interrupt(*_):
        signal.raise_signal(signal.SIGINT)
        await asyncio.Event().wait()

    monkeypatch.setattr("killick.demo.agent.ScriptedAgent.take", interrupt)
    monkeypatch.setattr(Recorder, "_warm_up", lambda self: (stopped.wait(), warm_up(self)))
    monkeypatch.setattr(Recorder, "stop", lambda self: (stop(self), stopped.set()))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    earlier, handler = (
        set(threading.enumerate()),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        assert cli("demo").stderr.strip() == "Aborted!"
    finally:
        signal.signal(signal.SIGINT, handler)

    assert set(threading.enumerate()) <= earlier
    assert not list(tmp_path.glob("killick-demo-*"))
