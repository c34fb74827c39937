"""Profiles: where an agent's mailbox is, and its token, in a file that only the user can read."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from waypost.client.errors import LocalError, NotReached
from waypost.client.files import replacing
from waypost.client.tls import Tls
from waypost.contract.errors import Code, WaypostError

if TYPE_CHECKING:
    from waypost.client.agent import Client
    from waypost.client.asynchronous import AsyncClient

_Client = TypeVar("_Client", "Client", "AsyncClient")
_USABLE_NAME = re.compile(r'[^\x00-\x1f\x7f-\x9f/\\:*?"<>|.][^\x00-\x1f\x7f-\x9f/\\:*?"<>|]*')
AGENT_VARIABLES = ("WAYPOST_PROFILE", "WAYPOST_URL", "WAYPOST_TOKEN")


def config_dir() -> Path:
    if chosen := os.environ.get("WAYPOST_CONFIG_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_config_path("waypost")


def private_folder(*parts: str) -> Path:
    folder = config_dir()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for part in parts:
        folder /= part
        folder.mkdir(0o700, exist_ok=True)
    return folder


class Profile(NamedTuple):
    # None when it comes from WAYPOST_URL and WAYPOST_TOKEN.
    name: str | None
    url: str
    token: str
    fallback_urls: list[str] = []
    tls: Tls = Tls()
    # Whose token it is, as known when the profile was saved.
    handle: str | None = None
    actor_id: str | None = None
    consumer_id: str | None = None
    token_id: str | None = None
    # For a proxy in front of the server.
    headers: dict[str, str] = {}
    # Whether the token was shown, so that it could be taken to another machine.
    is_shown: bool = False

    def __repr__(self) -> str:
        """Without the token and the headers."""
        return f"Profile({self.name!r}, {self.url!r})"

    def client(self, timeout: float = 45) -> "Client":
        from waypost.client.agent import Client

        return self._connected(Client, timeout)

    def light_client(self, timeout: float = 45) -> "Client":
        """For a command that makes a call or two and exits."""
        from waypost.client.light.client import LightClient

        return self._connected(LightClient, timeout)

    def async_client(self, timeout: float = 45) -> "AsyncClient":
        from waypost.client.asynchronous import AsyncClient

        return self._connected(AsyncClient, timeout)

    def _connected(self, client: type[_Client], timeout: float) -> _Client:
        self.note_use()
        return client(
            self.url, self.token, fallback_urls=self.fallback_urls, tls=self.tls, headers=self.headers, timeout=timeout
        )

    def note_use(self) -> None:
        """`agent add` saves a profile even for an agent that runs elsewhere. This mark tells the two apart."""
        if self.name:
            with suppress(OSError):
                (self.state_dir() / "used").touch()

    def was_used(self) -> bool:
        return any(self.state_dir().iterdir())

    def state_dir(self) -> Path:
        """This identity's own folder, for its outbox and its listener. It outlives a change of token."""
        known_as = self.consumer_id or next(
            (one.consumer_id for one in saved_profiles() if one.token == self.token), None
        )
        return private_folder("state", known_as or hashlib.sha256(self.token.encode()).hexdigest()[:32])

    def save(self) -> Path:
        path = profile_path(self.name or "")
        prepare_profiles()
        settings = self._asdict() | {"tls": self.tls._asdict()}
        del settings["name"]
        with replacing(path, 0o600) as file:
            file.write(json.dumps(settings, indent=2, ensure_ascii=False, default=str).encode() + b"\n")
        return path

    def save_new(self, *, may_replace: bool = False) -> "Profile":
        """Save it without taking the place of another identity's profile. With no name, it is given a free one."""
        from filelock import FileLock

        prepare_profiles()
        with FileLock(config_dir() / "profiles.lock"):
            named = self if self.name else self._replace(name=_free_name(self.handle or "", self.consumer_id))
            held = find_profile(named.name or "")
            if held and not (may_replace or held.token == self.token or held.consumer_id == self.consumer_id):
                raise LocalError(
                    f"The profile `{held.name}` is another identity's: {held.handle or 'an agent'} at {held.url}. "
                    "Choose another name with --profile. `waypost login --replace` overwrites it, "
                    "and every project that uses it then acts as the new one."
                )
            named.save()
            if held:
                held._drop_unused_seat()
        return named

    def delete(self) -> None:
        profile_path(self.name or "").unlink()
        self._drop_unused_seat()

    def _drop_unused_seat(self) -> None:
        """Delete the key, certificate and addresses that `join` kept for this profile, unless a saved one has them."""
        if self.tls.client_cert and is_unused_seat(certificate := Path(self.tls.client_cert)):
            for file in certificate.parent.glob(f"{certificate.stem}.*"):
                file.unlink(missing_ok=True)

    def works(self) -> bool | None:
        """Whether its server accepts its token; None if that can't be told."""
        try:
            with self.client(timeout=5) as client:
                client.describe()
        except WaypostError as refusal:
            return False if refusal.code == Code.UNAUTHENTICATED else None
        except (LocalError, NotReached):
            return None
        return True


