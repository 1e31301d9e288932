"""TOML, edited one statement at a time.

Given a whole document, tomlkit may write a header amid dotted keys, which gives it the keys that
follow, and it deletes the comments after a table along with the table.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from killick.launch.config_edits.jsonc import Keys

_Path = tuple[str | int, ...]
_KEY = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^=])+""")


@dataclass(frozen=True)
class _Statement:
    """A header, a key with its value, or a line that has neither."""

    text: str
    table: _Path  # that it is in, or opens
    path: _Path = ()  # what it defines

    @property
    def is_header(self) -> bool:
        return self.text.lstrip().startswith("[")


def edit(text: str, keys: Keys, value: Any = None) -> str:
    """Set a value whose parent exists, or with None remove one. Lines must end with LF."""
    keys, statements = tuple(keys), list(_statements(text))
    lines = [statement.text for statement in statements]
    own = [n for n, statement in enumerate(statements) if _begins(statement.path, keys)]
    for n, statement in enumerate(statements):
        if statement.path and not statement.is_header and _begins(keys, statement.path):
            if keys == statement.path and (value is None or isinstance(value, dict)):
                break
            lines[n] = _edit_within(statement.text, keys[len(statement.table) :], value)
            return "".join(lines)
    for n in own:
        lines[n] = ""
    if value is None:
        if own and own[0] and statements[own[0]].is_header and not lines[own[0] - 1].strip():
            lines[own[0] - 1] = ""  # the gap that set it apart
    elif own and not statements[own[0]].is_header:
        lines[own[0]] = _pair(keys[len(statements[own[0]].table) :], value)
    elif isinstance(value, dict):
        written = _table(keys, value)
        if not own:
            return _ended(text) + "\n" * bool(text) + written
        lines[own[0]] = written
    else:
        at, table = _place_for(keys, statements)
        return _ended("".join(lines[:at])) + _pair(keys[len(table) :], value) + "".join(lines[at:])
    return "".join(lines)


def inline(value: object) -> str:
    import tomlkit

    holder = tomlkit.array()  # in which tables are written on one line
    holder.append(value)
    return holder.as_string()[1:-1]


def _statements(text: str) -> Iterator[_Statement]:
    table: _Path = ()
    lengths = Counter[_Path]()  # of the arrays of tables
    pending = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        pending += line
        try:
            defined = tomllib.loads(pending)
        except tomllib.TOMLDecodeError:
            continue  # the value goes on
        if pending.lstrip().startswith("["):
            table = ()
            *parents, last = _names(defined)
            for name in parents:
                table += (name,)
                table += (lengths[table] - 1,) if table in lengths else ()
            table += (last,)
            if pending.lstrip().startswith("[["):
                lengths[table] += 1
                table += (lengths[table] - 1,)
            yield _Statement(pending, table, table)
        elif defined and (key := _KEY.match(pending)):
            yield _Statement(pending, table, (*table, *_names(tomllib.loads(f"{key[0]}=0"))))
        else:
            yield _Statement(pending, table)
        pending = ""


def _names(nested: Any) -> Iterator[str]:
    while isinstance(nested, dict) and nested:
        [(name, nested)] = nested.items()
        yield name


def _begins(path: _Path, start: _Path) -> bool:
    return path[: len(start)] == start


def _edit_within(statement: str, keys: _Path, value: Any) -> str:
    import tomlkit

    document = tomlkit.parse(statement)
    parent: Any = reduce(getitem, keys[:-1], document)  # type: ignore[arg-type]
    if value is None:
        del parent[keys[-1]]
    elif keys[-1] == len(parent):
        parent.append(tomlkit.value(inline(value)))
    else:
        parent[keys[-1]] = tomlkit.value(inline(value))
    return tomlkit.dumps(document)


def _place_for(keys: _Path, statements: list[_Statement]) -> tuple[int, _Path]:
    """Where a new key goes: after the last statement of the innermost table that can hold it."""
    places = [(n + 1, s.table) for n, s in enumerate(statements) if s.path]
    holders = (place for place in places if _begins(keys, place[1]))
    return max(holders, key=lambda place: (len(place[1]), place[0]), default=(0, ()))


def _table(keys: _Path, table: dict[str, Any]) -> str:
    inner = {name: value for name, value in table.items() if isinstance(value, dict)}
    pairs = [_pair((name,), value) for name, value in table.items() if name not in inner]
    header = f"[[{_dotted(keys)}]]" if isinstance(keys[-1], int) else f"[{_dotted(keys)}]"
    own = [f"{header}\n{''.join(pairs)}"] if pairs or not inner else []
    return "".join(own + [_table((*keys, name), value) for name, value in inner.items()])


def _pair(keys: _Path, value: Any) -> str:
    return f"{_dotted(keys)} = {inline(value)}\n"


def _dotted(keys: _Path) -> str:
    import tomlkit

    return tomlkit.key([key for key in keys if isinstance(key, str)]).as_string()


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else text + "\n"
