"""An index of the files and names that went out of view and may be wanted again.

A name costs a few tokens, and without it the agent must search before it can even ask for
the right file. Each mention adds to a name's activation and then fades, as in human recall.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from compaction.draft import Draft
from compaction.markers import fenced, one_line
from compaction.mentions import Way, mentions_in
from compaction.names import Shape, names_in, shape_of
from killick.tokens import count_tokens

SHARE = 0.15  # of the budget
CHARS_PER_TOKEN = 3.5
FADE = 6  # replies after which a mention counts half
CROWD = 40  # names in one text at which each counts half
# What one fresh mention adds to the chance that the name is wanted in the coming epoch.
CHANCE = {
    Way.USED: 0.15,
    Way.TYPED: 0.06,
    Way.PLANNED: 0.06,
    Way.SAID: 0.03,
    Way.PASSED: 0.01,
    Way.WRITTEN: 0.01,
    Way.PRINTED: 0.008,
}
SHAPE_FACTOR = {Shape.FILE: 2, Shape.SYMBOL: 1, Shape.MEMBER: 1, Shape.SLUG: 0.8, Shape.HASH: 0.15}
WEIGHT = 1.0


def index_names(draft: Draft) -> None:
    in_view = set(names_in("\n".join(draft.shown())))
    room = min(draft.left, draft.budget * SHARE) * CHARS_PER_TOKEN
    chosen: list[str] = []
    for name in _worth_keeping(draft):
        if room < len(name):
            break
        if name not in in_view:
            chosen.append(name)
            room -= len(name) + 2
    members = {part for name in chosen if "." in name for part in name.split(".")}
    chosen = [name for name in chosen if name not in members]
    while chosen:
        note = fenced("names seen", _lines(draft, chosen))
        if count_tokens(note) <= draft.left:
            draft.add_note("names", note)
            return
        del chosen[len(chosen) * 3 // 4 :]


def _worth_keeping(draft: Draft) -> list[str]:
    """The best first."""
    activation = defaultdict[str, float](float)
    for at, message in enumerate(draft.messages):
        if draft.is_dead(at) and draft.topics[draft.history.turn_of(at) - 1].is_chat:
            continue
        fading = 1 + draft.history.age(at) / FADE
        for way, names in mentions_in(message):
            weight = CHANCE[way] / fading / (1 + len(names) / CROWD)
            for name in names:
                activation[name] += weight
    bar = draft.context.profile.bar / 1000 / WEIGHT
    worth = {
        name: chance * SHAPE_FACTOR[shape_of(name)] / (1 + len(name) / CHARS_PER_TOKEN)
        for name, chance in activation.items()
        if chance > bar
    }
    return sorted(
        (name for name in worth if worth[name] > bar), key=worth.__getitem__, reverse=True
    )


def _lines(draft: Draft, names: list[str]) -> Iterator[str]:
    """Files that the agent opened go under their folders."""
    paths = [path for step in draft.history.steps for path in step.files]
    folder_of = {posixpath.basename(path): posixpath.dirname(path) for path in paths}
    folders = defaultdict[str, list[str]](list)
    for name in sorted(names):
        folders[folder_of.get(name, "")].append(name)
    others = folders.pop("", [])
    above = ""
    for folder in sorted(folders):
        nested = above and folder.startswith(f"{above}/")
        above = above if nested else folder
        label = f"  .{folder.removeprefix(above)}" if nested else f"- {folder}"
        yield f"{label[:2]}{one_line(label[2:], 200)}/: {' '.join(folders[folder])}"
    if others:
        yield f"- others: {' '.join(others)}"
