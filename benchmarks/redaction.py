"""What redaction hides in real transcripts, so that its false alarms can be read and counted.

uv run python -m benchmarks.redaction DATA/projects DATA/transcripts
"""

import argparse
import gzip
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from killick_core.redact import REDACTED, secrets_in

CONTEXT = 60


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def texts_in(file: Path) -> Iterator[str]:
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    for document in content.splitlines() if ".jsonl" in file.suffixes else [content]:
        with suppress(ValueError):
            yield from strings(json.loads(document))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    files = (file for top in parser.parse_args().folders for file in top.rglob("*.json*"))
    texts = sorted({text for file in files for text in texts_in(file) if " " in text})
    started, hidden = time.process_time(), dict[str, str]()
    for text in texts:
        for secret in secrets_in(text):
            before, _, after = text.partition(secret)
            hidden.setdefault(secret, f"{before[-CONTEXT:]}{REDACTED}{after[:10]}")
    for secret, place in hidden.items():
        print(f"{secret[:30]!r:34} {place!r}")
    megabytes, seconds = sum(map(len, texts)) / 1e6, time.process_time() - started
    print(f"{len(hidden)} values in {len(texts):,} texts, {megabytes:.1f} MB, {seconds:.1f} s")


if __name__ == "__main__":
    main()
