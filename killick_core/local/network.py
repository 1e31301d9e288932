"""How a program reaches the internet: its proxies, the authorities it trusts, its certificate.

A launch's network is recorded without its secrets. Those stay in the launcher's memory, and the
proxy asks for them over a socket that only this user can open.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from ipaddress import ip_address

from killick_core.agents import all_agents

PROXY_VARIABLES = ("https_proxy", "http_proxy", "all_proxy")  # each also in upper case
CA_VARIABLES = (
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"),
    *all_agents(lambda agent: agent.ca_variables),
)
_TRUSTED = (*CA_VARIABLES, "CURL_CA_BUNDLE", "SSL_CERT_DIR", "AWS_CA_BUNDLE")
_SECRETS = ("https_proxy", "http_proxy", "passphrase")


@dataclass(frozen=True)
class Network:
    https_proxy: str = field(default="", repr=False)
    http_proxy: str = field(default="", repr=False)
    no_proxy: str = ""
    authorities: tuple[str, ...] = ()  # files and folders, trusted beside the system's
    certificate: str = ""  # the client's
    key: str = ""
    passphrase: str = field(default="", repr=False)
    keeper: str = ""  # where to ask for the secrets that were left out

    def __post_init__(self) -> None:
        object.__setattr__(self, "authorities", tuple(self.authorities))  # a list, from JSON

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> "Network":
        """What the usual variables name, or else the system's own proxy settings."""
        from urllib.request import getproxies, getproxies_environment

        system = {} if getproxies_environment() else getproxies()

        def proxy(scheme: str) -> str:
            names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
            url = next(filter(None, map(variables.get, names)), system.get(scheme, "")).strip()
            return f"http://{url}" if url and "://" not in url else url

        trusted = dict.fromkeys(filter(None, map(variables.get, _TRUSTED)))
        exempt = ",".join(exempt_hosts(variables))
        return cls(proxy("https"), proxy("http"), exempt, tuple(map(absolute, trusted)))

    def proxy_for(self, scheme: str, host: str, port: int | None = None) -> str:
        from urllib.request import getproxies_environment, proxy_bypass

        if is_loopback(host) or any(covers(e, host, port) for e in self.no_proxy.split(",")):
            return ""
        proxy = self.http_proxy if scheme in ("http", "ws") else self.https_proxy
        # macOS and Windows keep a list of exceptions in their own settings.
        return "" if proxy and not getproxies_environment() and proxy_bypass(host) else proxy

    @property
    def has_secrets(self) -> bool:
        return bool(self.passphrase) or "@" in self.https_proxy + self.http_proxy

    @property
    def authenticates(self) -> bool:
        """Whether a recorded network goes out in the user's name."""
        return bool(self.certificate or self.keeper)

    @contextmanager
    def kept(self) -> Iterator["Network"]:
        """One that may be written down. Until the block ends, `with_secrets` makes it whole."""
        if not self.has_secrets:
            yield self
            return
        from multiprocessing.connection import Listener

        from killick_core.background import spawn

        secrets = json.dumps({name: getattr(self, name) for name in _SECRETS}).encode()

        def answer() -> None:
            with suppress(OSError):  # the listener was closed
                while True:
                    with listener.accept() as asker, suppress(OSError, EOFError):
                        asker.recv_bytes(1)  # on Windows, other users can read but not write
                        asker.send_bytes(secrets)

        with Listener() as listener:
            spawn("keeping the network's secrets", answer)
            keeper = str(listener.address)
            yield replace(self, https_proxy="", http_proxy="", passphrase="", keeper=keeper)

    def with_secrets(self) -> "Network":
        from multiprocessing.connection import Client

        with Client(self.keeper) as launcher:
            launcher.send_bytes(b"?")
            if not launcher.poll(5):
                raise TimeoutError
            return replace(self, keeper="", **json.loads(launcher.recv_bytes()))


def absolute(path: str) -> str:
    """The proxy runs in another folder than the agent."""
    return path and os.path.abspath(path)  # noqa: PTH100


def exempt_hosts(variables: Mapping[str, str]) -> list[str]:
    listed = f"{variables.get('no_proxy', '')},{variables.get('NO_PROXY', '')}"
    return list(dict.fromkeys(listed.replace(",", " ").split()))


def covers(entry: str, host: str, port: int | None = 443) -> bool:
    """Whether an entry of NO_PROXY exempts this host."""
    name = entry.lower().removesuffix(f":{port}").lstrip("*.")
    return entry == "*" or (bool(name) and f".{host.lower()}".endswith(f".{name}"))


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
