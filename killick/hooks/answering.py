"""Answering a hook. The agent is waiting, so the entry point comes here without click."""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from killick_core.local.home import find_home

Event = dict[str, Any]

# Each hook's handlers, as a module of this package and a function in it.
HOOKS = {
    "stop": (("receipt", "on_stop"), ("memory", "on_stop"), ("capture", "on_stop")),
    "pre-tool-use": (("tools", "before_tool"),),
    "post-tool-use": (("tools", "after_tool"),),
}


def answer(hook: str) -> None:
    content = sys.stdin.buffer.read() if sys.stdin else b""
    output: Event = {}
    for module, function in HOOKS[hook]:
        try:
            event = json.loads(content.strip() or b"{}")
            if not isinstance(event, dict):
                raise ValueError("standard input should hold a JSON object")
            output = _joined(output, _handler(module, function)(find_home(), event) or {})
        except Exception as error:  # a failed hook must never stop the agent
            print(f"killick hook: {error}", file=sys.stderr)
    if output:
        print(json.dumps(output))


def _joined(output: Event, more: Event) -> Event:
    lines = [each["systemMessage"] for each in (output, more) if "systemMessage" in each]
    return output | more | ({"systemMessage": "\n".join(lines)} if lines else {})


def _handler(module: str, function: str) -> Callable[[Path, Event], Event | None]:
    return getattr(import_module(f"killick.hooks.{module}"), function)  # type: ignore[no-any-return]
