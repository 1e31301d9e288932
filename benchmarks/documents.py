"""How well document recall answers questions about a real library.

    uv run python -m benchmarks.documents DATA_FOLDER [--keywords-only] [--misses] [--sessions DIR]

Each library's source distribution is fetched from PyPI into DATA_FOLDER, once, as is the
embedding model. The questions, in `questions/LIBRARY.toml`, are model-labelled. Each lists the
places below `docs/` that answer it, as `file` or `file#heading`.
"""

import argparse
import statistics
import subprocess
import tarfile
import tempfile
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

from benchmarks.ingest import recorded_texts
from killick_core.local.project import Project
from killick_core.settings import Settings
from killick_core.settings.memory import EmbeddingSettings
from memory.documents import excerpts
from memory.documents.collection import Documents
from memory.documents.search import DocumentSearch
from memory.index.embedder import Embedder
from memory.knowledge.documents import DocumentPassage
from memory.knowledge.store import KnowledgeStore

QUESTIONS = {file.stem: file for file in sorted(Path(__file__).parent.glob("questions/*.toml"))}
SETTINGS = Settings().knowledge


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    answerable: dict[str, list[str]]
    unanswerable: list[str]


def fetch(library: Library, data: Path) -> Path:
    root = data / f"{library.name}-{library.version}"
    if not root.exists():
        pip = ["uv", "tool", "run", "pip", "download", "--quiet", "--no-deps", "--dest", str(data)]
        wanted = ["--no-binary", library.name, f"{library.name}=={library.version}"]
        subprocess.run([*pip, *wanted], check=True)
        with tarfile.open(f"{root}.tar.gz") as archive:
            archive.extractall(data, filter="data")
    return root.resolve()


def searcher(root: Path, home: Path, embedder: Embedder) -> DocumentSearch:
    documents = Documents(KnowledgeStore(home), Project(str(root), root))
    documents.ingest()
    search = DocumentSearch(documents, embedder)
    search.index.build()
    return search


def answers(passage: DocumentPassage, label: list[str]) -> bool:
    places = (place.partition("#") for place in label)
    return any(passage.path == f"docs/{f}" and name in passage.breadcrumb for f, _, name in places)


def measure(library: Library, root: Path, search: DocumentSearch, show_misses: bool) -> None:
    found, seconds, sizes = {}, [], []
    for question in (*library.answerable, *library.unanswerable):
        started = time.process_time()
        found[question] = search.best(question, SETTINGS.documents_min_cosine)
        text, _ = excerpts.render(found[question], root, (), SETTINGS.documents_tokens)
        seconds.append(time.process_time() - started)
        sizes += [len(text) // 4] if text else []
    missed = [
        question
        for question, label in library.answerable.items()
        if not any(answers(hit.passage, label) for hit in found[question])
    ]
    false = [question for question in library.unanswerable if found[question]]
    asked = len(library.answerable)
    print(
        f"{library.name} {library.version}: hit@3 {1 - len(missed) / asked:.3f} "
        f"({asked - len(missed)} of {asked}), false injections {len(false)} of "
        f"{len(library.unanswerable)}, median {statistics.median(seconds) * 1000:.1f} ms of CPU "
        f"and {statistics.median(sizes or [0]):.0f} tokens"
    )
    for question in missed + false if show_misses else ():
        print(f"  {'missed' if question in missed else 'false'}: {question}")
        for hit in found[question]:
            print(f"    {hit.cosine or 0:.2f} {hit.passage.path}: {hit.passage.breadcrumb}")


def try_prompts(search: DocumentSearch, sessions: Path, show_misses: bool) -> None:
    """These were typed in other projects, so they should recall nothing."""
    talks = map(recorded_texts, sorted(sessions.glob("*.json.gz")))
    prompts = [(n, text) for talk in talks for n, (role, text) in enumerate(talk) if role == "user"]
    least = SETTINGS.documents_min_cosine
    false = [text for n, text in prompts if search.best(text, least, follows_up=n > 0)]
    print(f"  {len(false)} of {len(prompts)} recorded prompts recall something")
    for prompt in false if show_misses else ():
        print(f"    {prompt[:150]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="where downloads are kept")
    parser.add_argument("--library", choices=QUESTIONS, action="append")
    parser.add_argument("--keywords-only", action="store_true", help="as without the model")
    parser.add_argument("--misses", action="store_true", help="list what went wrong")
    parser.add_argument("--sessions", type=Path, help="recorded sessions, whose prompts are tried")
    given = parser.parse_args()
    embedder = Embedder(given.data, EmbeddingSettings(enabled=not given.keywords_only))
    if not embedder.wait() and not given.keywords_only:
        raise SystemExit(f"no embedding model: {embedder.problem}")
    for name in given.library or QUESTIONS:
        library = Library(name, **tomllib.loads(QUESTIONS[name].read_text()))
        root = fetch(library, given.data)
        with tempfile.TemporaryDirectory() as home:
            search = searcher(root, Path(home), embedder)
            measure(library, root, search, given.misses)
            if given.sessions:
                try_prompts(search, given.sessions, given.misses)


if __name__ == "__main__":
    main()
