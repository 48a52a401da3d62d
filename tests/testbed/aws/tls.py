"""Certificates for host names under aws.test, which only the test bed's own proxy can reach."""

import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

DOMAIN = "aws.test"


def server_context(directory: Path) -> tuple[ssl.SSLContext, Path]:
    """Returns the server's side, and the file of the new authority that signed it."""
    authority_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def issue(name: str, key: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType) -> bytes:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=authority"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
        )
        builder = builder.not_valid_before(now - timedelta(1)).not_valid_after(now + timedelta(1))
        signed = builder.add_extension(extension, critical=True).sign(authority_key, SHA256())
        return signed.public_bytes(Encoding.PEM)

    authority, server = directory / "authority.pem", directory / "server.pem"
    authority.write_bytes(issue("authority", authority_key, x509.BasicConstraints(True, None)))
    names = x509.SubjectAlternativeName([x509.DNSName(f"*.{DOMAIN}")])
    key = server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    server.write_bytes(issue("server", server_key, names) + key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server)
    return context, authority
