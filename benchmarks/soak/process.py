"""`killick serve` in a throwaway home, and what can be done to it. This needs Linux."""

import asyncio
import os
import re
import resource
import sys
from collections import Counter
from pathlib import Path

import tomlkit

from benchmarks.soak.books import PRICES

BUDGET_TOKENS = 700
MODEL_VARIABLE = "KILLICK_EMBEDDINGS__FOLDER"


class Proxy:
    def __init__(self, folder: Path, upstream: str) -> None:
        self.home = folder / "killick"
        self.log = Counter[str]()  # each kind of line that it wrote
        self.disk_is_full = False
        self._upstream = upstream
        self._environment = {"HOME": str(folder), "KILLICK_HOME": str(self.home)}
        model = os.environ.get(MODEL_VARIABLE, "")
        settings = {
            "compaction": {"budget_tokens": BUDGET_TOKENS},
            "embeddings": {"enabled": bool(model), "folder": model},
            "receipts": {"models": {"*": PRICES}},
        }
        self.home.mkdir(0o700, parents=True)
        (self.home / "config.toml").write_text(tomlkit.dumps(settings))

    async def start(self) -> None:
        command = ("-m", "killick", "serve", "--port", "0", "--upstream", self._upstream)
        self._process = await asyncio.create_subprocess_exec(
            sys.executable, *command, env=self._environment, stderr=asyncio.subprocess.PIPE
        )
        self.fill_disk(self.disk_is_full)
        async for line in self._process.stderr:
            if found := re.search(r"listening on (\S+)", line.decode()):
                self.url, self._reading = found[1], asyncio.create_task(self._read_log())
                return
            self._note(line)
        raise SystemExit(f"the proxy did not start: {list(self.log)}")

    async def kill(self) -> None:
        if self._process.returncode is None:
            self._process.kill()
        await self._process.wait()

    def fill_disk(self, is_full: bool) -> None:
        """No file can be written past its first byte. The real disk is not touched."""
        self.disk_is_full = is_full
        limit = 1 if is_full else resource.RLIM_INFINITY
        resource.prlimit(self._process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

    def megabytes(self, measure: str) -> int:
        """`VmRSS` for now, or `VmHWM` for the most that this process has held."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(rf"{measure}:\s*(\d+)", status)[1]) * 1024 // 10**6

    def open_files(self) -> int:
        return len(list(Path(f"/proc/{self._process.pid}/fd").iterdir()))

    async def _read_log(self) -> None:
        async for line in self._process.stderr:
            self._note(line)

    def _note(self, line: bytes) -> None:
        text = line.decode(errors="replace").replace(f"{self.home}/", "")
        if "_BASE_URL" not in text:
            self.log[re.sub(r"^[\d :,-]{24}", "", text).rstrip()] += 1
