"""JSON with comments and trailing commas, edited in place."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Keys = Sequence[str | int]

_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n]*|/\*.*?\*/)|"(?:[^"\\]|\\.)*"|[\w.+-]+|.""", re.DOTALL
)
_CLOSERS = {"{": "}", "[": "]"}


@dataclass
class _Node:
    value: Any
    start: int
    end: int
    lead: int = 0  # where its key starts, if it has one
    comma: int | None = None  # where the comma after it is
    children: dict[str | int, "_Node"] = field(default_factory=dict)


def load(text: str) -> Any:
    return _parse(text).value


def put(text: str, keys: Keys, value: object) -> str:
    """Set a value whose parent exists. An index one past the end appends."""
    text = text if next(_tokens(text))[0] else text + "{}\n"
    parent = _descend(_parse(text), keys[:-1])
    unit = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    newline = "\r\n" if "\r\n" in text else "\n"
    margin = newline + unit * len(keys)
    written = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", margin)
    if old := parent.children.get(keys[-1]):
        return text[: old.start] + written + text[old.end :]
    if isinstance(keys[-1], str):
        written = f"{json.dumps(keys[-1])}: {written}"
    if parent.children:
        at = max(child.end for child in parent.children.values())
        return f"{text[:at]},{margin}{written}{text[at:]}"
    at = parent.start + 1
    closing = margin.removesuffix(unit) if at + 1 == parent.end else ""
    return text[:at] + margin + written + closing + text[at:]


def remove(text: str, keys: Keys) -> str:
    parent = _descend(_parse(text), keys[:-1])
    node = parent.children[keys[-1]]
    earlier = [other.comma for other in parent.children.values() if other.end <= node.lead]
    comma = node.comma or max(filter(None, earlier), default=None)
    start = len(text[: node.lead].rstrip())
    if "//" in text[text.rfind("\n", 0, start) + 1 : start]:
        start = node.lead  # the line break may be what ends a comment
    cuts = [(start, node.end)] + ([(comma, comma + 1)] if comma else [])
    for begin, end in sorted(cuts, reverse=True):
        text = text[:begin] + text[end:]
    return text


def _descend(node: _Node, keys: Keys) -> _Node:
    for key in keys:
        node = node.children[key]
    return node


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    yield from ((m[0], m.start()) for m in _TOKEN.finditer(text) if not m["blank"])
    while True:
        yield "", len(text)


def _parse(text: str) -> _Node:
    tokens = _tokens(text)

    def expect(holds: bool, what: str, at: int) -> None:
        if not holds:
            raise json.JSONDecodeError(f"expected {what}", text, at)

    def read(token: str, at: int) -> _Node:
        if token not in _CLOSERS:
            try:
                return _Node(json.loads(token), at, at + len(token))
            except ValueError:
                raise json.JSONDecodeError("expected a value", text, at) from None
        closer, start = _CLOSERS[token], at
        children: dict[str | int, _Node] = {}
        token, at = next(tokens)
        while token != closer:
            key, lead = len(children), at
            if closer == "}":
                expect(token.startswith('"'), "a name in quotes", at)
                key = read(token, at).value
                expect(next(tokens)[0] == ":", "a colon", at + len(token))
                token, at = next(tokens)
            child = children[key] = read(token, at)
            child.lead = lead
            token, at = next(tokens)
            expect(token in (",", closer), f"a comma or {closer}", at)
            if token == ",":
                child.comma = at
                token, at = next(tokens)
        values = {key: child.value for key, child in children.items()}
        value = values if closer == "}" else list(values.values())
        return _Node(value, start, at + 1, children=children)

    token, at = next(tokens)
    root = read(token, at) if token else _Node({}, at, at)
    token, at = next(tokens)
    expect(not token, "the end of the file", at)
    return root
