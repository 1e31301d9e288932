"""Whether sessions, the ledger and memory hold up through kills, disk faults and refusals.

    KILLICK_EMBEDDINGS__FOLDER=MODEL uv run python -m benchmarks.soak

It prints running totals, and exits with 1 if anything failed. The seed fixes the sessions and the
faults, but not the instant at which a fault strikes. Without that variable the proxy has no
embedding model, and is smaller than a user's.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

import aiohttp

from benchmarks.soak.process import Proxy
from benchmarks.soak.provider import Provider
from benchmarks.soak.run import Soak

# One process serves this much of the run, so that a leak would show. Kills then meet full stores.
UNKILLED_SHARE = 0.8
REPORT_EVERY = 1000
MOST_MEGABYTES = 300
MOST_GROWTH = 1.05  # from the third quarter of the first process's life to the fourth
CALL_SECONDS = 300


async def soak(calls: int, seed: int, folder: Path) -> bool:
    provider = Provider()
    proxy = Proxy(folder, await provider.start())
    await proxy.start()
    sizes: list[int] = []
    try:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(CALL_SECONDS)) as http:
            run, reported = Soak(seed, folder, proxy, provider, http), 0
            await run.calm(calls)
            while (done := run.totals["calls"]) < calls:
                may_kill = done >= calls * UNKILLED_SHARE
                await run.fault(may_kill=may_kill)
                await run.calm(max(1, calls - run.totals["calls"]))
                if not may_kill:
                    sizes.append(proxy.megabytes("VmRSS"))
                if done // REPORT_EVERY > reported:
                    reported = done // REPORT_EVERY
                    report(run, proxy, sizes)
            passed = report(run, proxy, sizes)
            print("The embedding model:", (await run.health())["embeddings"])
        print("The proxy's log:", json.dumps(proxy.log, indent=1))
        return passed
    finally:
        await proxy.kill()
        await provider.stop()


def report(run: Soak, proxy: Proxy, sizes: list[int]) -> bool:
    """Print the totals so far, and say whether they pass."""
    quarter = len(sizes) // 4
    quarters = [median(sizes[n * quarter : (n + 1) * quarter]) for n in range(4) if quarter]
    failures = {
        "broken sessions": len(run.broken),
        "ledger faults": len(run.books.faults),
        "tracebacks": proxy.log["Traceback (most recent call last):"],
    }
    is_flat = not quarters or quarters[3] <= quarters[2] * MOST_GROWTH
    passed = not any(failures.values()) and is_flat and run.totals["peak MB"] < MOST_MEGABYTES
    memory = {"MB": proxy.megabytes("VmRSS"), "MB by quarter": quarters}
    totals = {**run.totals, **run.books.totals, **memory, "open files": proxy.open_files()}
    print("ok" if passed else "FAILED", json.dumps(failures | totals), flush=True)
    for fault in run.broken[-5:] + run.books.faults[-5:]:
        print(" ", fault, flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="killick-soak-") as folder:
        sys.exit(not asyncio.run(soak(options.calls, options.seed, Path(folder).resolve())))


if __name__ == "__main__":
    main()
