"""The optional model endpoint that writes summaries and extracts memories, on its own key."""

import re
from dataclasses import dataclass
from typing import Any

import httpx

from killick_core.errors import KillickError
from killick_core.local.files import valid_text
from killick_core.model.conversation import Json
from killick_core.model.reported_usage import anthropic_usage, openai_usage
from killick_core.model.usage import Usage
from killick_core.settings.model import ModelSettings

# Local servers leave a model's reasoning in its text. The token limit may cut off the closing
# tag, and some chat templates put the opening tag in the prompt.
_REASONING = re.compile(r"(?ms)^\s*<think>.*?(?:</think>\s*|\Z)|\A.*?(?:^</think>|</think>$)\s*")


class SideModelError(KillickError):
    """The endpoint failed, took too long or answered in another shape."""


@dataclass(frozen=True)
class Completion:
    text: str
    usage: Usage


def complete(settings: ModelSettings, system: str, prompt: str, max_tokens: int) -> Completion:
    """Ask once and wait. Never call this on the request path."""
    try:
        ask = _ask_anthropic if settings.api == "anthropic" else _ask_openai
        answer = ask(settings, system, prompt, max_tokens)
        return Completion(_REASONING.sub("", valid_text(answer.text)), answer.usage)
    except httpx.HTTPStatusError as error:
        raise SideModelError(f"model.url answered {error.response.status_code}") from error
    except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SideModelError(f"model.url gave no usable answer: {type(error).__name__}") from error


def _ask_anthropic(settings: ModelSettings, system: str, prompt: str, limit: int) -> Completion:
    headers = {"x-api-key": settings.api_key, "anthropic-version": "2023-06-01"}
    messages = [{"role": "user", "content": prompt}]
    body = {"system": system, "messages": messages, "max_tokens": limit}
    reply = _post(settings, "/messages", headers, body)
    text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
    return Completion(text, anthropic_usage(reply.get("usage") or {}))


def _ask_openai(settings: ModelSettings, system: str, prompt: str, limit: int) -> Completion:
    headers = {"authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    body = {"messages": messages, "max_completion_tokens": limit}
    reply = _post(settings, "/chat/completions", headers, body)
    text = reply["choices"][0]["message"]["content"] or ""
    return Completion(text, openai_usage(reply.get("usage") or {}))


def _post(settings: ModelSettings, path: str, headers: dict[str, str], body: Json) -> Any:
    base = settings.url.rstrip("/")
    url = base + path if httpx.URL(base).path.strip("/") else f"{base}/v1{path}"
    body = {"model": settings.name, **body}
    response = httpx.post(url, headers=headers, json=body, timeout=settings.timeout_seconds)
    return response.raise_for_status().json()
