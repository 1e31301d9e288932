"""What memory learns: from recorded sessions, and from the phrasings and pairs beside this file.

    uv run python benchmarks/recall_learning.py DATA/sessions

Whether a memory is worth keeping is for the reader of the output to judge.
"""

import argparse
import gzip
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from killick_core.agents.speech import read_user_text
from killick_core.language.claims import restates, supersedes
from killick_core.settings.memory import LifecycleSettings
from memory.learn.extraction import Utterance, extract
from memory.learn.learning import learn
from memory.store.memories import MemoryStore


def exchanges(path: Path) -> Iterator[Utterance]:
    session, before = json.loads(gzip.decompress(path.read_bytes())), ""
    for at, message in enumerate(session["messages"]):
        texts = [block["text"] for block in message["content"] if block.get("type") == "text"]
        if message["role"] == "assistant":
            before = "\n".join(texts)
        elif typed := "\n\n".join(filter(None, (read_user_text(t).typed for t in texts))):
            yield Utterance(typed, session["cwd"], path.name, "unknown", at, before)


def report_sessions(folder: Path) -> None:
    prompts = [exchange for path in sorted(folder.glob("*.gz")) for exchange in exchanges(path)]
    with tempfile.TemporaryDirectory() as home:
        store = MemoryStore(Path(home))
        lessons = [lesson for prompt in prompts for lesson in learn(store, prompt, live=True)]
        store.close()
    memories = [lesson.memory for lesson in lessons if not lesson.merged]
    print(f"{len(memories)} memories from {len(prompts)} prompts")
    for memory in memories:
        print(f"  {memory.kind:12} {memory.text}")


def report_phrasings(path: Path) -> None:
    for section in path.read_text(encoding="utf-8").split("# ")[1:]:
        heading, *lines = section.splitlines()
        learned = sum(bool(extract(Utterance(line, "/p", "s", "unknown", 0))) for line in lines)
        print(f"{heading}\n  of {len(lines)}, {learned} learned")


def report_pairs(path: Path) -> None:
    for section in path.read_text(encoding="utf-8").split("# ")[1:]:
        heading, *lines = section.splitlines()
        fates = Counter(fate(*line.split(" -> ")) for line in lines)
        print(f"{heading}\n  of {len(lines)}, " + ", ".join(f"{n} {f}" for f, n in fates.items()))


def fate(older: str, newer: str) -> str:
    if restates(newer, older, LifecycleSettings().merge_similarity):
        return "merged"
    return "superseded" if supersedes(newer, older) else "both kept"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sessions", type=Path)
    report_sessions(parser.parse_args().sessions)
    report_phrasings(Path(__file__).with_name("recall_phrasings.txt"))
    report_pairs(Path(__file__).with_name("recall_pairs.txt"))


if __name__ == "__main__":
    main()
