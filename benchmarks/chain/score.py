"""What was injected, against what the project's sessions turned out to need.

A project's labels are optional. Each line of `lessons.jsonl` is a need, with `later_session`,
`later_uuid`, `keys` and `how`. Each of `prompts.jsonl` has `session`, `durable` and `keys`.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from benchmarks.chain.recording import Json

LESSONS = "lessons.jsonl"

# Killick's banners and labels, which must not earn a key.
_OWN_WORDS = re.compile(r"(?m)^\[Killick\].*|^In full: .*|(?<=^- )\[m-\w+\] \([^)]*\)")
_ITEM_START = re.compile(r"(?m)^--- .*|^- ")


def score(project: Path, rows: Sequence[Json], memories: Sequence[Json]) -> dict[str, float]:
    sessions = defaultdict[str, list[Json]](list)
    for row in rows:
        sessions[row["session"]].append(row)
    texts = ["\n".join(row["injected"]) for row in rows]
    prompts = sum(bool(row["prompt"]) for row in rows)
    return {
        "failed_requests": sum(row["failed"] for row in rows),
        "memories": len(memories),
        **(_against_labels(project, sessions, memories) if (project / LESSONS).exists() else {}),
        "tokens_per_session": sum(map(len, texts)) / 4 / len(sessions),
        "empty_banners": sum("Nothing in Killick" in text for text in texts) / prompts,
    }


def _against_labels(
    project: Path, sessions: dict[str, list[Json]], memories: Sequence[Json]
) -> dict[str, float]:
    lessons = _labels(project / LESSONS)
    supplied = [each for each in lessons if _is_supplied(each, sessions[each["later_session"]])]
    durable = [label for label in _labels(project / "prompts.jsonl") if label["durable"]]
    return {
        "durable_learned": sum(_is_learned(label, memories) for label in durable) / len(durable),
        "supplied": len(supplied) / len(lessons),
        **{
            f"  {how}": sum(lesson["how"] == how for lesson in supplied) / count
            for how, count in sorted(Counter(lesson["how"] for lesson in lessons).items())
        },
    }


def _is_supplied(lesson: Json, rows: Sequence[Json]) -> bool:
    """Whether one item held all its keys, by the time that it was needed."""
    for row in rows:
        texts = (_OWN_WORDS.sub("", text) for text in row["injected"])
        if any(_holds(item, lesson["keys"]) for text in texts for item in _ITEM_START.split(text)):
            return True
        if lesson["later_uuid"] in row["uuids"]:
            break
    return False


def _is_learned(label: Json, memories: Sequence[Json]) -> bool:
    own = (memory for memory in memories if memory.get("session") in (None, "", label["session"]))
    return any(_holds(memory["text"], label["keys"]) for memory in own)


def _holds(text: str, keys: Sequence[str]) -> bool:
    return all(key.lower() in text.lower() for key in keys)


def _labels(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
