"""Gemini generateContent. Its JSON may spell any field in camelCase or snake_case."""

import re
from collections.abc import Iterable
from typing import Any

from killick_core.agents.speech import carries_instructions, with_attachments
from killick_core.jsonish import arguments, array, count, string, table, tables
from killick_core.model.conversation import Json, Opaque, Part, Role, ToolCall, ToolResult, flatten
from killick_core.model.reported_usage import service_in
from killick_core.model.usage import Usage
from proxy.dialects.base import Dialect, Edit, Fields, Head, Item, Reply, read_text, unknown

_MODEL = re.compile(r"([^/]+):\w+/?$")
_TEXT_KEYS = ("output", "error", "result", "content")
_SERVER_TOOLS = ("executableCode", "codeExecutionResult", "toolCall", "toolResponse")
_STATUSES = {403: "PERMISSION_DENIED", 404: "NOT_FOUND", 502: "UNAVAILABLE", 504: "UNAVAILABLE"}


class Gemini(Dialect):
    routes = (":generateContent", ":streamGenerateContent")
    counting_routes = (":countTokens",)
    history_field = "contents"
    head_fields = ("systemInstruction", "system_instruction", "tools")
    state_fields = ("cachedContent", "cached_content", "continuationToken", "continuation_token")

    def read_head(self, fields: Fields) -> Head:
        system = table(fields("systemInstruction") or fields("system_instruction"))
        tools = tables(fields("tools"))
        functions = [f for tool in tools for f in tables(_get(tool, "functionDeclarations"))]
        return Head(
            tuple(string(part.get("text")) for part in tables(_parts(system))),
            tuple(map(flatten, tools)),
            tuple(string(function.get("name")) for function in functions),
        )

    def read_item(self, item: Json, opening: bool) -> Item:
        role = Role.ASSISTANT if item.get("role") == "model" else Role.USER
        parts = _parts(item)
        thoughts = [string(table(part).get("text")) for part in parts if _is_thought(part)]
        signatures = [string(_get(table(part), "thoughtSignature")) for part in parts]
        read = (_read_part(role, part, opening) for part in parts if not _is_thought(part))
        return Item(
            role,
            tuple(with_attachments(read)),
            "\n".join(filter(None, thoughts)),
            tuple(filter(None, signatures)) or (("",) if any(thoughts) else ()),
        )

    def wants_structure(self, fields: Fields) -> bool:
        config = table(fields("generationConfig") or fields("generation_config"))
        formats = _get(config, "responseFormat")
        texts = (table(one.get("text")) for one in tables(formats) or tables([formats]))
        shaped = any(text.get("schema") for text in texts)
        return shaped or _get(config, "responseMimeType") not in (None, "text/plain")

    def model(self, fields: Fields, path: str) -> str:
        return found[1] if (found := _MODEL.search(path)) else ""

    def is_streamed(self, fields: Fields, path: str) -> bool:
        return ":stream" in path

    def edit_item(self, item: Json, edit: Edit) -> Json | None:
        """A signature stays on its part, so only the thoughts themselves can be left out."""
        parts, place = [], 0
        for part in _parts(item):
            if _is_thought(part):
                parts += [part] if edit.thinking else []
                continue
            if place in edit.keep:
                text = edit.replaced.get(place)
                parts.append(part if text is None else _with_result(part, text))
            place += 1
        return item | {"parts": parts} if parts else None

    def user_item(self, text: str) -> Json:
        return {"role": "user", "parts": [{"text": text}]}

    def append(self, item: Json, text: str) -> list[Json]:
        parts = list(_parts(item))
        results = [at for at, part in enumerate(parts) if _get(table(part), "functionResponse")]
        if not results or "text" in table(parts[-1]):
            return [item | {"parts": [*parts, {"text": text}]}]
        parts[results[-1]] = _with_more(parts[results[-1]], text)
        return [item | {"parts": parts}]

    def tidy(self, items: list[Json], model: str) -> list[Json]:
        """Join neighbours of one role, but put no text beside function responses."""
        tidied: list[Json] = []
        for item in items:
            last = tidied[-1] if tidied else None
            same_role = last and last.get("role", "user") == item.get("role", "user")
            if last and same_role and _has_results(last) == _has_results(item):
                tidied[-1] = last | {"parts": _parts(last) + _parts(item)}
            else:
                tidied.append(item)
        return tidied

    def read_event(self, event: Json, reply: Reply) -> None:
        event = table(event.get("response", event))  # Code Assist wraps each one
        reply.counts |= table(event.get("usageMetadata"))
        reply.served |= bool(reply.counts.get("toolUsePromptTokenCount"))
        reply.failed |= bool(event.get("error"))
        for candidate in tables(event.get("candidates"))[:1]:
            reply.finished |= bool(candidate.get("finishReason"))
            for part in tables(table(candidate.get("content")).get("parts")):
                reply.texts.append("" if part.get("thought") else string(part.get("text")))
                reply.call_ids.append(string(table(part.get("functionCall")).get("id")))
                reply.signatures.append(string(part.get("thoughtSignature")))

    def usage(self, counts: Json) -> Usage:
        def of(name: str) -> int:
            return count(counts.get(f"{name}TokenCount"))

        fresh = max(0, of("prompt") - of("cachedContent")) + of("toolUsePrompt")
        output = of("candidates") + of("thoughts")
        return Usage(fresh, of("cachedContent"), output=output, service=service_in(counts))

    def answer(self, text: str, model: str) -> Json:
        content = {"role": "model", "parts": [{"text": text}]}
        return {
            "candidates": [{"content": content, "finishReason": "STOP", "index": 0}],
            "usageMetadata": {"promptTokenCount": 0, "totalTokenCount": 0},
            "modelVersion": model,
        }

    def answer_events(self, text: str, model: str) -> Iterable[Json | str]:
        return [self.answer(text, model)]

    def error(self, status: int, message: str) -> Json:
        name = _STATUSES.get(status, "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}


def _spelling(fields: Json, name: str) -> str:
    return name if name in fields else re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", name)


def _get(fields: Json, name: str) -> Any:
    return fields.get(_spelling(fields, name))


def _parts(item: Json) -> list[Any]:
    parts = item.get("parts")
    return [parts] if isinstance(parts, dict) else array(parts)


def _is_thought(part: object) -> bool:
    """An empty text exists only to carry a signature, and agents drop it with the thoughts."""
    part = table(part)
    is_thought = bool(part.get("thought")) or part.get("text") == ""
    return is_thought and not _get(part, "functionCall")


def _has_results(item: Json) -> bool:
    return any(_get(part, "functionResponse") for part in tables(_parts(item)))


def _text_key(response: Json) -> str | None:
    return next((key for key in _TEXT_KEYS if isinstance(response.get(key), str)), None)


def _read_part(role: Role, part: Any, opening: bool) -> Part:
    if call := table(_get(table(part), "functionCall")):
        return ToolCall(
            string(call.get("id")), string(call.get("name")), arguments(call.get("args"))
        )
    if isinstance(table(part).get("text"), str):
        return read_text(role, part["text"], opening)
    if result := table(_get(table(part), "functionResponse")):
        response = table(result.get("response"))
        key = _text_key(response) if len(response) == 1 else None
        text = response[key] if key else unknown(response).text
        images = tuple(filter(None, map(_address, tables(result.get("parts")))))
        standing = carries_instructions(text)
        return ToolResult(string(result.get("id")), text, "error" in response, images, standing)
    if address := _address(table(part)):
        return Opaque("image", images=(address,))
    return unknown(part, standing=not any(_get(table(part), name) for name in _SERVER_TOOLS))


def _address(part: Json) -> str:
    if inline := table(_get(part, "inlineData")):
        return f"data:{_get(inline, 'mimeType')};base64,{inline.get('data')}"
    return string(_get(table(_get(part, "fileData")), "fileUri"))


def _with_result(part: Json, text: str) -> Json:
    name = _spelling(part, "functionResponse")
    result = {key: value for key, value in part[name].items() if key != "parts"}
    key = _text_key(table(result.get("response"))) or "output"
    return part | {name: result | {"response": {key: text}}}


def _with_more(part: Json, text: str) -> Json:
    name = _spelling(part, "functionResponse")
    response = table(part[name].get("response"))
    key = _text_key(response) or "killick"
    response = response | {key: f"{response.get(key, '')}\n\n{text}"}
    return part | {name: part[name] | {"response": response}}
