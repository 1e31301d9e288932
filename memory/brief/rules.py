"""Standing rules: the memories that apply whatever the task."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from killick_core.agents import shell
from killick_core.fence import fence, one_line
from killick_core.language.words import containment, terms
from memory.store.memories import MemoryStore
from memory.store.records import Memory, Origin

CONSIDERED = 200  # the newest
LONGEST = 400  # characters. A longer one is left to recall
MOST_FOR_A_COMMAND = 4
CONTAINED, ALIKE = 0.8, 0.45  # an echo's share of its own words, or the cosine of both rules'
MOST_TO_QUOTE = 2  # rules that quote one command, before the next is an echo
LABEL = "standing rules"
DETAIL = "the user's, from earlier sessions; later lines, and above all what they say now, prevail"

_WORD = re.compile(r"[\w-]*\w")
_CODE = re.compile(r"`([^`]+)`")
_ENDINGS = ("", "s", "es", "ing", "ting")
# A subcommand's other names in a rule.
_ALSO_CALLED = {
    "pr": ("pull request",),
    "mr": ("merge request",),
    "add": ("dep", "dependency", "dependencies", "package"),
    "install": ("dep", "dependency", "dependencies", "package"),
    "checkout": ("branch",),
    "switch": ("branch",),
}
# As prose, these say nothing about a command.
_EVERYDAY = frozenset(
    "add run create get set list show view check diff log status make go exec new do in use".split()
)


def standing_rules(store: MemoryStore, project: str | None) -> list[Memory]:
    """The weightiest first. Ranked recall serves those that a brief has no room for."""
    found = store.memories(project, kinds=Memory.STANDING_KINDS, limit=CONSIDERED)
    rules = [memory for memory in found if memory.is_standing and len(memory.text) <= LONGEST]
    return sorted(
        rules,
        key=lambda m: (not m.pinned, m.unhelpful - m.helpful, m.kind == "decision", -m.touches),
    )


def without_echoes(standing: Sequence[Memory]) -> tuple[list[Memory], list[Memory]]:
    """An echo is much in another rule's words. It may yet differ, so it only comes last.

    Of the two, the one that would prevail takes the better place: it may be a change of mind.
    """
    distinct: dict[frozenset[str], Memory] = {}
    echoes, quoted = [], Counter[frozenset[str]]()
    for rule in standing:
        said = frozenset(terms(rule.source if rule.origin is Origin.STATED else rule.text))
        commands = {frozenset(code.split()) - {"run"} for code in _CODE.findall(rule.text)}
        alike = next((other for other in distinct if _repeats(said, other)), said)
        if alike in distinct:
            echo, distinct[alike] = sorted((rule, distinct[alike]), key=_precedence)
            echoes.append(echo)
        elif commands and all(quoted[command] >= MOST_TO_QUOTE for command in commands):
            echoes.append(rule)
        else:
            distinct[said] = rule
            quoted.update(commands)
    return list(distinct.values()), echoes


def _precedence(rule: Memory) -> tuple[bool, bool, float]:
    return rule.pinned, rule.project is not None, rule.created_at or 0


def _repeats(said: frozenset[str], earlier: frozenset[str]) -> bool:
    """Two shared words are chance, unless they are nearly all that it says."""
    enough = max(3, ALIKE * math.sqrt(len(said) * len(earlier)))
    return len(said & earlier) >= enough or containment(said, earlier) >= CONTAINED


def rules_text(rules: Iterable[Memory]) -> str:
    """Not every contradiction is noticed, so their order tells the model which one holds."""
    ordered = sorted(rules, key=_precedence)
    lines = "\n".join(f"- [{one_line(rule.id)}] {one_line(rule.text)}" for rule in ordered)
    return lines and fence(LABEL, lines, DETAIL)


def rules_about(line: str, store: MemoryStore, project: str) -> list[Memory]:
    """Those that name a command of this line, or a word as exact as a flag that is in it."""
    commands = [c for c in shell.commands(line) if c.words and c.program not in shell.INCIDENTAL]
    if not commands:
        return []
    names = {f"{name}{end}" for command in commands for name in _names(command) for end in _ENDINGS}
    in_line = set(_WORD.findall(line.lower()))

    def is_about(rule: Memory) -> bool:
        said = _WORD.findall(rule.text.lower())
        exact = {word for word in said if len(word) > 5 and ("-" in word or "_" in word)}
        return bool(exact & in_line or names & {*said, *map(" ".join, pairwise(said))})

    return list(filter(is_about, standing_rules(store, project)))[:MOST_FOR_A_COMMAND]


def _names(command: shell.Command) -> set[str]:
    """A rule about one of git's or gh's subcommands is not about them all."""
    subcommands = [word for word in command.operands()[:2] if word.isalpha()]
    if command.program == "git":
        named = set(subcommands[:1]) - {"add"}
    else:
        named = {command.program, *subcommands} - {"gh"}
    return (named | {name for word in named for name in _ALSO_CALLED.get(word, ())}) - _EVERYDAY
