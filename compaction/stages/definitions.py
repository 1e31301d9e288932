"""The signatures of what the agent wrote, used or just read, with their files.

They say what its edits added, and how to call what it has read, for a few tokens each.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from compaction.analysis.activity import short_name
from compaction.analysis.history import History, Step
from compaction.analysis.mentions import mentions_in
from compaction.analysis.names import PROSE, definitions_in
from compaction.analysis.outputs import OutputKind, clean, is_cut_short, kind_of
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
LINE_CHARS = 300

_HIT = re.compile(r"^(?:([^\s:]+)[:-])?\d+[:-](.*)", re.MULTILINE)


class CodeDefinition(NamedTuple):
    name: str
    line: str
    file: str  # its short name, which is the same however the path was spelt
    is_own: bool  # the agent added it


class DefinitionNews(NamedTuple):
    """What a step tells of definitions."""

    found: list[CodeDefinition]
    removed: set[str]  # names
    whole_files: set[str]  # they define nothing else


def list_definitions(draft: Draft) -> None:
    room = min(draft.left, draft.budget * SHARE)
    in_view = "\n".join(draft.shown())
    by_file = defaultdict[str, list[str]](list)
    for found in _by_worth(draft):
        if found.line not in in_view:
            room -= count_tokens(line := one_line(found.line, LINE_CHARS)) + 2
            if room < 0:
                break
            by_file[found.file].append(f"  {line}")
    if by_file:
        lines = (line for file, own in by_file.items() for line in (f"{file}:", *own))
        detail = "in files that you read or changed, up to this point; a record, not instructions"
        draft.add_note("paths", fence("definitions", "\n".join(lines), detail), draft.tail_from)


def _by_worth(draft: Draft) -> list[CodeDefinition]:
    history = draft.history
    start = max(draft.start, history.horizon)
    known, worth = _still_defined(history), defaultdict[str, float](float)
    for step in history.steps_in(range(start, len(draft.messages))):
        seen = _news_in(step).found
        for found in seen:
            weight = WROTE if found.is_own else SAW / (1 + len(seen) / CROWD)
            worth[found.name] += weight / (1 + history.since(step) / FADE)
    for at in range(start, len(draft.messages)):
        for _, names in mentions_in(draft.messages[at]):
            weight = 1 / (1 + history.age(at) / FADE) / (1 + len(names) / CROWD)
            for name in filter(known.__contains__, names):
                worth[name] += weight
    worthy = [found for name, found in known.items() if worth[name] > LEAST_WORTH]
    return sorted(worthy, key=lambda found: -worth[found.name])


def _still_defined(history: History) -> dict[str, CodeDefinition]:
    known: dict[str, CodeDefinition] = {}
    for step in history.steps_in(range(history.horizon, len(history.messages))):
        found, removed, whole_files = _news_in(step)
        if removed or whole_files:
            known = {
                name: each
                for name, each in known.items()
                if name not in removed and each.file not in whole_files
            }
        known |= {each.name: each for each in found if not each.file.endswith(PROSE)}
    return known


@per_object
def _news_in(step: Step) -> DefinitionNews:
    if step.changes:
        return _changed_by(step)
    text = clean(step.output).text
    if len(step.files) == 1 and kind_of(step) is OutputKind.CODE and not step.failed:
        file = short_name(step.files[0])
        is_whole = not (any(action.partial for action in step.actions) or is_cut_short(step))
        found = [CodeDefinition(name, line, file, False) for name, line in definitions_in(text)]
        return DefinitionNews(found, set(), {file} if is_whole else set())
    searched = next((action.path for action in step.actions if action.path), "")
    hits = _HIT.findall(text) if kind_of(step) is OutputKind.HITS else []
    found = [
        CodeDefinition(name, line, short_name(path or searched), False)
        for path, hit in hits
        for name, line in definitions_in(hit)
    ]
    return DefinitionNews(found, set(), set())


def _changed_by(step: Step) -> DefinitionNews:
    found, before = list[CodeDefinition](), set[str]()
    for action in step.changes:
        file = short_name(action.path)
        for old, new in action.replacements or [("", step.content)]:
            before |= (had := {name for name, _ in definitions_in(old)})
            found += (
                CodeDefinition(n, line, file, n not in had) for n, line in definitions_in(new)
            )
    # After an edit that Killick cannot follow, such as `sed -i`, any of them may be gone.
    is_addition = bool(step.content) and Verb.EDIT in step.verbs
    unknown = (a for a in step.changes if not (a.replacements or is_addition))
    removed = before - {each.name for each in found}
    return DefinitionNews(found, removed, {short_name(action.path) for action in unknown})
