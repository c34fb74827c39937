"""The owner's commands that look after a Space."""

from tests.cli.commands.conftest import alice, bob, cast, owner_cli, shell, waypost  # noqa: F401
