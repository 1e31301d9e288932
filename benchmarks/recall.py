"""Recall quality, through the real command line, in a throwaway home.

    uv run python benchmarks/recall.py DATA/rules DATA/locomo

Each folder holds pairs of `N.memories.jsonl` and `N.queries.jsonl`. Set
KILLICK_EMBEDDINGS__FOLDER to spare the download, or KILLICK_EMBEDDINGS__ENABLED=false to measure
keywords alone.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from killick_core.local.files import read_text
from memory.recall.evaluation import Estimate, Query, read_queries, score


def answers_for(memories: Path, queries: list[Query], home: str) -> list[list[str]]:
    def killick(*arguments: str, given: str = "") -> str:
        command = [sys.executable, "-m", "killick", "memory", *arguments]
        project = f"{home}/{memories.parent.name}-{memories.name}"
        variables = os.environ | {"KILLICK_HOME": home, "KILLICK_PROJECT_DIR": project}
        return subprocess.check_output(command, input=given, env=variables, encoding="utf-8")

    killick("import", str(memories))
    lines = "".join(" ".join(query.query.split()) + "\n" for query in queries)
    output = killick("search", "--stdin", "--json", "--limit", "5", given=lines)
    return [[hit["id"] for hit in json.loads(line)] for line in output.splitlines()]


def report(name: str, queries: list[Query], answers: list[list[str]]) -> None:
    def shown(estimate: Estimate | None) -> str:
        return f"{estimate.value:.3f} [{estimate.low:.3f}, {estimate.high:.3f}]" if estimate else ""

    scores = score(queries, answers)
    unanswerable = sum(not query.expected for query in queries)
    print(
        f"{name:24} {len(queries) - unanswerable:4} queries  hit@5 {shown(scores.hit_at_5)}  "
        f"MRR@5 {shown(scores.mrr_at_5)}  false {scores.false_injections} of {unanswerable}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="+", type=Path)
    with tempfile.TemporaryDirectory() as home:
        for folder in parser.parse_args().folders:
            queries, answers = [], []
            for memories in sorted(folder.glob("*.memories.jsonl")):
                path = memories.with_name(memories.name.replace("memories", "queries"))
                asked = read_queries(read_text(path), str(path))
                found = answers_for(memories, asked, home)
                report(f"  {path.name}", asked, found)
                queries += asked
                answers += found
            report(folder.name, queries, answers)
            report("  even queries", queries[::2], answers[::2])
            report("  odd queries", queries[1::2], answers[1::2])


if __name__ == "__main__":
    main()
