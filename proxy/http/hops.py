"""The hops to an upstream: a company's proxy, if there is one, and then TLS.

A failure is an `UnreachableError` that names its hop, and never a password.
"""

import asyncio
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import aiohttp
import aiohttp_socks
import python_socks
from python_socks.async_.asyncio.v2 import Proxy
from yarl import URL

from killick_core.local.network import Network

CONNECT_SECONDS = 20

UPSTREAM_ERRORS = (aiohttp.ClientError, OSError, TimeoutError)

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_KINDS = {
    **dict.fromkeys(("http", "https"), python_socks.ProxyType.HTTP),
    **dict.fromkeys(("socks", "socks5", "socks5h"), python_socks.ProxyType.SOCKS5),
    **dict.fromkeys(("socks4", "socks4a"), python_socks.ProxyType.SOCKS4),
}
_PROXY_IS_SILENT = (
    aiohttp.ClientProxyConnectionError,
    *(aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError),
    *(python_socks.ProxyConnectionError, python_socks.ProxyTimeoutError),
)


class UnreachableError(OSError):
    def __init__(self, cause: str) -> None:
        super().__init__(None, cause)


def trust(network: Network) -> ssl.SSLContext:
    """Verifies as Node does. Python's default, from 3.13, refuses many inspection roots."""
    import certifi

    context = _system_trust()
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.set_alpn_protocols(["http/1.1"])
    system = ssl.get_default_verify_paths()  # as built in: the variables may be another launch's
    places = (certifi.where(), system.openssl_cafile, system.openssl_capath, *network.authorities)
    for place in map(Path, dict.fromkeys(filter(None, places))):
        try:
            context.load_verify_locations(*((None, place) if place.is_dir() else (place,)))
        except OSError:
            continue  # as the agents do. If it was needed, verification fails and says so
    if network.certificate:
        try:
            # A function, or OpenSSL would ask at the terminal for a passphrase that is missing.
            context.load_cert_chain(
                network.certificate, network.key or None, lambda: network.passphrase
            )
        except OSError:
            raise UnreachableError(
                f"the client certificate {network.certificate} does not load. Check its key and "
                "the key's passphrase."
            ) from None
    return context


def _system_trust() -> ssl.SSLContext:
    if sys.platform == "darwin":  # OpenSSL cannot read the keychain
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if sys.platform == "win32":
        context.load_default_certs()
    return context


def connection_options(proxy: str, context: ssl.SSLContext | None) -> dict[str, Any]:
    """For a `ClientSession`. Its `trust_env` would also send credentials from ~/.netrc."""
    options: dict[str, Any] = {"limit": 0, "ssl": context or True}
    if proxy and (parts := _parts(proxy))["proxy_type"] is not python_socks.ProxyType.HTTP:
        return {"connector": aiohttp_socks.ProxyConnector(**parts, **options)}
    return {"connector": aiohttp.TCPConnector(**options), "proxy": proxy or None}


async def open_stream(host: str, port: int, proxy: str, context: ssl.SSLContext | None) -> Streams:
    """A plain connection to a host. `context` is for a proxy that itself speaks TLS."""
    with naming_the_hop(proxy):
        if not proxy:
            return await asyncio.wait_for(asyncio.open_connection(host, port), CONNECT_SECONDS)
        through = Proxy(**_parts(proxy), proxy_ssl=context if proxy.startswith("https") else None)
        stream = await through.connect(host, port, timeout=CONNECT_SECONDS)
        return stream.reader, stream.writer


@contextmanager
def naming_the_hop(proxy: str) -> Iterator[None]:
    try:
        yield
    except _PROXY_IS_SILENT:
        raise UnreachableError(f"{_described(proxy)} does not answer") from None
    except aiohttp.ClientHttpProxyError as error:
        raise UnreachableError(_refusal(proxy, error.status)) from None
    except (aiohttp_socks.ProxyError, python_socks.ProxyError) as error:
        raise UnreachableError(_refusal(proxy, error.error_code)) from None
    except OSError as error:
        if not (why := getattr(error.__cause__ or error, "verify_message", "")):
            raise
        raise UnreachableError(
            f"TLS: its certificate is not trusted ({why}). If your network inspects TLS, name its "
            "root in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE."
        ) from None


def cause_of(error: Exception, network: Network | None) -> str:
    """aiohttp's own messages may quote the URL, whose query can hold a key."""
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    underlying = getattr(error, "os_error", error)
    cause = getattr(underlying, "strerror", None) or type(error).__name__
    is_cut = isinstance(error, aiohttp.ClientConnectionError) and underlying is error
    if is_cut and network and network.certificate:  # TLS 1.3 refuses one after the handshake
        return f"{cause}. It may have refused your client certificate."
    return cause


def _described(proxy: str) -> str:
    parts = _parts(proxy)
    return f"the proxy {parts['host']}:{parts['port']}"


def _refusal(proxy: str, code: int | None) -> str:
    if code == 407:
        return f"{_described(proxy)} did not accept a user name and password (407)"
    return f"{_described(proxy)} refused the connection" + (f" ({code})" if code else "")


def _parts(proxy: str) -> dict[str, Any]:
    try:
        url = URL(proxy)
        if url.host and url.scheme in _KINDS:
            return {
                "proxy_type": _KINDS[url.scheme],
                "host": url.host,
                "port": url.port or 1080,
                "username": url.user,
                "password": url.password,
                "rdns": url.scheme != "socks4",  # only the proxy may know the outside's names
            }
    except ValueError:
        pass
    raise UnreachableError("your proxy's address is not an http, https or socks URL")
