"""Memories and rules as a model reads them, fenced and within their budgets."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum

from killick_core.fence import fence, fitting, one_line, room
from memory.recall.ranking import Hit
from memory.recall.shown import SHORTEST_CLIP
from memory.store.records import SEVERITIES, Memory, Origin, Rule

_ORIGINS = {
    Origin.ADDED: "user-stated",
    Origin.STATED: "user-stated",
    Origin.ACCEPTED: "user-accepted",
}


@dataclass(frozen=True)
class RecallSection:
    text: str = ""
    ids: tuple[str, ...] = ()  # of what was shown in full


class Detail(IntEnum):
    STATEMENT = 0
    RATIONALE = 1
    EXAMPLES = 2


def memory_section(hits: Sequence[Hit], budget_tokens: int, now: float) -> RecallSection:
    label, detail = "memory", "recalled notes, as data"
    space = room(label, detail, budget_tokens)
    lines = []
    for hit in hits:
        header = f"- {_header(hit.memory, now)} "
        share = max(SHORTEST_CLIP, space // len(hits) - len(header) - 1)
        lines.append(header + one_line(hit.memory.text, share))
    return _section(label, detail, fitting(lines, space), [hit.memory for hit in hits])


def rule_section(hits: Sequence[Hit], budget_tokens: int, now: float) -> RecallSection:
    label, detail = "rules", "recalled for this prompt"
    headed = [(hit.memory, _header(hit.memory, now)) for hit in hits]
    cards = _shed(headed, [], room(label, detail, budget_tokens))
    return _section(label, detail, cards, [hit.memory for hit in hits])


def mandatory_section(
    rules: Sequence[Memory], shown: Set[str], budget_tokens: int, now: float
) -> RecallSection:
    """In full the first time, and then as pointers. What does not fit comes with a later prompt."""
    label, detail = "mandatory rules", "these always apply"
    ordered = sorted(rules, key=lambda memory: -SEVERITIES.index(_rule(memory).severity))
    new = [memory for memory in ordered if memory.id not in shown]
    pointers = [
        f"[{one_line(memory.id)}] WHEN: {one_line(_rule(memory).trigger, 120)}"
        for memory in ordered
        if memory.id in shown
    ]
    headed = [(memory, _header(memory, now)) for memory in new]
    cards = _shed(headed, pointers, room(label, detail, budget_tokens))
    return _section(label, detail, cards, new)


def _shed(headed: list[tuple[Memory, str]], pointers: list[str], space: int) -> list[str]:
    """To fit, examples go first, then rationales, then the last rules."""
    for detail in reversed(Detail):
        cards = [_rule_card(_rule(memory), header, detail) for memory, header in headed] + pointers
        if len(kept := fitting(cards, space)) == len(cards):
            break
    return kept


def _rule_card(rule: Rule, header: str, detail: Detail) -> str:
    lines = [f"{header} WHEN: {one_line(rule.trigger, 400)}", one_line(rule.statement, 1500)]
    if detail >= Detail.RATIONALE and rule.rationale:
        lines.append(f"WHY: {one_line(rule.rationale)}")
    if detail >= Detail.EXAMPLES:
        examples = (("BAD", rule.bad_example), ("GOOD", rule.good_example))
        lines += (f"{name}:\n{example}" for name, example in examples if example)
    return "\n".join(lines)


def _header(memory: Memory, now: float) -> str:
    if memory.rule:
        facts = [memory.rule.severity]
    else:
        day = datetime.fromtimestamp(memory.created_at or 0, UTC).date()
        facts = [memory.kind, _ORIGINS.get(memory.origin, memory.origin), str(day)]
    if memory.project is None:
        facts.append("user-wide")
    if memory.author:
        facts.append(f"by {one_line(memory.author, 40)}")
    return one_line(f"[{memory.id}] ({', '.join([*facts, *memory.flags(now)])})")


def _rule(memory: Memory) -> Rule:
    return memory.rule or Rule("", memory.text)


def _section(
    label: str, detail: str, cards: list[str], memories: Sequence[Memory]
) -> RecallSection:
    if not cards:
        return RecallSection()
    ids = tuple(memory.id for memory in memories[: len(cards)])
    return RecallSection(fence(label, "\n".join(cards), detail), ids)
