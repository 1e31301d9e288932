"""Which files usually change together, from git's history."""

import os
import re
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from memory.knowledge.git import git

COMMITS_OF_FILE = 200
COMMITS_OF_PROJECT = 10_000
MAX_FILES = 20  # a larger commit is a sweep, and says nothing of any one pair
MIN_SUPPORT = 2
MIN_SHARE = 0.4
MAX_COMPANIONS = 3

_GENERATED = re.compile(
    r"(^|/)(dist|vendor|node_modules|generated|__generated__|__snapshots__)/"
    r"|(^|/)(go\.sum|npm-shrinkwrap\.json|Package\.resolved)$"
    r"|[.-]lock(b|file|\.json|\.yaml|\.hcl)?$"
    r"|\.(min\.(js|css)|map|snap|pb\.(go|cc|h)|g\.dart)$|_pb2(_grpc)?\.pyi?$|[._]generated\."
)
_LOG = ("log", "-z", "--format=%x01", "--name-only", "--no-merges", "--no-renames", "--no-color")


@dataclass(frozen=True)
class Companion:
    path: str
    together: int
    commits: int


class CommitLog:
    """The files of each commit, newest first."""

    def __init__(self, root: Path, log: str = "") -> None:
        self._root = root
        self._commits = defaultdict[str, list[tuple[str, ...]]](list)
        for entry in log.split("\x01\0"):
            # What follows the last NUL is empty, or a name that the time limit cut short.
            files = tuple(map(sys.intern, entry.removeprefix("\n").split("\0")[:-1]))
            for path in files:
                if len(self._commits[path]) < COMMITS_OF_FILE:
                    self._commits[path].append(files if len(files) <= MAX_FILES else ())

    @classmethod
    def of_file(cls, root: Path, path: str, seconds: float) -> "CommitLog":
        log = ("-c", "log.follow=false", *_LOG, f"-{COMMITS_OF_FILE}", "--full-diff", "--", path)
        return cls(root, git(root, *log, seconds=seconds))

    @classmethod
    def of_project(cls, root: Path) -> "CommitLog":
        return cls(root, git(root, *_LOG, f"-{COMMITS_OF_PROJECT}"))

    def companions(self, path: str) -> list[Companion]:
        commits = [files for files in self._commits.get(path, ()) if files]
        support = Counter(other for files in commits for other in files if other != path)
        usual = sorted(
            (-count, other)
            for other, count in support.items()
            if count >= MIN_SUPPORT
            and count / len(commits) >= MIN_SHARE
            and not _GENERATED.search(other)
            and os.path.lexists(self._root / other)
        )
        return [Companion(other, -count, len(commits)) for count, other in usual[:MAX_COMPANIONS]]
