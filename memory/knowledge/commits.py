"""Tying a commit to the memories that it carries out."""

import re
import time

from killick_core.local.project import Project
from memory.knowledge.causes import candidates, terms_of
from memory.knowledge.companions import MAX_FILES
from memory.knowledge.git import git
from memory.knowledge.links import Commit, Links
from memory.store.memories import MemoryStore, clean

RECENT_SECONDS = 24 * 3600

_ID = re.compile(r"\b\w++(?:-\w+)+")  # a plain word or number could match an id by accident


def note_commit(project: Project, links: Links, memories: MemoryStore) -> None:
    """Record the commit just made. It is tied to the memories it cites or evidently follows."""
    described = git(project.root, "log", "-1", "--format=%H%x00%at%x00%s%x00%B")
    if not described:
        return
    commit_hash, authored_at, subject, message = described.split("\0", 3)
    commit = Commit(commit_hash, clean(subject), int(authored_at))
    show = ("show", "--format=", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
    paths = git(project.root, *show, "--name-only", "-z").split("\0")[:-1]
    # A shared memory's file repeats its words, and is no change that the memory caused.
    paths = [path for path in paths if not path.startswith(".killick/")]
    earlier = [
        line.split() for line in git(project.root, "log", "-99", "--format=%H %ct").splitlines()
    ]
    links.follow_rewrite(commit, paths, {found for found, _ in earlier})

    cited = memories.find(project.id, _ID.findall(message))
    since = (int(earlier[1][1]) if earlier[1:] else time.time()) - RECENT_SECONDS
    recent = [
        candidate
        for candidate in candidates(memories, project.id)
        if candidate.memory.kind == "decision" and (candidate.memory.created_at or 0) >= since
    ]
    causes = {path: list(cited) for path in paths}
    for path in paths if recent and len(paths) <= MAX_FILES else ():
        diff = git(project.root, *show, "--unified=0", "--", path)
        added = "\n".join(line for line in diff.splitlines() if line.startswith("+"))
        change = terms_of(f"{message}\n{added}")
        causes[path] += (c.memory.id for c in recent if c.bears_on(path, change))
    links.add_commit(commit, causes, time.time())
