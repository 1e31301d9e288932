"""Server-sent events."""

import json
import re
from collections.abc import Iterable, Iterator

from killick_core.model.conversation import Json

_LINE_END = re.compile(rb"\r\n|\r|\n")


def event_data(stream: bytes) -> Iterator[bytes]:
    """The data of each event, the last one too if the stream ends without a blank line."""
    stream = stream.removeprefix(b"\xef\xbb\xbf")
    lines = _LINE_END.split(stream) if b"\r" in stream else stream.split(b"\n")
    data: list[bytes] = []
    for line in (*lines, b""):
        if line.startswith(b"data:"):
            data.append(line[5:].removeprefix(b" "))
        elif not line and data:
            yield b"\n".join(data)
            data = []


def encode_events(events: Iterable[Json | str]) -> bytes:
    """Events that have a `type` are named after it. A string is sent as it is."""

    def encode(event: Json | str) -> str:
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    return "".join(map(encode, events)).encode()
