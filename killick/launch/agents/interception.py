"""Killick as an agent's HTTPS_PROXY, for agents that drop a policy behind a base URL."""

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from killick.launch.agents.wiring import LOOPBACK, Wiring
from killick_core.local.network import covers, exempt_hosts

_SAVED = "BEFORE_KILLICK_"


def is_under(url: str | None, domains: Sequence[str]) -> bool:
    """Whether a base URL is the provider's own. None is the agent's default."""
    return url is None or any(covers(domain, urlsplit(url).hostname or "") for domain in domains)


def intercepting(
    wiring: Wiring,
    domains: Sequence[str],
    own: Mapping[str, str],
    *,
    base_url: object,
    ca_variables: Sequence[str],
) -> dict[str, str]:
    """The variables to give an agent in place of its `own`.

    It trusts the file in the first of `ca_variables` that is set, so that file's roots are kept.
    """
    from certs.authority import Authority

    authority = Authority.for_launches(wiring.home, domains)
    trusted = authority.certificate_file
    theirs = next(filter(None, map(own.get, ca_variables)), None)
    if theirs and Path(theirs).parent == authority.folder:
        trusted = Path(theirs)
    elif theirs:
        name = hashlib.sha256(bytes(Path(theirs).absolute())).hexdigest()[:16]
        trusted = authority.write_bundle([Path(theirs)], authority.folder / f"bundle-{name}.pem")
    exempt = [host for host in exempt_hosts(own) if not hides(host, domains)]
    return {
        **dict.fromkeys(("HTTPS_PROXY", "https_proxy"), wiring.proxy_url(domains, base_url)),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(dict.fromkeys([*exempt, *LOOPBACK]))),
        ca_variables[0]: str(trusted),
    }


def hides(exempt: str, domains: Sequence[str]) -> bool:
    """Whether an entry of NO_PROXY would take one of these, or a host under it, past Killick."""
    return any(covers(exempt, d) or covers(d, exempt.partition(":")[0]) for d in domains)


def overrides(fixed: Mapping[str, str], domains: Sequence[str], ca_variable: str) -> str | None:
    """The variable, among those that Killick cannot change, that defeats interception."""
    for name, value in fixed.items():
        if value and name.upper() in ("HTTPS_PROXY", ca_variable):
            return name
    return "NO_PROXY" if any(hides(host, domains) for host in exempt_hosts(fixed)) else None


def restoring(changed: Mapping[str, str], own: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """A shell script that gives a command its `own` values back, and the variables that it needs.

    The values stay out of the script, since one may hold a password. A variable that the agent's
    sandbox has changed again is left alone.
    """
    lines = []
    for name, value in changed.items():
        undo = f'export {name}="${_SAVED}{name}"' if name in own else f"unset {name}"
        lines.append(f'if [ "${{{name}-}}" = {shlex.quote(value)} ]; then {undo}; fi\n')
    return "".join(lines), {_SAVED + name: own[name] for name in changed if name in own}
