"""Making and keeping the authority."""

import re
import secrets
import shutil
import ssl
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from filelock import FileLock

from killick_core.errors import KillickError, file_errors
from killick_core.local.home import private_folder, write_private

FOR_LAUNCHES = "launch-certs"
LIFETIME = timedelta(days=730)
LEAF_LIFETIME = timedelta(days=30)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)
_ROTATE = "Run `killick certs rotate`, then trust the new certificate."


class Authority:
    def __init__(self, home: Path, folder: str = "certs") -> None:
        self.folder = home / folder
        self.certificate_file = self.folder / "ca.pem"
        self.key_file = self.folder / "ca-key.pem"  # holds the certificate too, so they match
        self.bundle_file = self.folder / "bundle.pem"

    @classmethod
    def for_launches(cls, home: Path, domains: Sequence[str]) -> "Authority":
        """One that only launched agents trust, so it can be replaced without asking."""
        authority = cls(home, f"{FOR_LAUNCHES}/{domains[0]}")
        try:
            authority.ensure(domains)
        except KillickError:
            authority.rotate(domains)
        return authority

    def exists(self) -> bool:
        return self.key_file.exists()

    def ensure(self, hosts: Sequence[str]) -> x509.Certificate:
        """The certificate, made if there is none. One that clients may trust is never replaced."""
        with self._lock():
            if not self.exists():
                write_private(self.key_file, _create(hosts))
            certificate = self.check(hosts)
            self._publish(certificate)
        return certificate

    def rotate(self, hosts: Sequence[str]) -> None:
        with self._lock():
            old = self.certificate_file.read_bytes() if self.certificate_file.exists() else b""
            write_private(self.key_file, _create(hosts))
            self._publish(certificate := self.check(hosts))
            for bundle in self.folder.glob("bundle*.pem"):  # still named, and for other roots too
                write_private(bundle, _pem(certificate) + bundle.read_bytes().replace(old, b""))

    def remove(self) -> None:
        shutil.rmtree(self.folder)

    def check(self, hosts: Sequence[str]) -> x509.Certificate:
        """The certificate, if it is sound and may vouch for all of `hosts`."""
        try:
            content = self.key_file.read_bytes()
            load_pem_private_key(content, None, unsafe_skip_rsa_key_validation=True)
            certificate = x509.load_pem_x509_certificate(content)
            limits = certificate.extensions.get_extension_for_class(x509.NameConstraints).value
        except (OSError, ValueError, TypeError, x509.ExtensionNotFound) as error:
            raise KillickError(f"{self.key_file} is damaged or unreadable. {_ROTATE}") from error
        if certificate.not_valid_after_utc < datetime.now(UTC):
            raise KillickError(f"the certificate authority has expired. {_ROTATE}")
        permitted = {name.value for name in limits.permitted_subtrees or ()}
        if missing := sorted(set(hosts) - permitted):
            raise KillickError(
                f"the certificate authority cannot vouch for {', '.join(missing)}. {_ROTATE}"
            )
        return certificate

    def write_bundle(self, also: Iterable[Path], to: Path | None = None) -> Path:
        """This authority beside others, for clients that trust a single file."""
        blocks: list[bytes] = []
        for path in (self.certificate_file, *filter(Path.is_file, also)):
            with file_errors("read", path):
                blocks += _CERTIFICATE.findall(path.read_bytes())
        write_private(to or self.bundle_file, b"\n".join(dict.fromkeys(blocks)) + b"\n")
        return to or self.bundle_file

    def server_context(self, host: str) -> ssl.SSLContext:
        """Presents a new certificate for `host`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        with TemporaryDirectory() as folder:  # OpenSSL reads a key from a file only
            leaf = Path(folder, "leaf.pem")
            leaf.write_bytes(_issue(host, self.key_file.read_bytes()))
            context.load_cert_chain(leaf)
        return context

    def _publish(self, certificate: x509.Certificate) -> None:
        write_private(self.certificate_file, _pem(certificate))

    def _lock(self) -> FileLock:
        return FileLock(private_folder(self.folder) / "lock", mode=0o600)


def _pem(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(Encoding.PEM)


def _create(hosts: Sequence[str]) -> bytes:
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    # A name of its own, so that a rotated authority is not mistaken for the one before.
    label = f"Killick local CA {secrets.token_hex(4)}"
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, label)])
    limits = x509.NameConstraints(
        permitted_subtrees=[x509.DNSName(host) for host in hosts],
        excluded_subtrees=[x509.IPAddress(ip_network(every)) for every in ("0.0.0.0/0", "::/0")],
    )
    signing_only = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=2))
        .not_valid_after(now + LIFETIME)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(limits, critical=True)
        .add_extension(signing_only, critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + _pem(certificate)


def _issue(host: str, authority: bytes) -> bytes:
    signer = load_pem_private_key(authority, None, unsafe_skip_rsa_key_validation=True)
    assert isinstance(signer, rsa.RSAPrivateKey)
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    issuer = x509.load_pem_x509_certificate(authority).subject
    name = x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "Killick")])
    signer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    certificate = (
        x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=2))
        .not_valid_after(now + LEAF_LIFETIME)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .add_extension(signer_id, critical=False)
        .sign(signer, hashes.SHA256())
    )
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + _pem(certificate)
