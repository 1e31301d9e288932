"""Secrets whose name is set apart from them: above, in a field of its own, or over a column."""

import re
from collections.abc import Iterator
from itertools import chain, repeat

from killick_core.redact.values import (
    NAME,
    QUOTED,
    Patterns,
    Span,
    is_placeholder,
    is_prose,
    is_secret_called,
    looks_random,
    unquoted,
)

_LABEL = r"(?P<label>[\w./:-]{1,80})"
_BETWEEN_FIELDS = r"""[\s,;{"'\\>+-]|\d{1,5}[→\t:]|\b(?:type|sensitive|description) *[:=].{0,99}"""
_PAIRS = Patterns(
    {
        # Kubernetes, ECS, CloudFormation, XML attributes, and a Terraform variable's default
        "value|default": rf"""(?i)(?:name|key|variable)\\?["']?[ :=]{{1,3}}\\?["']?{_LABEL}"""
        rf"""(?>{_BETWEEN_FIELDS}){{1,90}}+(?:parameter)?(?:value|default)\\?["']? *[:= ] *"""
        rf"""(?P<secret>{QUOTED}|[^\s"',}}]+)""",
        "</": rf"""<(?:\w+ (?:name|key)="|key>)?{_LABEL}(?:"?>|</key>\s*<string>)"""
        r"(?P<secret>[^\s<]+)</",
    }
)
# A word alone on the line after a colon, and what must come before that colon to make it a secret.
_BELOW = Patterns(
    {
        ":": r"(?m):(?:\**| [|>]-?)\s{0,20}\n(?:```\w*\s{1,20})?[ \t]*+"
        r"(?P<secret>[^\s(]*[^\s:,;.])\.?[ \t\r]*$"
    }
)
_ABOVE = (
    rf"(?i)(?P<name>{NAME}|\bkey)(?: (?:for|of)(?: [\w.-]+){{1,4}}?)?(?P<told> is)?[*`]{{0,2}}$"
)
_TABLES = Patterns(
    {
        " | ": r"(?m)^(?:(?:[^\n|]{0,200}+(?P<bar>\|)){1,12}[^\n|]{0,200}+$\n?(?:[-+]+\n)?)+",
        ",": r"(?m)^\w[\w -]{0,30}+(?:,\w[\w -]{0,30}+){1,12}\r?\n(?:.{0,200},.{0,200}$\n?)+",
    }
)
_INSERTS = Patterns(
    {
        "insert into": r"(?i)\binsert into \S+ ?\((?P<names>[^()]{1,500})\)"
        r"\s*values\s*\((?P<row>.{1,2000})"
    }
)


def find(text: str, lower: str) -> Iterator[Span]:
    for pair in _PAIRS.matches(text, lower):
        if is_secret_called(pair["label"], unquoted(pair["secret"])):
            yield pair.span("secret")
    yield from (m.span("secret") for m in _BELOW.matches(text, lower) if _is_secret_below(m))
    for insert in _INSERTS.matches(text, lower):
        values = re.compile(r"'[^']*'|\w+\([^()]*\)|[^\s,()]+").finditer(text, *insert.span("row"))
        for name, value in zip(re.findall(r"\w+", insert["names"]), values, strict=False):
            if value[0].startswith("'") and is_secret_called(name, unquoted(value[0])):
                yield value.span()
    if any(sign in lower for sign in ("pass", "secret", "token", "key")):
        for table in _TABLES.matches(text, lower):
            yield from _in_table(table[0], table.start(), table.groupdict().get("bar", ","))


def _is_secret_below(match: re.Match[str]) -> bool:
    label = re.search(_ABOVE, match.string[max(0, match.start() - 80) : match.start()])
    value = unquoted(match["secret"])
    if not label or is_placeholder(value) or "=" in value.rstrip("="):
        return False
    is_stated_password = label["told"] and label["name"].lower().startswith("p")
    return looks_random(value) or bool(is_stated_password and not is_prose(value))


def _in_table(table: str, at: int, separator: str) -> Iterator[Span]:
    """Cells under a secret's name, or to the right of one. `at` is where the table starts."""
    headings: list[str] = []
    for row in table.split("\n"):
        values: list[str] = []
        for cell, heading in zip(row.split(separator), chain(headings, repeat("")), strict=False):
            value = cell.strip(' \r`*":-')
            labels = [heading, *values] if looks_random(value) else [heading]
            if any(is_secret_called(label, value) for label in labels):
                yield at + cell.index(value), at + cell.index(value) + len(value)
            values.append(value)
            at += len(cell) + 1
        headings = headings or values
