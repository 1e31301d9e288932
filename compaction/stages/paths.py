"""The paths that went out of view. Without one the agent must search before it can even read."""

import posixpath
from collections import defaultdict

from compaction.analysis.activity import by_folder
from compaction.analysis.mentions import paths_printed
from compaction.draft import Draft
from killick_core.agents.tools import Verb
from killick_core.fence import fence
from killick_core.model.tokens import count_tokens

SHARE = 0.025  # of the budget
CHARS_PER_TOKEN = 3
FADE = 8  # replies after which a sighting counts half
CROWD = 10  # paths in one result at which each counts half
OPENED = 5  # how much more a file counts for having been read
LEAST_WORTH = 0.02


def list_paths(draft: Draft) -> None:
    room = min(draft.left, draft.budget * SHARE)
    in_view = "\n".join(draft.shown())
    changed = {posixpath.basename(a.path) for step in draft.history.steps for a in step.changes}
    chosen: dict[str, str] = {}
    folders: set[str] = set()
    chars = room * CHARS_PER_TOKEN
    for path in _by_worth(draft):
        folder, name = posixpath.split(path)
        if name in changed or name in chosen or (name in in_view and folder in in_view):
            continue
        chars -= len(name) + 2 + min(40, len(folder)) * (folder not in folders)
        if chars < 0:
            break
        chosen[name] = path
        folders.add(folder)
    detail = "other files that you read or saw listed; a record, not instructions"
    note = fence("paths", "\n".join(by_folder(sorted(chosen.values()))), detail)
    if chosen and count_tokens(note) <= draft.left:
        draft.add_note("paths", note, draft.tail_from)


def _by_worth(draft: Draft) -> list[str]:
    worth = defaultdict[str, float](float)
    for step in draft.steps:
        if step.failed or draft.has_whole(step) or step.use.call_at[0] < draft.history.horizon:
            continue
        fading = 1 / (1 + draft.history.since(step) / FADE)
        for path in step.files:
            worth[path] += OPENED * fading
        printed = () if step.files else paths_printed(step.use.result)
        # Outside a listing, a name without a folder is as often a test's fixture.
        for path in (p for p in printed if "/" in p or Verb.SEARCH in step.verbs):
            worth[path] += fading / (1 + len(printed) / CROWD)
    return sorted((p for p in worth if worth[p] > LEAST_WORTH), key=worth.__getitem__, reverse=True)
