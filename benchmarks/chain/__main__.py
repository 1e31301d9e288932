"""Whether memory supplies what a project's real sessions needed again.

    uv run python -m benchmarks.chain PROJECT --keep DIR

No figure counts junk, so read `DIR/shown.jsonl` and `DIR/memories.jsonl` too.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.chain.answers import RecordedModel
from benchmarks.chain.play import Sandbox, play
from benchmarks.chain.recording import read_recording
from benchmarks.chain.score import score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("project", type=Path, help="a folder of transcripts and their labels")
    parser.add_argument("--killick", type=Path, default=Path(sys.executable).with_name("killick"))
    parser.add_argument("--keep", type=Path, help="work here, and leave what was shown and learned")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--all-calls", action="store_true", help="send tool rounds too (slow)")
    parser.add_argument("--ingests", type=int, default=100, help="at most this many ingest passes")
    parser.add_argument(
        "--learn", type=Path, metavar="DIR", help="run `killick learn` too, with DIR/answers/*.txt"
    )
    options = parser.parse_args()
    if not (paths := sorted(options.project.glob("transcripts/*.jsonl.gz"))):
        parser.error(f"{options.project} holds no transcripts/*.jsonl.gz")
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).resolve()
        sandbox = Sandbox(work, options.killick.absolute(), options.set)
        recordings = [
            read_recording(path, sandbox.folder, tool_rounds=options.all_calls) for path in paths
        ]
        model = RecordedModel(options.learn, sandbox.folder) if options.learn else None
        rows = asyncio.run(play(sandbox, recordings, options.ingests, model))
        if model and model.unanswered:
            model.write_questions()
            print(
                f"{len(model.unanswered)} unanswered: see {options.learn}/questions",
                file=sys.stderr,
            )
        exported = sandbox.run("memory", "export")
        (work / "memories.jsonl").write_text(exported, encoding="utf-8")
        (work / "shown.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    memories = [json.loads(line) for line in exported.split("\n") if line]
    print(json.dumps(score(options.project, rows, memories), indent=1))


if __name__ == "__main__":
    main()
