"""The archive's view of the history: contents, then chapters, then the long parts.

A closed chapter always reads the same, so later epochs archive nothing twice.
"""

from compaction.analysis.history import Chapter, History
from compaction.draft import Draft
from compaction.markers import Markers
from killick_core.fence import inert_line
from killick_core.memo import per_object
from killick_core.model.conversation import Message, Opaque, Part, ToolCall, ToolResult
from killick_core.model.plan import reference

INLINE_CHARS = 600
GLIMPSE_CHARS = 100
PAGE_ENTRIES = 50


def archive_history(draft: Draft) -> None:
    earlier = draft.context.recollection.earlier_contents()
    entries = [f"{earlier}  before your own summary"] if earlier else []
    settled = Markers(draft.context.conversation)  # the epoch that a fold extends archived these
    for chapter in draft.history.chapters:
        markers = settled if chapter.messages.stop < draft.start else draft.markers
        ref = archive_chapter(draft.history, chapter, markers)
        draft.chapter_refs.append(ref)
        entries.append(f"{ref}  {_title(draft, chapter)}")
    while len(entries) > PAGE_ENTRIES:
        full = len(entries) - len(entries) % PAGE_ENTRIES
        pages = [entries[at : at + PAGE_ENTRIES] for at in range(0, full, PAGE_ENTRIES)]
        folded = [f"{draft.markers.archive(_page(page))}  earlier contents" for page in pages]
        entries = folded + entries[full:]
    draft.contents_ref = draft.markers.archive(_page(entries))


def add_preface(draft: Draft) -> None:
    if not draft.start:
        dead = sum(topic.is_dead for topic in draft.topics)
        suppressed = f"\n[{dead} dead-topic turns suppressed] (on subjects not raised lately)"
        text = draft.markers.preface(draft.contents_ref) + suppressed * bool(dead)
        draft.add_note("far", text, draft.preface_at)


def archive_chapter(history: History, chapter: Chapter, markers: Markers) -> str:
    rendered = [_render(history.messages[at]) for at in chapter.messages]
    for _, originals in rendered:
        markers.originals.update(originals)
    return markers.archive("\n".join(text for text, _ in rendered))


def _page(entries: list[str]) -> str:
    return "\n".join(("The conversation, oldest first. Expand a ref to read that part.", *entries))


def _title(draft: Draft, chapter: Chapter) -> str:
    typed = next(filter(None, (draft.messages[at].typed for at in chapter.messages)), "")
    return f"turn {chapter.turn}: {inert_line(typed, GLIMPSE_CHARS) or '(continued)'}"


@per_object
def _render(message: Message) -> tuple[str, dict[str, str]]:
    originals: dict[str, str] = {}
    pieces = [(_label(message, part), part.original) for part in message.parts]
    lines = []
    for label, original in [("thinking", message.thinking)] * bool(message.thinking) + pieces:
        if len(original) <= INLINE_CHARS:
            lines.append(f"[{label}] {original}")
        else:
            originals[ref := reference(original)] = original
            glimpse = inert_line(original, GLIMPSE_CHARS)
            lines.append(f"[{label}, {len(original)} characters, ref {ref}] {glimpse}")
    return "\n".join(lines), originals


def _label(message: Message, part: Part) -> str:
    match part:
        case ToolCall():
            return "call"
        case ToolResult():
            return "result"
        case Opaque():
            return part.kind
    return message.role
