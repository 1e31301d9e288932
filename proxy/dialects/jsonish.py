"""JSON as agents really send it: with lone surrogates, huge integers and unexpected shapes."""

import json
import re
from typing import Any

import msgspec

from killick_core.model.conversation import Json

_SURROGATE = re.compile("[\ud800-\udfff]")
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])


def split_object(raw: bytes) -> dict[str, bytes]:
    """Each member's bytes, unparsed."""
    try:
        return {name: bytes(value) for name, value in _OBJECT.decode(raw).items()}
    except msgspec.DecodeError:
        return {name: _unmasked(value) for name, value in _OBJECT.decode(_masked(raw)).items()}


def split_array(raw: bytes) -> list[bytes]:
    try:
        return list(map(bytes, _ARRAY.decode(raw)))
    except msgspec.DecodeError:
        return list(map(_unmasked, _ARRAY.decode(_masked(raw))))


def _masked(raw: bytes) -> bytes:
    """Hide surrogate escapes, which msgspec refuses when lone, behind bytes that UTF-8 lacks."""
    if b"\xff" in raw or b"\xfe" in raw:
        raise ValueError("not UTF-8")
    return raw.replace(b"\\ud", b"\\/\xff").replace(b"\\uD", b"\\/\xfe")


def _unmasked(value: msgspec.Raw) -> bytes:
    return bytes(value).replace(b"/\xff", b"ud").replace(b"/\xfe", b"uD")


def read(raw: bytes) -> Any:
    """For looking at. A lone surrogate, which SQLite and UTF-8 refuse, becomes U+FFFD."""
    try:
        return msgspec.json.decode(raw)
    except msgspec.DecodeError:
        exact = json.dumps(read_exactly(raw), ensure_ascii=False)
        return json.loads(_SURROGATE.sub("\ufffd", exact))


def read_exactly(raw: bytes) -> Any:
    """For editing and sending on."""
    return json.loads(raw)


def write(value: object) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.encode(errors="backslashreplace")  # which is JSON's escape for a surrogate too


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def array(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def tables(value: object) -> list[Json]:
    return [item for item in array(value) if isinstance(item, dict)]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < 1 << 40 else 0


def arguments(value: object) -> Json | str:
    """A tool call's arguments, which OpenAI sends as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = read(value.encode())
        except (ValueError, RecursionError):
            return string(value)
    return value if isinstance(value, dict | str) else {}
