"""How the owner's commands find the server, its secret and the Space."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cyclopts import Parameter

from waypost.cli.choosing import the_one
from waypost.cli.options import DataOption, JsonOption, SpaceOption
from waypost.client.addresses import clean_url
from waypost.client.agent import Client
from waypost.client.connection import every
from waypost.client.errors import LocalError
from waypost.client.owner import OwnerClient
from waypost.client.proxies import headers_from_environment
from waypost.client.tls import Tls
from waypost.contract.errors import Code, WaypostError
from waypost.contract.owner.actors import ActorDetail
from waypost.contract.owner.provisioning import ActorName, Space
from waypost.data_folder import DataFolder
from waypost.settings import load_settings


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class OnServer:
    """The options of every owner's command."""

    data: DataOption = None
    json: JsonOption = False

    def server(self) -> tuple[str, str, Tls]:
        """The address, the admin secret, and the certificates to use."""
        url = None if self.data else os.environ.get("WAYPOST_URL", "").strip()
        secret, tls = os.environ.get("WAYPOST_ADMIN_SECRET", "").strip(), Tls.from_environment()
        if url and secret:
            return clean_url(url), secret, tls
        settings = load_settings(data=self.data)
        folder = DataFolder(settings.data)
        address = folder.address()
        # This folder's secret goes to no server but its own.
        if url and _loosely(url) not in map(_loosely, filter(None, [address, settings.public_origin])):
            raise LocalError("WAYPOST_URL names another server than the data folder's. Set WAYPOST_ADMIN_SECRET too.")
        if not address:
            raise LocalError(
                f"No server has run in {settings.data}. Start one with `waypost serve`, name its folder with --data, "
                "or set WAYPOST_URL and WAYPOST_ADMIN_SECRET."
            )
        secret = settings.admin_secret.get_secret_value() if settings.admin_secret else folder.admin_secret()
        if not secret:
            raise LocalError(f"{settings.data} holds no admin secret. Set WAYPOST_ADMIN_SECRET as for the server.")
        is_direct = not url or _loosely(url) == _loosely(address)
        if is_direct and folder.certificate_file.exists() and not (tls.ca_cert or tls.pinned_cert):
            tls = tls._replace(pinned_cert=folder.certificate_file)
        return clean_url(url or address), secret, tls

    @contextmanager
    def owner(self) -> Iterator[OwnerClient]:
        url, secret, tls = self.server()
        # Erasing a message or moving a backlog may take a while in a large store.
        with OwnerClient(url, secret, tls=tls, headers=headers_from_environment(), timeout=300) as owner:
            try:
                yield owner
            except WaypostError as refusal:
                if refusal.code == Code.UNAUTHENTICATED:
                    refusal.message = (
                        f"The server at {url} has another admin secret. Name the folder that it serves with --data, "
                        "or set WAYPOST_ADMIN_SECRET as for the server."
                    )
                raise


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class InSpace(OnServer):
    """The options of an owner's command that acts on one Space."""

    space: SpaceOption = None

    @contextmanager
    def owner(self) -> Iterator[OwnerClient]:
        with super().owner() as owner:
            if self.space:
                owner.space_id = find_space(owner, self.space).space_id
            yield owner

    def command(self, *words: str) -> str:
        """A command to suggest, which acts on the same server and Space when it is pasted."""
        data, space = ["--data", str(self.data)] if self.data else [], ["--space", self.space] if self.space else []
        return shlex.join(["waypost", *words, *data, *space])

    @contextmanager
    def acting(self) -> Iterator[Client]:
        """As the owner's own Actor."""
        with self.owner() as owner, owner.as_actor() as client:
            yield client


# Defaults for the commands' signatures.
ON_SERVER, IN_SPACE = OnServer(), InSpace()


def find_space(owner: OwnerClient, name: str) -> Space:
    """By id or name."""
    spaces = {space.space_id: space for space in owner.all_spaces()}
    return spaces[the_one("Space", name, {id_: space.display_name for id_, space in spaces.items()})]


def find_actor(owner: OwnerClient, name: str) -> ActorDetail:
    """By id, handle or display name; else a retired one, by the handle that lists show for it."""
    try:
        return find_current_actor(owner, name)
    except WaypostError as refusal:
        if refusal.code != Code.NOT_FOUND:
            raise
        handle = name.removeprefix("@")
        retired = {one.actor_id: one.handle for one in every(owner.list_actors, retired=True)}
        if handle.casefold() not in map(str.casefold, retired.values()):
            raise
    return owner.get_actor(the_one("retired agent", handle, retired))


def find_current_actor(owner: OwnerClient, name: str) -> ActorDetail:
    """By id, handle or display name. Only its id finds a retired one, whose handle and name are free."""
    try:
        return owner.get_actor(name.removeprefix("@"))
    except WaypostError as refusal:
        if refusal.code != Code.NOT_FOUND:
            raise
    alike = owner.list_actors(query=name).items
    if not any(actor.display_name.casefold() == name.casefold() for actor in alike):
        raise WaypostError(Code.NOT_FOUND, f"This Space has no agent {name}. `waypost agent list` shows them.")
    return owner.get_actor(the_one("agent", name, {actor.actor_id: actor.display_name for actor in alike}))


def all_names(owner: OwnerClient) -> dict[str, ActorName]:
    """By id, with the groups and the retired, whom older tokens and Collections still name."""
    lists = every(owner.list_actors), every(owner.list_actors, kind="group"), every(owner.list_actors, retired=True)
    return {actor.actor_id: actor for listed in lists for actor in listed}


def _loosely(url: str) -> str:
    return clean_url(url).replace("//localhost:", "//127.0.0.1:")
