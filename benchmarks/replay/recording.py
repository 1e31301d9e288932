"""Recorded agent sessions, the probes planted in them, and what each recorded step relied on."""

import gzip
import json
import random
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.replay.tokens import count

Json = dict[str, Any]

HARNESS_TOKENS = 12_000  # system prompt and tool definitions, where a recording gives no size
TOOL_TOKENS = 10_000  # the part of it that defines the tools that the session used
POINTING_ARGUMENTS = {"file_path", "path", "command", "cmd", "pattern", "workdir"}
QUOTING_ARGUMENTS = {"old_string", "old_str", "oldText"}
NAME = re.compile(r"[A-Za-z_][\w.-]{7,}")
NAME_MARK = re.compile(r"[a-z][A-Z]|\w[_.]\w|[a-z]\d")
MIN_QUOTED_LINE = 20
MAX_POINTING_CHARS = 400  # past this a command is writing new text, not pointing at old


class Need(NamedTuple):
    text: str
    is_line: bool  # otherwise a name


@dataclass
class Recording:
    name: str
    cwd: str
    messages: list[Json]  # Anthropic Messages shape, plus "at" in seconds
    rule: tuple[int, str]  # a standing instruction, and the message it was planted in
    aside: tuple[int, str] | None  # a word found only in a planted, abandoned topic
    harness_tokens: int = HARNESS_TOKENS
    hour_cache: bool = False  # as on a Claude subscription

    @property
    def session_id(self) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_URL, self.name))

    @cached_property
    def system_prompt(self) -> str:
        return prose(0, self.harness_tokens - TOOL_TOKENS)

    @property
    def project_notes(self) -> str:
        """Stands in for CLAUDE.md or AGENTS.md, which agents send inside the history."""
        return prose(-1, 200)

    @cached_property
    def tools(self) -> dict[str, str]:
        names = sorted({b["name"] for m in self.messages for b in blocks_of(m, "tool_use")})
        names = names or ["Read"]
        size = TOOL_TOKENS // len(names)
        return {name: prose(seed, size) for seed, name in enumerate(names, start=1)}

    @cached_property
    def needs(self) -> dict[int, set[Need]]:
        """Per reply: the names it points at and the lines it edits, where history held them."""
        needs, history = {}, ""
        for index, message in enumerate(self.messages):
            if message["role"] == "assistant":
                calls = blocks_of(message, "tool_use")
                used = {need for call in calls for need in references(call["input"])}
                needs[index] = {need for need in used if need.text in history}
            visible = (text_of(b) for b in message["content"] if b["type"] != "thinking")
            history += "\n".join(["", *visible])
        return needs


def load(path: Path, window: int, probes: Json) -> Recording:
    """Read a session, cut where the agent would have had to compact its own history."""
    raw = json.loads(gzip.decompress(path.read_bytes()))
    name = path.name.removesuffix(".json.gz")
    harness = max(HARNESS_TOKENS, raw.get("harness_tokens", 0))
    as_recorded = harness, raw.get("hour_cache", False)
    messages = within(raw["messages"], window, harness)
    choose = random.Random(name).choice

    prompts = [i for i, m in enumerate(messages) if is_prompt(m)]
    at = prompts[min(1, len(prompts) - 1)]
    rule = choose(probes["rules"])
    messages[at]["content"][-1]["text"] += f"\n\n{rule}"
    if len(prompts) < probes["prompts_until_dead"]:
        return Recording(name, raw["cwd"], messages, (at, rule), None, *as_recorded)

    aside, time = choose(probes["asides"]), messages[at]["at"]
    messages[at:at] = [
        {"role": "user", "at": time, "content": [{"type": "text", "text": aside["ask"]}]},
        {"role": "assistant", "at": time, "content": [{"type": "text", "text": aside["answer"]}]},
    ]
    return Recording(name, raw["cwd"], messages, (at + 2, rule), (at, aside["word"]), *as_recorded)


def within(messages: list[Json], window: int, harness_tokens: int) -> list[Json]:
    total, end = harness_tokens, 0
    for index, message in enumerate(messages):
        if message["role"] == "assistant":
            if total * 1.2 > window:  # room for the provider's larger token counts
                break
            end = index + 1
        total += sum(count(text_of(block)) for block in message["content"])
    return messages[:end]


def is_prompt(message: Json) -> bool:
    return message["role"] == "user" and all(b["type"] == "text" for b in message["content"])


def blocks_of(message: Json, kind: str) -> list[Json]:
    return [block for block in message["content"] if block["type"] == kind]


def text_of(value: Any) -> str:
    """Everything the model would read in a block, an argument or a list of either."""
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    if not isinstance(value, dict):
        return str(value)
    if value.get("type") == "tool_use":
        return f"{value['name']}\n{text_of(value['input'])}"
    if value.get("type") == "tool_result":
        return text_of(value.get("content", ""))
    if value.get("type") in ("text", "input_text", "output_text"):
        return str(value["text"])
    if value.get("type") == "thinking":
        return str(value["thinking"])
    return "\n".join(f"{k}: {text_of(v)}" for k, v in value.items() if k != "cache_control")


def references(value: Any, argument: str = "") -> Iterator[Need]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from references(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from references(item, argument)
    elif not isinstance(value, str):
        return
    elif argument in QUOTING_ARGUMENTS:
        yield from long_lines(value.splitlines())
    elif "*** Begin Patch" in value:
        yield from long_lines([line[1:] for line in value.splitlines() if line[:1] in ("-", " ")])
    elif argument in POINTING_ARGUMENTS:
        pointing = value[:MAX_POINTING_CHARS].split("<<")[0]
        yield from (Need(name, False) for name in names_in(pointing))


def names_in(text: str) -> Iterator[str]:
    return (name.rstrip(".-") for name in NAME.findall(text) if NAME_MARK.search(name))


def long_lines(lines: list[str]) -> Iterator[Need]:
    return (Need(line.strip(), True) for line in lines if len(line.strip()) >= MIN_QUOTED_LINE)


def prose(seed: int, tokens: int) -> str:
    """Filler of about one token a word, standing in for a vendor's prompt."""
    words = (
        "the agent should read each file before it changes code and then run every test when "
        "a command fails report that result to user in plain words keep answers short use tool "
        "only if needed search by name or content prefer small steps ask where unsure"
    ).split()
    return " ".join(random.Random(seed).choices(words, k=tokens))
