"""Reading a provider's reply, once it has been relayed."""

import json
from collections.abc import Iterable, Iterator

from killick_core import jsonish
from killick_core.model.conversation import Json, Message, Text, digest_of
from proxy.dialects.base import Dialect, Reply
from proxy.http.eventstream import chunk_data, is_event_stream
from proxy.http.sse import event_data


def read_reply(dialect: Dialect, body: bytes) -> Reply:
    """The body itself says whether it is a stream: a header or the request might be wrong."""
    reply = Reply()
    is_json = body[:64].lstrip().startswith((b"{", b"["))
    split = chunk_data if is_event_stream(body) else event_data
    for event in _events([body] if is_json else split(body)):
        dialect.read_event(event, reply)
    return reply


def marks_of_reply(reply: Reply) -> frozenset[str]:
    """Short hashes by which this reply is known when the agent sends it back."""
    return _marks(reply.texts, [*reply.call_ids, *reply.signatures])


def marks_of_message(message: Message) -> frozenset[str]:
    texts = (part.text for part in message.parts if isinstance(part, Text))
    return _marks(texts, [*(call.id for call in message.calls), *message.signatures])


def _marks(texts: Iterable[str], names: list[str]) -> frozenset[str]:
    squeezed = "".join("".join(texts).split())
    marks = filter(None, (squeezed, *names))
    return frozenset(digest_of(json.dumps(mark).encode())[:6].hex() for mark in marks)


def _events(payloads: Iterable[bytes]) -> Iterator[Json]:
    for payload in payloads:
        try:
            value = jsonish.read(payload)
        except ValueError:
            continue  # `[DONE]`, or an event that was cut short
        yield from jsonish.tables(value if isinstance(value, list) else [value])
