"""How long capture takes, and how much memory.

    uv run python -m benchmarks.ingest DATA/sessions

Writes 500 sessions in the seven agents' formats under a throwaway home. Their 25,000 messages,
and the tool output that pads Claude Code's and Codex's files, come from the recorded sessions.
"""

import argparse
import gzip
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from killick_core.agents.speech import read_user_text
from memory.capture import inbox
from memory.capture.citations import relevant_exchange
from memory.capture.store import CaptureStore
from tests.support.transcripts import T0, WRITERS, append, claude_record, codex_record

SESSIONS, MESSAGES, PROJECTS, TOOL_RESULTS = 500, 50, 10, 200


def recorded_texts(file: Path) -> Iterator[tuple[str, str]]:
    """Each `user` prompt, `assistant` text and `tool` result of a recorded session."""
    for message in json.loads(gzip.decompress(file.read_bytes()))["messages"]:
        for block in message["content"]:
            if block["type"] == "tool_result":
                yield "tool", str(block.get("content"))
            elif block["type"] == "text":
                text = block["text"]
                text = read_user_text(text).typed if message["role"] == "user" else text.strip()
                yield from [(message["role"], text)] if text else ()


def write_sessions(texts: dict[str, list[str]]) -> Path:
    """Returns one of Claude Code's files."""
    chance, files = random.Random(0), {}
    for number, (agent, write) in zip(range(SESSIONS), cycle(WRITERS.items())):
        roles = ("user", "assistant") * (MESSAGES // 2)
        talk = [chance.choice(texts[role]) for role in roles]
        session, start = f"{agent}-{number}", T0 + number * 7200
        files[agent] = write(f"/src/project-{number % PROJECTS}", talk, session, start)
        for output in chance.sample(texts["tool"], TOOL_RESULTS):
            if agent == "claude":
                result = [{"type": "tool_result", "tool_use_id": "t", "content": output}]
                append(files[agent], claude_record("user", result, start, session))
            elif agent == "codex":
                item = {"type": "function_call_output", "call_id": "t", "output": output}
                append(files[agent], codex_record("response_item", item, start))
    return files["claude"]


def run(*arguments: str, stdin: str = "") -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "killick", *arguments]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    assert process.stdin
    with process.stdin:
        process.stdin.write(stdin.encode())
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, arguments
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak


def show(name: str, figures: tuple[float, float, float]) -> None:
    print("{:<28}{:7.2f} s {:7.2f} s CPU {:5.0f} MB".format(name, *figures))


def show_citation_times(store: CaptureStore, prompts: list[str]) -> None:
    times = []
    for prompt in prompts:
        began = time.process_time()
        relevant_exchange(store, prompt, "/src/project-0", "")
        times.append((time.process_time() - began) * 1000)
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"looking for a citation      {median:7.2f} ms CPU, 95th percentile {slow:.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path, help="a folder of recorded sessions (*.json.gz)")
    texts: dict[str, list[str]] = {"user": [], "assistant": [], "tool": []}
    for file in sorted(parser.parse_args().sessions.glob("*.json.gz")):
        for kind, text in recorded_texts(file):
            texts[kind].append(text)
    with tempfile.TemporaryDirectory() as folder:
        user, home = Path(folder, "user"), Path(folder, "killick")
        os.environ.clear()  # so that no variable points a reader at real transcripts
        os.environ.update(HOME=str(user), KILLICK_HOME=str(home))
        transcript = write_sessions(texts)
        size = sum(file.stat().st_size for file in user.rglob("*") if file.is_file())
        show("first pass", run("ingest"))
        show("second pass", run("ingest"))
        show("search", run("search", "--all-projects", "test", "failure"))
        event = json.dumps({"transcript_path": str(transcript)})
        show("stop hook", run("hook", "stop", stdin=event))
        while inbox.waiting(home):
            time.sleep(0.05)
        store = CaptureStore(home)
        show_citation_times(store, texts["user"])
        count = store.database.query("SELECT count(*) FROM messages")[0][0]
        kept = store.database.path.stat().st_size
        print(
            f"{len(store.sessions())} sessions and {count} messages: "
            f"{size / 1e6:.0f} MB of transcripts, {kept / 1e6:.0f} MB kept"
        )


if __name__ == "__main__":
    main()
