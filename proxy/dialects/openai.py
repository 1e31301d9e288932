"""What OpenAI's two APIs have in common."""

from abc import ABC
from typing import Any

from killick_core.jsonish import array, string, table, tables
from killick_core.model.conversation import Json, Opaque, Part, Role, flatten
from killick_core.model.reported_usage import openai_usage
from proxy.dialects.base import Dialect, Fields, read_text, unknown

ROLES = {"assistant": Role.ASSISTANT, "system": Role.SYSTEM, "developer": Role.SYSTEM}
_TEXTS = ("text", "input_text", "output_text")
_ATTACHMENTS = ("image_url", "input_image", "file", "input_file", "input_audio")
_PASSING = ("refusal", "thinking", "reasoning", "input_video")
CACHE_FIELDS = ("prompt_cache_retention", "prompt_cache_options")
_LIFETIMES = {"30m": 1800, "12h": 43_200, "24h": 86_400}


class OpenAiDialect(Dialect, ABC):
    system_leads_history = True

    usage = staticmethod(openai_usage)

    def error(self, status: int, message: str) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def cache_ttl(fields: Fields) -> int | None:
    """The longest that the request asks for: it is the safer guess that a cache is still warm."""
    retention, options = map(fields, CACHE_FIELDS)
    asked = (string(retention), string(table(options).get("ttl")))
    return max((_LIFETIMES[name] for name in asked if name in _LIFETIMES), default=None)


def content_list(content: object, text_type: str) -> list[Any]:
    if isinstance(content, str):
        return [{"type": text_type, "text": content}] if content else []
    return array(content)


def read_content(role: Role, content: object, opening: bool) -> list[Part]:
    return [_read_part(role, part, opening) for part in content_list(content, "text")]


def read_output(output: object) -> tuple[str, tuple[str, ...]]:
    """A tool's text and images."""
    if not isinstance(output, list):
        shot = table(output).get("image_url")
        return ("", (string(shot),)) if shot else (flatten(output or ""), ())
    parts = read_content(Role.ASSISTANT, output, opening=False)
    images = (url for part in parts if isinstance(part, Opaque) for url in part.images)
    return "\n".join(part.text for part in parts if part.text), tuple(images)


def with_text(content: object, text: str, text_type: str) -> str | list[Any]:
    """Content with text added. A string stays one, as some servers take nothing else."""
    if isinstance(content, str):
        return f"{content}\n\n{text}"
    return [*content, {"type": text_type, "text": text}] if isinstance(content, list) else text


def tool_names(tools: object) -> tuple[str, ...]:
    """Names, with those of a namespace's tools joined to the namespace's."""
    names: list[str] = []
    for tool in tables(tools):
        name = string(table(tool.get("function")).get("name") or tool.get("name"))
        inner = [f"{name.rstrip('_')}__{member}" for member in tool_names(tool.get("tools"))]
        names += inner or [name or string(tool.get("type"))]
    return tuple(names)


def _read_part(role: Role, part: Any, opening: bool) -> Part:
    kind = string(table(part).get("type"))
    if kind in _TEXTS:
        return read_text(role, string(part.get("text")), opening)
    if kind in _ATTACHMENTS:
        source = table(part.get(kind)) or part
        keys = ("url", "image_url", "file_data", "file_url", "audio_url", "file_id", "data")
        return Opaque(kind, images=(next(filter(None, map(string, map(source.get, keys))), ""),))
    return unknown(part, standing=kind not in _PASSING)
