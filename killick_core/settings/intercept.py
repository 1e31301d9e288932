"""Settings of HTTPS interception."""

import re
from dataclasses import dataclass

from killick_core.settings.fields import setting

_HOST_NAME = re.compile(r"([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z]([a-z0-9-]*[a-z0-9])?")


@dataclass(frozen=True)
class InterceptSettings:
    port: int = setting(7358, "The loopback port of `serve --intercept`.", ge=0, le=65535)
    hosts: tuple[str, ...] = setting(
        ("api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com"),
        "The hosts to decrypt. Every other connection is tunnelled.",
        min_length=1,
    )

    def __post_init__(self) -> None:
        for host in self.hosts:
            if not _HOST_NAME.fullmatch(host):
                raise ValueError(
                    f"intercept.hosts takes lower-case names like api.example.com, not {host!r}"
                )
