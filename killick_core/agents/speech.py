"""Telling what a person typed from what their agent put in the user's role."""

import re
from collections.abc import Iterable, Iterator

from killick_core.agents import AGENTS, all_agents, any_agents
from killick_core.model.conversation import Part, Text, ToolResult, Voice

_TAG_VOICES = {t: Voice(v) for a in AGENTS for v, tags in a.tags.items() for t in tags.split()}
_OPENING_TAG = re.compile(rf"[ \t]*<({'|'.join(_TAG_VOICES)})(?: [^>\n]{{0,500}})?>")
_OPENING_TAG_OF_LINE = re.compile(f"^{_OPENING_TAG.pattern}", re.MULTILINE)
_BEGINNINGS = [(Voice(voice), start) for a in AGENTS for voice, start in a.beginnings.items()]
_BEGINNINGS.append((Voice.PASTED, "<returncode>|<tool_response>"))  # agents without tool calls
_BEGINNING_VOICES = [(re.compile(rf"\s*(?:{start})"), voice) for voice, start in _BEGINNINGS]
_SUMMARY_REQUEST = re.compile(any_agents(lambda agent: agent.summary_request))
_SUMMARY_REPLY = re.compile(r"\s*" + any_agents(lambda agent: agent.summary_reply))
_SIDE_PROMPT = re.compile(r"\s*(?:<system-reminder>\s*)?" + any_agents(lambda a: a.side_prompt))
_PROMPT_SUFFIX = re.compile(r"\n\n\n?" + any_agents(lambda agent: agent.prompt_suffix))
_SKILL_RESULT = re.compile(any_agents(lambda agent: agent.skill_result))
_SKILL_LAUNCH = re.compile(any_agents(lambda agent: agent.skill_launch))
_INSTRUCTIONS = re.compile(
    r"Contents of \S.{0,300}\.md\b|\b(CLAUDE|AGENTS|GEMINI)\.md\b|^# Environment\b"
    r"|\b(tools|skills|agent types)\b.{0,30}\bavailable|\bplan mode\b|\bauto mode\b"
    r"|\boutput style\b|\bMCP server instructions|working directory|operational mode",
    re.IGNORECASE | re.MULTILINE,
)
_NUDGE = re.compile(
    r"<task-notification>|<total_tokens>|<new-diagnostics>|\btokens (left|remaining)\b"
    r"|(has|have)n't (been used|heard from you)|\bgentle reminder\b|\bwas modified\b"
    r"|\bbackground (task|agent|command|shell)\b.{0,200}\b(completed|finished|failed|running)"
    r"|\btodo list\b|\bprogress update\b|\bhook success\b|\bchanged on disk\b",
    re.IGNORECASE,
)
_LEAD_INS = re.compile(rf"\A(?:\s*{any_agents(lambda agent: agent.lead_in)}\n)+")
_INTERJECTION = re.compile(r"\s*" + any_agents(lambda agent: agent.interjection))
_AFTER_INTERJECTION = re.compile(any_agents(lambda agent: agent.after_interjection))
_OBJECTION = re.compile(any_agents(lambda agent: agent.objection))
_EDITORS_CONTEXT = re.compile(r"\s*" + any_agents(lambda agent: agent.editor_context))
_EDITORS_PROMPT = re.compile(any_agents(lambda agent: agent.after_editor_context))
_SLASH_COMMAND = re.compile(r"\s*" + any_agents(lambda agent: agent.slash_command), re.DOTALL)
_FILES_START = re.compile(any_agents(lambda agent: agent.attachments_start))
_FILES_END = re.compile(any_agents(lambda agent: agent.attachments_end))
_RESTATED_CONTEXT = re.compile(any_agents(lambda agent: agent.restated_context))
_INSTRUCTIONS_ENDINGS = all_agents(lambda agent: agent.instructions_endings)
_PRECEDENCE = (Voice.STANDING, Voice.SKILL, Voice.OWN, Voice.PASTED, Voice.NOTICE)


def read_user_text(text: str, *, opening: bool = False) -> Text:
    """Classify one block of user-role text. `opening` says that no reply precedes it."""
    if interjection := _INTERJECTION.match(text):
        words = _AFTER_INTERJECTION.split(text[interjection.end() :], maxsplit=1)[0]
        return Text(text, Voice.OWN, words.strip())
    if command := _SLASH_COMMAND.match(text):
        return Text(text, Voice.OWN, " ".join(filter(None, command.groups())).strip())
    if _EDITORS_CONTEXT.match(text):
        _, *after = _EDITORS_PROMPT.split(text)
        words = after[-1].strip() if after else ""
        return Text(text, Voice.OWN if words else Voice.PASTED, words)
    spans = [(voice, span) for voice, span in _spans(text, opening) if span.strip()]
    voices = {voice for voice, _ in spans} or {Voice.NOTICE}
    if Voice.SUMMARY in voices:  # what surrounds a model's summary is the model's too
        return Text(text, Voice.SUMMARY)
    typed = "\n".join(span.strip() for voice, span in spans if voice is Voice.OWN)
    if typed and (asks_for_summary(typed) or is_side_prompt(typed)):
        return Text(text, Voice.NOTICE)
    typed = _PROMPT_SUFFIX.split(typed, maxsplit=1)[0]
    return Text(text, min(voices, key=_PRECEDENCE.index), typed)


