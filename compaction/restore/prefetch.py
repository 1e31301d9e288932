"""When the agent turns back to a file that is out of view, what it had seen of it comes back.

Which file comes next is hard to guess at a compaction and easy once the agent names it. So an
epoch opens small, and the first sign of interest in a file adds the likely passages to the
newest tool result, where file contents belong.
"""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from compaction.analysis.cache import per_epoch
from compaction.analysis.excerpts import Excerpt, excerpts_of
from compaction.analysis.forecast import Forecast
from compaction.analysis.history import History, actions_in
from compaction.analysis.mentions import Way, mentions_in, paths_printed
from compaction.analysis.names import is_file
from compaction.analysis.outputs import OutputKind, lines_shown, telling_lines
from compaction.analysis.shortening import passages_shown
from compaction.context import Context
from compaction.markers import Markers
from compaction.stages.working_set import MARKER_TOKENS, Offer, choose, offer_of
from compaction.timing import load_of
from killick_core.agents.tools import Verb
from killick_core.memo import per_object
from killick_core.model.conversation import Conversation, Message, ToolCall, ToolResult
from killick_core.model.plan import Injection, Plan
from killick_core.model.view import pieces

SHARE = 0.15  # of the budget, for one call
SURCHARGE = 3  # on the bar: the agent often reads such a file again anyway
LAPSE = 16  # messages without a mention, after which a file is news again
LISTING_CHARS = 4000
FEW_FILES = 4  # a text that names more is a listing, not a sign of interest


class Interest(NamedTuple):
    file: str  # its name, without the folder
    is_edit: bool


def prefetch_files(context: Context, plan: Plan, markers: Markers) -> Iterator[Injection]:
    conversation = context.conversation
    host = _host(conversation)
    if host is None or host < plan.covers:
        return
    files = _new_interests(conversation.messages, plan.covers, host) & _files_before(context, plan)
    if not files:
        return
    history = History(conversation)
    steps = [step for step in history.steps if not files.isdisjoint(step.file_names)]
    excerpts = excerpts_of(steps, tail=[], of_writes=True)
    in_view = _lines_in_view(context, plan)
    hidden = [excerpt for excerpt in excerpts if _is_hidden(excerpt, in_view, plan.covers)]
    if not hidden:
        return
    forecast = Forecast(history, excerpts)
    offers = [_offer(excerpt, forecast, in_view) for excerpt in hidden]
    spare = context.room - load_of(context, plan).total
    chosen = choose(offers, context.profile.bar * SURCHARGE, min(context.budget * SHARE, spare))
    if chosen:
        texts = (_reminder(excerpt, positions, markers) for excerpt, positions in chosen)
        yield Injection(host, "restored", "\n".join(texts))


def _new_interests(messages: Sequence[Message], start: int, end: int) -> set[str]:
    """The files that draw interest in the round ending at `end`, and had not lately.

    Only what came since `start`, where the epoch began, can have brought anything back.
    """
    opens = end - 1
    while opens > start and not messages[opens - 1].results:
        opens -= 1
    fresh = set[Interest]().union(*map(interests_in, messages[opens : end + 1]))
    fresh.difference_update(*map(interests_in, messages[max(start, opens - LAPSE) : opens]))
    return {interest.file for interest in fresh}


@per_object
def interests_in(message: Message) -> frozenset[Interest]:
    done = (action for actions in actions_in(message).values() for action in actions)
    found = {Interest(posixpath.basename(a.path), a.verb.changes) for a in done if a.path}
    said = (filter(is_file, names) for way, names in mentions_in(message) if way is not Way.WRITTEN)
    printed = (paths_printed(r) for r in message.results if len(r.text) <= LISTING_CHARS)
    for paths in (*said, *printed):
        if len(files := set(map(posixpath.basename, paths))) <= FEW_FILES:
            found.update(Interest(file, False) for file in files)
    return frozenset(found)


def _host(conversation: Conversation) -> int | None:
    """The newest message that ends in a tool result, inside which an injection is placed."""
    newest = reversed(range(conversation.newest, len(conversation.messages)))
    endings = ((at, conversation.messages[at].parts[-1:]) for at in newest)
    return next((at for at, last in endings if last and isinstance(last[0], ToolResult)), None)


@per_epoch
def _files_before(context: Context, plan: Plan) -> frozenset[str]:
    """The names of the files that were read or changed before the epoch."""
    replies = map(actions_in, context.conversation.messages[: plan.covers])
    done = (action for reply in replies for actions in reply.values() for action in actions)
    return frozenset(posixpath.basename(a.path) for a in done if a.verb is not Verb.SEARCH)


def _lines_in_view(context: Context, plan: Plan) -> set[str]:
    messages = context.conversation.messages
    lines = set(_lines_at_opening(context, plan))
    lines.update(*(lines_shown(i.text) for i in plan.injections if i.kind == "restored"))
    for message in messages[plan.covers :]:
        lines.update(*_lines_written(message).values())
        lines.update(*(lines_shown(result.text) for result in message.results))
    return lines


@per_epoch
def _lines_at_opening(context: Context, plan: Plan) -> frozenset[str]:
    messages, lines = context.conversation.messages, set[str]()
    for piece in pieces(Conversation(messages[: plan.covers]), Plan(plan.epoch)):
        if isinstance(piece.part, ToolResult):
            lines |= lines_shown(piece.part.text)
        elif isinstance(piece.part, ToolCall) and piece.source:
            lines |= _lines_written(messages[piece.source[0]])[piece.source[1]]
    return frozenset(lines)


@per_object
def _lines_written(reply: Message) -> dict[int, frozenset[str]]:
    """By call, the lines that it shows, as they now stand in the file."""
    lines = {}
    for place, done in actions_in(reply).items():
        new = (text for action in done for _, text in action.replacements)
        lines[place] = telling_lines("\n".join((reply.parts[place].text, *new)))
    return lines


def _is_hidden(excerpt: Excerpt, in_view: set[str], covers: int) -> bool:
    if excerpt.step.use.result_at[0] >= covers:
        return False
    if excerpt.kind is OutputKind.CODE:
        return any(not passage.lines <= in_view for passage in excerpt.passages)
    return not excerpt.written - excerpt.removed <= in_view


def _offer(excerpt: Excerpt, forecast: Forecast, in_view: set[str]) -> Offer:
    if excerpt.kind is not OutputKind.CODE:
        overhead = MARKER_TOKENS + excerpt.step.use.call.tokens
        return Offer(excerpt, overhead, forecast.chance_of_call(excerpt), [])
    offer, passages = offer_of(excerpt, forecast, MARKER_TOKENS, 0), excerpt.passages
    missing = [entry for entry in offer.passages if not passages[entry[0]].lines <= in_view]
    return replace(offer, chance_of_call=0, passages=missing)


def _reminder(excerpt: Excerpt, positions: list[int], markers: Markers) -> str:
    use = excerpt.step.use
    if positions:
        was_written = bool(excerpt.step.content)
        what = "parts of what you wrote to" if was_written else "parts of your earlier read of"
        part = (use.call if was_written else use.result).original
        body = "\n".join(passages_shown(excerpt, positions))
    else:
        what, part, body = "your earlier change to", use.call.original, use.call.text
    return (
        f"{markers.brought_back(f'{what} {excerpt.step.files[0]}', part, excerpt.caveat)}\n{body}"
    )
