"""An HTTPS proxy in front of the core, for clients that have no base-URL setting.

mitmproxy decrypts the listed hosts and hands each request to the core over loopback, under a
launch that names its true origin. Every other connection is tunnelled unread.
"""

import asyncio
import re
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from mitmproxy import http
from mitmproxy.addons import core, next_layer, proxyserver, tlsconfig, upstream_auth
from mitmproxy.certs import CertStore
from mitmproxy.connection import Server
from mitmproxy.master import Master
from mitmproxy.options import Options

from certs.authority import Authority
from killick_core.background import spawn
from killick_core.errors import KillickError
from killick_core.local.launches import Launch, register_launch
from killick_core.settings import Settings
from killick_core.settings.live import LiveSettings
from killick_core.settings.server import UpstreamSettings
from proxy.http.routing import target_under


@contextmanager
def intercepting(
    home: Path, settings: Settings, *, core_port: int, upstream: str | None = None
) -> Iterator[int]:
    """Listen until the block ends, and yield the port."""
    authority = Authority(home)
    authority.ensure(settings.intercept.hosts)
    handover = _Handover(home, settings, core_port, upstream)
    started: Future[tuple[Master, int]] = Future()

    # A loop of its own, because mitmproxy replaces the task factory of the one it runs on.
    def run() -> None:
        try:
            asyncio.run(_serve(settings, authority, handover, started))
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    stopped = spawn("intercept", run)
    master, port = started.result()
    try:
        yield port
    finally:
        master.shutdown()  # type: ignore[no-untyped-call]
        wait([stopped], 5)


class _Handover:
    """The addon that sends decrypted requests to the core."""

    def __init__(self, home: Path, settings: Settings, port: int, upstream: str | None) -> None:
        self._home = home
        self._hosts = settings.intercept.hosts
        self._core = ("127.0.0.1", port)
        self._upstream = upstream
        self._settings = LiveSettings(home, settings)
        self._prefixes: dict[str, str] = {}

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        # Not in `request`: by then a streamed body is already on its way to the origin.
        request = flow.request
        request.stream = True
        if request.host.lower() not in self._hosts:
            return
        request.path = self._path(request)
        request.scheme = "http"
        request.host, request.port = self._core
        flow.server_conn = Server(address=self._core)  # not by way of the user's own proxy

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        flow.response.stream = True

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        assert flow.websocket
        del flow.websocket.messages[:-1]  # mitmproxy would keep every frame

    def _path(self, request: http.Request) -> str:
        origin = f"{request.scheme}://{request.host.lower()}"
        if request.port != (443 if request.scheme == "https" else 80):
            origin += f":{request.port}"
        configured = vars(self._settings.current.upstreams)
        replacements = {url: configured[name] for name, url in vars(UpstreamSettings()).items()}
        upstream = (self._upstream or replacements.get(origin, origin)).rstrip("/")
        if upstream not in self._prefixes:
            self._prefixes[upstream] = register_launch(self._home, Launch(upstream=upstream))
        return self._prefixes[upstream] + target_under(upstream, request.path)


class _Signer(tlsconfig.TlsConfig):
    """Signs with Killick's authority, where mitmproxy would make an unconstrained one."""

    name = "tlsconfig"

    def __init__(self, authority: Authority) -> None:
        parameters = authority.folder / "dhparam.pem"
        self.certstore = CertStore.from_files(authority.key_file, parameters)
        parameters.unlink(missing_ok=True)

    def configure(self, updated: object) -> None:
        pass


async def _serve(
    settings: Settings,
    authority: Authority,
    handover: _Handover,
    started: Future[tuple[Master, int]],
) -> None:
    master = Master(Options())
    listener = proxyserver.Proxyserver()  # type: ignore[no-untyped-call]
    layers, credentials = next_layer.NextLayer(), upstream_auth.UpstreamAuth()
    master.addons.add(core.Core(), listener, layers, _Signer(authority), handover, credentials)  # type: ignore[no-untyped-call]
    master.options.update(**_options(settings))  # type: ignore[no-untyped-call]
    if not await listener.setup_servers():
        raise KillickError(
            f"cannot listen on port {settings.intercept.port} for --intercept. If it is in use, "
            "set intercept.port to another."
        )
    started.set_result((master, listener.listen_addrs()[0][1]))
    try:
        await master.run()
    finally:
        await listener.servers.update([])


def _options(settings: Settings) -> dict[str, object]:
    options: dict[str, object] = {
        "listen_host": "127.0.0.1",
        "listen_port": settings.intercept.port,
        "allow_hosts": [rf"^{re.escape(host)}:\d+$" for host in settings.intercept.hosts],
        "connection_strategy": "lazy",
        "upstream_cert": False,
        "http2": False,
        "tcp_timeout": int(settings.server.silence_seconds) + 60,
    }
    if own_proxy := getproxies().get("https"):
        url = urlsplit(own_proxy if "://" in own_proxy else f"http://{own_proxy}")
        if url.scheme not in ("http", "https"):
            raise KillickError("--intercept can tunnel through an http(s) HTTPS_PROXY only")
        options["mode"] = [f"upstream:{url.scheme}://{url.netloc.rpartition('@')[2]}"]
        if url.username:
            options["upstream_auth"] = f"{unquote(url.username)}:{unquote(url.password or '')}"
    return options
