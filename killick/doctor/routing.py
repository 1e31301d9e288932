"""The path of a request: from each agent, through the proxy, to an upstream."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from killick.doctor import Finding
from killick.doctor.network import check_network
from killick.launch.agents import LAUNCHERS
from killick.launch.agents.launcher import Launcher
from killick.launch.agents.wiring import LOOPBACK, Wiring
from killick.launch.config_edits.journal import Journal
from killick.launch.ports import Port
from killick.output import local_time
from killick_core.build import build
from killick_core.errors import KillickError
from killick_core.local.database import DatabaseError
from killick_core.local.home import home_id
from killick_core.settings import Settings
from killick_core.settings.server import UpstreamSettings
from receipts.ledger import Ledger
from receipts.reading import latest_calls

_START = "Start it with `killick serve`, or for good with `killick daemon install`."


def check_proxy(port: Port) -> Iterator[Finding]:
    health, where = port.health(), f"port {port.number}"
    wiring = Wiring(port.home, port.number)
    needing = [name for name, agent in LAUNCHERS.items() if _depends_on(agent, wiring)]
    if health and health["home_id"] == home_id(port.home):
        if stale := port.stale_build():
            detail = f"{where} runs build {stale}, not {build()}, and may fail on newer databases"
            yield Finding("proxy", "warning", detail, _replacing(health))
        else:
            detail = f"running on {where}, process {health.get('pid')}, build {build()}"
            yield Finding("proxy", "ok", detail)
    elif port.in_use():
        holder = "Killick with another home" if health else "another program"
        remedy = "Stop it, or set server.port to a free port and repeat any `killick install`."
        yield Finding("proxy", "failure" if needing else "warning", f"{holder} has {where}", remedy)
    elif needing:
        detail = f"not running on {where}, so {', '.join(needing)} cannot reach a model"
        yield Finding("proxy", "failure", detail, _START)
    else:
        yield Finding("proxy", "ok", "not running, which is fine: `killick run` starts its own")


def _replacing(health: Mapping[str, object]) -> str:
    """The first release, which states no build, cannot replace itself. Nor can any on Windows."""
    process = f"process {health['pid']}" if "pid" in health else "it"
    by_hand = f"stop {process} while no agent is working, and start it again."
    if "build" not in health or sys.platform == "win32":
        return f"It will not restart by itself, so {by_hand}"
    return f"After an upgrade it restarts by itself once idle. If this stays, {by_hand}"


def check_upstreams(port: Port, settings: Settings) -> Iterator[Finding]:
    upstreams = asdict(settings.upstreams)
    if serving := port.serving():
        upstreams = {name: serving.upstream or url for name, url in serving.upstreams.items()}
    changed = [name for name, url in asdict(UpstreamSettings()).items() if upstreams[name] != url]
    faults = [fault for name in changed if (fault := _upstream_fault(name, upstreams[name], port))]
    detail = f"your own for {', '.join(changed)}" if changed else "the providers' own"
    yield from faults or [Finding("upstreams", "ok", detail)]


def check_agents(port: Port, settings: Settings) -> Iterator[Finding]:
    for finding in check_routes(port):
        yield finding
        if agent := LAUNCHERS.get(finding.check):
            try:
                yield from check_network(port, settings, agent)
            except KillickError as error:
                if str(error) != finding.detail:
                    yield _unreadable(agent, error)


def check_routes(port: Port) -> Iterator[Finding]:
    """Whether each agent goes through Killick. No host is contacted."""
    try:
        with closing(Ledger(port.home)) as ledger:
            seen = latest_calls(ledger)
    except DatabaseError:
        seen = {}  # the check of the databases reports it
    present = [a for a in LAUNCHERS.values() if shutil.which(a.name) or _is_installed(a, port.home)]
    for agent in present:
        try:
            yield _routing(agent, Wiring(port.home, port.number), seen.get(agent.name))
        except KillickError as error:
            yield _unreadable(agent, error)
    if others := [at for name, at in seen.items() if name not in [a.name for a in present]]:
        yield Finding("others", "ok", _evidence(max(others)))
    elif not present:
        remedy = f"Install one, for example: {next(iter(LAUNCHERS.values())).package}"
        yield Finding("agents", "warning", "no known agent is on your PATH", remedy)


def _unreadable(agent: Launcher, error: KillickError) -> Finding:
    return Finding(agent.name, "failure", str(error), "Mend that file.")


def _evidence(last_call: float | None) -> str:
    return (
        f"last call through Killick at {local_time(last_call)}" if last_call else "no call seen yet"
    )


def _routing(agent: Launcher, wiring: Wiring, last_call: float | None) -> Finding:
    name, installed = agent.name, _is_installed(agent, wiring.home)
    if reason := agent.bypass():
        return Finding(name, "warning", reason, "Change that to use Killick with this agent.")
    routed = all(map(wiring.leads_here, agent.base_urls()))
    if wiring.leads_here(agent.base_url_in_force()) and (policy := agent.policy(wiring)):
        detail = f"its base URL leads to Killick, and behind one it drops {policy.description}"
        undo = f"Run `killick uninstall {name}`" if installed else "Unset that base URL"
        return Finding(name, "failure", detail, f"{undo}, and use `killick run {name}`.")
    if installed and not routed:
        detail = "installed, but here its base URL does not lead to Killick"
        remedy = (
            f"The cause may be {agent.overridden_by}. Mend that, repeat `killick install {name}`, "
            f"or use `killick run {name}`."
        )
        return Finding(name, "failure", detail, remedy)
    if installed and not Journal(wiring.home, name).is_from_this_install():
        detail = "its hooks and MCP server name another install of Killick"
        return Finding(name, "failure", detail, f"killick install {name}")
    if routed and {"http", "all"} & set(getproxies()) and not proxy_bypass(LOOPBACK[0]):
        detail = "your HTTP_PROXY or ALL_PROXY would capture its requests to Killick"
        return Finding(name, "failure", detail, f"Add {','.join(LOOPBACK)} to NO_PROXY.")
    how = "always routed" if routed else f"routed only by `killick run {name}`"
    return Finding(name, "ok", f"{how}; {_evidence(last_call)}")


def _upstream_fault(name: str, url: str, port: Port) -> Finding | None:
    parts, setting = urlsplit(url), f"upstreams.{name}"
    local = parts.hostname in (*LOOPBACK, "::1")
    if local and parts.netloc.endswith(f":{port.number}"):
        remedy = "Set it to the provider's URL, or remove it."
        return Finding("upstreams", "failure", f"{setting} is Killick itself", remedy)
    if parts.scheme == "http" and not local:
        detail = f"{setting} sends credentials over the network unencrypted"
        return Finding("upstreams", "warning", detail, "Use https:// if the upstream offers it.")
    return None


def _is_installed(agent: Launcher, home: Path) -> bool:
    return Journal(home, agent.name).exists()


def _depends_on(agent: Launcher, wiring: Wiring) -> bool:
    try:
        return any(map(wiring.leads_here, agent.base_urls()))
    except KillickError:
        return _is_installed(agent, wiring.home)
