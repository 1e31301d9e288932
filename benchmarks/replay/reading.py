"""Write out compacted requests as the model would read them, and what really followed.

    uv run python -m benchmarks.replay.reading SESSIONS/*.json.gz --count 10 --to FOLDER

A reader who can tell the task, the findings and the next step from `N.request.txt` alone can be
checked against `N.followed.txt`.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.replay.billing import Block, Usage
from benchmarks.replay.match import Match
from benchmarks.replay.messages_api import MessagesApi
from benchmarks.replay.quick import play_in_process
from benchmarks.replay.recording import Recording, load, text_of
from killick_core.settings import Settings

FOLLOWING_MESSAGES = 12
RESULT_CHARS = 600


class Watched(Match):
    """Keeps each request that is smaller than the one before, as a compaction makes it."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording, MessagesApi(), MessagesApi.default_model)
        self.compacted: dict[int, list[Block]] = {}
        self._size = 0

    def judge(self, prompt: list[Block], usage: Usage) -> None:
        if usage.input < self._size:
            self.compacted[self.step] = prompt
        self._size = usage.input


def request(recording: Recording, prompt: list[Block]) -> Iterator[str]:
    """Without the filler that stands in for the agent's own prompt and tools."""
    for block in prompt:
        is_filler = block.kind.startswith("definition") or block.text == recording.system_prompt
        if not is_filler and recording.project_notes not in block.text:
            yield f"===== {block.kind}\n{block.text}\n"


def followed(recording: Recording, step: int) -> Iterator[str]:
    for message in recording.messages[step : step + FOLLOWING_MESSAGES]:
        for block in message["content"]:
            text = text_of(block)
            shown = text[:RESULT_CHARS] if block["type"] == "tool_result" else text
            yield f"===== {message['role']}:{block['type']}\n{shown}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sessions", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--to", type=Path, required=True, metavar="FOLDER")
    options = parser.parse_args()
    probes = json.loads(Path(__file__).with_name("probes.json").read_text())

    found = []
    with tempfile.TemporaryDirectory() as home:
        for path in options.sessions:
            match = Watched(load(path, 200_000, probes))
            play_in_process(match, Path(home), Settings())
            if compacted := list(match.compacted.items()):
                # One from each session: a first compaction, a second, and so on.
                found.append((match.recording, *compacted[len(found) % len(compacted)]))
    options.to.mkdir(parents=True, exist_ok=True)
    count = min(options.count, len(found))
    for number in range(1, count + 1):
        recording, step, prompt = found[number * len(found) // count - 1]
        texts = {"request": request(recording, prompt), "followed": followed(recording, step)}
        for name, blocks in texts.items():
            (options.to / f"{number}.{name}.txt").write_text("\n".join(blocks), encoding="utf-8")
        print(f"{number}: {recording.name}, before message {step}")


if __name__ == "__main__":
    main()
