"""The server's settings: flags, then the environment, then `.env` in the data folder."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MIN_SECRET_LENGTH = 32


class SetupError(Exception):
    """The server or its store can't start as set up. The message is one sentence for the operator."""


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _check_listen(address: str) -> str:
    parts = urlsplit(f"//{address}")
    if not parts.hostname or parts.port is None:
        raise ValueError("write it as HOST:PORT, such as 127.0.0.1:8787")
    return address


def _check_seats(address: str) -> str:
    """Other machines are given it as part of a URL, and a certificate names it."""
    if not re.fullmatch(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):[0-9]+", address):
        raise ValueError("write it as HOST:PORT, such as 0.0.0.0:8788")
    return _check_listen(address.lower())


def _as_origin(url: str) -> str:
    """An origin as a browser writes it: lower case, with no default port."""
    parts = urlsplit(url.lower())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.username:
        raise ValueError("write it as an origin with no path, such as https://mail.example.com")
    default_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(default_port)}"


def _as_public_address(url: str) -> str:
    """An origin, with the path that a proxy serves Waypost under, if there is one."""
    parts = urlsplit(url)
    path = parts.path.rstrip("/")
    if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", path, re.ASCII):
        raise ValueError("its path may hold only letters, digits and . _ ~ -, as in https://example.com/waypost")
    return _as_origin(f"{parts.scheme}://{parts.netloc}") + path


def _check_secret(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if len(text) < MIN_SECRET_LENGTH:
        raise ValueError(f"it needs {MIN_SECRET_LENGTH} characters or more")
    return SecretStr(text)


Origin = Annotated[str, AfterValidator(_as_origin)]
SeatsAddress = Annotated[str, AfterValidator(_check_seats)]
# Absolute, because the server leaves the working folder before it loads Reflex.
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="WAYPOST_",
        env_ignore_empty=True,
        env_file_encoding="utf-8-sig",
        extra="ignore",
        str_strip_whitespace=True,
    )

    data: AbsolutePath
    listen: Annotated[str, AfterValidator(_check_listen)] = "127.0.0.1:8787"
    seats: SeatsAddress | None = None
    seats_addresses: Annotated[list[SeatsAddress], NoDecode, BeforeValidator(_split_commas), Field(max_length=8)] = []
    admin_secret: Annotated[SecretStr, AfterValidator(_check_secret)] | None = None
    public_origin: Annotated[str, AfterValidator(_as_public_address)] | None = None
    extra_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_split_commas)] = []
    tls_cert: AbsolutePath | None = None
    tls_key: AbsolutePath | None = None
    tls_client_ca: AbsolutePath | None = None
    database_url: str | None = Field(default=None, repr=False)
    blob_url: str | None = None
    key_file: AbsolutePath | None = None
    backup_dir: AbsolutePath | None = None
    send_limit_per_hour: int = Field(default=3600, ge=0)
    write_limit_mb_per_hour: int = Field(default=2048, ge=0)
    min_free_mb: int = Field(default=256, ge=0)
    sign_in_hours: float = Field(default=8, gt=0, le=24 * 365)
    webhook_allow_hosts: Annotated[list[str], NoDecode, BeforeValidator(_split_commas)] = []
    oauth: bool = False

    @property
    def host(self) -> str:
        return urlsplit(f"//{self.listen}").hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(f"//{self.listen}").port or 0

    @cached_property
    def origin(self) -> str:
        """Where others reach this server; agents' links are made from it. It may end in a proxy's path."""
        return self.public_origin or self.local_origin

    @property
    def is_under_a_path(self) -> bool:
        return bool(urlsplit(self.public_origin or "").path)

    @property
    def dashboard_origin(self) -> str:
        """The pages are built for the root of an origin, so they can't be served under a path."""
        return [*self.extra_origins, self.local_origin][0] if self.is_under_a_path else self.origin

    @property
    def local_origin(self) -> str:
        """Where this machine reaches it, past any proxy."""
        address = {"0.0.0.0": f"127.0.0.1:{self.port}", "::": f"[::1]:{self.port}"}.get(self.host, self.listen)
        return _as_origin(f"{'https' if self.tls_cert else 'http'}://{address}")


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    data = given.setdefault("data", os.environ.get("WAYPOST_DATA") or platformdirs.user_data_path("waypost"))
    env_file = Path(data).expanduser() / ".env"
    try:
        return Settings(_env_file=env_file, **given)  # pyright: ignore[reportCallIssue]
    except ValidationError as faults:
        fault = faults.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ")
        raise SetupError(f"WAYPOST_{str(fault['loc'][0]).upper()} is not usable: {reason}.") from None
    except (OSError, UnicodeDecodeError) as fault:
        raise SetupError(f"Can't read {env_file} as UTF-8 text: {fault}.") from None
