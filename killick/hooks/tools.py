"""The hooks around a tool call.

They refuse a call or add context, and never approve one. They run for every call, so whatever
only some calls need is imported where it is used.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from killick_core.agents import AGENTS, UNKNOWN
from killick_core.agents.tools import Action, Verb, actions
from killick_core.errors import KillickError
from killick_core.local.project import project_at
from killick_core.model.conversation import ToolCall, ToolResult, flatten
from killick_core.model.tool_status import ToolStatus
from memory.capture.refusals import is_refused
from memory.guards import failures
from memory.guards.activity import Activity, Thread, companions_id, digest
from memory.knowledge.paths import in_project
from memory.knowledge.store import KnowledgeStore

if TYPE_CHECKING:
    from killick_core.settings import Settings
    from memory.store.memories import MemoryStore

Event = dict[str, Any]

LOCK_SECONDS = 0.15  # the agent is waiting
SNIFFED_BYTES = 4096


def before_tool(home: Path, event: Event) -> Event | None:
    if not event.get("tool_name"):
        return None
    hook = _Hook(home, event)
    agent, name = hook.agent, hook.agent.tool_events[0]
    advice = hook.advice()
    if reason := (advice if advice and hook.refuses_repeats else hook.redirect()):
        if agent.refuses_by_decision:
            return {"decision": "deny", "reason": reason}
        return _output(name, permissionDecision="deny", permissionDecisionReason=reason)
    hook.count_rereads()
    if agent.context_after_call:
        return None
    told = (advice, hook.rules(), hook.briefing(Verb.EDIT, Verb.WRITE, Verb.DELETE))
    return _output(name, additionalContext="\n".join(filter(None, told))) if any(told) else None


def after_tool(home: Path, event: Event) -> Event | None:
    if not event.get("tool_name"):
        return None
    hook = _Hook(home, event)
    hook.note()
    # After a write is too late, so such an agent is briefed as soon as it reads a file.
    if hook.agent.context_after_call and (text := hook.briefing(Verb.READ, Verb.EDIT, Verb.WRITE)):
        return _output(hook.agent.tool_events[1], additionalContext=text)
    return None


class _Hook:
    def __init__(self, home: Path, event: Event) -> None:
        name = event.get("hook_event_name")  # agents that share event names share their format
        self.agent = next((agent for agent in AGENTS if name in agent.tool_events), UNKNOWN)
        self._home = home
        self._event = event
        self._call = _call(event)
        self._actions = actions(self._call)
        self._session = str(event.get("session_id") or "")
        self._turn = str(event.get("prompt_id") or event.get("turn_id") or "")
        self._private = _is_private(home, self._session)
        self._folder = str(event.get("cwd") or Path.cwd())
        self._project = project_at(os.environ.get("KILLICK_PROJECT_DIR") or self._folder)
        self._store = KnowledgeStore(home, wait_seconds=LOCK_SECONDS)
        owner = "" if self._private else self._project.id
        self._thread = Thread(self._store, owner, self._session, str(event.get("agent_id") or ""))
        self._activity = Activity()
        with _failing_open():
            self._activity = self._thread.read()

    @cached_property
    def _settings(self) -> "Settings":
        from killick_core.settings.load import load_settings

        return load_settings(self._home, self._project)

    @cached_property
    def _memories(self) -> "MemoryStore":
        from memory.store.memories import MemoryStore

        return MemoryStore(self._home, wait_seconds=LOCK_SECONDS)

    @property
    def refuses_repeats(self) -> bool:
        return self._settings.knowledge.refuse_repeats

    def advice(self) -> str:
        """For a call that has spent its failure budget."""
        streaks = self._activity.live_streaks(self._turn)
        transcript = self._event.get("transcript_path")
        # The transcript lags behind the other hook, and does not hold a sub-agent's calls.
        is_needed = not self._activity.failed_at and not self._event.get("agent_id")
        if is_needed and isinstance(transcript, str):
            from memory.guards.transcript import streaks_in_transcript

            streaks = streaks_in_transcript(Path(transcript))
        count = failures.failures_of(self._call, streaks)
        is_spent = count and 0 < self._settings.knowledge.failure_budget <= count
        return failures.guidance(self._call, count) if is_spent else ""

    def note(self) -> None:
        attempt = _attempt(self._call, self._event)
        if attempt.status is ToolStatus.FAILED or self._activity.streaks:
            with _failing_open(), self._thread.changing() as activity:
                activity.note([attempt], self._turn)

    def rules(self) -> str:
        """The standing rules about a command, once until the next compaction."""
        lines = [action.detail for action in self._actions if action.verb is Verb.RUN]
        if not lines or not (self._home / "memory.db").exists():
            return ""
        from memory.brief.rules import rules_about, rules_text

        with _failing_open():
            about = rules_about("\n".join(lines), self._memories, self._project.id)
            new = {f"rule:{r.id}": r for r in about if f"rule:{r.id}" not in self._activity.shown}
            if new and self._settings.retrieval.enabled and self._settings.retrieval.brief_tokens:
                with self._thread.changing() as activity:
                    activity.show(new)
                return rules_text(new.values())
        return ""

    def redirect(self) -> str:
        """Once for each file, so that an agent that does need all of it can ask again."""
        read = self._actions[0]
        if read.verb is not Verb.READ or read.partial:
            return ""
        if not (limit := self._settings.knowledge.redirect_read_bytes):
            return ""
        file, item = self._file(read), f"redirect:{digest(read.path)}"
        size = found.st_size if (found := _stat(file)) else 0
        if size <= limit or item in self._activity.shown or not _is_text(file):
            return ""
        with _failing_open():
            with self._thread.changing() as activity:
                activity.show([item])
            self._tell_ledger("REDIRECT", read, size)
            return (
                f"Killick: this file is {size:,} bytes. Search it for what you need, then read "
                "that range of lines. If you need all of it, repeat this call."
            )
        return ""

    def count_rereads(self) -> None:
        for read in self._actions:
            if read.verb is Verb.READ and not self._private and (found := _stat(self._file(read))):
                what = f"{self._file(read)} {self._call.text if read.partial else ''}"
                with _failing_open():
                    with self._thread.changing() as activity:
                        again = activity.is_reread(what, f"{found.st_mtime_ns} {found.st_size}")
                    if again:
                        self._tell_ledger("REREAD", read, 0 if read.partial else found.st_size)

    def briefing(self, *verbs: Verb) -> str:
        if not self._activity.hooked:
            with _failing_open(), self._thread.changing() as activity:
                activity.hooked = True
        named = (self._path(action) for action in self._actions if action.verb in verbs)
        paths = [path for path in dict.fromkeys(named) if path and self._may_have_news(path)]
        if not paths or not self._settings.knowledge.briefing_seconds:
            return ""
        from memory.guards.briefing import Briefer, render
        from memory.knowledge.companions import CommitLog

        items = Briefer(
            self._project,
            self._store,
            lambda: self._memories,
            lambda path, seconds: CommitLog.of_file(self._project.root, path, seconds),
            {*self._activity.shown, *self._activity.injected},
            self._activity.injected,
        ).items(paths, self._settings.knowledge.briefing_seconds)
        with _failing_open(), self._thread.changing() as activity:
            items = [item for item in items if item.id not in activity.shown]
            activity.show([*render(items)[1], *map(companions_id, paths)])  # git is asked once
        return render(items)[0]

    def _may_have_news(self, path: str) -> bool:
        """False for most writes: no decision is tied to the file, and git was already asked."""
        with _failing_open():
            if self._store.knows_file(self._project.id, path, self._activity.injected):
                return True
        return companions_id(path) not in self._activity.shown

    def _file(self, action: Action) -> Path:
        return Path(self._folder, action.path)

    def _path(self, action: Action) -> str | None:
        return in_project(self._project, action.path, self._folder)

    def _tell_ledger(self, kind: str, read: Action, size: int) -> None:
        if self._private:
            return
        from receipts import entries
        from receipts.ledger import Ledger

        event = entries.Event(
            entries.EventKind[kind],
            entries.Source.HOOK,
            self._session,
            self._project.id,
            file=self._path(read) or read.path,
            raw_tokens=size // 4,
        )
        Ledger(self._home, wait_seconds=LOCK_SECONDS).note(event)


def _is_private(home: Path, session: str) -> bool:
    """The proxy records sessions that a header made private. If that cannot be read, it is."""
    if os.environ.get("KILLICK_PRIVATE") != "1":
        with _failing_open():
            return is_refused(home, session, wait_seconds=LOCK_SECONDS)
    return True


def _call(event: Event) -> ToolCall:
    name, given = str(event["tool_name"]), event.get("tool_input")
    if name == "apply_patch" and isinstance(given, dict):  # hooks get the patch as a command
        given = given.get("command", given)
    return ToolCall("", name, given if isinstance(given, dict | str) else {})


def _attempt(call: ToolCall, event: Event) -> failures.Execution:
    response = event.get("tool_response")
    fields = response if isinstance(response, dict) else {"llmContent": response}
    if event.get("is_interrupt") or fields.get("interrupted"):
        return failures.Execution(call, ToolResult("", ""), ToolStatus.INTERRUPTED)
    error = event.get("error") or fields.get("error")
    failed = event.get("hook_event_name") == "PostToolUseFailure" or any(
        (error, fields.get("is_error"), fields.get("isError"), fields.get("exit_code"))
    )
    printed = (error, *map(fields.get, ("llmContent", "stdout", "stderr", "output")))
    said = printed if failed else printed[:2]
    return failures.Execution.of(
        call, ToolResult("", flatten([text for text in said if text]), failed)
    )


def _output(event_name: str, **fields: str) -> Event:
    return {"hookSpecificOutput": {"hookEventName": event_name, **fields}}


def _stat(file: Path) -> os.stat_result | None:
    try:
        found = file.stat()
    except (OSError, ValueError):
        return None
    return found if stat.S_ISREG(found.st_mode) else None


def _is_text(file: Path) -> bool:
    try:
        with file.open("rb") as opened:
            start = opened.read(SNIFFED_BYTES)
    except OSError:
        return False
    return b"\0" not in start and file.suffix.lower() not in (".pdf", ".ipynb")


@contextmanager
def _failing_open() -> Iterator[None]:
    """A locked or damaged database costs one step, and not the others."""
    try:
        yield
    except KillickError as error:
        print(f"killick hook: {error}", file=sys.stderr)
