import io
import tomllib
import zipfile
from importlib.metadata import version

import httpx
import pytest
from packaging.requirements import Requirement

from waypost.server.build import CHECKOUT

NAME = f"waypost_client-{version('waypost')}-py3-none-any.whl"


def test_the_server_offers_its_own_client_with_no_token(server):
    answer = httpx.get(f"{server.url}/client", timeout=60)
    assert answer.headers["content-disposition"] == f'attachment; filename="{NAME}"'
    with zipfile.ZipFile(io.BytesIO(answer.content)) as wheel:
        held = {name.removeprefix("waypost_client/"): wheel.read(name) for name in wheel.namelist()}
    assert held["waypost/client/agent.py"] == (CHECKOUT / "waypost/client/agent.py").read_bytes()
    assert "waypost/py.typed" in held
    assert not [name for name in held if name.endswith(".pyc") or name.startswith(("waypost/core", "waypost/server"))]

    for url in (server.url, server.url.replace("127.0.0.1", "localhost")):
        [line] = httpx.get(f"{url}/client/requirements.txt").text.splitlines()
        assert Requirement(line).url == f"{url}/client/{NAME}"
    assert httpx.get(f"{server.url}/client/{NAME}").content == answer.content


@pytest.mark.parametrize("name", ["waypost_client-0.0.1-py3-none-any.whl", "pyproject.toml"])
def test_another_file_is_refused_with_the_name_of_the_right_one(server, name):
    answer = httpx.get(f"{server.url}/client/{name}", timeout=60)
    assert answer.status_code == 404
    assert NAME in answer.json()["error"]["message"]


def test_the_client_asks_for_the_same_versions_as_the_server():
    whole, client = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (CHECKOUT, CHECKOUT / "client")
    )
    assert set(client["dependencies"]) < set(whole["dependencies"])
    assert (client["requires-python"], client["scripts"]) == (whole["requires-python"], whole["scripts"])
