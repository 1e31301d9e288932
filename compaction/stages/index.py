"""An index of the files and names that went out of view and may be wanted again.

A name costs a few tokens, and without it the agent must search before it can even ask for
the right file. Each mention adds to a name's activation and then fades, as in human recall.
"""

import posixpath
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence

from compaction.analysis.mentions import Way, mentions_in
from compaction.analysis.names import Shape, names_in, shape_of
from compaction.draft import Draft
from killick_core.fence import fence_record, inert_line
from killick_core.memo import per_object
from killick_core.model.conversation import Message
from killick_core.model.tokens import count_tokens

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
# A factor for its shape, where someone chose to mention it and where it came with a mass of text.
CHOSEN = {Shape.FILE: 2, Shape.SYMBOL: 0.8, Shape.MEMBER: 0.6, Shape.SLUG: 0.4, Shape.HASH: 0.15}
IN_BULK = {Shape.FILE: 4, Shape.SYMBOL: 0.9, Shape.MEMBER: 0.3, Shape.SLUG: 0.15, Shape.HASH: 0}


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
        note = fence_record("names seen", _lines(draft, chosen))
        if count_tokens(note) <= draft.left:
            draft.add_note("names", note)
            return
        del chosen[len(chosen) * 3 // 4 :]


def _worth_keeping(draft: Draft) -> list[str]:
    """The best first."""
    worth = defaultdict[str, float](float)
    for at, message in enumerate(draft.messages[draft.history.horizon :], draft.history.horizon):
        if draft.is_dead(at) and draft.topics[draft.history.turn_of(at) - 1].is_chat:
            continue
        fading = 1 / (1 + draft.history.age(at) / FADE)
        for name, value in zip(*_values(message), strict=True):
            worth[name] += value * fading
    bar = draft.context.profile.bar / 1000
    worthy = [name for name, value in worth.items() if value > bar]
    return sorted(worthy, key=worth.__getitem__, reverse=True)


@per_object
def _values(message: Message) -> tuple[Sequence[str], Sequence[float]]:
    """For each name in a fresh message, the chance that it is wanted, by the token."""
    values = []
    for way, names in mentions_in(message):
        chance = CHANCE[way] / (1 + len(names) / CROWD)
        factors = IN_BULK if way in (Way.PRINTED, Way.WRITTEN) else CHOSEN
        values += [
            (name, chance * factor / (1 + len(name) / CHARS_PER_TOKEN))
            for name in names
            if (factor := factors[shape_of(name)])
        ]
    return [name for name, _ in values], array("f", (value for _, value in values))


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
        yield f"{label[:2]}{inert_line(label[2:], 200)}/: {' '.join(folders[folder])}"
    if others:
        yield f"- others: {' '.join(others)}"
