"""What the clouds check and how they frame a reply, apart from Killick's code and botocore."""

import hashlib
import hmac
import json
import re
import struct
import zlib
from base64 import b64decode, b64encode
from urllib.parse import quote

from aiohttp import web

from tests.support.apis import require

AWS_KEYS = {"AWS_ACCESS_KEY_ID": "AKIDDUMMY", "AWS_SECRET_ACCESS_KEY": "dummy-secret-key"}
EVENT_STREAM = "application/vnd.amazon.eventstream"

_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=\w+/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
)


def signed_scope(request, body):
    """The region and service that a request is signed for. None if the signature is wrong."""
    if not (found := _AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))):
        return None
    scope, names, signature = found.groups()
    needed = {"host", *(n for n in map(str.lower, request.headers) if n.startswith("x-amz-"))}
    lines = [
        request.method,
        quote(request.rel_url.raw_path),
        "&".join(sorted(request.rel_url.raw_query_string.split("&"))),
        *(f"{n}:{' '.join(request.headers.get(n, '').split())}" for n in names.split(";")),
        "",
        names,
        hashlib.sha256(body).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    text = "\n".join(["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope, digest])
    key = f"AWS4{AWS_KEYS['AWS_SECRET_ACCESS_KEY']}".encode()
    for part in (*scope.split("/"), text):
        key = hmac.digest(key, part.encode(), "sha256")
    is_valid = key.hex() == signature and needed <= set(names.split(";"))
    return tuple(scope.split("/")[1:3]) if is_valid else None


def bad_signature():
    message = "The request signature we calculated does not match the signature you provided."
    return web.json_response({"message": message}, status=403)


def as_messages(path, body):
    """A request to Bedrock or Vertex as Anthropic's own API would have it. Others are as given."""
    if found := re.search(r"/model/(.+)/(invoke|invoke-with-response-stream|count-tokens)$", path):
        if found[2] == "count-tokens":
            body = json.loads(b64decode(body["input"]["invokeModel"]["body"]))
        require("anthropic_version" in body, "anthropic_version: Field required")
        extra = {"model", "stream", "cache_control"} & set(body)
        require(not extra, f"{extra}: Extra inputs are not permitted")
        return body | {"model": found[1], "stream": found[2].endswith("stream")}
    if found := re.search(r"/models/(?!count-tokens)([^/]+):(raw|streamRaw)Predict$", path):
        require("anthropic_version" in body, "anthropic_version: Field required")
        require("model" not in body, "model: Extra inputs are not permitted")
        return body | {"model": found[1]}
    return body


def event_stream(events):
    kinds = {":message-type": "event", ":event-type": "chunk", ":content-type": "application/json"}
    chunks = ({"bytes": b64encode(json.dumps(e).encode()).decode(), "p": "abc"} for e in events)
    return b"".join(stream_message(kinds, chunk) for chunk in chunks)


def stream_message(headers, payload):
    head = b"".join(
        bytes([len(name)])
        + name.encode()
        + b"\x07"
        + struct.pack(">H", len(value))
        + value.encode()
        for name, value in headers.items()
    )
    rest = head + json.dumps(payload).encode()
    message = struct.pack(">II", len(rest) + 16, len(head))
    message += struct.pack(">I", zlib.crc32(message)) + rest
    return message + struct.pack(">I", zlib.crc32(message))
