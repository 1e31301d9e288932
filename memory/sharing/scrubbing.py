"""What is taken out of text before it leaves this machine in a repository."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from killick_core.fence import sanitise
from killick_core.local.project import Project, checkout_at
from killick_core.redact import redact
from memory.capture.store import Said

NARRATION_CHARACTERS = 200

_NAME_END = r"(?![\w-]|\.\w)"
_ANY_HOME = re.compile(
    r"(?:(?<![\w.~-])(?:/mnt/[a-z])?/(?:home|Users)/|\b[A-Za-z]:[\\/]+Users[\\/]+)"
    r"(?:[\w-]+ [\w-]+(?=\\)|[\w@-]+(?:\.[\w@-]+)*)"
)
_TAGGED = re.compile(
    r"<(system-reminder|task-notification|(?:local-)?command-\w+)>(?:(?!<\1>).)*?</\1>",
    re.DOTALL,
)
_NOISY_LINE = re.compile(
    r"^(?:\[Request interrupted by user.*|API Error\b.*|You've hit your .*limit.*"
    r"|(?:Claude AI usage|Rate) limit (?:reached|exceeded).*|.*/tmp/\S{1,300}\.output\b.*)$\n?",
    re.MULTILINE,
)
_BARE_COMMAND = re.compile(r"/[\w:-]+|(?:clear|exit|quit|continue)\W*", re.IGNORECASE)


def scrub(text: str, project: Project) -> str:
    """Without secrets, with the project's paths relative and every home folder as `~`."""
    text = redact(sanitise(text))
    places = {str(project.root), project.id, checkout_at(project.root).id}
    for root in sorted(places - {"/"}, key=len, reverse=True):
        text = re.sub(rf"(?<![\w.~-]){re.escape(root)}{_NAME_END}", ".", text)
    if (home := str(Path.home())) != "/":
        text = re.sub(rf"(?<![\w.~-]){re.escape(home)}{_NAME_END}", "~", text)
    return _ANY_HOME.sub("~", text).strip()


def dialogue(messages: Iterable[Said], project: Project) -> list[Said]:
    """Alternating turns, without commands, error notices and narration between tool calls."""
    spoken = [m for m in messages if m.role in ("user", "assistant")]
    turns: list[Said] = []
    for number, message in enumerate(spoken, 1):
        text = scrub(_NOISY_LINE.sub("", _TAGGED.sub("", message.text)), project)
        goes_on = number < len(spoken) and spoken[number].role == message.role == "assistant"
        is_narration = goes_on and len(text) < NARRATION_CHARACTERS
        if not text or is_narration or _BARE_COMMAND.fullmatch(text):
            continue
        if turns and turns[-1].role == message.role:
            turns[-1] = replace(turns[-1], text=f"{turns[-1].text}\n\n{text}")
        else:
            turns.append(replace(message, text=text))
    return turns
