"""The Markdown files under a project's `.killick/knowledge/`. Their content is not trusted."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

import yaml

from killick_core.errors import KillickError, file_errors
from killick_core.fence import one_line
from killick_core.local.files import read_text, valid_text
from killick_core.local.project import Project
from killick_core.redact import redact
from memory.capture.readers.records import moment

LARGEST_BYTES = 1 << 20
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_CONFLICT_START = re.compile(r"(?<![^\r\n])(?=<<<<<<< )")
RULE_FIELDS = ("trigger", "statement", "severity", "rationale", "bad_example", "good_example")


@dataclass(frozen=True)
class SharedItem:
    category: str  # a kind of memory, or `session`
    text: str
    author: str
    created_at: float
    agent: str = ""
    tags: tuple[str, ...] = ()
    details: Mapping[str, str] = field(default_factory=dict)  # a session's title, a rule's fields

    @property
    def id(self) -> str:
        """Of the content, never as a file states it: an approval must not outlive an edit."""
        content = [self.text, *(self.details.get(name, "") for name in RULE_FIELDS)]
        plain = "\0".join(" ".join(piece.split()) for piece in content)
        return f"s-{hashlib.sha256(plain.encode()).hexdigest()[:16]}"

    def redacted(self) -> "SharedItem":
        details = {name: redact(value) for name, value in self.details.items()}
        return replace(self, text=redact(self.text), details=details)

    @property
    def title(self) -> str:
        return one_line(self.details.get("title") or self.text, 80)


class SharedFolder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder = project.root / ".killick" / "knowledge"

    def read(self) -> tuple[dict[Path, SharedItem], list[str]]:
        """The items, and what is wrong with each file that is not one."""
        items, problems = {}, []
        for path in sorted(self.folder.glob("*/*.md")):
            try:
                items[path] = _parse(self._inside(path))
            except KillickError as error:
                problems.append(str(error))
        return items, problems

    def changed_since(self, moment: float) -> list[Path]:
        return [path for path in self.folder.glob("*/*.md") if path.lstat().st_mtime > moment]

    def path_for(self, item: SharedItem) -> Path:
        slug = "-".join(re.findall(r"[^\W_]+", item.title.lower()))[:40].rstrip("-")
        # The id keeps two people's files from ever colliding in a merge.
        name = f"{_iso(item.created_at)[:10]}_{slug}-{item.id[2:8]}.md"
        return self.folder / item.category / name

    def check(self, item: SharedItem, name: str) -> None:
        """A file that `read` refuses would fail every later `share` and `sync`."""
        if len(self._render(item).encode(errors="replace")) > LARGEST_BYTES:
            raise KillickError(f"{name} is not shared: its file would be larger than 1 MiB")

    def add(self, item: SharedItem) -> Path:
        return self._write(self.path_for(item), self._render(item))

    def _render(self, item: SharedItem) -> str:
        head = {
            "id": item.id,
            "category": item.category,
            "project": self._project.name,
            "agent": item.agent,
            "author": item.author,
            "created_at": _iso(item.created_at),
            "shared_at": _iso(datetime.now(UTC).timestamp()),
            "tags": list(item.tags),
            **item.details,
        }
        front = yaml.safe_dump(head, sort_keys=False, allow_unicode=True)
        text = _CONFLICT_START.sub(" ", item.text)  # a quoted conflict is not this file's own
        return f"---\n{front}---\n\n{text}\n"

    def remove(self, path: Path) -> None:
        with file_errors("remove", path):
            self._inside(path).unlink()

    def write_index(self, items: Iterable[tuple[Path, SharedItem]]) -> None:
        lines = [
            f"- {item.category}: [{_escaped(item.title)}](<{path.parent.name}/{path.name}>)"
            f" ({_escaped(item.author)})"
            for path, item in sorted(items, key=lambda pair: pair[0])
        ]
        head = "# Shared knowledge\n\nWritten by `killick share`. Import it with `killick sync`.\n"
        self._write(self.folder / "index.md", "\n".join([head, *lines, ""]))
        self._write(self.folder / ".gitattributes", "index.md merge=union\n")

    def _write(self, path: Path, text: str) -> Path:
        with file_errors("write", path):
            self._inside(path).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="replace"))
        return path

    def _inside(self, path: Path) -> Path:
        """A repository's links could point at any file of the user's."""
        steps = [path, *path.parents][: len(path.relative_to(self._project.root).parts)]
        if link := next((step for step in steps if step.is_symlink()), None):
            raise KillickError(f"{link} is a symbolic link, which shared knowledge may not use")
        return path


def _parse(path: Path) -> SharedItem:
    if path.stat().st_size > LARGEST_BYTES:
        raise KillickError(f"{path} is larger than 1 MiB. Shorten it or delete it.")
    if not (found := _FRONT_MATTER.match(read_text(path))):
        raise KillickError(f"{path} has no front matter between two lines of ---")
    try:
        head = yaml.load(found[1], yaml.BaseLoader) or {}  # which makes every value a string
    except (yaml.YAMLError, RecursionError) as error:
        raise KillickError(
            f"{path}: its front matter is not YAML: {one_line(str(error))}"
        ) from error
    text = found[2].strip()
    if not isinstance(head, dict) or not text:
        raise KillickError(f"{path} needs `name: value` front matter, and text after it")
    if {"<<<<<<< ", "=======", ">>>>>>> "} <= {line[:8] for line in found[2].split("\n")}:
        raise KillickError(f"{path} holds an unresolved merge conflict")
    fields = {k: valid_text(v) for k, v in head.items() if isinstance(v, str)}
    tags = head.get("tags") if isinstance(head.get("tags"), list) else []
    return SharedItem(
        fields.get("category") or path.parent.name,
        text,
        one_line(fields.get("author", ""), 80) or "unknown",
        moment(fields.get("created_at") or fields.get("shared_at")) or path.stat().st_mtime,
        one_line(fields.get("agent", ""), 20),
        tuple(one_line(tag, 40) for tag in tags or () if isinstance(tag, str)),
        {name: fields[name] for name in ("title", *RULE_FIELDS) if name in fields},
    )


def _iso(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _escaped(text: str) -> str:
    return re.sub(r"[\\\[\]<>`*_]", r"\\\g<0>", text)
