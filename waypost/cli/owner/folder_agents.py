"""Agents that are made for a folder: by `connect`, and when a host first starts in a worktree of a team."""

import os
from pathlib import Path

from waypost.cli.owner.owner_access import InSpace
from waypost.cli.owner.reissuing import secret_of
from waypost.client.errors import LocalError
from waypost.client.folders.connections import Team
from waypost.client.profiles import Profile, prepare_profiles
from waypost.client.proxies import headers_from_environment
from waypost.contract.owner.provisioning import CreatedAgent, IssuedToken, Preset
from waypost.data_folder import DataFolder
from waypost.settings import load_settings

_MOST_NAME_CHARACTERS = 60


def make_agent(
    name: str, preset: Preset, data: Path | None, space: str | None, request_id: str | None = None
) -> Profile:
    """The server numbers a handle that is taken, and makes one agent for one `request_id`."""
    name = "".join(filter(str.isprintable, name)).strip()[:_MOST_NAME_CHARACTERS] or "agent"
    options = InSpace(data=data, space=space)
    prepare_profiles()
    with options.owner() as owner:
        new = owner.create_agent(name, preset=preset, request_id=request_id)
        return profile_for(new, secret_of(owner, new), options).save_new()


def profile_for(new: CreatedAgent, issued: IssuedToken, options: InSpace) -> Profile:
    url, _, tls = options.server()
    identity = new.handle, new.actor_id, new.consumer_id, issued.token_id
    return Profile(None, url, issued.token or "", [], tls.absolute(), *identity, headers_from_environment())


def new_team(data: Path | None, space: str | None) -> Team:
    """A hook has none of this terminal's variables, so the secret must be where it can read it later."""
    folder = load_settings(data=data).data
    options = InSpace(data=folder, space=space)
    is_elsewhere = not data and os.environ.get("WAYPOST_URL") and os.environ.get("WAYPOST_ADMIN_SECRET")
    if not DataFolder(folder).admin_secret() or (is_elsewhere and InSpace().server()[1] != options.server()[1]):
        raise LocalError(
            f"--team makes agents with the admin secret in the server's data folder, and {folder} doesn't hold it. "
            "Start the server with `waypost serve`, name its folder with --data, "
            "or connect each worktree with --profile."
        )
    with options.owner() as owner:
        return Team(str(folder), owner.space_id or owner.all_spaces()[0].space_id, [])
