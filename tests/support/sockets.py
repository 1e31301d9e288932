"""Both ends of the Responses API's WebSocket mode, apart from Killick's code."""

import json
from itertools import count

from aiohttp import web

from tests.support.apis import RejectedError

_IDS = count(1)


async def serve_responses(request, answer, frames):
    """`answer` takes a whole request and gives its events. `frames` gets what really arrived.

    Like the real service with `store: false`, it holds one response a lane, until an error.
    """
    socket, held = web.WebSocketResponse(max_msg_size=0), {}
    socket.headers["x-codex-turn-state"] = "sticky"
    await socket.prepare(request)
    async for message in socket:
        frames.append(message.data)
        body = json.loads(message.data)
        if body["type"] == "response.create":
            lane = {"stream_id": body["stream_id"]} if "stream_id" in body else {}
            for event in _events(body, held, answer):
                if event is None:
                    await socket.close(code=1011)
                    return socket
                await socket.send_json(event | lane)
    return socket


def _events(body, held, answer):
    name, previous = f"resp_{next(_IDS)}", body.pop("previous_response_id", None)
    chains = dict(held.values())
    held.pop(lane := body.get("stream_id"), None)
    if previous and previous not in chains:
        yield _error("previous_response_not_found", f"No response {previous}.")
        return
    items = chains.get(previous, []) + body["input"]
    warm = [{"type": f"response.{kind}", "response": {}} for kind in ("created", "completed")]
    try:
        events = warm if body.get("generate") is False else answer(body | {"input": items})
    except RejectedError as error:
        yield _error("invalid_request", str(error))
        return
    for event in events:
        if event and event["type"] == "response.output_item.done":
            items = [*items, event["item"]]
        if event and event["type"] == "response.completed":
            held[lane] = name, items
        has_id = event and "response" in event
        yield event | {"response": event["response"] | {"id": name}} if has_id else event


def _error(code, message):
    error = {"type": "invalid_request_error", "code": code, "message": message}
    return {"type": "error", "status": 400, "error": error}


class Increments:
    """A client's side: it sends what is new, if its history continues the last response."""

    def __init__(self):
        self.previous, self._known, self._sent = None, [], []

    def frame(self, request):
        self._sent = list(request["input"])
        frame = {"type": "response.create"} | request
        if not self.previous or self._sent[: len(self._known)] != self._known:
            return frame
        new = self._sent[len(self._known) :]
        return frame | {"previous_response_id": self.previous, "input": new}

    def hear(self, event):
        """True once the reply has ended."""
        if event["type"] == "response.output_item.done":
            self._sent.append(event["item"])
        elif event["type"] == "response.completed":
            self.previous, self._known = event["response"]["id"], self._sent
        return event["type"] in ("response.completed", "response.failed", "error")