def read_system_text(text: str, *, opening: bool = False) -> Text:
    """A system or developer message is standing context unless it is a known passing nudge."""
    passing = not opening and _NUDGE.search(text, 0, 2000) and not _INSTRUCTIONS.search(text)
    return Text(text, Voice.NOTICE if passing else Voice.STANDING)


def read_reply_text(text: str, *, opening: bool = False) -> Text:
    """After compacting itself, an agent may send its summary as the first reply."""
    is_summary = opening and _SUMMARY_REPLY.match(text)
    return Text(text, Voice.STANDING if is_summary else Voice.OWN)


def with_attachments(parts: Iterable[Part]) -> Iterator[Part]:
    """Mark what only its position gives away: a skill, a command's template, an `@file`."""
    after_command = in_files = False
    skills = 0  # launched, and yet to come
    for part in parts:
        if not isinstance(part, Text):
            skills += isinstance(part, ToolResult) and _SKILL_LAUNCH.match(part.text) is not None
            yield part
            continue
        if skills and part.voice in (Voice.OWN, Voice.SKILL) and not _INTERJECTION.match(part.text):
            skills -= 1
            yield Text(part.text, Voice.SKILL)
            continue
        is_pasted = in_files or (after_command and part.voice is Voice.OWN)
        yield Text(part.text, Voice.PASTED) if is_pasted else part
        after_command = _SLASH_COMMAND.match(part.text) is not None
        if (_FILES_END if in_files else _FILES_START).fullmatch(part.text):
            in_files = not in_files


def is_skill(part: Part) -> bool:
    if isinstance(part, Text):
        return part.voice is Voice.SKILL and not part.typed
    return isinstance(part, ToolResult) and _SKILL_RESULT.match(part.text) is not None


def carries_instructions(tool_output: str) -> bool:
    """Whether a tool result is a skill, or closes with instructions or the user's words.

    Such words are kept, but never count as typed: any tool's output could imitate them.
    """
    if _SKILL_RESULT.match(tool_output) or tool_output.endswith(_INSTRUCTIONS_ENDINGS):
        return True
    closing = _closing_reminders(tool_output)
    return any(_INTERJECTION.match(inside) or _is_instruction(inside) for inside in closing)


def is_objection(tool_output: str) -> bool:
    """Whether the user refused a call and said what to do instead. A tool could fake this."""
    return _OBJECTION.match(tool_output) is not None


def asks_for_summary(text: str) -> bool:
    """Whether this is the prompt with which an agent compacts its own history."""
    return _SUMMARY_REQUEST.search(text, 0, 1500) is not None


def is_side_prompt(text: str) -> bool:
    return _SIDE_PROMPT.match(text) is not None


def restates_context(text: str) -> bool:
    """After compacting itself, an agent may send its opening context again, behind a reply."""
    return _RESTATED_CONTEXT.match(text) is not None


def _closing_reminders(text: str) -> Iterator[str]:
    end = len(text)
    while (closing := text.rfind("</system-reminder>", max(0, end - 32), end)) >= 0:
        start = text.rfind("<system-reminder>", 0, closing)
        if start < 0 or text[closing:end].rstrip() != "</system-reminder>":
            return
        yield text[start:closing].removeprefix("<system-reminder>")
        end = start


def _is_instruction(reminder: str) -> bool:
    """Whether a reminder gives instructions, and does not just quote a file or a report."""
    found = _INSTRUCTIONS.search(reminder, 0, 2000)
    if not found or _voice_of_untagged(reminder) in (Voice.NOTICE, Voice.PASTED):
        return False
    return not _NUDGE.search(reminder, 0, found.start())


def _spans(text: str, opening: bool) -> Iterator[tuple[Voice, str]]:
    at = 0
    unclosed: set[str] = set()
    search_from = 0
    while tag := _OPENING_TAG.match(text, at if search_from == at else len(text)) or (
        _OPENING_TAG_OF_LINE.search(text, search_from)
    ):
        end = -1 if tag[1] in unclosed else _end_of(tag[1], text, tag.end())
        if end < 0:
            unclosed.add(tag[1])
            search_from = tag.end()
            continue
        before = _LEAD_INS.sub("", text[at : tag.start()])
        if (voice := _voice_of_untagged(before)) is not Voice.OWN:
            break  # an agent's untagged text runs to the end of the block
        yield voice, before
        yield _voice_of_tagged(tag[1], text[tag.end() : end], opening), text[tag.start() : end]
        at = search_from = end
    rest = _LEAD_INS.sub("", text[at:])
    yield _voice_of_untagged(rest), rest


def _end_of(tag: str, text: str, start: int) -> int:
    """Where a wrapper ends: at its last closing tag, since a quoted file may hold others."""
    closing = f"</{tag}>"
    first = text.find(closing, start)
    if first < 0:
        return -1
    reopened = text.find(f"<{tag}", first)
    return text.rfind(closing, first, reopened if reopened >= 0 else len(text)) + len(closing)


def _voice_of_untagged(text: str) -> Voice:
    return next((voice for start, voice in _BEGINNING_VOICES if start.match(text)), Voice.OWN)


def _voice_of_tagged(tag: str, inside: str, opening: bool) -> Voice:
    if tag != "system-reminder":
        return _TAG_VOICES[tag]
    if (voice := _voice_of_untagged(inside)) is not Voice.OWN:
        return voice
    return Voice.STANDING if opening or _is_instruction(inside) else Voice.NOTICE
