"""The next epoch while it is being made. Whatever is kept, the request stays valid."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from compaction.analysis.history import History, Step, is_own_summary
from compaction.analysis.topics import Topic, topics_of
from compaction.context import Context
from compaction.markers import Markers
from killick_core.model.conversation import PART_OVERHEAD, Message, Opaque, Role, Text, ToolResult
from killick_core.model.plan import Epoch, Kept, Note, Slot
from killick_core.model.tokens import count_tokens

SHORT_RESULT = 60  # tokens: about as long as the marker that would replace it
RECORDED_CALL = 16  # tokens, about, that a record spends on a call
SHORT_THINKING = 200  # tokens that may ride along with a reply that is kept for its words


class Draft:
    """A fold drafts only the messages from `start` on. What it asks to keep before is ignored."""

    def __init__(self, context: Context, budget: int, extending: Epoch | None = None) -> None:
        self.context = context
        self.budget = budget
        self.history = History(context.conversation)
        self.messages = context.conversation.messages
        self.markers = Markers(context.conversation)
        self.start = extending.covers if extending else 0
        self.settled = extending.layout if extending else ()  # the slots before the join
        self.chapter_refs: list[str] = []
        self.contents_ref = ""
        self.tail_from = len(self.messages)
        self.near_from = len(self.messages)  # where the turns that are kept verbatim begin
        self.spent = 0  # of the budget
        # What the records of the gaps will hold, by message.
        self.quoted: dict[int, int] = {}  # replies, and what they were charged
        self.summaries: dict[int, str] = {}
        self._parts = defaultdict[int, dict[int, str | None]](dict)  # the new text, if shortened
        self._sections: dict[int, str] = {}
        self._notes: list[tuple[int, Note]] = []
        for slot in self.settled:
            if isinstance(slot, Kept):
                places = slot.parts or range(len(self.messages[slot.message].parts))
                self._sections[slot.message] = slot.section
                self._parts[slot.message] = dict.fromkeys(places) | dict(slot.shortened)

    @property
    def left(self) -> int:
        return max(0, self.budget - self.spent)

    @cached_property
    def topics(self) -> list[Topic]:
        return topics_of(self.history, self.context.settings.memory.lifecycle)

    @cached_property
    def steps(self) -> list[Step]:
        """Those that it may keep or leave out."""
        return [step for step in self.history.steps if step.use.call_at[0] >= self.start]

    @cached_property
    def preface_at(self) -> int:
        """The first reply, or the first after the agent's own summary, which may hide the rest."""
        summaries = (at for at, message in enumerate(self.messages) if is_own_summary(message))
        last = max(summaries, default=-1)
        later = (at for at in self.history.replies if at > last)
        return next(later, len(self.messages))

    def is_dead(self, message: int) -> bool:
        return bool(self.topics) and self.topics[self.history.turn_of(message) - 1].is_dead

    def has(self, at: tuple[int, int]) -> bool:
        return at[1] in self._parts.get(at[0], ())

    def section_of(self, message: int) -> str:
        """Empty if nothing of it is kept."""
        return self._sections.get(message, "")

    def has_whole(self, step: Step) -> bool:
        at = step.use.result_at
        return self.has(at) and self._parts[at[0]][at[1]] in (None, step.output)

    def shown(self) -> Iterator[str]:
        """All the text that the model will read so far."""
        yield from (slot.text for slot in self.settled if isinstance(slot, Note))
        yield from (note.text for _, note in self._notes)
        for at, parts in self._parts.items():
            yield from (text or self.messages[at].parts[n].text for n, text in parts.items())

    def add_note(self, section: str, text: str, before: int) -> None:
        """It goes ahead of that message, or of the next one that a note may precede."""
        self._notes.append((before, Note(section, text)))
        self.spent += count_tokens(text) + PART_OVERHEAD

    def keep_part(self, at: tuple[int, int], section: str) -> None:
        """Keeps something other than a call or a result."""
        if self.is_indivisible(at[0]):
            self._keep_reply(at[0], section)
        self._put(at, section)

    def keep_message(self, at: int, section: str) -> None:
        """Keeps a message whole. Its calls' results, or its results' calls, must be kept too."""
        if at >= self.start:
            self._sections.setdefault(at, section)
        for place in range(len(self.messages[at].parts)):
            self._put((at, place), section)

    def keep_step(self, step: Step, section: str, text: str | None = None) -> None:
        """Keeps a call, and its result whole or as `text`."""
        self.keep_call(step, section)
        text = step.output if text is None else text
        self._put(step.use.result_at, section, None if text == step.use.result.text else text)

    def keep_call(self, step: Step, section: str) -> None:
        """Keeps a call, with no more of its result than a marker takes."""
        (reply, _), result = step.use.call_at, step.use.result
        if reply < self.start:
            return
        if not self.has(step.use.result_at):
            is_short = result.tokens <= SHORT_RESULT and step.output == result.text
            marker = None if is_short else self.markers.left_out(result)
            self._put(step.use.result_at, section, marker)
        if self.is_indivisible(reply):
            self._keep_reply(reply, section)
        self._put(step.use.call_at, section)
        self.unquote(reply)
        self.keep_words(reply, section)  # they give its reason

    def keep_words(self, at: int, section: str) -> None:
        """Keeps what a reply says: as a message, or quoted if it came with calls that are gone.

        A model that is shown its announcements without their calls learns to stop after one.
        """
        reply = self.messages[at]
        if at < self.start or at in self.quoted:
            return
        is_plain = all(isinstance(part, Text) for part in reply.parts)
        is_light = not self._keeps_thinking(at) or reply.thinking_tokens <= SHORT_THINKING
        if self.section_of(at) or (is_plain and is_light):
            for place, part in enumerate(reply.parts):
                if isinstance(part, Text):
                    self.keep_part((at, place), section)
        else:
            self.quoted[at] = cost = self.cost_of_words(at)
            self.spent += cost

    def unquote(self, at: int) -> None:
        """For a reply that is kept after all."""
        self.spent -= self.quoted.pop(at, 0)

    def cost_of_words(self, at: int) -> int:
        parts = enumerate(self.messages[at].parts)
        missing = (part for place, part in parts if not self.has((at, place)))
        sizes = (part.tokens if isinstance(part, Text) else RECORDED_CALL for part in missing)
        return 0 if at in self.quoted else sum(sizes)

    def is_indivisible(self, at: int) -> bool:
        """Whether this is a reply that providers take only whole."""
        message = self.messages[at]
        has_opaque = any(isinstance(part, Opaque) for part in message.parts)
        return message.role is Role.ASSISTANT and (has_opaque or self._keeps_thinking(at))

    def layout(self) -> tuple[Slot, ...]:
        kept = sorted(at for at in self._sections if at >= self.start)
        openings = list(self._openings(kept))
        notes = defaultdict[int, list[Note]](list)
        for before, note in sorted(self._notes, key=lambda entry: entry[0]) if openings else ():
            notes[openings[min(bisect_left(openings, before), len(openings) - 1)]].append(note)
        slots = list(self.settled)
        for at in kept:
            slots += [*notes[at], self._slot(at)]
        return tuple(slots)

    def _openings(self, kept: list[int]) -> Iterator[int]:
        """The messages that a note may precede. A call's results must follow it directly."""
        is_paused = False  # inside a server's tool, which takes nothing but results
        for at in kept:
            message = self.messages[at]
            has_results = any(isinstance(message.parts[p], ToolResult) for p in self._parts[at])
            is_join = 0 < at == self.start
            is_system = message.role is Role.SYSTEM and at != kept[0]  # it precedes a reply
            if not (has_results or is_paused or is_join or is_system):
                yield at
            if message.role is Role.ASSISTANT:
                is_paused = bool(message.calls and message.standing)

    def _slot(self, at: int) -> Kept:
        parts, message = self._parts[at], self.messages[at]
        return Kept(
            at,
            self._sections[at],
            None if len(parts) == len(message.parts) else tuple(sorted(parts)),
            tuple((place, text) for place, text in sorted(parts.items()) if text is not None),
            thinking=self._keeps_thinking(at),
            breakpoint=at in self._breakpoints,
        )

    @cached_property
    def _breakpoints(self) -> set[int]:
        """The end, where the next fold will join, and the first message, which outlasts epochs."""
        backwards = reversed(range(len(self.messages)))
        end = next((at for at in backwards if _takes_marker(self.messages[at])), 0)
        is_first_lasting = self.messages[0].role is Role.USER and self.preface_at > 0
        return {end, 0} if is_first_lasting else {end}

    def _keeps_thinking(self, at: int) -> bool:
        is_bound = self.context.conversation.thinking_is_bound
        return bool(self.messages[at].signatures) and not is_bound

    def _keep_reply(self, at: int, section: str) -> None:
        if at >= self.start and at not in self._sections:
            self.keep_message(at, section)
            for step in self.history.steps_in(range(at, at + 1)):
                self.keep_call(step, section)

    def _put(self, at: tuple[int, int], section: str, text: str | None = None) -> None:
        if at[0] < self.start:
            return
        if at[0] not in self._sections or not self._parts[at[0]]:
            self._sections[at[0]] = section
            self.spent += self.messages[at[0]].thinking_tokens * self._keeps_thinking(at[0])
        if self.has(at):
            if not isinstance(self.messages[at[0]].parts[at[1]], ToolResult):
                return
            self.spent -= self._cost(at)
        self._parts[at[0]][at[1]] = text
        self.spent += self._cost(at)

    def _cost(self, at: tuple[int, int]) -> int:
        part, text = self.messages[at[0]].parts[at[1]], self._parts[at[0]][at[1]]
        if text is not None:
            return count_tokens(text) + PART_OVERHEAD
        return 0 if part.standing else part.tokens


def _takes_marker(message: Message) -> bool:
    """Some system messages take none, so one counts only if the agent has marked its text."""
    is_marked = bool(message.cache_ttl) and all(isinstance(part, Text) for part in message.parts)
    return is_marked or message.role is not Role.SYSTEM
