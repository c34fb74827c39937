"""A server and an agent in two network namespaces, which are joined only to each other."""

import json
import os
import re
import sys
from contextlib import ExitStack

import pytest

from tests.cli.joining.conftest import altered
from tests.cli.seats.machines import Machine, require_namespaces
from tests.support.forking import WAYPOST
from tests.support.installing import Venv
from tests.support.process import ServerProcess, wait_until
from waypost.server.build import CHECKOUT


@pytest.fixture
def machines(tmp_path):
    require_namespaces()
    with ExitStack() as both:
        office = Machine("office", tmp_path)
        both.enter_context(office.process)
        laptop = Machine("laptop", tmp_path, office.enter)
        both.enter_context(laptop.process)
        for wire, net in (("lan", "192.168.7"), ("vpn", "192.168.8")):
            office(f"ip link add {wire} type veth peer name {wire} netns {laptop.process.pid}")
            for machine, number in ((office, 1), (laptop, 2)):
                machine(f"ip addr add {net}.{number}/24 dev {wire} && ip link set {wire} up")
        # The laptop has no way to this network, whose address comes first.
        office("ip link add other type veth peer name end && ip addr add 10.9.9.1/24 dev other")
        office("ip link set other up && ip link set end up")
        wait_until(lambda: office("ip -o link").count("state UP") == 4)
        yield office, laptop


def serve(office, data):
    return ServerProcess(data, "--seats", "0.0.0.0:8788", program=[*office.enter, WAYPOST], fresh=True)


@pytest.mark.slow
def test_three_commands_then_refusals_a_new_address_and_a_restore(machines, tmp_path):
    office, laptop = machines
    with serve(office, tmp_path / "data") as server:
        here = {"data": server.folder.path}
        code = json.loads(office("waypost invite builder --preset teammate --json", **here))["code"]
        assert "You are builder at https://192.168.7.1:8788" in laptop(f"waypost join {code}")
        laptop("waypost send owner -s Hello -m 'From the laptop'")
        assert "Hello" in office("waypost inbox --all", **here)
        assert "192.168.7.2" in office("waypost agent show builder", **here)

        [saved] = laptop.home.glob(".config/waypost/profiles/*.json")
        profile, thief = json.loads(saved.read_text()), {"config_dir": tmp_path / "thief"}
        assert "used already" in laptop(f"waypost join {code}", status=1, **thief)
        assert "fingerprint" in laptop(f"waypost join {altered(code, fingerprint='0' * 64)}", status=1, **thief)
        copied = {"url": profile["url"], "token": profile["token"], "seat_authority": profile["tls"]["seat_authority"]}
        assert "belongs to a seat" in laptop("waypost whoami", status=1, **thief, **copied)
        assert "belongs to a seat" in office("waypost whoami", status=1, url=server.url, token=profile["token"])

        # The office gets another address on the LAN. The seat learns it over the VPN, which then goes away.
        office("ip addr del 192.168.7.1/24 dev lan && ip addr add 192.168.7.50/24 dev lan")
        os.utime(profile["tls"]["client_cert"], (0, 0))
        assert "192.168.8.1:8788 (a fallback)" in laptop("waypost whoami")
        assert "192.168.7.1" not in saved.read_text()
        laptop("ip link del vpn")
        assert "192.168.7.50:8788" in laptop("waypost whoami")
        office(f"waypost backup {tmp_path}/backup.tar", **here)

    office(f"waypost restore {tmp_path}/backup.tar --keep-tokens", data=tmp_path / "restored")
    with serve(office, tmp_path / "restored"):
        laptop("waypost send owner -s Again -m 'After the restore'")
        assert "Again" in office("waypost inbox --all", data=tmp_path / "restored")


@pytest.mark.shipping
@pytest.mark.timeout(900)
def test_the_line_installs_a_client_that_can_make_a_key(machines, tmp_path):
    office, laptop = machines
    # The laptop reaches no registry, so its pip is given the libraries in a folder.
    fetcher, wheels, programs = Venv(tmp_path / "fetcher", with_pip=True), tmp_path / "wheels", tmp_path / "bin"
    fetcher.run("pip", "wheel", "--wheel-dir", wheels, f"{CHECKOUT / 'client'}[seats]")
    programs.mkdir()
    (programs / "python3").symlink_to(os.path.realpath(sys.executable))
    bare = {"PATH": f"{programs}:/usr/bin:/bin", "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": wheels}
    with serve(office, tmp_path / "data") as server:
        said = office("waypost invite builder", data=server.folder.path)
        assert "You are builder" in laptop(re.search(r"python3 .*", said)[0], **bare)
        laptop("~/.local/bin/waypost send -s Hello -m Hi", **bare)
        assert "Hello" in office("waypost inbox --all", data=server.folder.path)
