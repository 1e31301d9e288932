"""The optional model endpoint that writes summaries and extracts memories, on its own key."""

import re
from dataclasses import dataclass

import httpx

from killick_core.errors import KillickError
from killick_core.local.files import valid_text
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
        return ask(settings, system, prompt, max_tokens)
    except httpx.HTTPStatusError as error:
        raise SideModelError(f"model.url answered {error.response.status_code}") from error
    except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SideModelError(f"model.url gave no usable answer: {type(error).__name__}") from error


def _ask_anthropic(settings: ModelSettings, system: str, prompt: str, limit: int) -> Completion:
    messages = [{"role": "user", "content": prompt}]
    response = httpx.post(
        _endpoint(settings, "/messages"),
        headers={"x-api-key": settings.api_key, "anthropic-version": "2023-06-01"},
        json={"model": settings.name, "system": system, "messages": messages, "max_tokens": limit},
        timeout=settings.timeout_seconds,
    )
    reply = response.raise_for_status().json()
    text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
    used = reply.get("usage") or {}
    return _completion(text, used.get("input_tokens"), used.get("output_tokens"))


def _ask_openai(settings: ModelSettings, system: str, prompt: str, limit: int) -> Completion:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    response = httpx.post(
        _endpoint(settings, "/chat/completions"),
        headers={"authorization": f"Bearer {settings.api_key}"} if settings.api_key else {},
        json={"model": settings.name, "messages": messages, "max_completion_tokens": limit},
        timeout=settings.timeout_seconds,
    )
    reply = response.raise_for_status().json()
    used = reply.get("usage") or {}
    text = reply["choices"][0]["message"]["content"] or ""
    return _completion(text, used.get("prompt_tokens"), used.get("completion_tokens"))


def _completion(text: str, read: int | None, written: int | None) -> Completion:
    answer = _REASONING.sub("", valid_text(text))
    return Completion(answer, Usage(int(read or 0), output=int(written or 0)))


def _endpoint(settings: ModelSettings, path: str) -> str:
    base = settings.url.rstrip("/")
    return base + path if httpx.URL(base).path.strip("/") else f"{base}/v1{path}"
