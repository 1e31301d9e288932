"""Check that what uv picks for Killick is all wheels, so that installing needs no compiler.

    python -m benchmarks.installs

Needs uv and a package index. Nothing is installed.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
PLATFORMS = {
    "Linux x86-64": "x86_64-manylinux_2_28",
    "Linux arm64": "aarch64-manylinux_2_28",
    "macOS arm64": "aarch64-apple-darwin",
    "macOS x86-64": "x86_64-apple-darwin",
    "Windows x86-64": "x86_64-pc-windows-msvc",
    "Alpine x86-64": "x86_64-unknown-linux-musl",
}
# No marker tells musl from glibc, so there the manual leaves onnxruntime out by hand.
EXCLUDED = {PLATFORMS["Alpine x86-64"]: ["--excludes", "-"]}
PROJECT = Path(__file__).parent.parent / "pyproject.toml"


def resolve(platform: str, python: str) -> str:
    """What recall would use there. uv picks the newest version even if that has no wheel."""
    command = ["uv", "pip", "compile", "--no-header", "--no-annotate", "--no-python-downloads"]
    command += [f"--python-version={python}", f"--python-platform={platform}"]
    pins = ""
    for step in ([str(PROJECT), *EXCLUDED.get(platform, ())], ["-", "--no-deps", "--no-build"]):
        done = subprocess.run(
            [*command, *step],
            input=pins or "onnxruntime",
            capture_output=True,
            text=True,
            env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        )
        if done.returncode:
            print(f"{platform} {python}: {' '.join(done.stderr.split())[-400:]}", file=sys.stderr)
            return "FAILS"
        pins = done.stdout
    return "full" if re.search(r"^onnxruntime==", pins, re.MULTILINE) else "keywords"


def main() -> int:
    print(f"{'':16}" + "".join(f"{python:10}" for python in PYTHONS))
    results = []
    for label, platform in PLATFORMS.items():
        with ThreadPoolExecutor(len(PYTHONS)) as pool:
            results += (row := list(pool.map(partial(resolve, platform), PYTHONS)))
        print(f"{label:16}" + "".join(f"{cell:10}" for cell in row), flush=True)
    return int("FAILS" in results)


if __name__ == "__main__":
    sys.exit(main())
