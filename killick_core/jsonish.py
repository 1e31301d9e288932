"""JSON as agents really send it: with lone surrogates, huge integers and unexpected shapes."""

import json
import re
from contextlib import suppress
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
    """msgspec refuses lone surrogates, so swap their escapes for bytes that UTF-8 never has."""
    if b"\xff" in raw or b"\xfe" in raw:
        raise ValueError("not UTF-8")
    return raw.replace(b"\\ud", b"\\/\xff").replace(b"\\uD", b"\\/\xfe")


def _unmasked(value: msgspec.Raw) -> bytes:
    return bytes(value).replace(b"/\xff", b"ud").replace(b"/\xfe", b"uD")


def read(raw: bytes | str) -> Any:
    """A lone surrogate, which SQLite and UTF-8 refuse, becomes U+FFFD. Raises ValueError.

    JSON that will be edited and sent on must keep them, so it is read with `json.loads`.
    """
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(raw)
    try:
        exact = json.dumps(json.loads(raw), ensure_ascii=False)
        return json.loads(_SURROGATE.sub("\ufffd", exact))
    except RecursionError as error:
        raise ValueError("nested too deeply") from error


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
        with suppress(ValueError):
            value = read(value)
    return value if isinstance(value, dict | str) else {}
