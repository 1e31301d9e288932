"""AWS's event streams, in which Bedrock wraps each event of a reply."""

import json
import struct
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from typing import cast

from killick_core.model.conversation import Json

CONTENT_TYPE = "application/vnd.amazon.eventstream"

_STRING = 7  # a header's type
_CHUNK = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}


def is_event_stream(body: bytes) -> bool:
    """A message starts with its length, in four bytes. No text starts with a zero."""
    return body.startswith(b"\0")


def chunk_data(stream: bytes) -> Iterator[bytes]:
    """The event in each whole chunk. An exception is given as an `error` event."""
    from botocore.eventstream import EventStreamBuffer

    messages = EventStreamBuffer()
    for start in range(0, len(stream), 1 << 14):  # it copies all that it holds for each message
        messages.add_data(stream[start : start + (1 << 14)])
        for message in messages:
            headers = cast(Json, message.headers)  # its stubs call this an int
            if headers.get(":message-type") != "event":
                yield b'{"type": "error"}'
            elif headers.get(":event-type") == "chunk":
                yield b64decode(json.loads(message.payload)["bytes"])


def encode_chunks(events: Iterable[Json | str]) -> bytes:
    """botocore can only read this format."""
    headers = b"".join(
        struct.pack(f">{len(name) + 1}pBH", name.encode(), _STRING, len(value)) + value.encode()
        for name, value in _CHUNK.items()
    )

    def encode(event: Json | str) -> bytes:
        payload = b'{"bytes":"%s"}' % b64encode(json.dumps(event).encode())
        prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        return _with_checksum(_with_checksum(prelude) + headers + payload)

    return b"".join(map(encode, events))


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))
