"""Bringing a project's stored documents up to date with its files."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from killick_core.errors import KillickError
from killick_core.local.files import decode_text
from killick_core.redact import redact
from memory.documents.sources import DocumentFile, survey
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
        for file, text in fresh:
            document = split(redact(text), PurePosixPath(file.path).stem)
            chunks = [(chunk.breadcrumb, chunk.text) for chunk in document.chunks]
            self.put(file.path, document.title, file.sha256, chunks)
        for path in differences.removed:
            self.remove(path)
        return differences

    def _compare(self) -> tuple[Differences, list[tuple[DocumentFile, str]]]:
        if not self._project.root.is_dir():
            raise KillickError(f"the project's folder {self._project.root} does not exist")
        stored, found = self.hashes(), survey(self._project.root)
        differences, fresh = Differences(skipped=found.skipped), []
        for source in found.sources:
            if stored.get(source.path) == source.sha256:
                differences.unchanged.append(source.path)
                continue
            try:
                fresh.append((source, decode_text(source.content, "it")))
            except KillickError as error:
                differences.skipped[source.path] = str(error).removeprefix("it, ")
                continue
            (differences.changed if source.path in stored else differences.new).append(source.path)
        differences.removed = sorted(stored.keys() - differences.unchanged - {*differences.changed})
        return differences, fresh
