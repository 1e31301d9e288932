"""A running proxy makes way for a newly installed Killick, without refusing a call.

The new code would migrate the databases under the old. So in a lull the process starts afresh,
keeping its id and its listening sockets, and calls that come meanwhile wait in their queues.
"""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from killick.launch.ports import KILLICK, Port
from killick_core.build import build, install_stamp
from proxy.http.server import bind

LOOK_SECONDS = 1
RETRY_SECONDS = 15
PROBE_SECONDS = 120
LULL_SECONDS = 1
_SOCKETS = "KILLICK_INHERITED_SOCKETS"


class Succession:
    def __init__(self) -> None:
        self._stamp, self._build = install_stamp(), build()
        self._inherited = [
            socket.socket(fileno=int(n)) for n in os.environ.pop(_SOCKETS, "").split()
        ]
        self._listeners: list[socket.socket] = []
        self._is_due = False

    def listen(self, port: int, chosen_with: str) -> socket.socket:
        """A listener for the server to close. Ask for them in the same order at every start."""
        listener = self._inherited.pop(0) if self._inherited else bind(port, chosen_with)
        listener.set_inheritable(False)
        self._listeners.append(listener)
        return listener.dup()

    async def until_due(self, port: Port, or_when: Callable[[], bool] = lambda: False) -> None:
        """Returns once another build is ready to take over, and no call is under way."""
        while sys.platform == "win32" or not (await self._is_outdated() or or_when()):
            await asyncio.sleep(LOOK_SECONDS)
        while (await asyncio.to_thread(port.health) or {}).get("idle_seconds", 0) < LULL_SECONDS:
            await asyncio.sleep(LOOK_SECONDS / 4)
        self._is_due = True

    def finish(self) -> None:
        """Once the server has stopped. If a successor is due, this does not return."""
        if self._is_due:
            for listener in self._listeners:
                listener.set_inheritable(True)
            os.environ[_SOCKETS] = " ".join(str(each.fileno()) for each in self._listeners)
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        for listener in self._listeners:
            listener.close()

    async def _is_outdated(self) -> bool:
        if (stamp := install_stamp()) == self._stamp:
            return False
        installed = await _installed_build()
        if installed is None:  # the install is not over, or the settings are broken
            await asyncio.sleep(RETRY_SECONDS)
            return False
        self._stamp = stamp
        return installed != self._build


async def _installed_build() -> str | None:
    """The build on disk, if it is able to serve."""
    with suppress(OSError, TimeoutError):
        probe = await asyncio.create_subprocess_exec(
            *KILLICK, "serve", "--probe", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        said, _ = await asyncio.wait_for(probe.communicate(), PROBE_SECONDS)
        return None if probe.returncode else said.decode().strip()
    return None
