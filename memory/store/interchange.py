"""Memories as JSON: what `list --json` and `export` write, and what `import` reads."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from killick_core.errors import KillickError
from killick_core.model.lifecycle import State, state_of
from killick_core.settings.memory import LifecycleSettings
from memory.store.memories import MemoryStore, clean
from memory.store.records import FADING_KINDS, KINDS, SEVERITIES, Memory, Origin, Rule

Json = dict[str, Any]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]

LONGEST_ID = 200
_LEGACY_ORIGINS = {"user_turn": Origin.STATED, "manual": Origin.ADDED}
_LEARNED = (Origin.STATED, Origin.ACCEPTED, Origin.DERIVED)
_ALIASES = {"violation": "bad_example", "pass_example": "good_example", "touch_count": "touches"}


@dataclass
class _Row:
    """The fields that an import understands. Others are ignored."""

    text: str = ""
    id: str | int = ""
    kind: str = ""
    created_at: str | float | None = None
    origin: str = ""
    lasting: bool = True
    tags: list[str] | str = ""
    thread: str | None = None
    author: str = ""
    reviewed: bool = True
    unvetted: bool | None = None  # earlier releases did not write it
    deliberate: bool = False
    verified_at: str | float | None = None
    superseded_by: str | int | None = None
    pinned: bool = False
    helpful: Count = 0
    unhelpful: Count = 0
    touches: Count = 0
    state: str = ""
    relevance: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    trigger: str = ""
    statement: str = ""
    severity: str = "medium"
    mandatory: bool = False
    rationale: str = ""
    bad_example: str = ""
    good_example: str = ""


def as_json(memory: Memory) -> Json:
    return {
        "id": memory.id,
        "text": memory.text,
        "kind": memory.kind,
        "scope": _scope(memory),
        "state": memory.state,
        "relevance": max(round(memory.relevance, 4), 0.0001),
        "created_at": _written(memory.created_at),
        "verified_at": _written(memory.verified_at),
        **{
            name: getattr(memory, name)
            for name in (
                *("origin", "session", "agent", "author", "tags", "lasting", "pinned"),
                *("reviewed", "deliberate", "superseded_by", "touches", "helpful", "unhelpful"),
                "unvetted",
            )
        },
        **(asdict(memory.rule) if memory.rule else {}),
    }


def parse(text: str, name: str, project: str | None, rules: LifecycleSettings) -> list[Memory]:
    """Every memory in a file, or an error that names the first broken row."""
    memories: list[Memory] = []
    places: dict[str, tuple[str, Memory]] = {}
    for place, row in _rows(text, name):
        try:
            memory = _memory(row, project, rules)
        except ValueError as error:  # msgspec's too
            raise _broken(name, place, str(error).replace("`$.", "`")) from None
        if memory is None:
            continue
        first, same = places.setdefault(memory.id, (place, memory))
        if memory.id and same != memory:
            raise _broken(name, place, f"the id {memory.id!r} is taken by {first}")
        if not memory.id or same is memory:
            memories.append(memory)
    return memories


def store_imported(store: MemoryStore, project: str | None, memories: list[Memory]) -> int:
    """A row replaces the memory of its id. One without an id is skipped if its text is known."""
    with store.database.transaction():
        sql = "SELECT text FROM memories WHERE scope = ?"
        texts = {row[0] for row in store.database.query(sql, (project or "",))}
        new = []
        for memory in memories:
            if not memory.id:
                if (text := clean(memory.text)) in texts:
                    continue
                texts.add(text)
            new.append(memory)
        return len(store.put(new))


def json_lines(text: str, name: str) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.strip().lstrip("\ufeff"):  # files that were joined keep their marks
            try:
                yield f"line {number}", json.loads(line, strict=False)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "too large or too deep")
                raise _broken(name, f"line {number}", f"not valid JSON ({reason})") from None


def _rows(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """JSON Lines, or one document: an array, bare or as the `entries` of an object."""
    opening = text.lstrip().partition("\n")[0].strip()
    try:
        document = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and (opening == "{" or opening[:1] == "["):
            raise _broken(name, f"line {error.lineno}", f"not valid JSON ({error.msg})") from None
        document = None
    if isinstance(document, dict) and "entries" in document:
        if document.get("schema_version", 1) != 1:
            raise _broken(name, "schema_version", "only version 1 can be read")
        document = document["entries"] or []
    if isinstance(document, list):
        return ((f"entry {number}", row) for number, row in enumerate(document, 1))
    if isinstance(document, dict) and "\n" in text.strip():
        return iter([("entry 1", document)])
    return json_lines(text, name)


def _memory(given: Any, project: str | None, rules: LifecycleSettings) -> Memory | None:
    if not isinstance(given, dict):
        raise ValueError('expected an object such as {"id": "1", "text": "…"}')
    named = {key.strip().lower(): value for key, value in given.items() if value is not None}
    fields = {_ALIASES.get(key, key): value for key, value in named.items()}
    if "fact" in fields and "text" not in fields:
        fields = _from_legacy(fields)
        if not fields["text"].strip():
            return None
    row = msgspec.convert(fields, _Row, strict=False)
    rule = _rule(row)
    text = row.text.strip() or (f"{rule.trigger}\n{rule.statement}" if rule else "")
    if not text:
        raise ValueError("`text` is missing or empty")
    tags = row.tags.split(",") if isinstance(row.tags, str) else row.tags
    memory = Memory(
        text,
        project,
        "rule" if rule else _name(row.kind, "kind").lower() or "note",
        id=_name(row.id, "id"),
        origin=Origin(row.origin) if row.origin in list(Origin) else Origin.IMPORTED,
        created_at=_time(row.created_at, "created_at"),
        verified_at=_time(row.verified_at, "verified_at"),
        tags=tuple(filter(None, (_name(tag, "tags") for tag in tags))),
        rule=rule,
        unvetted=row.origin in _LEARNED if row.unvetted is None else row.unvetted,
        thread=_thread(row),
        author=_name(row.author, "author"),
        superseded_by=_name(row.superseded_by or "", "superseded_by") or None,
        relevance=row.relevance or 1.0,
        state=State.FRESH if row.state == "fresh" else state_of(row.relevance or 1.0, rules),
    )
    plain = ("lasting", "reviewed", "deliberate", "pinned", "helpful", "unhelpful", "touches")
    return replace(memory, **{name: getattr(row, name) for name in plain})


def _from_legacy(entry: Json) -> Json:
    """An entry of `global_memory.json` or `session_memory.json`."""
    fact, native = entry["fact"], entry.get("native_fact") or ""
    if not isinstance(fact, str) or not isinstance(native, str):
        raise ValueError("`fact` and `native_fact` should be strings")
    category = str(entry.get("category")).strip().lower()
    kind = category if category in KINDS else "decision"
    origin = _LEGACY_ORIGINS.get(str(entry.get("source")), Origin.DERIVED)
    return entry | {
        "text": f"{fact} ({native})" if fact.strip() and native not in ("", fact) else fact,
        "kind": kind,
        "origin": origin.value,
        "lasting": kind not in FADING_KINDS,
        "created_at": entry.get("created_at") or entry.get("source_time"),
        "thread": "",
        "state": "",
    }


def _rule(row: _Row) -> Rule | None:
    statement = row.statement.strip() or row.text.strip()
    if not statement or not (row.trigger.strip() or row.statement.strip() or row.mandatory):
        return None
    if (severity := row.severity.strip().lower() or "medium") not in SEVERITIES:
        raise ValueError(f"`severity` should be one of {', '.join(SEVERITIES)}")
    prose = (row.rationale, row.bad_example, row.good_example)
    return Rule(row.trigger.strip() or "Always.", statement, severity, row.mandatory, *prose)


def _thread(row: _Row) -> str:
    """Rows that were written at the very same time came from one conversation."""
    if row.thread is not None:
        return _name(row.thread, "thread")
    has_time_of_day = ":" in str(row.created_at) or isinstance(row.created_at, float)
    return str(row.created_at) if has_time_of_day else ""


def _name(value: str | int, field: str) -> str:
    name = str(value).strip()
    if len(name) > LONGEST_ID or not name.replace("\xa0", " ").isprintable():
        raise ValueError(f"`{field}` should be one line of at most {LONGEST_ID} characters")
    return name


def _time(value: str | float | None, field: str) -> float | None:
    """ISO 8601, in UTC if it names no zone, or seconds since 1970."""
    if value is None or value == "":
        return None
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value.strip())
        else:
            moment = datetime.fromtimestamp(value, UTC)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"`{field}` should be a time such as 2026-01-05T10:00:00Z") from None
    return seconds if seconds >= 0 else None  # Go writes year 1 for a time that was never set


def _written(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def _scope(memory: Memory) -> str:
    return "session" if memory.session_only else "project" if memory.project else "user"


def _broken(name: str, place: str, reason: str) -> KillickError:
    return KillickError(f"{name}, {place}: {reason}. Nothing was changed.")
