"""Making a seat's key. Nothing else on an agent's machine needs `cryptography`, so it is the extra `seats`."""

import sys
from importlib.util import find_spec
from pathlib import Path

from waypost.client.errors import LocalError


def new() -> bytes:
    if not find_spec("cryptography"):
        raise LocalError(
            "This invitation is for a seat, and making its key needs the `cryptography` library. The code is unused: "
            f"install that for {sys.executable}, as with `-m pip install cryptography`, and run this again."
        )
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    return ec.generate_private_key(ec.SECP256R1()).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def certificate_request(key_file: Path) -> str:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = serialization.load_pem_private_key(key_file.read_bytes(), password=None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    request = x509.CertificateSigningRequestBuilder().subject_name(x509.Name([])).sign(key, hashes.SHA256())
    return request.public_bytes(serialization.Encoding.PEM).decode()
