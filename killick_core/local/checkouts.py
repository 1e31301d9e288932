"""The repositories that Killick has met, so that a project outlives its folder's name.

A project's id is the path at which it was first seen. The checkout that owns an id keeps it when
it is renamed. Another clone joins it for as long as both have the same remote, so clones of a
template part as soon as one of them gets a remote of its own.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from killick_core.errors import KillickError
from killick_core.local.home import private_folder, write_private
from killick_core.local.repository import fingerprint, remote_of

MOST_WORKTREES = 200
LOCK_SECONDS = 2


class Checkout(NamedTuple):
    path: str
    project: str
    fingerprint: str = ""
    remote: str = ""
    owner: bool = True
    worktrees: list[str] = []  # noqa: RUF012 (never changed in place)

    def is_there(self) -> bool:
        return bool(self.fingerprint) and fingerprint(Path(self.path)) == self.fingerprint

    def current_remote(self) -> str:
        return remote_of(Path(self.path)) if self.is_there() else self.remote


class Checkouts:
    def __init__(self, home: Path) -> None:
        self._file = home / "projects.json"
        self._known = self._read()

    def project_of(self, main: Path, checkout: Path) -> str:
        """For a repository that exists. `checkout` is `main`, or one of its worktrees."""
        seen = Checkout(str(main), "", fingerprint(main), remote_of(main))
        if not seen.fingerprint:  # such as a worktree whose repository has been moved
            return self._by_place([checkout]) or seen.path
        placed = self._placed(seen, checkout)
        if placed not in self._known or not self._file.exists():
            with self._changing():
                placed = self._placed(seen, checkout)
                self._keep(placed)
        return placed.project

    def project_of_missing(self, directory: Path, remote: str) -> str | None:
        """For a folder that is gone, by the remote that a transcript names, or by where it was."""
        if remote and (owner := self._owner_of(remote)):
            return owner.project
        if found := self._by_place(filterfalse(os.path.isdir, (directory, *directory.parents))):
            return found
        if remote:  # so that a clone which is seen later finds what this session taught
            with self._changing():
                self._keep(Checkout(str(directory), str(directory), remote=remote))
        return None

    def path_of(self, project: str) -> str:
        """Where the project was last seen."""
        return next((c.path for c in self._known if c.owner and c.project == project), project)

    def _by_place(self, folders: Iterable[Path]) -> str | None:
        places = {Path(p): c.project for c in self._known for p in (c.path, *c.worktrees)}
        return next((places[folder] for folder in folders if folder in places), None)

    def _placed(self, seen: Checkout, checkout: Path) -> Checkout:
        before = self._earlier_sighting(seen)
        worktrees = before.worktrees if before else []
        if str(checkout) not in (seen.path, *worktrees):
            worktrees = [*worktrees[1 - MOST_WORKTREES :], str(checkout)]
        seen = seen._replace(worktrees=worktrees)
        if before and before.owner:
            return seen._replace(project=before.project)
        if seen.remote and (owner := self._owner_of(seen.remote)):
            return seen._replace(project=owner.project, owner=not owner.is_there())
        taken = {known.project for known in self._known}
        names = (f"{seen.path} ({n})" if n > 1 else seen.path for n in count(1))
        return seen._replace(project=next(name for name in names if name not in taken))

    def _earlier_sighting(self, seen: Checkout) -> Checkout | None:
        if same := next((c for c in self._known if c.fingerprint == seen.fingerprint), None):
            return same
        # Cloned again into the same folder, unless the first repository has only made room.
        for known in (c for c in self._known if c.path == seen.path):
            is_other = known.remote and seen.remote and known.remote != seen.remote
            if not is_other and not _has_moved_aside(known):
                return known
        return None

    def _owner_of(self, remote: str) -> Checkout | None:
        # A remote may have changed since the last visit, so the recorded one only sets the order.
        owners = sorted((c for c in self._known if c.owner), key=lambda c: c.remote != remote)
        return next((owner for owner in owners if owner.current_remote() == remote), None)

    def _keep(self, placed: Checkout) -> None:
        def is_replaced(known: Checkout) -> bool:
            is_same = bool(known.fingerprint) and known.fingerprint == placed.fingerprint
            return is_same or (known.path, known.project) == (placed.path, placed.project)

        taken_over = placed.project if placed.owner else None
        others = (known for known in self._known if not is_replaced(known))
        self._known = [c._replace(owner=c.owner and c.project != taken_over) for c in others]
        self._known.append(placed)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """If the disk refuses, the answer stands, and is worked out again next time."""
        from filelock import FileLock

        lock = FileLock(self._file.with_suffix(".lock"), timeout=LOCK_SECONDS, mode=0o600)
        with suppress(OSError, KillickError):
            private_folder(self._file.parent)
            lock.acquire()
        try:
            self._known = self._read()
            yield
            with suppress(OSError, KillickError):
                write_private(self._file, json.dumps([c._asdict() for c in self._known]).encode())
        finally:
            lock.release()

    def _read(self) -> list[Checkout]:
        try:
            rows: list[dict[str, Any]] = json.loads(self._file.read_bytes())
            return [Checkout(**row) for row in rows]
        except OSError:
            from killick_core.local.earlier_projects import stored_projects

            return [
                Checkout(path, path, mark, remote_of(Path(path)))
                for path in stored_projects(self._file.parent)
                if (mark := fingerprint(Path(path)))
            ]
        except (ValueError, TypeError) as error:
            raise KillickError(
                f"{self._file} is damaged. Delete it, and projects are known by their paths again."
            ) from error


def _has_moved_aside(known: Checkout) -> bool:
    with suppress(OSError):
        neighbours = Path(known.path).parent.iterdir()
        return known.fingerprint in filter(None, map(fingerprint, neighbours))
    return False
