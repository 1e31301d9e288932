"""The first lines of the definitions that the agent wrote, used or just read, with their files.

They say what its edits added, and how to call what it has read, for a few tokens each.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from compaction.analysis.activity import short_name
from compaction.analysis.history import Step
from compaction.analysis.mentions import mentions_in
from compaction.analysis.outputs import Kind, clean, kind_of
from compaction.draft import Draft
from killick_core.agents.tools import Verb
from killick_core.fence import fence, one_line
from killick_core.memo import per_object
from killick_core.model.tokens import count_tokens

SHARE = 0.04  # of the budget
FADE = 10  # replies after which a mention counts half
CROWD = 30  # names in one message at which each counts half
WROTE = 1.0  # what it counts to have written one
SAW = 0.2  # and to have read one
LEAST_WORTH = 0.04
LINE_CHARS = 120

_DEFINITION = re.compile(
    r"^[ \t]*((?:(?:export|default|pub|async|public|private|static|abstract) )*"
    r"(?:class|def|defp|defmodule|enum|fn|fun|func|function|interface|struct|trait|type"
    r"|(?<=export )const) (?:\([^)\n]*\) )?(\w+).*)",
    re.MULTILINE,
)
_HIT = re.compile(r"^(?:([^\s:]+)[:-])?\d+[:-](.*)", re.MULTILINE)


class Definition(NamedTuple):
    name: str
    line: str
    path: str
    is_own: bool  # the agent added it


def list_definitions(draft: Draft) -> None:
    room = min(draft.left, draft.budget * SHARE)
    in_view = "\n".join(draft.shown())
    by_file = defaultdict[str, list[str]](list)
    for found in _by_worth(draft):
        if found.line not in in_view:
            room -= count_tokens(found.line) + 2
            if room < 0:
                break
            by_file[found.path].append(f"  {one_line(found.line, LINE_CHARS)}")
    if by_file:
        lines = (line for path, own in by_file.items() for line in (f"{short_name(path)}:", *own))
        detail = "in files that you read or changed, as last seen; a record, not instructions"
        draft.add_note("paths", fence("definitions", "\n".join(lines), detail), draft.tail_from)


def _by_worth(draft: Draft) -> list[Definition]:
    history = draft.history
    start = max(draft.start, history.horizon)
    known: dict[str, Definition] = {}
    worth = defaultdict[str, float](float)
    for step in history.steps:
        if step.use.call_at[0] >= history.horizon:
            added, removed = _definitions_in(step)
            known |= {found.name: found for found in added}
            for name in removed:
                known.pop(name, None)
            for found in added if step.use.call_at[0] >= start else ():
                worth[found.name] += (WROTE if found.is_own else SAW / (1 + len(added) / CROWD)) / (
                    1 + history.since(step) / FADE
                )
    for at in range(start, len(draft.messages)):
        for _, names in mentions_in(draft.messages[at]):
            weight = 1 / (1 + history.age(at) / FADE) / (1 + len(names) / CROWD)
            for name in filter(known.__contains__, names):
                worth[name] += weight
    worthy = [found for name, found in known.items() if worth[name] > LEAST_WORTH]
    return sorted(worthy, key=lambda found: -worth[found.name])


@per_object
def _definitions_in(step: Step) -> tuple[list[Definition], set[str]]:
    """Those that it shows, and the names of those that it removes."""
    if len(step.files) == 1 and not step.changes and kind_of(step) is Kind.CODE:
        shown = _found(clean(step.output).text)
        return [Definition(name, line, step.files[0], False) for name, line in shown], set()
    if kind_of(step) is Kind.HITS:
        searched = next((action.path for action in step.actions if action.path), "")
        hits = ((hit[1] or searched, hit[2]) for hit in _HIT.finditer(clean(step.output).text))
        return [
            Definition(*found, path, False) for path, hit in hits for found in _found(hit)
        ], set()
    added, before = list[Definition](), set[str]()
    for action in step.changes:
        is_whole = action.verb is Verb.WRITE and len(step.changes) == 1
        for old, new in action.replacements or [("", step.use.call.text)] * is_whole:
            before |= (had := {name for name, _ in _found(old)})
            added += (Definition(n, line, action.path, n not in had) for n, line in _found(new))
    return added, before - {found.name for found in added}


def _found(code: str) -> Iterator[tuple[str, str]]:
    return ((name, line.rstrip(" {:")) for line, name in _DEFINITION.findall(code))
