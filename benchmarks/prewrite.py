"""How long the hook and the proxy take to brief an agent, in a repository of 10,000 commits.

uv run python -m benchmarks.prewrite
"""

import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from killick_core.local.project import Project, project_at
from killick_core.model.billing import ANTHROPIC
from killick_core.model.call import Call, Ending, Outcome, Speaker
from killick_core.model.conversation import Conversation, Message, Role, Text, ToolCall, ToolResult
from killick_core.model.plan import Plan
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings
from memory.knowledge.links import Links
from memory.knowledge.questions import Questions
from memory.knowledge.store import KnowledgeStore
from memory.store.memories import MemoryStore
from memory.store.records import Memory
from proxy.features.knowledge import Knowledge
from proxy.stores import Stores

COMMITS = 10_000
MODULES = 1000
DECISIONS = 500
RUNS = 20


def module(number: int) -> str:
    return f"src/package{number % 40}/module{number}.py"


def history() -> Iterator[str]:
    """For `git fast-import`. A module changes with its test, and low numbers change most."""
    chance = random.Random(0)
    for at in range(COMMITS):
        count = 15 if at % 100 == 0 else chance.randint(1, 2)
        numbers = {int(MODULES * chance.random() ** 3) for _ in range(count)}
        yield f"commit refs/heads/main\ncommitter Test <test@example.com> {10**9 + at} +0000\n"
        yield f"data <<END\nChange {at}\nEND\n"
        for path in (p for n in numbers for p in (module(n), f"tests/test_{n}.py")):
            yield f"M 644 inline {path}\ndata <<END\nvalue = {at}\nEND\n"


def generate(home: Path, root: Path) -> Project:
    subprocess.run(["git", "init", "-q", "-b", "main", str(root)], check=True)
    stream = "".join(history()).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=stream, check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=root, check=True)
    project, store = project_at(root), KnowledgeStore(home)
    texts = (f"Module {n} keeps its own cache." for n in range(DECISIONS))
    decisions = MemoryStore(home).put(Memory(text, project.id, "decision") for text in texts)
    for number, decision in enumerate(decisions):
        Links(store, project.id).add_edit(module(number), [decision.id], "earlier", number)
        if number % 25 == 0:
            Questions(store, project.id).open(f"When is cache {number} cleared?", [decision.id])
    return project


def time_hook(home: Path, root: Path, name: str, use: Callable[[int], tuple[str, object]]) -> None:
    walls, cpus, whole = [], [], 0
    for run in range(RUNS):
        tool, given = use(run)
        event = {"session_id": name, "cwd": str(root), "tool_name": tool, "tool_input": given}
        started, spent = time.perf_counter(), _children_cpu()
        answer = subprocess.run(
            [sys.executable, "-m", "killick", "hook", "pre-tool-use"],
            input=json.dumps(event).encode(),
            env=os.environ | {"KILLICK_HOME": str(home), "HOME": str(home.parent)},
            capture_output=True,
            check=True,
        ).stdout
        walls.append(time.perf_counter() - started)
        cpus.append(_children_cpu() - spent)
        whole += all(part in answer for part in (b"Decision", b"Open question", b"Usually"))
    print(
        f"hook, {name}: median {statistics.median(walls):.3f} s, longest {max(walls):.3f} s, "
        f"median CPU {statistics.median(cpus):.3f} s, {whole} of {RUNS} with all three parts"
    )


def time_proxy(home: Path, project: Project, name: str, path: Callable[[int], str]) -> None:
    feature, times, briefed = Knowledge(Stores(home), LiveSettings(home, Settings())), [], 0
    for run in range(RUNS + 1):
        messages = (
            Message(Role.USER, (Text("Go on", typed="Go on"),), b"1"),
            Message(Role.ASSISTANT, (ToolCall("a", "Read", {"file_path": path(run)}),), b"2"),
            Message(Role.USER, (ToolResult("a", "value = 1"),), b"3"),
        )
        known = (Speaker.TOOL_ROUND, Settings(), time.time(), ANTHROPIC, "model", "claude", name)
        call = Call(Conversation(messages), *known, project=project)
        started = time.thread_time()
        briefed += bool(feature.inject(call, Plan())) and run > 0
        feature.record(Outcome(call, Ending.OK, 200, None, Plan(), Plan()))
        times.append(time.thread_time() - started)
        time.sleep(0 if run else 3)  # the history is read in the background, once
    print(f"proxy, {name}: median CPU {statistics.median(times) * 1000:.2f} ms, {briefed} briefed")


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, root = Path(scratch, "home"), Path(scratch, "repository")
        project = generate(home, root)
        time_hook(home, root, "first write", lambda n: ("Edit", {"file_path": module(n * 25)}))
        time_hook(home, root, "later write", lambda n: ("Edit", {"file_path": module(0)}))
        time_hook(home, root, "read", lambda n: ("Read", {"file_path": module(n)}))
        time_hook(home, root, "command", lambda n: ("Bash", {"command": "make test"}))
        time_proxy(home, project, "first read", lambda n: module(n * 25))
        time_proxy(home, project, "nothing to say", lambda n: f"new{n}.py")
        time_proxy(home, project_at(Path(scratch, "elsewhere")), "no repository", module)


if __name__ == "__main__":
    main()
