"""Fetch the public data that the benchmarks use, and convert it.

    uv run python -m benchmarks.fetch DATA [sessions|projects|rules|locomo ...]

`projects` also writes `everyday`. Needs git. `sources.toml` pins each commit and names its licence.
The downloads stay in DATA/.repositories, so a second run fetches nothing.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path

from benchmarks.fetch import retrieval, sessions
from benchmarks.fetch.sessions import Json

FULL_HASH = 40


class Commit:
    """One commit of a repository, fetched if it is not here yet."""

    def __init__(self, data: Path, host: str, repository: str, commit: str) -> None:
        self._folder, self._commit = data / ".repositories" / repository, commit
        self._folder.mkdir(parents=True, exist_ok=True)
        self._git("init", "--quiet", "--bare")
        if not self._git("rev-list", "--ignore-missing", "--max-count=1", commit, "--"):
            print(f"Fetching {repository} at {commit[:8]}", file=sys.stderr)
            # A server gives a single commit only by its full hash.
            is_full = len(commit) == FULL_HASH
            wanted = ["--depth=1", commit] if is_full else ["refs/heads/*:refs/heads/*"]
            self._git("fetch", "--quiet", f"{host}/{repository}", *wanted)

    def paths(self) -> list[str]:
        return self._git("ls-tree", "-rz", "--name-only", self._commit).split("\0")

    def read(self, path: str) -> str:
        return self._git("cat-file", "blob", f"{self._commit}:{path}")

    def _git(self, *arguments: str) -> str:
        command = ["git", f"--git-dir={self._folder}", *arguments]
        return subprocess.check_output(command).decode(errors="replace")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    content = text.encode()
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def write_lines(path: Path, rows: Iterable[Json]) -> None:
    write(path, "".join(json.dumps(row) + "\n" for row in rows))


def fetch_sessions(data: Path, sources: Json) -> None:
    for source in sources["sessions"]:
        commit = Commit(data, sources["host"], source["repository"], source["commit"])
        for name, path in source["files"].items():
            session = sessions.READERS[source["agent"]](commit.read(path))
            write(data / "sessions" / f"{name}.json.gz", json.dumps(session))


def fetch_projects(data: Path, sources: Json) -> None:
    for name, source in sources["projects"].items():
        folder = data / "projects" / name
        commit = Commit(data, sources["host"], source["repository"], source["commit"])
        checkpoints = (commit.read(p) for p in commit.paths() if p.endswith("/full.jsonl"))
        transcripts = sessions.distinct_claude_code(checkpoints)
        for session_id, text in transcripts.items():
            write(folder / "transcripts" / f"{session_id}.jsonl.gz", text)
        if step := source.get("everyday_step"):
            for session_id, text in list(transcripts.items())[::step]:
                session = json.dumps(sessions.as_billed(text))
                write(data / "everyday" / f"{name}-{session_id[:8]}.json.gz", session)
        if file := source.get("instructions"):
            commit = Commit(data, sources["host"], source["repository"], file["commit"])
            write(folder / "instructions.txt", commit.read(file["path"]))


def fetch_rules(data: Path, sources: Json) -> None:
    source, folder = sources["rules"], data / "retrieval" / "rules"
    commit = Commit(data, sources["host"], source["repository"], source["commit"])
    rules = retrieval.ranked_rules(commit.read(source["corpus"]), source["unranked"])
    queries = retrieval.rule_queries(json.loads(commit.read(source["queries"])), rules)
    write_lines(folder / "0.memories.jsonl", rules)
    write_lines(folder / "0.queries.jsonl", queries)


def fetch_locomo(data: Path, sources: Json) -> None:
    source, folder = sources["locomo"], data / "retrieval" / "locomo"
    commit = Commit(data, sources["host"], source["repository"], source["commit"])
    samples = json.loads(commit.read(source["path"]))[: source["conversations"]]
    for number, sample in enumerate(samples):
        turns = list(retrieval.turns(sample["conversation"]))
        write_lines(folder / f"{number}.memories.jsonl", turns)
        write_lines(folder / f"{number}.queries.jsonl", retrieval.questions(sample["qa"], turns))


SETS = {
    "sessions": fetch_sessions,
    "projects": fetch_projects,
    "rules": fetch_rules,
    "locomo": fetch_locomo,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="a folder outside this repository")
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(SETS)}; by default all")
    parser.add_argument("--sources", type=Path, default=Path(__file__).with_name("sources.toml"))
    options = parser.parse_args()
    if unknown := set(options.sets) - set(SETS):
        parser.error(f"no such set: {', '.join(sorted(unknown))}")
    sources, failed = tomllib.loads(options.sources.read_text()), False
    for name in options.sets or SETS:
        try:
            SETS[name](options.data, sources)
        except subprocess.CalledProcessError:
            print(f"{name}: not fetched, for the reason that git gave", file=sys.stderr)
            failed = True
        else:
            print(f"{name}: written")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
