from dataclasses import replace

import pytest

from tests.cli.commands.conftest import cast, owner_cli, relay, shell, waypost  # noqa: F401
from tests.cli.networks.conftest import no_proxies  # noqa: F401
from waypost.contract.invitations.code import InvitationCode


@pytest.fixture
def machine(shell, tmp_path):  # noqa: F811
    """Gives the shell of a machine that has only its own config folder."""

    class Machine:
        def __init__(self, name):
            self.config = tmp_path / name

        def __call__(self, *words, **options):
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("WAYPOST_CONFIG_DIR", str(self.config))
                for name in ("WAYPOST_URL", "WAYPOST_ADMIN_SECRET"):
                    patch.delenv(name, raising=False)
                return shell(*words, **options)

        data = type(shell).data

    return Machine


@pytest.fixture
def far(machine):
    return machine("far")


def altered(code, **fields):
    return replace(InvitationCode.parse(code), **fields).text()
