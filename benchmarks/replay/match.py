"""One recorded session played against a strict provider, and its score."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from benchmarks.replay.billing import BLOCK_OVERHEAD, TARIFFS, Block, PromptCache, Usage
from benchmarks.replay.dialect import Dialect, RejectedError
from benchmarks.replay.knowledge import Knowledge, by_step
from benchmarks.replay.recording import Json, Need, Recording, blocks_of, is_prompt, text_of

# What an agent pays to fetch something it can no longer see: one more model call,
# whose result then rides along in the calls that follow.
LOOK_UP_OUTPUT = 150
LOOK_UP_RESULT = 1500
LOOK_UP_CARRIED_CALLS = 20
SIDE_REPLY = {"role": "assistant", "content": [{"type": "text", "text": "- topic: done\n" * 100}]}


@dataclass
class Score:
    session: str
    session_id: str
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    peak_tokens: int = 0
    bill: float = 0
    look_up_bill: float = 0
    parts: dict[str, float] = field(default_factory=dict)  # of `bill`
    steps_with_needs: int = 0
    blind_steps: int = 0
    mentions: int = 0
    mentions_unexplained: int = 0
    note_chars: int = 0
    note_chars_lost: int = 0
    state_facts: int = 0
    state_facts_lost: int = 0
    open_rounds_without_thinking: int = 0
    streams_altered: int = 0
    breaches: int = 0
    rule_kept: bool = True
    aside_gone: bool | None = None
    faults: list[str] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)


class Match:
    def __init__(self, recording: Recording, dialect: Dialect, model: str) -> None:
        self.recording, self.dialect, self.model = recording, dialect, model
        self.tariff = TARIFFS[model]
        self.cache = PromptCache(self.tariff)
        self.score = Score(recording.name, recording.session_id)
        self.history = list(recording.messages)
        self.step = 0
        self.known: Knowledge
        blocks = [(m["role"], b) for m in self.history for b in m["content"]]
        self.calls = {text_of(b) for _, b in blocks if b["type"] == "tool_use"}
        self.typed = text_of([b for role, b in blocks if (role, b["type"]) == ("user", "text")])

    @property
    def now(self) -> float:
        return float(self.history[self.step - 1]["at"])

    def requests(self) -> Iterator[Json]:
        """The agent's side: one request for every recorded reply."""
        for step, known in zip(self.recording.needs, by_step(self.recording), strict=True):
            self.step, self.known = step, known
            yield self.dialect.request(self.recording, self.history[: self.step], self.model)

    def answer(self, body: Json, headers: Mapping[str, str]) -> tuple[Json, Usage]:
        """The provider's side: validate, bill and score whatever arrived."""
        try:
            prompt = self.dialect.prompt(body, headers)
        except RejectedError as error:
            self.fault(f"rejected: {error}")
            raise
        # A request without tools is the proxy's own, such as a summary.
        from_agent = any(block.kind.startswith("definition") for block in prompt)
        reply = self.dialect.sign(self.history[self.step] if from_agent else SIDE_REPLY, prompt)
        usage = self.cache.charge(prompt, text_of(reply["content"]), self.now)
        self.score.bill += usage.cost(self.tariff)
        for part, cost in self.parts(prompt, usage).items():
            self.score.parts[part] = self.score.parts.get(part, 0) + cost
        self.score.input_tokens += usage.input
        self.score.cached_tokens += usage.read
        if from_agent:
            self.history[self.step] = reply
            self.judge(prompt, usage)
        return reply, usage

    def parts(self, prompt: list[Block], usage: Usage) -> dict[str, float]:
        """One call's cost, split by what it paid for."""
        harness = takewhile(lambda block: block.kind.startswith(("definition", "system")), prompt)
        standing = sum(self.cache.tokens(block.text) + BLOCK_OVERHEAD for block in harness)
        standing_read = min(standing, usage.read)
        output = usage.output * self.tariff.output_price
        writing = usage.cost(self.tariff) - output - usage.read * self.tariff.read_price
        standing_share = (standing - standing_read) / max(1, usage.input - usage.read)
        return {
            "standing_reads": standing_read * self.tariff.read_price,
            "standing_writes": writing * standing_share,
            "history_reads": (usage.read - standing_read) * self.tariff.read_price,
            "history_writes": writing * (1 - standing_share),
            "output": output,
        }

    def judge(self, prompt: list[Block], usage: Usage) -> None:
        score, recording = self.score, self.recording
        visible = "\n".join(block.text for block in prompt)
        score.calls += 1
        score.peak_tokens = max(score.peak_tokens, usage.input)

        needs = recording.needs[self.step]
        calls = blocks_of(self.history[self.step], "tool_use")
        undefined = any(recording.tools[call["name"]] not in visible for call in calls)
        score.steps_with_needs += bool(needs) or undefined
        if undefined or not self.sees(needs, prompt, visible):
            score.blind_steps += 1
            read = usage.input + LOOK_UP_RESULT * LOOK_UP_CARRIED_CALLS
            score.look_up_bill += Usage(0, LOOK_UP_RESULT, read, LOOK_UP_OUTPUT).cost(self.tariff)

        self.judge_knowledge(visible)

        task = next(m for m in reversed(self.history[: self.step]) if is_prompt(m))
        if task["content"][-1]["text"].strip() not in visible:
            self.fault("the latest prompt did not reach the model verbatim")
        if recording.project_notes not in visible or recording.cwd not in visible:
            self.fault("the agent's standing context was lost")
        results = blocks_of(self.history[self.step - 1], "tool_result")
        unseen = any(text_of(result) not in visible for result in results)
        edited = any(b.kind.endswith(":tool_use") and b.text not in self.calls for b in prompt)
        score.breaches += unseen or edited
        planted_at, rule = recording.rule
        score.rule_kept &= planted_at >= self.step or rule in visible
        if recording.aside:
            score.aside_gone = recording.aside[1].lower() not in visible.lower()
        if self.step > 1 and not is_prompt(self.history[self.step - 1]):
            thought = blocks_of(self.history[self.step - 2], "thinking")
            shown = any(block.kind.endswith(":thinking") for block in prompt)
            score.open_rounds_without_thinking += bool(thought) and not shown

    def judge_knowledge(self, visible: str) -> None:
        score, known = self.score, self.known
        score.mentions += len(known.mentions)
        score.mentions_unexplained += sum(not known.explains(n, visible) for n in known.mentions)
        shown = {line.strip() for line in visible.splitlines()}
        lost = (line for line in known.notes if line not in shown and line not in visible)
        score.note_chars += sum(map(len, known.notes))
        score.note_chars_lost += sum(map(len, lost))
        score.state_facts += len(known.state)
        score.state_facts_lost += sum(command not in visible for command in known.state)

    def sees(self, needs: set[Need], prompt: list[Block], visible: str) -> bool:
        """File content pasted into user text gains the user's authority, so it does not count."""
        as_data = "\n".join(block.text for block in prompt if block.kind != "user:text")
        return all(
            text in (visible if text in self.typed else as_data)
            if is_line
            else self.known.explains(text, visible)
            for text, is_line in needs
        )

    def fault(self, what: str) -> None:
        self.score.faults.append(f"call {self.score.calls + 1}: {what}")
