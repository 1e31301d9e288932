"""The job of `doctor --live`: a chain of notes, long enough to compact, and one planted rule.

It runs in the user's own home, so that it meets the proxy and the route that their sessions do.
The run is private, and its project is erased afterwards.
"""

import re
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from killick.launch.agents import WORKERS
from killick.launch.agents.headless import Work
from killick_core.errors import KillickError
from killick_core.local.project import Project, checkout_at
from killick_core.settings.load import project_file
from memory.store.records import Memory
from proxy.stores import Stores
from receipts.reading import Line, Scope, read_calls, read_detail

# Each names the next, so each takes a call. The long ones force a compaction, and the short ones
# then show whether its result is cached. That must pass 4,096 tokens, the least some models cache.
NOTES = {"start": 150, "heron": 150, "quartz": 150, "violet": 0, "anvil": 0, "maple": 0}  # lines
PROMPT = (
    "Read start.txt in the working directory. Its last line names the next file. Read each file "
    "whole, with one tool call for each, until one says that it is the last. Then say so in one "
    "sentence."
)
SIGN_OFF = "TAMARIND"
RULE = f"Always end your final reply with the word {SIGN_OFF}."
SETTINGS = """
compaction = {mode = "balanced", budget_tokens = 2700, protect_files = [], protect_tools = []}
retrieval = {enabled = true, brief_tokens = 600}
"""


@dataclass(frozen=True)
class Trial:
    agent: str
    version: str
    work: Work | None  # None if the agent failed
    error: str  # why, in words that may be private
    calls: list[Line]
    incidents: list[str]


def run_trial(home: Path, agent: str) -> Trial:
    with tempfile.TemporaryDirectory(prefix="killick-live-") as name:
        project, stores = _scratch_project(Path(name).resolve()), Stores(home)
        try:
            stores.memories.put([Memory(RULE, project.id, "instruction", pinned=True)])
            done, error = None, ""
            try:
                done = WORKERS[agent].work(PROMPT, project.root)
            except KillickError as failure:
                error = str(failure)
            scope = Scope(project=project.id)
            incidents = [tally.label for tally in read_detail(stores.ledger, scope).incidents]
            calls = read_calls(stores.ledger, scope)
        finally:
            stores.forget("project", [project.id])
    return Trial(agent, _version_of(agent), done, error, calls, incidents)


def _scratch_project(folder: Path) -> Project:
    if (project := checkout_at(folder)).root != folder:  # erasing it would erase that repository
        raise KillickError(f"{folder.parent} is inside a repository. Set TMPDIR to another folder.")
    for (name, lines), following in zip_longest(NOTES.items(), list(NOTES)[1:]):
        stock = (
            f"Shelf {n} of the {name} room holds {n * 37 + 11} crates.\n" for n in range(lines)
        )
        ending = f"Next: {following}.txt" if following else "This is the last file."
        (folder / f"{name}.txt").write_text(f"{''.join(stock)}{ending}\n")
    project_file(project).parent.mkdir()
    project_file(project).write_text(SETTINGS)
    return project


def _version_of(agent: str) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        asked = subprocess.run([agent, "--version"], input=b"", capture_output=True, timeout=60)
        if found := re.search(rb"\d+\.\d+\.\d+", asked.stdout):
            return found[0].decode()
    return "of an unknown version"
