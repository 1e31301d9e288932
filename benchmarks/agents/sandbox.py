"""Where a real agent is run: private network and PID namespaces, with a throwaway home."""

import asyncio
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.agents.job import write_repo
from benchmarks.agents.mock import Mock

MOCK_PORT, PROXY_PORT, INTERCEPT_PORT = 18080, 7357, 7358  # always free in the namespace
MOCK = f"http://127.0.0.1:{MOCK_PORT}"

Checks = dict[str, bool]


def in_namespaces(command: list[str]) -> int:
    """Run it with no network but its own loopback. Whatever it starts ends with it."""
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    unshare += ["--map-root-user"] if os.geteuid() else []
    variables = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    return subprocess.call([*unshare, *command], env=variables)


def raise_loopback() -> None:
    if os.getpid() != 1:
        sys.exit("not inside a private namespace")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str


class Sandbox:
    def __init__(self, root: Path, bin_dir: Path, mock: Mock) -> None:
        self.mock = mock
        self.home, self.repo = root / "home", root / "repo"
        self.killick_home = root / "killick's home"  # so that quoting is put to the test
        for folder in (self.home, self.repo, root / "tmp"):
            folder.mkdir()
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        self.variables = {
            "PATH": f"{bin_dir}:{Path(sys.executable).parent}:{node}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "KILLICK_HOME": str(self.killick_home),
            "KILLICK_EMBEDDINGS__ENABLED": "false",
            "KILLICK_COMPACTION__BUDGET_TOKENS": "2500",
        }
        for api in ("ANTHROPIC", "OPENAI", "CHATGPT", "GEMINI"):
            self.variables[f"KILLICK_UPSTREAMS__{api}"] = MOCK
        # Codex runs commands in a login shell, which resets PATH.
        (self.home / ".profile").write_text(f"PATH={shlex.quote(self.variables['PATH'])}\n")
        write_repo(self.repo)
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for arguments in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *arguments], cwd=self.repo, env=self.variables, check=True)

    def write_json(self, name: str, content: object) -> None:
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(json.dumps(content, indent=2))

    async def run(self, *command: str, timeout: float = 180) -> Ran:
        def wait() -> Ran:
            try:
                done = subprocess.run(
                    command,
                    env=self.variables,
                    cwd=self.repo,
                    input=b"",
                    capture_output=True,
                    timeout=timeout,
                )
            except subprocess.TimeoutExpired as error:
                return Ran(124, "", f"timed out: {(error.stderr or b'').decode(errors='replace')}")
            return Ran(done.returncode, done.stdout.decode(), done.stderr.decode(errors="replace"))

        return await asyncio.to_thread(wait)

    async def serve(self, port: int, *options: str) -> None:
        """Start a proxy, which ends with the namespace."""
        command = ["killick", "serve", *options]
        proxy = subprocess.Popen(command, env=self.variables, stderr=subprocess.DEVNULL)
        while proxy.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            await asyncio.sleep(0.1)
        sys.exit("the proxy did not start")
