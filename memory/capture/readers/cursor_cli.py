"""Cursor's command line: JSON Lines of messages, which state no directory and few times."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from killick_core.agents.speech import read_user_text
from killick_core.model.conversation import Json, Part, Text, Voice
from memory.capture.readers.blocks import add_reply, user_parts
from memory.capture.readers.records import read_log
from memory.capture.transcript import Transcript

FOLDER = "agent-transcripts"

_TIME = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")


def read_lines(transcript: Transcript) -> None:
    def take(record: Json) -> None:
        if record.get("role") == "assistant":
            add_reply(transcript.reply(0), record["message"]["content"])
        elif record.get("role") == "user":
            parts = list(user_parts(record["message"]["content"], Voice.NOTICE))
            transcript.hear(_time("".join(part.text for part in parts)), map(_typed, parts))

    read_log(transcript, take, ("turn_ended",))
    for folder in transcript.source.path.parents:
        if folder.name == FOLDER:
            transcript.directory = _directory(Path(folder.anchor), folder.parent.name)


def _typed(part: Part) -> Part:
    if not isinstance(part, Text):
        return part
    query = part.text.split("<user_query>", 1)[-1].partition("</user_query>")[0]
    return Text(part.text, typed=read_user_text(query).typed)


def _time(text: str) -> float:
    if found := _TIME.search(text):
        offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
        with suppress(ValueError):
            zone = timezone(-offset if found[2] == "-" else offset)
            local = datetime.strptime(found[1], "%b %d, %Y, %I:%M %p")
            return local.replace(tzinfo=zone).timestamp()
    return 0.0


def _directory(top: Path, slug: str) -> str:
    """The folder below `top` whose path, with dashes for all punctuation, is `slug`."""
    with suppress(OSError):
        for child in sorted(top.iterdir()):
            name = "-".join(re.findall("[A-Za-z0-9]+", child.name))
            if name == slug and child.is_dir():
                return str(child)
            rest = slug.removeprefix(f"{name}-")
            if rest != slug and (found := _directory(child, rest)):
                return found
    return ""
