"""The daemon as a systemd user unit or a LaunchAgent."""

import os
import plistlib
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from killick_core.agents import all_agents
from killick_core.errors import KillickError

UNIT = "killick.service"
LABEL = "killick.daemon"
# A service does not inherit the shell's environment, and these say where things are.
CARRIED = (
    *all_agents(lambda agent: agent.home_variables),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
)


@dataclass(frozen=True)
class ServiceFile:
    path: Path
    content: bytes
    start: Sequence[Sequence[str]]  # harmless if it is running already
    stop: Sequence[str]


def service_for(command: Sequence[str], home: Path, platform: str = sys.platform) -> ServiceFile:
    variables = {"KILLICK_HOME": str(home)} | _carried_variables()
    if platform == "darwin":
        path = Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
        domain = f"gui/{os.getuid()}"
        start = [["launchctl", "bootstrap", domain, str(path)]]
        stop = ["launchctl", "bootout", f"{domain}/{LABEL}"]
        return ServiceFile(path, _plist(command, variables, home), start, stop)
    if platform != "linux":
        raise KillickError("the daemon can be installed on Linux and macOS only")
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    systemctl = ["systemctl", "--user"]
    start = [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", UNIT]]
    stop = [*systemctl, "disable", "--now", UNIT]
    return ServiceFile(settings / "systemd" / "user" / UNIT, _unit(command, variables), start, stop)


def install(service: ServiceFile, *, force: bool, is_running: bool) -> None:
    is_there = service.path.exists()
    is_current = is_there and service.path.read_bytes() == service.content
    if is_there and not is_current and not force:
        raise KillickError(f"{service.path} exists and differs. Add --force to replace it.")
    if is_current and is_running:
        return
    if is_there:
        _run(service.stop)  # it fails if the service is not loaded, which is as good
    try:
        service.path.parent.mkdir(parents=True, exist_ok=True)
        service.path.write_bytes(service.content)
    except OSError as error:
        raise KillickError(f"cannot write {service.path}: {error.strerror}") from error
    for command in service.start:
        if failure := _run(command):
            raise KillickError(
                f"{service.path} is written, but `{' '.join(command)}` failed: {failure}\n"
                "Without a service manager, run `killick daemon` yourself."
            )


def uninstall(service: ServiceFile) -> str:
    """Returns what the service manager said, if it could not stop the service."""
    failure = _run(service.stop)
    service.path.unlink()
    return failure


def _carried_variables() -> dict[str, str]:
    values = {name: os.environ[name] for name in CARRIED if os.environ.get(name)}
    # A proxy's URL may hold a password, and Killick writes none to disk.
    return {n: v for n, v in values.items() if not (n.lower() == "https_proxy" and "@" in v)}


def _run(command: Sequence[str]) -> str:
    """Why it failed, or nothing."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else ""


def _unit(command: Sequence[str], variables: Mapping[str, str]) -> bytes:
    program, *arguments = command
    words = [_quoted(program), *(_quoted(word).replace("$", "$$") for word in arguments)]
    lines = [
        "[Unit]",
        "Description=Killick: the proxy, and capture of coding agents' sessions",
        "",
        "[Service]",
        f"ExecStart={' '.join(words)}",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()),
        "Restart=on-failure",
        "RestartSec=5",
        "KillMode=mixed",  # lets the daemon run its last capture before anything else is killed
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
    ]
    return os.fsencode("\n".join(lines))


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n"}
    return f'"{word.translate(str.maketrans(escapes))}"'


def _plist(command: Sequence[str], variables: Mapping[str, str], home: Path) -> bytes:
    return plistlib.dumps(
        {
            "Label": LABEL,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(variables),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},  # so that `killick daemon stop` holds
            "StandardErrorPath": str(home / "daemon.log"),
        }
    )
