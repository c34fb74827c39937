import re
import ssl
from types import SimpleNamespace

import httpx
import pytest

from tests.cli.commands.conftest import shell  # noqa: F401
from tests.cli.joining.conftest import far, machine  # noqa: F401
from tests.cli.networks.conftest import no_proxies  # noqa: F401
from tests.support.cast import Owner
from tests.support.process import ServerProcess
from waypost.client.profiles import read_profile


def seats_url(server):
    return re.search(r"other machines: (https://[\w.:\[\]-]+)", server.log)[1]


def same_seats(server):
    """Settings that open the seats listener on the same port again."""
    return {"seats": seats_url(server).removeprefix("https://")}


@pytest.fixture(scope="session")
def seated_server(new_store, tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("seats"), "--seats", "127.0.0.1:0", **new_store()) as shared:
        yield shared


def profile_on(machine, name="far"):  # noqa: F811
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WAYPOST_CONFIG_DIR", str(machine.config))
        return read_profile(name)


def join(server, machine, name="far", space_id=None):  # noqa: F811
    """A teammate with a seat, in a new Space unless one is given."""
    admin = server.owner(space_id=space_id or Owner(server).space_id)
    invited = admin.invite_agent(name, preset="teammate")
    machine("join", invited.code)
    return SimpleNamespace(admin=admin, invited=invited, profile=profile_on(machine, name))


@pytest.fixture
def seat(seated_server, far):  # noqa: F811
    return join(seated_server, far)


def https(profile, *, key_of=None):
    """Another program than ours, which checks the host's name too, and shows the certificate of `key_of`."""
    context = ssl.create_default_context(cafile=profile.tls.seat_authority)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    if key_of:
        context.load_cert_chain(key_of.tls.client_cert, key_of.tls.client_key)
    headers = {"authorization": f"Bearer {profile.token}"}
    return httpx.Client(base_url=profile.url, verify=context, headers=headers, trust_env=False, timeout=60)
