"""`waypost serve`."""

import sys
from typing import Annotated

from cyclopts import Parameter

from waypost.api.app import Assembly
from waypost.cli.options import DataOption
from waypost.cli.output import say
from waypost.contract.operations.owner import CREATE_SIGN_IN_LINK
from waypost.core.identity.sign_ins import admin_secret
from waypost.server import BUILT_FRONTEND
from waypost.settings import SetupError, load_settings


def serve(
    *,
    data: DataOption = None,
    listen: Annotated[str | None, Parameter(help="HOST:PORT; else WAYPOST_LISTEN, or 127.0.0.1:8787.")] = None,
    seats: Annotated[
        str | None,
        Parameter(help="HOST:PORT of a second listener, for agents on other machines; else WAYPOST_SEATS, or none."),
    ] = None,
    in_container: Annotated[
        bool, Parameter(help="Allow plain HTTP on every interface, for a port that is published on loopback only.")
    ] = False,
) -> None:
    """Create or upgrade the store, and serve the dashboard, the API and MCP on one port."""
    if sys.platform == "win32":
        raise SetupError("The server needs Linux or macOS: run it in WSL or Docker. Agents here can connect to it.")
    # It imports modules that Windows lacks.
    from waypost.server import serving

    serving.run(load_settings(data=data, listen=listen, seats=seats), in_container=in_container, greet=_greet)


async def _greet(assembly: Assembly) -> None:
    service, settings = assembly.service, assembly.service.settings
    say(f"Waypost is serving on {settings.origin}\nData folder: {settings.data}")
    if settings.key_file:
        encrypted = "Files, stored secrets and backups" if settings.database_url else "The database, files and backups"
        say(f"{encrypted} are encrypted with the key in {settings.key_file}")
    if addresses := service.seats.addresses():
        say(f"Seats for agents on other machines: {', '.join(addresses)}\nInvite one with `waypost invite NAME`.")
    if settings.is_under_a_path:
        say(f"That address is for agents. The dashboard can't be under a path, and is at {settings.dashboard_origin}")
    if not BUILT_FRONTEND.exists():
        say("The dashboard has not been built. Run `make frontend` in the checkout, then start again.")
    if sys.stdout.isatty():
        admin = await service.sign_ins.by_secret(admin_secret(settings) or "")
        link = await service.call(admin, CREATE_SIGN_IN_LINK, CREATE_SIGN_IN_LINK.parse({}))
        say(f"\nSign in with this link, once, within five minutes (`waypost open` makes another):\n\n    {link.url}\n")
        assembly.dashboard.start()
    else:
        # The output may be going to a log, where anyone who reads it could use a sign-in link.
        secret = (
            "WAYPOST_ADMIN_SECRET" if settings.admin_secret else f"the secret in {service.store.folder.secret_file}"
        )
        say(f"Sign in with `waypost open`, or with {secret}")
