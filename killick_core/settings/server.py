"""Settings of the proxy itself."""

from dataclasses import dataclass

from killick_core.settings.fields import URL, setting


@dataclass(frozen=True)
class ServerSettings:
    port: int = setting(7357, "The loopback port to listen on.", ge=0, le=65535)
    max_body_mb: int = setting(128, "A larger request, once decoded, gets a 413.", ge=1)
    planning_seconds: float = setting(
        20.0,
        "How long planning may take before the last committed plan is sent. A request over 4 MB "
        "gets longer, in proportion.",
        gt=0,
    )
    silence_seconds: float = setting(
        900.0, "How long an upstream may send nothing before the call is given up.", gt=0
    )


@dataclass(frozen=True)
class UpstreamSettings:
    anthropic: str = setting("https://api.anthropic.com", "Serves Messages.", pattern=URL)
    openai: str = setting(
        "https://api.openai.com", "Serves Responses and Chat Completions.", pattern=URL
    )
    chatgpt: str = setting(
        "https://chatgpt.com/backend-api/codex", "Serves Codex on a ChatGPT login.", pattern=URL
    )
    gemini: str = setting(
        "https://generativelanguage.googleapis.com", "Serves generateContent.", pattern=URL
    )


@dataclass(frozen=True)
class RetentionSettings:
    days: int = setting(
        90, "How long an idle conversation keeps its plans and archived originals.", ge=1
    )
