"""Anthropic Messages as Bedrock and Vertex carry it, with the model in the path."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable

from killick_core import jsonish
from killick_core.jsonish import string, table
from killick_core.model.conversation import Json
from proxy.dialects.base import Fields, Head
from proxy.dialects.messages import Messages
from proxy.http import eventstream

_ON_BEDROCK = re.compile(r"/model/(.+)/([\w-]+)$")  # an ARN has slashes of its own
_ON_VERTEX = re.compile(r"/publishers/anthropic/models/([^/]+):\w+$")


class Bedrock(Messages):
    routes = ("/invoke", "/invoke-with-response-stream")
    counting_routes = ("/count-tokens",)
    head_fields = (*Messages.head_fields, "anthropic_version")

    def serves(self, path: str) -> bool:
        return super().serves(path) and _ON_BEDROCK.search(path) is not None

    def path_fields(self, path: str) -> Json:
        found = _ON_BEDROCK.search(path)
        return {"model": found[1], "stream": found[2].endswith("-stream")} if found else {}

    def read_head(self, fields: Fields) -> Head:
        if not fields("anthropic_version"):
            raise ValueError("another maker's model, which has this route and a format of its own")
        return super().read_head(fields)

    def unwrap(self, body: bytes, path: str) -> bytes:
        if not path.endswith(self.counting_routes):
            return body
        invocation = table(table(table(jsonish.read(body)).get("input")).get("invokeModel"))
        return b64decode(string(invocation.get("body")))

    def wrap(self, request: bytes, path: str) -> bytes:
        if not path.endswith(self.counting_routes):
            return request
        return b'{"input":{"invokeModel":{"body":"%s"}}}' % b64encode(request)

    def encode_stream(self, events: Iterable[Json | str]) -> tuple[bytes, str]:
        return eventstream.encode_chunks(events), eventstream.CONTENT_TYPE

    def error(self, status: int, message: str) -> Json:
        return super().error(status, message) | {"message": message}


class Vertex(Messages):
    routes = (":rawPredict", ":streamRawPredict")
    counting_routes = ("/count-tokens:rawPredict",)  # which has the model in its body

    def serves(self, path: str) -> bool:
        return super().serves(path) and _ON_VERTEX.search(path) is not None

    def path_fields(self, path: str) -> Json:
        return {"model": found[1]} if (found := _ON_VERTEX.search(path)) else {}
