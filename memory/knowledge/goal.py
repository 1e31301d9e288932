"""The project's goal as a checklist, in `.killick/goal.md`."""

import os
import re
from pathlib import Path

from killick_core.errors import KillickError, file_errors
from killick_core.local.files import read_text
from memory.documents.sources import is_foreign, is_output

UNSET = '- [ ] State the goal: `killick onboard --goal "…"`'

_CONTAINERS = frozenset({"src", "lib", "packages", "apps", "services", "crates", "internal", "pkg"})
_CLAUSE_BREAK = re.compile(r"[,;](?:\s+(?:and|with)\b)?(?!\d)| and | with ", re.IGNORECASE)
_CHECKBOX = re.compile(r"^\s*[-*+] \[[ xX]\] ")


def domains_of(root: Path) -> list[str]:
    """The project's top-level folders, looking through those that only hold others."""
    names: set[str] = set()
    for folder in _folders(root):
        inner = _folders(folder) if folder.name in _CONTAINERS else []
        names.update(found.name for found in inner or [folder])
    return sorted(names)


def checklist(goal: str, domains: list[str]) -> list[str]:
    goal = " ".join(goal.split())
    clauses = list(dict.fromkeys(filter(None, (c.strip(" .") for c in _CLAUSE_BREAK.split(goal)))))
    owners: dict[str, str] = {}
    for domain in domains:
        if clause := next((c for c in clauses if c not in owners and _names(c, domain)), None):
            owners[clause] = domain
    if len(owners) >= 2:
        return [f"- [ ] {owners[c]}: {c}" if c in owners else f"- [ ] {c}" for c in clauses]
    coverage = ["", f"Covers: {', '.join(domains)}"] if domains else []
    return [f"- [ ] {goal}", *coverage]


def write_goal(root: Path, goal: str) -> Path:
    """Add what the file lacks. Ticks, and anything else that people wrote there, stay."""
    path = root / ".killick" / "goal.md"
    if not Path(os.path.realpath(path)).is_relative_to(root):
        raise KillickError(f"{path} links out of the project, so it was not written")
    lines = read_text(path).rstrip().splitlines() if path.exists() else []
    if lines and not goal.strip():
        return path
    lines = [line for line in lines if line != UNSET] or ["# Goal"]
    have = {_gist(line) for line in lines}
    wanted = checklist(goal, domains_of(root)) if goal.strip() else [UNSET]
    missing = [line for line in wanted if not line or _gist(line) not in have]
    if any(missing):
        paragraphs = ("\n".join(part).strip() for part in (lines, missing))
        with file_errors("write", path):
            path.parent.mkdir(exist_ok=True)
            path.write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8", errors="replace")
    return path


def _folders(parent: Path) -> list[Path]:
    folders = (child for child in parent.iterdir() if child.is_dir())
    return [folder for folder in folders if not is_foreign(folder) and not is_output(folder)]


def _names(clause: str, domain: str) -> bool:
    words = re.split(r"[-_ ]+", domain.removesuffix("s"))
    pattern = rf"(?<!\w){'[-_ ]'.join(map(re.escape, words))}s?(?!\w)"
    return bool(re.search(pattern, clause, re.IGNORECASE))


def _gist(line: str) -> str:
    return _CHECKBOX.sub("", line).strip().casefold()
