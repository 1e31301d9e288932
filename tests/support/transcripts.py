"""Writes sessions as each agent does, where it does, under the test's throwaway HOME."""

import json
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

T0 = 1_767_607_200  # 2026-01-05T10:00:00Z
TALK = (
    "Why is the invoice export slow?",
    "It loads each customer separately.",
    "Batch those queries",
    "Done: it is one join now.",
)


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")


def timed(talk, start):
    """(whether the user speaks, the words, the time), a minute apart."""
    return [(number % 2 == 0, text, start + 60 * number) for number, text in enumerate(talk)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=2))
    return path


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def editor(name):
    settings = "Library/Application Support" if sys.platform == "darwin" else ".config"
    return Path.home() / settings / name / "User"


def claude_record(role, content, at=T0, session="s-claude", cwd="/src/shop", message=(), **fields):
    return {
        "type": role,
        "sessionId": session,
        "cwd": str(cwd),
        "timestamp": iso(at),
        "message": {"role": role, "content": content, **dict(message)},
        **fields,
    }


def claude(cwd, talk=TALK, session="s-claude", start=T0):
    reminder = {"type": "text", "text": "<system-reminder>\nINJECTED\n</system-reminder>"}
    records = [{"type": "file-history-snapshot", "snapshot": {}}]
    for is_user, text, at in timed(talk, start):
        said = {"type": "text", "text": text}
        role, content = ("user", [reminder, said]) if is_user else ("assistant", [said])
        records.append(claude_record(role, content, at, session, cwd, uuid=f"{session}-{at}"))
    return append(Path.home() / ".claude/projects/-src-shop" / f"{session}.jsonl", *records)


def codex_record(kind, payload, at=T0):
    return {"timestamp": iso(at), "type": kind, "payload": payload}


def codex_message(role, text, at=T0):
    part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    return codex_record("response_item", {"type": "message", "role": role, "content": [part]}, at)


def codex(cwd, talk=TALK, session="s-codex", start=T0):
    records = [
        codex_record("session_meta", {"id": session, "cwd": str(cwd)}, start),
        codex_message("developer", "INJECTED", start),
        codex_message("user", "# AGENTS.md instructions for /x\n\nAlways use INJECTED.", start),
    ]
    for is_user, text, at in timed(talk, start):
        records.append(codex_message("user" if is_user else "assistant", text, at))
        records.append(codex_record("event_msg", {"type": "user_message", "message": text}, at))
    return append(Path.home() / f".codex/sessions/2026/01/05/rollout-{session}.jsonl", *records)


def cline(cwd, talk=TALK, session="s-cline", start=T0):
    """The extension's format."""
    root = editor("Code") / "globalStorage" / "saoudrizwan.claude-dev"
    details = {"type": "text", "text": "<environment_details>\nINJECTED\n</environment_details>"}
    messages, shown = [], []
    for is_user, text, at in timed(talk, start):
        if is_user:
            asked = f"[attempt_completion] Result:\nSee this.\n<feedback>\n{text}\n</feedback>"
            said = {"type": "text", "text": asked if messages else f"<task>\n{text}\n</task>"}
            messages.append({"role": "user", "content": [said, details]})
            shown.append({"ts": at * 1000, "type": "say", "say": "api_req_started"})
        else:
            reply = f"<attempt_completion>\n<result>{text}</result>\n</attempt_completion>"
            content = f"<thinking>INJECTED</thinking>\n{reply}"
            messages.append({"role": "assistant", "content": content})
    write(root / "state/taskHistory.json", [{"id": session, "cwdOnTaskInitialization": str(cwd)}])
    write(root / "tasks" / session / "ui_messages.json", shown)
    return write(root / "tasks" / session / "api_conversation_history.json", messages)


def copilot(cwd, talk=TALK, session="s-copilot", start=T0):
    storage = editor("Code - Insiders") / "workspaceStorage" / "1f"
    write(storage / "workspace.json", {"folder": Path(cwd).as_uri()})
    records = [{"kind": 0, "v": {"sessionId": session, "requests": []}}]
    for number, (is_user, text, at) in enumerate(timed(talk, start)):
        if is_user:
            request = {"message": {"text": text}, "timestamp": at * 1000}
            records.append({"kind": 2, "k": ["requests"], "v": [request]})
        else:
            response = [{"kind": "progressMessage", "value": "INJECTED"}, {"value": text}]
            records.append({"kind": 2, "k": ["requests", number // 2, "response"], "v": response})
    return append(storage / "chatSessions" / f"{session}.jsonl", *records)


def put(path, table, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} (key TEXT UNIQUE, value BLOB)")
        values = [(k, v if isinstance(v, bytes) else json.dumps(v)) for k, v in rows.items()]
        db.executemany(f"REPLACE INTO {table} VALUES (?, ?)", values)
    return path


def cursor(cwd, talk=TALK, session="s-cursor", start=T0):
    storage = editor("Cursor") / "workspaceStorage" / session
    write(storage / "workspace.json", {"folder": Path(cwd).as_uri()})
    chats = {"composer.composerData": {"allComposers": [{"composerId": session}]}}
    put(storage / "state.vscdb", "ItemTable", chats)
    rows, headers = {}, []
    for is_user, text, at in timed(talk, start):
        headers.append({"bubbleId": f"b{at}", "type": 1 if is_user else 2})
        rows[f"bubbleId:{session}:b{at}"] = {"text": text, "createdAt": iso(at)}
    chat = {"createdAt": start * 1000, "fullConversationHeadersOnly": headers}
    rows[f"composerData:{session}"] = chat
    return put(editor("Cursor") / "globalStorage/state.vscdb", "cursorDiskKV", rows)


def gemini(cwd, talk=TALK, session="s-gemini", start=T0):
    folder = Path.home() / ".gemini/tmp/shop"
    context = [{"text": "<session_context>\nINJECTED\n</session_context>"}]
    records = [
        {"sessionId": session, "startTime": iso(start), "kind": "main"},
        {"id": "context", "timestamp": iso(start), "type": "user", "content": context},
    ]
    for is_user, text, at in timed(talk, start):
        message = {"id": str(at), "timestamp": iso(at), "type": "user" if is_user else "gemini"}
        records += [message | {"content": text[:3]}, message | {"content": [{"text": text}]}]
        records.append({"$set": {"lastUpdated": iso(at)}})
    path = append(folder / "chats" / f"session-{session}.jsonl", *records)
    (folder / ".project_root").write_text(str(cwd))
    return path


def opencode(cwd, talk=TALK, session="s-opencode", start=T0, parent=None):
    path = Path.home() / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            """PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS session (
                id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
            CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, data);
            CREATE TABLE IF NOT EXISTS part (
                id PRIMARY KEY, message_id, session_id, time_updated, data);"""
        )
        row = (session, parent, str(cwd), "New session - 2026", start * 1000, start * 1000)
        db.execute("INSERT OR IGNORE INTO session VALUES (?, ?, ?, ?, ?, ?)", row)
        for is_user, text, at in timed(talk, start):
            name, data = f"{session}{at}", json.dumps({"role": "user" if is_user else "assistant"})
            db.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (name, session, at * 1000, data))
            parts = [{"type": "text", "text": f'"{text}"' if is_user else text}, {"type": "tool"}]
            parts += [{"type": "text", "text": "INJECTED", "synthetic": True}] * is_user
            for number, part in enumerate(parts):
                row = (f"{name}-{number}", name, session, at, json.dumps(part))
                db.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?)", row)
    return path


WRITERS = {w.__name__: w for w in (claude, codex, cline, copilot, cursor, gemini, opencode)}
