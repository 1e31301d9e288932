"""Copilot's command line: JSON Lines of events."""

from killick_core.agents.speech import read_user_text
from killick_core.model.conversation import Json, Text, Voice
from memory.capture.readers.records import moment, string
from memory.capture.transcript import Transcript


def is_event(record: Json) -> bool:
    return "type" in record and "data" in record


def take_event(transcript: Transcript, event: Json) -> None:
    at, data = moment(event.get("timestamp")), event["data"]
    if event.get("agentId") or data.get("parentToolCallId"):
        return  # a sub-agent's
    match event["type"]:
        case "session.start":
            transcript.session = string(data.get("sessionId")) or transcript.source.path.parent.name
            transcript.directory = string((data.get("context") or {}).get("cwd"))
            transcript.started = moment(data.get("startTime")) or at
        case "user.message":
            text = string(data["content"])
            is_typed = data.get("source") in (None, "user")  # or else a skill's, or the agent's
            transcript.hear(at, [read_user_text(text) if is_typed else Text(text, Voice.NOTICE)])
        case "assistant.message":
            turn = transcript.reply(at)
            turn.parts.append(Text(string(data.get("content"))))
            turn.thinking = string(data.get("reasoningText"))