def is_unused_seat(certificate: Path) -> bool:
    """Whether `join` saved this certificate, and no profile names it any more."""
    in_use = (Path(saved.tls.client_cert or "").name for saved in saved_profiles())
    return certificate.parent == config_dir() / "seats" and certificate.name not in in_use


def prepare_profiles() -> None:
    with suppress(OSError):
        if os.access(private_folder("profiles"), os.W_OK):
            return
    raise LocalError(
        f"Can't save a profile in {config_dir()}. Give this user a home to write in, or set WAYPOST_CONFIG_DIR."
    )


def profile_path(name: str) -> Path:
    if not _USABLE_NAME.fullmatch(name):
        raise LocalError(f"{name!r} can't name a profile. Choose one with --profile that could name a file.")
    return config_dir() / "profiles" / f"{name}.json"


def profile_names() -> list[str]:
    return sorted(path.stem for path in (config_dir() / "profiles").glob("[!.]*.json"))


def read_profile(name: str) -> Profile:
    path = profile_path(name)
    try:
        settings = json.loads(path.read_text("utf-8-sig"))
        profile = Profile(name, **settings | {"tls": Tls(**settings.get("tls") or {})})
        if not isinstance(profile.fallback_urls, list) or not all(
            isinstance(text, str) for text in (profile.url, profile.token, *profile.fallback_urls)
        ):
            raise ValueError("`url` and `token` must be text, and `fallback_urls` a list of text")
        if not all(isinstance(value, str) for value in profile.headers.values()):
            raise ValueError("each of `headers` must be text")
    except FileNotFoundError:
        raise LocalError(f"There is no profile named {name!r}. {_how_to_choose()}") from None
    except OSError as fault:
        raise LocalError(f"The profile {path} can't be read: {fault.strerror}.") from None
    except (ValueError, TypeError, AttributeError) as fault:
        raise LocalError(f"{path} is not a usable profile ({fault}). Mend it, or run `waypost login`.") from None
    return profile


def saved_profiles() -> Iterator[Profile]:
    """Those that can be read."""
    for name in profile_names():
        with suppress(LocalError):
            yield read_profile(name)


def find_profile(name: str) -> Profile | None:
    """None if there is none that can be read."""
    with suppress(LocalError):
        return read_profile(name)
    return None


def _free_name(handle: str, consumer_id: str | None) -> str:
    """The handle, unless another identity's profile has that name: Spaces and servers may share handles."""
    stem = "-".join(_USABLE_NAME.findall(handle))[:48] or "agent"
    name, number = stem, 1
    own = {saved.name for saved in saved_profiles() if saved.consumer_id == consumer_id}
    while profile_path(name).exists() and name not in own:
        number += 1
        name = f"{stem}-{number}"
    return name


def load_profile(name: str | None = None) -> Profile:
    """The named profile; else the one that the variables give; else the folder's agent; else the only one saved."""
    if profile := chosen_profile(name):
        return profile
    from waypost.client.folders.lookup import agent_for_command

    if name := agent_for_command():
        return read_profile(name)
    if len(names := profile_names()) == 1:
        return read_profile(names[0])
    raise LocalError(f"Say which agent you are. {_how_to_choose()}")


def chosen_profile(name: str | None = None) -> Profile | None:
    """The named profile; else WAYPOST_PROFILE's; else WAYPOST_URL with WAYPOST_TOKEN."""
    if name := name or os.environ.get("WAYPOST_PROFILE", "").strip():
        return read_profile(name)
    if token := os.environ.get("WAYPOST_TOKEN", "").strip():
        if not (url := os.environ.get("WAYPOST_URL", "").strip()):
            raise LocalError("WAYPOST_TOKEN is set without WAYPOST_URL. Set the server's address too.")
        from waypost.client.proxies import headers_from_environment

        return Profile(None, url, token, tls=Tls.from_environment(), headers=headers_from_environment())
    return None


def _how_to_choose() -> str:
    if names := profile_names():
        return f"Pass --profile or set WAYPOST_PROFILE to one of: {', '.join(names)}."
    return (
        "Save a profile with `waypost join CODE`, `waypost login URL` or `waypost agent add NAME`, "
        "or set WAYPOST_URL and WAYPOST_TOKEN."
    )
