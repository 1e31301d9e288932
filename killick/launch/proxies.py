"""Finding a proxy for a launch, and keeping it up for as long as any launch needs it.

A proxy that a launcher started stops once no lease on its port is held. One that the user started
stays.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from killick.launch.leases import lease
from killick.launch.ports import KILLICK, Port, Serving, overrides_digest
from killick_core.errors import KillickError, despite_the_disk
from killick_core.local.home import has_room, write_private
from killick_core.local.launches import without_credential
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings

_START_SECONDS = 30
_LOG_BYTES = 1 << 20


@contextmanager
def leased_proxy(home: Path, settings: Settings, run: str) -> Iterator[Port]:
    """A port on which a proxy listens until the block ends."""
    outdated = None  # a proxy that the user runs, which a newer one must stand in for
    for port in _candidates(home, settings):
        with ExitStack() as held:
            with port.turnstile:
                held.enter_context(lease(port, run))
                if is_new := not port.in_use():
                    _start(port, settings, outdated)
                serving = (found := port.serving()) and _with_credentials(found, settings)
                if not is_new and not _can_share(port, serving):
                    outdated = serving if serving and not serving.for_launches else None
                    continue
            with _watched(port, settings, serving):
                yield port
            return
    raise KillickError("found no free port for the proxy")


def _candidates(home: Path, settings: Settings) -> Iterator[Port]:
    if settings.server.port:
        yield Port(home, settings.server.port)
    for _ in range(3):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            number = spare.getsockname()[1]
        yield Port(home, number)


def _can_share(port: Port, serving: Serving | None) -> bool:
    """A proxy that the user runs is meant for every launch. A launch's own is for its like."""
    if not port.is_ours():
        return False
    if not serving:
        return True  # where it sends credentials is unknown, so nothing can stand in for it
    is_alike = not serving.for_launches or serving.overrides == overrides_digest()
    return is_alike and not port.stale_build()


def _with_credentials(serving: Serving, settings: Settings) -> Serving:
    """A proxy announces its upstreams without them. Our settings may have the same in full."""
    full = {
        (name, without_credential(url)): url for name, url in asdict(settings.upstreams).items()
    }
    upstreams = {name: full.get((name, url), url) for name, url in serving.upstreams.items()}
    return replace(serving, upstreams=upstreams)


@contextmanager
def _watched(port: Port, settings: Settings, serving: Serving | None) -> Iterator[None]:
    """Bring the proxy back if it dies. Agents retry for a few seconds, which is enough."""
    live, ended = LiveSettings(port.home, settings), threading.Event()
    failure = None

    def watch() -> None:
        nonlocal failure
        pause = 0.25
        while not ended.wait(pause):
            try:
                _revive(port, live.current, serving)
                pause, failure = 0.25, None
            except (KillickError, OSError) as error:
                pause, failure = min(pause * 2, 10), error

    threading.Thread(target=watch, name="watch the proxy", daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        if failure:  # not before, as the terminal was the agent's
            print(f"killick: could not bring the proxy back: {failure}", file=sys.stderr)


def _revive(port: Port, settings: Settings, serving: Serving | None) -> None:
    if port.in_use():
        return
    with ExitStack() as held:
        with despite_the_disk():
            held.enter_context(port.turnstile)
        if not port.in_use():
            _start(port, settings, serving)


def _start(port: Port, settings: Settings, replaced: Serving | None) -> None:
    """The proxy goes by `settings`, which it gets on its input, while config.toml is broken."""
    command = [*KILLICK, "serve", "--port", str(port.number), "--for-launches"]
    # The proxy will serve other launches too, so it takes nothing that is about this one.
    own = ("KILLICK_PROJECT_DIR", "KILLICK_PRIVATE")
    environment = {name: value for name, value in os.environ.items() if name not in own}
    environment["KILLICK_HOME"] = str(port.home)
    if replaced:  # credentials must keep going where they went
        for name, ours in asdict(settings.upstreams).items():
            if (url := replaced.upstream or replaced.upstreams.get(name, ours)) != ours:
                environment[f"KILLICK_UPSTREAMS__{name.upper()}"] = url
    log = _log(port.home)
    with log.open("a+b") as output:
        start = output.tell()
        process = subprocess.Popen(
            command,
            env=environment,
            cwd=port.home,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # out of reach of this terminal's Ctrl-C
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    last_good = json.dumps(asdict(settings)).encode()
    threading.Thread(target=process.communicate, args=[last_good], daemon=True).start()
    give_up = time.monotonic() + _START_SECONDS
    while not port.is_ours():
        if process.returncode is not None or time.monotonic() > give_up:
            process.kill()
            said = log.read_bytes()[start:].decode(errors="replace").strip()[-600:]
            raise KillickError(f"the proxy did not start (see {log}).\n{said}".strip())
        time.sleep(0.02)


def _log(home: Path) -> Path:
    log = home / "proxy.log"
    if not has_room(home):
        return Path(os.devnull)
    if not log.exists() or log.stat().st_size > _LOG_BYTES:
        write_private(log, b"")
    return log
