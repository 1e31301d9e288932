"""Bringing a project's stored documents up to date with its files."""

import os
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import PurePosixPath

from killick_core.errors import KillickError
from killick_core.local.files import decode_text
from killick_core.redact import redact
from memory.documents.sources import candidates, read_document
from memory.knowledge.documents import StoredDocuments


@dataclass
class Differences:
    """How the files differ from what is stored."""

    new: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # path: why


class Documents(StoredDocuments):
    def status(self) -> Differences:
        return self._compare()[0]

    def ingest(self) -> Differences:
        from memory.documents.markdown import split

        differences, fresh = self._compare()
        for path, digest, text in fresh:
            document = split(redact(text), PurePosixPath(path).stem)
            self.put(path, document.title, digest, document.chunks)
        for path in differences.removed:
            self.remove(path)
        return differences

    def _compare(self) -> tuple[Differences, list[tuple[str, str, str]]]:
        """Also the path, hash and text of each file that is new or changed."""
        if not (root := self._project.root).is_dir():
            raise KillickError(f"the project's folder {root} does not exist")
        stored, differences, fresh = self.hashes(), Differences(), []
        for name in (file.relative_to(root).as_posix() for file in candidates(root)):
            # Under a plain C locale, or in another encoding, a name could not be stored or printed.
            path = os.fsencode(name).decode(errors="replace")
            try:
                content = read_document(root, name)
                if (digest := sha256(content).hexdigest()) == stored.get(path):
                    differences.unchanged.append(path)
                else:
                    fresh.append((path, digest, decode_text(content, "it")))
                    (differences.changed if path in stored else differences.new).append(path)
            except KillickError as error:
                differences.skipped[path] = str(error).removeprefix("it, ")
        differences.removed = sorted(stored.keys() - differences.unchanged - {*differences.changed})
        return differences, fresh
