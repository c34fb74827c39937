"""The wheel `waypost-client`, where nothing else of Waypost is installed."""

import json
import re
import shlex
import subprocess
from importlib.metadata import distributions, version

import pytest

from tests.support.installing import UV, Venv, copy_of_checkout, git_url_of, run
from tests.support.process import first_answer
from tests.support.wire import LIST_TOOLS
from waypost.cli.commands import OWNER_COMMANDS
from waypost.server.build import CHECKOUT

pytestmark = [pytest.mark.shipping, pytest.mark.timeout(900)]

IMPORT_EVERY_MODULE = """
import importlib, pkgutil, waypost
for module in pkgutil.walk_packages(waypost.__path__, "waypost."):
    if module.name != "waypost.__main__":
        importlib.import_module(module.name)
"""


def use_as_an_agent(venv, server, alice):
    def waypost(*words, **options):
        return venv.run("waypost", *words, url=server.url, token=alice.token, **options)

    venv.run("python", "-c", IMPORT_EVERY_MODULE)
    assert waypost("--version").strip() == version("waypost")
    assert "For the owner (not installed here" in waypost("--help")
    sent = json.loads(waypost("send", "alice", "-s", "Small", "-m", "It works.", "--json"))
    assert "It works." in waypost("read", sent["message_id"])
    login = [venv.program("waypost"), "login", server.url]
    home = {"WAYPOST_CONFIG_DIR": str(venv.folder / "config")}
    subprocess.run(login, input=alice.token, text=True, env=home, check=True)
    venv.run("waypost", "doctor")
    venv.run("waypost", "connect", "codex", "--install", HOME=venv.folder)
    assert str(venv.program("waypost")) in (venv.folder / ".codex/config.toml").read_text()
    assert "waypost_send" in first_answer([venv.program("waypost"), "mcp"], LIST_TOOLS, env=home)


def test_the_manual_s_command_installs_a_small_client_from_the_server(server, alice, tmp_path):
    command = re.search(r"pip (install -r [^`]+)", (CHECKOUT / "docs/python-client.md").read_text("utf-8"))[1]
    venv = Venv(tmp_path / "venv", with_pip=True)
    [site] = venv.folder.glob("lib/*/site-packages")
    seeded = {each.name for each in distributions(path=[str(site)])}
    venv.run("pip", *shlex.split(command.replace("https://mail.example.com", server.url)))
    use_as_an_agent(venv, server, alice)

    added = [each for each in distributions(path=[str(site)]) if each.name not in seeded]
    assert len(added) <= 25
    assert sum(file.locate().stat().st_size for each in added for file in each.files) <= 40_000_000

    for command in OWNER_COMMANDS:
        ended = subprocess.run([venv.program("waypost"), command.name], capture_output=True, text=True)
        assert (ended.returncode, "`pip install .`" in ended.stderr) == (1, True), ended.stderr

    (venv.folder / "typed.py").write_text(
        "from typing import assert_type\n"
        "from waypost.client import AsyncClient, Client, asynchronous, connection\n"
        "assert_type(next(connection.every(Client('', '').list_mail)).subject, str)\n"
        "async def first():\n"
        "    assert_type((await anext(asynchronous.every(AsyncClient('', '').list_mail))).subject, str)\n"
        "assert_type(Client('', '').send(body='').message_id, str)\n"
    )
    run(CHECKOUT / ".venv/bin/pyright", "--pythonpath", venv.program("python"), "typed.py", cwd=venv.folder)


def folder_in(checkout):
    return [checkout / "client"]


def git_url_into(checkout):
    return [f"{git_url_of(checkout)}#subdirectory=client"]


def source_archive_of(checkout):
    run(UV, "build", "--sdist", "client", cwd=checkout)
    return list(checkout.glob("client/dist/*.tar.gz"))


def folder_with_the_lowest_versions(checkout):
    return [checkout / "client", "-r", checkout / "client/pyproject.toml", "--resolution=lowest-direct"]


@pytest.mark.parametrize("source", [folder_in, git_url_into, source_archive_of, folder_with_the_lowest_versions])
def test_the_client_installs_from_its_source(server, alice, tmp_path, source):
    venv = Venv(tmp_path / "venv", "--compile-bytecode", *source(copy_of_checkout(tmp_path / "checkout")))
    use_as_an_agent(venv, server, alice)
