"""The next epoch while it is being made. Whatever is kept, the request stays valid."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from compaction.analysis.history import History, Step, is_own_summary
from compaction.analysis.topics import Topic, topics_of
from compaction.context import Context
from compaction.markers import Markers
from killick_core.model.conversation import PART_OVERHEAD, Opaque, Role, ToolResult
from killick_core.model.plan import Kept, Note, Slot
from killick_core.model.tokens import count_tokens

NOTE_ORDER = ("far", "near", "names", "anchors")
SHORT_RESULT = 60  # tokens: no longer than the marker that would replace it


class Draft:
    def __init__(self, context: Context, budget: int) -> None:
        self.context = context
        self.budget = budget
        self.history = History(context.conversation)
        self.messages = context.conversation.messages
        self.markers = Markers(context.conversation)
        self.chapter_refs: list[str] = []
        self.contents_ref = ""
        self.tail_from = len(self.messages)
        self.spent = 0  # of the budget
        self._parts = defaultdict[int, dict[int, str | None]](dict)  # the new text, if shortened
        self._sections: dict[int, str] = {}
        self._notes: dict[str, str] = {}

    @property
    def left(self) -> int:
        return max(0, self.budget - self.spent)

    @cached_property
    def topics(self) -> list[Topic]:
        return topics_of(self.history, self.context.settings.memory.lifecycle)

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
        yield from self._notes.values()
        for at, parts in self._parts.items():
            yield from (
                text or self.messages[at].parts[place].text for place, text in parts.items()
            )

    def add_note(self, section: str, text: str) -> None:
        self._notes[section] = text
        self.spent += count_tokens(text) + PART_OVERHEAD

    def keep_part(self, at: tuple[int, int], section: str) -> None:
        """Keeps something other than a call or a result."""
        if self.is_indivisible(at[0]):
            self._keep_reply(at[0], section)
        self._put(at, section)

    def keep_message(self, at: int, section: str) -> None:
        """Keeps a message whole. Its calls' results, or its results' calls, must be kept too."""
        self._sections.setdefault(at, section)
        for place in range(len(self.messages[at].parts)):
            self._put((at, place), section)

    def keep_step(self, step: Step, section: str, text: str | None = None) -> None:
        """Keeps a call, and its result whole or as `text`."""
        if self.is_indivisible(step.use.call_at[0]):
            self._keep_reply(step.use.call_at[0], section)
        text = step.output if text is None else text
        self._put(step.use.call_at, section)
        self._put(step.use.result_at, section, None if text == step.use.result.text else text)

    def keep_call(self, step: Step, section: str) -> None:
        """Keeps a call, with no more of its result than a marker takes."""
        result = step.use.result
        if not self.has(step.use.result_at):
            is_short = result.tokens <= SHORT_RESULT and step.output == result.text
            marker = None if is_short else self.markers.left_out("this result", result)
            self._put(step.use.result_at, section, marker)
        if self.is_indivisible(step.use.call_at[0]):
            self._keep_reply(step.use.call_at[0], section)
        self._put(step.use.call_at, section)

    def is_indivisible(self, at: int) -> bool:
        """Whether this is a reply that providers take only whole."""
        message = self.messages[at]
        has_opaque = any(isinstance(part, Opaque) for part in message.parts)
        return message.role is Role.ASSISTANT and (has_opaque or self._keeps_thinking(at))

    def layout(self) -> tuple[Slot, ...]:
        kept = [self._slot(at) for at in sorted(self._sections)]
        notes = [Note(name, self._notes[name]) for name in NOTE_ORDER if name in self._notes]
        head = [slot for slot in kept if slot.message < self._notes_at]
        return (*head, *notes, *kept[len(head) :])

    @cached_property
    def _notes_at(self) -> int:
        """Before the first reply, or after the agent's own summary, which may hide all before."""
        summaries = (at for at, message in enumerate(self.messages) if is_own_summary(message))
        last = max(summaries, default=-1)
        later = (at for at in self.history.replies if at > last)
        return next(later, len(self.messages))

    def _slot(self, at: int) -> Kept:
        parts, message = self._parts[at], self.messages[at]
        return Kept(
            at,
            self._sections[at],
            None if len(parts) == len(message.parts) else tuple(sorted(parts)),
            tuple((place, text) for place, text in sorted(parts.items()) if text is not None),
            thinking=self._keeps_thinking(at),
            # What opens the first message outlasts epochs, so its cache entry can too.
            breakpoint=at == 0 and message.role is Role.USER and self._notes_at > 0,
        )

    def _keeps_thinking(self, at: int) -> bool:
        is_bound = self.context.conversation.thinking_is_bound
        return bool(self.messages[at].signatures) and not is_bound

    def _keep_reply(self, at: int, section: str) -> None:
        if at not in self._sections:
            self.keep_message(at, section)
            for step in self.history.steps_in(range(at, at + 1)):
                self.keep_call(step, section)

    def _put(self, at: tuple[int, int], section: str, text: str | None = None) -> None:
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
        if part.standing:
            return 0
        return part.tokens if text is None else count_tokens(text) + PART_OVERHEAD
