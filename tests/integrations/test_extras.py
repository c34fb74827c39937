"""Nothing here costs a server that doesn't use it, and a missing extra is named."""

import re

from tests.support.cast import Owner
from tests.support.process import waypost_with
from tests.support.wire import http, refused


def test_a_server_that_is_only_probed_imports_none_of_their_libraries(start_server):
    # It would load MCP by itself after a second.
    server = start_server(program=waypost_with("waypost.api.app", MCP_PRELOAD_SECONDS=3600), PYTHONPROFILEIMPORTTIME=1)
    alice = Owner(server).add("alice")
    alice.send(kind="question")
    for path in (f"/a2a/{alice.actor_id}", "/oauth/authorize", "/.well-known/jwks.json"):
        assert http.get(server.url + path).status_code == 404
    imported = set(re.findall(r"^import time:.*\| +(\w+)$", server.log, re.MULTILINE))
    assert "sqlalchemy" in imported
    assert imported.isdisjoint({"a2a", "apprise", "mcp", "standardwebhooks", "jwt"})


def test_without_an_extra_the_refusal_says_what_to_install(start_server, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['a2a'] = sys.modules['apprise'] = None\n")
    owner = Owner(start_server(PYTHONPATH=tmp_path))
    alice = owner.add("alice")
    with refused("INVALID_ARGUMENT", r"waypost\[a2a\]"):
        owner.call("card.publish", actor_id=alice.actor_id)
    with refused("INVALID_ARGUMENT", r"waypost\[notify\]"):
        owner.call("channel.add", url="my phone")
    assert not alice.describe().capabilities.a2a
