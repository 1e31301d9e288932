"""What old steps still have to say, once later ones are taken into account.

An old read beside a dropped edit would show the agent code that is no longer there. So each
edit is applied to the earlier reads of its file, and what it or a later read outdates is gone.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from compaction.analysis.cache import per_text
from compaction.analysis.commands import moves_tree
from compaction.analysis.history import Step
from compaction.analysis.outputs import (
    OutputKind,
    Passage,
    clean,
    is_cut_short,
    kind_of,
    lines_shown,
    passage_of,
    passages,
    telling_lines,
)
from killick_core.agents.tools import Action, Verb, same_file
from killick_core.memo import per_object


@dataclass(eq=False)
class Excerpt:
    step: Step
    kind: OutputKind
    text: str
    first_line: int | None
    # Lines that the call itself shows, because it wrote them and no earlier read holds them.
    written: frozenset[str] = frozenset()
    patches: int = 0  # how many later edits have been applied to the text
    outdated: bool = False  # its file has changed in some way that the text does not show
    superseded: bool = False
    removed: set[str] = field(default_factory=set)  # lines that are no longer in the file
    repeated: set[str] = field(default_factory=set)  # lines that a later excerpt shows too

    @property
    def passages(self) -> tuple[Passage, ...]:
        return passages(self.kind, self.text)

    @property
    def call(self) -> Passage:
        return passage_of(self.step.use.call.text)

    @property
    def caveat(self) -> str:
        """It stays in view while the file goes on changing, so it must not claim to be current."""
        edits = f"{self.patches} later edit{'s' * (self.patches > 1)}"
        patched = f"It is not as you saw it then: Killick applied {edits} of yours."
        changed = f"The file may {'also ' * bool(self.patches)}have changed in ways not shown here."
        return " ".join([patched] * bool(self.patches) + [changed] * self.outdated)

    def is_current(self, passage: Passage) -> bool:
        is_repeat = bool(passage.lines) and passage.lines <= self.repeated
        return not is_repeat and self.removed.isdisjoint(passage.lines)


def excerpts_of(steps: list[Step], tail: list[Step], *, of_writes: bool = False) -> list[Excerpt]:
    """One for each of `steps` that nothing has superseded. The `tail` is shown after them as is.

    With `of_writes`, what a call wrote counts as read: a quotation can be cut, where a call cannot.
    """
    excerpts: list[Excerpt] = []
    by_file = defaultdict[str, list[Excerpt]](list)
    for step in steps:
        cleaned = clean(step.output)
        excerpt = Excerpt(step, kind_of(step), cleaned.text, cleaned.first_line)
        if of_writes and step.content:
            excerpt = Excerpt(step, OutputKind.CODE, step.content, None)
        for action in step.changes:
            excerpt.written |= _apply(action, step, by_file[action.path])
        _supersede(step, by_file)
        _note_other_changes(excerpt, by_file)
        excerpts.append(excerpt)
        for path in _files_shown(step):
            by_file[path].append(excerpt)
    for step in tail:
        _supersede(step, by_file)
    _drop_reruns(excerpts, tail)
    for path, versions in by_file.items():
        _drop_repeats(versions, [step for step in tail if path in step.files])
    return [excerpt for excerpt in excerpts if not excerpt.superseded]


@per_object
def _files_shown(step: Step) -> list[str]:
    searched = (action.path for action in step.actions if action.verb is Verb.SEARCH)
    return [] if step.failed else list(dict.fromkeys((*step.files, *filter(None, searched))))


def _supersede(step: Step, by_file: dict[str, list[Excerpt]]) -> None:
    """A read of a whole file replaces all that was known of it."""
    read = [a.path for a in step.actions if a.verb is Verb.READ and not a.partial]
    if not read or step.failed or is_cut_short(step):
        return
    for excerpt in chain.from_iterable(by_file.get(path, ()) for path in read):
        if excerpt.step.files and set(excerpt.step.files) <= set(read):
            excerpt.superseded = True


def _note_other_changes(latest: Excerpt, by_file: dict[str, list[Excerpt]]) -> None:
    """Files also change by a checkout or a merge, and in ways that only a later diff shows."""
    if moves_tree(latest.step):
        for excerpt in chain.from_iterable(by_file.values()):
            excerpt.outdated = True
    for hunk in latest.passages if latest.kind is OutputKind.DIFF else ():
        reads = [e for path in by_file if same_file(path, hunk.heading) for e in by_file[path]]
        for excerpt in (
            read for read in reads if read.kind is OutputKind.CODE and not read.superseded
        ):
            was, now = (_side_of(hunk.text, signs) for signs in (" -", " +"))
            shown = _lines_of(excerpt.text)
            if shown & (was - now) or (shown & was and not now - was <= shown and was <= shown):
                excerpt.outdated = True
                excerpt.removed |= was - now


def _side_of(hunk: str, signs: str) -> frozenset[str]:
    return _lines_of("\n".join(line[1:] for line in hunk.split("\n") if line[:1] in signs))


def _apply(action: Action, step: Step, earlier: list[Excerpt]) -> frozenset[str]:
    """Brings the earlier excerpts of a file up to date. Returns the lines that none could take."""
    if not action.replacements:
        for excerpt in earlier:
            excerpt.outdated = True
            excerpt.superseded |= action.verb is not Verb.EDIT and len(excerpt.step.files) < 2
        return _lines_of(step.use.call.text if action.verb is Verb.WRITE else step.content)
    unplaced: set[str] = set()
    for old, new in action.replacements:
        live = [excerpt for excerpt in earlier if not excerpt.superseded]
        was, now = _lines_of(old), _lines_of(new)
        gone, missed = was - now, [excerpt for excerpt in live if not _patch(excerpt, old, new)]
        for excerpt in missed:
            excerpt.removed |= gone
            excerpt.outdated = excerpt.outdated or _shows_any(excerpt, was)
        if len(missed) == len(live):
            unplaced |= now
    return frozenset(unplaced)


def _patch(excerpt: Excerpt, old: str, new: str) -> bool:
    if excerpt.kind is OutputKind.CODE and excerpt.text.count(old) == 1:
        excerpt.text = excerpt.text.replace(old, new)
        excerpt.patches += 1
        return True
    return False


def _shows_any(excerpt: Excerpt, lines: frozenset[str]) -> bool:
    return not (
        lines.isdisjoint(excerpt.written) and lines.isdisjoint(lines_shown(excerpt.step.output))
    )


def _drop_reruns(excerpts: list[Excerpt], tail: list[Step]) -> None:
    """Of the same command, search or read made twice, only the later answer is true."""
    made = {_purpose(step) for step in tail if not step.failed}
    for excerpt in reversed(excerpts):
        step = excerpt.step
        excerpt.superseded |= _purpose(step) in made and not step.changes
        if not (step.failed and Verb.READ in step.verbs):
            made.add(_purpose(step))


def _purpose(step: Step) -> str:
    return step.command or step.use.call.text


def _drop_repeats(versions: list[Excerpt], tail: list[Step]) -> None:
    shown = set[str]().union(*(lines_shown(step.output) for step in tail))
    live = [excerpt for excerpt in versions if not excerpt.superseded]
    for excerpt in reversed(live):
        excerpt.repeated |= shown
        excerpt.written -= shown
        if excerpt.kind is OutputKind.CODE and excerpt is not live[0]:
            current = [passage.lines for passage in excerpt.passages if excerpt.is_current(passage)]
            shown.update(*current)


_lines_of = per_text(0.5)(telling_lines)
