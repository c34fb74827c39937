"""`open`, `password` and `rotate-secret`: the owner's ways in."""

import os
import sys
import webbrowser

from waypost.cli.errors import UsageError
from waypost.cli.inputs import on_terminal, read_secret
from waypost.cli.output import say, show_json, warn
from waypost.cli.owner.owner_access import ON_SERVER, OnServer
from waypost.client.errors import LocalError, NotReached
from waypost.contract.errors import Code, WaypostError
from waypost.data_folder import DataFolder
from waypost.settings import load_settings


def open_dashboard(*, no_browser: bool = False, options: OnServer = ON_SERVER) -> None:
    """Open the dashboard, signed in.

    Args:
        no_browser: Only print the link.
    """
    with options.owner() as owner:
        link = owner.create_sign_in_link()
    if options.json:
        return show_json(link)
    say(link.url)
    warn("This link signs in once, within five minutes.")
    # With no display, Python would start a text browser, which uses the link up and can't show the dashboard.
    has_display = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if has_display and not no_browser:
        webbrowser.open(link.url)


def password(*, remove: bool = False, options: OnServer = ON_SERVER) -> None:
    """Set the dashboard's password, asked for or given on standard input. This ends every sign-in.

    Args:
        remove: Remove it, so that only the admin secret signs in.
    """
    with options.owner() as owner:
        chosen = None if remove else read_secret("New password: ")
        if chosen == "":
            raise UsageError("No password was given, so nothing changed. To remove the password, add --remove.")
        if chosen and on_terminal() and read_secret("Again: ") != chosen:
            raise LocalError("The two passwords differ, so nothing changed.")
        state = owner.set_password(password=chosen)
    if options.json:
        return show_json(state)
    say(f"The password is {'set' if state.password_set else 'removed'}, and every sign-in has ended.")


def rotate_secret(*, options: OnServer = ON_SERVER) -> None:
    """Replace the admin secret in the data folder. This ends every sign-in and clears the password."""
    settings = load_settings(data=options.data)
    folder = DataFolder(settings.data)
    from_setting = (
        "The admin secret comes from WAYPOST_ADMIN_SECRET, so nothing changed. Change it where the server gets it "
        f"(its environment, or {settings.data / '.env'}), and restart the server."
    )
    if settings.admin_secret:
        raise LocalError(from_setting)
    if not folder.admin_secret():
        raise LocalError(f"{settings.data} holds no admin secret. Run this on the server's machine, with --data.")
    if folder.address() and _server_refuses_the_file(options):
        raise LocalError(from_setting)
    folder.rotate_admin_secret()
    if options.json:
        return show_json({"rotated": True, "secret_file": str(folder.secret_file)})
    say(f"The new admin secret is in {folder.secret_file}. Every sign-in has ended, and the password is cleared.")
    say("Agents' tokens are unchanged. If the old secret leaked, the dashboard's audit log shows what it changed.")


def _server_refuses_the_file(options: OnServer) -> bool:
    """The running server may have a secret in its own environment, which this process can't see."""
    try:
        with options.owner() as owner:
            owner.timeout = 5
            owner.list_spaces(limit=1)
    except WaypostError as refusal:
        return refusal.code == Code.UNAUTHENTICATED
    except NotReached:
        pass
    return False
