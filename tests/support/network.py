"""What stands between an agent and its provider in a company: certificates and proxies."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
PASSPHRASE = "open sesame"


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
