"""How closely receipts match two real bills: one through Killick, and one direct.

    uv run python -m benchmarks.replay SESSIONS/*.json.gz --keep KEEP --json RESULTS.json
    uv run python benchmarks/receipt_accuracy.py KEEP/killick RESULTS.json

It asks the real command line for each session's receipt, and exits 1 if the tokens differ or a
ratio is out by too much.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import mean
from typing import Any

TOLERANCE = 0.02


def killick(home: Path, *arguments: str) -> Any:
    command = [sys.executable, "-m", "killick", *arguments, "--json"]
    variables = os.environ | {"KILLICK_HOME": str(home)}
    return json.loads(subprocess.check_output(command, env=variables))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="the proxy's home, named after its arm")
    parser.add_argument("results", type=Path)
    options = parser.parse_args()
    results = json.loads(options.results.read_text())
    through, direct = (results[arm]["sessions"] for arm in (options.home.name, "direct"))

    # Chat Completions clients send no session id, so sessions are paired by their order.
    listed = killick(options.home, "sessions", "--limit", str(len(through) + 1))[::-1]
    if len(listed) != len(through):
        sys.exit(f"the ledger has {len(listed)} sessions, and the replay had {len(through)}")

    errors, miscounted = [], 0
    print(f"{'session':28}{'calls':>6}{'billed':>9}{'receipt':>9}{'error':>9}{'tokens':>9}")
    for entry, ours, theirs in zip(listed, through, direct, strict=True):
        receipt = killick(options.home, "receipt", "--session", entry["session"])
        # A subscription's receipt has no dollars, but it has the share.
        billed, claimed = ours["bill"] / theirs["bill"], 1 - receipt["saved_percent"] / 100
        extra = receipt["input_tokens"] - ours["input_tokens"]
        errors.append(claimed - billed)
        miscounted += extra != 0
        print(
            f"{ours['session']:28}{receipt['requests']:6}"
            f"{billed:9.4f}{claimed:9.4f}{errors[-1]:+9.4f}{extra:+9}"
        )
    worst = max(errors, key=abs)
    print(f"worst error {worst:+.4f}, mean size {mean(map(abs, errors)):.4f} (+ understates)")
    print(f"input tokens equal in {len(through) - miscounted} of {len(through)} sessions")
    return int(miscounted > 0 or abs(worst) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
