"""What stands between an agent and its provider in a company: certificates and proxies."""

import asyncio
import ssl
from base64 import b64encode
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
PASSPHRASE, PASSWORD = "open sesame", "hunter2"
_WHO = b"HTTP/1.1 407 Who\r\nProxy-Authenticate: Basic\r\nConnection: close\r\n\r\n"


class Certificates:
    """An inspection root as they are found, which strict checks refuse, and one leaf under it."""

    def __init__(self, folder, *hosts):
        folder.mkdir(exist_ok=True)
        self.root, self.leaf, self.key = (folder / f"{n}.pem" for n in ("root", "leaf", "key"))
        root_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        names = [
            x509.IPAddress(ip_address(h)) if h[0].isdigit() else x509.DNSName(h) for h in hosts
        ]
        for path, subject, extension in (
            (self.root, root_key, x509.BasicConstraints(ca=True, path_length=None)),
            (self.leaf, key, x509.SubjectAlternativeName(names)),
        ):
            issuer, name = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("root", path.stem))
            certificate = (
                x509.CertificateBuilder(issuer, name, subject.public_key(), 1)
                .not_valid_before(datetime.now(UTC) - timedelta(days=1))
                .not_valid_after(datetime.now(UTC) + timedelta(days=1))
                .add_extension(extension, critical=False)
                .sign(root_key, hashes.SHA256())
            )
            path.write_bytes(certificate.public_bytes(PEM))
        locked = serialization.BestAvailableEncryption(PASSPHRASE.encode())
        self.key.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, locked))

    def server(self, *, mutual=False):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.leaf, self.key, PASSPHRASE)
        if mutual:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(self.root)
        return context


class CompanyProxy:
    """Speaks CONNECT and SOCKS5, and wants a password. Every host is `port`, on loopback."""

    def __init__(self, port):
        self.asked = []  # each host and port
        self._port = port

    async def start(self):
        self.server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self.server.sockets[0].getsockname()[1]}"
        return self

    async def stop(self):
        self.server.close()

    def url(self, scheme="http", password=PASSWORD):
        return f"{scheme}://dev:{password}@{self.address}"

    async def _serve(self, reader, writer):
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            greet = self._socks if await reader.readexactly(1) == b"\5" else self._connect
            if await greet(reader, writer):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    async def _connect(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if b64encode(f"dev:{PASSWORD}".encode()) not in head:
            writer.write(_WHO)
            return False
        self.asked.append(head.split()[1].decode())
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return True

    async def _socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await counted()
        writer.write(b"\5\2")
        _, _, password = await reader.readexactly(1), await counted(), await counted()
        if password != PASSWORD.encode():
            writer.write(b"\1\1")
            return False
        writer.write(b"\1\0")
        assert (await reader.readexactly(4))[3] == 3, "the proxy must be the one to resolve a name"
        host, port = await counted(), int.from_bytes(await reader.readexactly(2))
        self.asked.append(f"{host.decode()}:{port}")
        writer.write(b"\5\0\0\1" + bytes(6))
        return True


async def _copy(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
