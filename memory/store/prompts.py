"""The latest prompts that the proxy saw typed, by which a quotation is checked."""

from dataclasses import astuple, dataclass, replace

from memory.store.memories import MemoryStore, clean

KEPT_SECONDS = 86400
LONGEST = 8000  # characters

_ROW = "prompts WHERE (scope, session, agent, at, place, text) = (?, ?, ?, ?, ?, ?)"


@dataclass(frozen=True)
class TypedPrompt:
    project: str
    session: str
    agent: str
    at: float
    place: bytes  # the same for two prompts that follow the same history; empty for a first one
    text: str


def keep(store: MemoryStore, prompt: TypedPrompt) -> TypedPrompt:
    """Returns it as it is stored."""
    prompt = replace(prompt, text=clean(prompt.text[:LONGEST]))
    with store.database.transaction() as connection:
        trim(store, prompt.at)
        if not connection.execute(f"SELECT 1 FROM {_ROW}", astuple(prompt)).fetchone():
            connection.execute("INSERT INTO prompts VALUES (?, ?, ?, ?, ?, ?)", astuple(prompt))
    return prompt


def trim(store: MemoryStore, now: float) -> None:
    store.database.query("DELETE FROM prompts WHERE at < ?", (now - KEPT_SECONDS,))


def recent(store: MemoryStore, project: str, session: str | None = None) -> list[TypedPrompt]:
    """Oldest first."""
    sql = "SELECT * FROM prompts WHERE scope = ? AND session = ifnull(?, session) ORDER BY rowid"
    return [TypedPrompt(*row) for row in store.database.query(sql, (project, session))]


def drop(store: MemoryStore, prompt: TypedPrompt) -> None:
    store.database.query(f"DELETE FROM {_ROW}", astuple(prompt))
