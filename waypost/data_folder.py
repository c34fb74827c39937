"""The small files of a server's data folder. Light to import, since the owner's commands read them too."""

import secrets
from pathlib import Path

from waypost.durable_files import replace_file

UPGRADE_COPIES = "before-upgrade-*"


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "waypost.db"
        self.blobs = path / "blobs"
        self.spool = path / "spool"
        self.lock = path / "server.lock"
        self.secret_file = path / "admin-secret"
        # The certificate that the server shows, if it does its own TLS. The owner's commands trust it.
        self.certificate_file = path / "server-certificate.pem"
        self._address_file = path / "address"

    def upgrade_copies(self) -> list[str]:
        """The names of the copies that upgrades have made of the database."""
        return sorted(path.name for path in self.path.glob(f"{UPGRADE_COPIES}.db"))

    def address(self) -> str | None:
        """The URL of the server that runs, or last ran, on this folder."""
        return _read_line(self._address_file)

    def record_address(self, url: str) -> None:
        if self.address() != url:
            replace_file(self._address_file, f"{url}\n".encode())

    def record_certificate(self, pem: str | None) -> None:
        if pem is None:
            self.certificate_file.unlink(missing_ok=True)
        elif _read_line(self.certificate_file) != pem.strip():
            replace_file(self.certificate_file, pem.encode())

    def admin_secret(self) -> str | None:
        return _read_line(self.secret_file)

    def rotate_admin_secret(self) -> str:
        """Sign-ins and the password are bound to the secret, so this ends them too."""
        secret = secrets.token_urlsafe(36)
        replace_file(self.secret_file, f"{secret}\n".encode())
        return secret


def _read_line(path: Path) -> str | None:
    try:
        return path.read_text("utf-8-sig").strip()
    except FileNotFoundError:
        return None
