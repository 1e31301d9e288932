"""What the agent knew at each step, beyond the lines that it edits, and whether it still does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from benchmarks.replay.recording import (
    Json,
    Recording,
    blocks_of,
    is_prompt,
    long_lines,
    names_in,
    text_of,
)

SUB_AGENT_TOOLS = {"Task", "Agent", "TaskOutput"}
STATE_COMMANDS = {
    "branch": re.compile(
        r"git (?:checkout|switch|worktree add) (?:-[bBc] )?\w[\w/.-]*(?= *(?:$|&&|;|2>))"
    ),
    "tests": re.compile(
        r"(?:pytest|go test|cargo test|(?:npm|pnpm|bun|yarn|mise)(?: run)? test)\b[^|&;>\n]{0,80}"
    ),
}
FILE_NAME = re.compile(r".*\.[a-z]{1,5}")
SURROUNDINGS = 10  # characters on one side of a name that must be as the history had them
PLACES_TRIED = 40


@dataclass(frozen=True)
class Knowledge:
    history: str
    mentions: set[str]  # names from the history that this step's prose uses
    notes: list[str]  # lines that the agent and its sub-agents wrote about the work in hand
    state: list[str]  # the commands that last switched branch and last ran tests

    def explains(self, name: str, visible: str) -> bool:
        """A file's name speaks for itself. Any other needs some of the words that stood by it."""
        if FILE_NAME.fullmatch(name):
            return name in visible
        places = islice(re.finditer(re.escape(name), visible), PLACES_TRIED)
        return any(
            visible[max(0, place.start() - SURROUNDINGS) : place.end()] in self.history
            or visible[place.start() : place.end() + SURROUNDINGS] in self.history
            for place in places
        )


def by_step(recording: Recording) -> Iterator[Knowledge]:
    """One for each recorded reply, in order.

    The work in hand is the current turn, and the reply and the reports of the turn before it.
    """
    history, calls, state = "", dict[str, Json](), dict[str, str]()
    earlier: list[str] = []
    prose: list[str] = []
    reports: list[str] = []
    for message in recording.messages:
        if message["role"] == "assistant":
            said = text_of(blocks_of(message, "text"))
            written = "\n".join(earlier + prose + reports).splitlines()
            notes = [line.text for line in long_lines(written)]
            mentions = {name for name in names_in(said) if name in history}
            yield Knowledge(history, mentions, notes, list(state.values()))
            prose.append(said)
            calls |= {call["id"]: call for call in blocks_of(message, "tool_use")}
        elif is_prompt(message):
            earlier, prose, reports = prose[-1:] + reports, [], []
        for result in blocks_of(message, "tool_result"):
            call = calls[result["tool_use_id"]]
            if call["name"] in SUB_AGENT_TOOLS:
                reports.append(text_of(result))
            command = str(call["input"].get("command", "")).split("<<")[0]
            for kind, pattern in STATE_COMMANDS.items():
                failed = kind == "branch" and result.get("is_error")
                if (found := pattern.findall(command)) and not failed:
                    state[kind] = found[-1].removesuffix("2").strip()
        visible = (text_of(b) for b in message["content"] if b["type"] != "thinking")
        history += "\n".join(["", *visible])
