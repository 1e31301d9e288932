"""How often a past exchange is cited, and how often it is the right one.

    uv run python -m benchmarks.citations DATA [--verbose]

LoCoMo's dialogues stand in for sessions, since its questions are labelled with their evidence.
The recorded coding sessions have no labels, and show what citations add to real prompts.
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.ingest import recorded_texts
from killick_core.model.tokens import count_tokens
from memory.capture.citations import relevant_exchange
from memory.capture.store import CaptureStore, Said, Session


def save(store: CaptureStore, project: str, name: str, talk: list[tuple[str, str]]) -> None:
    said = [
        Said(role, at, text, f"{name} {at}".encode(), at) for at, (role, text) in enumerate(talk)
    ]
    session = Session(name, "claude", project, "", 0, len(talk), "", name)
    store.save(session, b"", said, {message.digest for message in said})


def rows(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def locomo(store: CaptureStore, folder: Path) -> None:
    names = sorted(file.name.partition(".")[0] for file in folder.glob("*.memories.jsonl"))
    turns = {name: rows(folder / f"{name}.memories.jsonl") for name in names}
    for name in names:
        roles = ("user", "assistant")
        save(store, name, name, [(roles[n % 2], t["text"]) for n, t in enumerate(turns[name])])
    asked = cited = right = astray = 0
    for name, other in zip(names, [*names[1:], names[0]], strict=True):
        for question in rows(folder / f"{name}.queries.jsonl"):
            asked += 1
            astray += bool(relevant_exchange(store, question["query"], other, ""))
            if best := relevant_exchange(store, question["query"], name, ""):
                cited += 1
                shown = turns[name][int(best.at) : int(best.at) + 2]
                right += any(turn["id"] in question["expected"] for turn in shown)
    print(
        f"LoCoMo: {cited} of {asked} questions get a citation, and {right} of those hold evidence"
    )
    print(f"Asked in another dialogue's project, {astray} of {asked} get one")


def coding(store: CaptureStore, folder: Path, verbose: bool) -> None:
    """Every session is put in one project, and each prompt is tried against all the others."""
    talks = {
        file.name: [(role, text) for role, text in recorded_texts(file) if role != "tool"]
        for file in sorted(folder.glob("*.json.gz"))
    }
    for name, talk in talks.items():
        save(store, "one", name, talk)
    prompts = [(n, at) for n in talks for at, (role, _) in enumerate(talks[n]) if role == "user"]
    sizes = []
    for name, at in prompts:
        *said, prompt = (text for _, text in talks[name][: at + 1])
        if best := relevant_exchange(store, prompt, "one", name, said):
            sizes.append(count_tokens(best.text))
            if verbose:
                print(f"{name}: {prompt[:200]!r}\n{best.text}")
    print(f"Coding: {len(sizes)} of {len(prompts)} prompts get one, quoting {sum(sizes)} tokens")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds sessions/ and retrieval/locomo/")
    parser.add_argument("--verbose", action="store_true", help="print each coding citation")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        locomo(CaptureStore(Path(folder, "locomo")), arguments.data / "retrieval" / "locomo")
        coding(CaptureStore(Path(folder, "coding")), arguments.data / "sessions", arguments.verbose)


if __name__ == "__main__":
    main()
