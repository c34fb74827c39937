"""X.509 for the seats listener. `cryptography` is slow to load, so import this only where a certificate is needed."""

import hashlib
import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from waypost.contract.errors import invalid

# Long ago, so that a machine whose clock is behind accepts a certificate that was made just now.
_ALWAYS = datetime(2020, 1, 1, tzinfo=UTC)
# RFC 5280's date for a certificate with no end.
_NEVER = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_AUTHORITY_NAME = "Waypost authority"

PublicKey = ec.EllipticCurvePublicKey


class SeatCertificate(NamedTuple):
    key: PublicKey
    key_digest: str
    ends_at: float


def new_authority() -> str:
    """Its certificate and then its private key, in PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    draft = _draft(_AUTHORITY_NAME, key.public_key(), _NEVER, is_authority=True)
    return _signed(draft, key) + _private_pem(key)


def for_listener(authority: str, hosts: Iterable[str], password: bytes) -> str:
    """A certificate and then its new private key, encrypted with the password.

    Seats don't check its names, which are for other programs.
    """
    key = ec.generate_private_key(ec.SECP256R1())
    draft = (
        _draft("Waypost server", key.public_key(), _NEVER)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectAlternativeName(map(_host_name, hosts)), critical=False)
    )
    return _signed(draft, _key_of(authority)) + _private_pem(key, password)


def for_seat(authority: str, key: PublicKey, ends_at: float) -> str:
    """It is valid only for a client, so no seat can pose as the server to another."""
    draft = _draft("Waypost seat", key, datetime.fromtimestamp(ends_at, UTC)).add_extension(
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False
    )
    return _signed(draft, _key_of(authority))


def requested_key(request_pem: str) -> PublicKey:
    """Only the key is taken from a request: whatever else it asks for is ignored."""
    try:
        request = x509.load_pem_x509_csr(request_pem.encode())
        key = request.public_key()
        if isinstance(key, PublicKey) and isinstance(key.curve, ec.SECP256R1) and request.is_signature_valid:
            return key
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        pass
    raise invalid("`certificate_request` must be a PKCS #10 request in PEM, signed with its own P-256 key.")


def read_seat(der: bytes) -> SeatCertificate:
    """`der` is one that `for_seat` made, as a TLS handshake has just shown."""
    certificate = x509.load_der_x509_certificate(der)
    key = certificate.public_key()
    assert isinstance(key, PublicKey)
    return SeatCertificate(key, digest_of(key), certificate.not_valid_after_utc.timestamp())


def digest_of(key: PublicKey) -> str:
    return hashlib.sha256(key.public_bytes(Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)).hexdigest()


def _draft(name: str, key: PublicKey, ends_at: datetime, *, is_authority: bool = False) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=not is_authority,
        key_cert_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(_name(name))
        .issuer_name(_name(_AUTHORITY_NAME))
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(_ALWAYS)
        .not_valid_after(ends_at)
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


def _signed(draft: x509.CertificateBuilder, signer: ec.EllipticCurvePrivateKey) -> str:
    draft = draft.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    return draft.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM).decode()


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _key_of(authority: str) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key(authority.encode(), password=None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def _private_pem(key: ec.EllipticCurvePrivateKey, password: bytes | None = None) -> str:
    encryption = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    return key.private_bytes(Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption).decode()
