"""Makes leftovers-0.1.0.tar.gz: the copies of secrets that Waypost 0.1.0 left behind.

Run `python -m tests.released.make_leftovers CHECKOUT`, with a checkout of that release.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.cast import Owner
from tests.support.process import ServerProcess, environment
from tests.support.wire import refused

ARCHIVE = Path(__file__).with_name("leftovers-0.1.0.tar.gz")
_LISTEN = """
import pathlib, sys
from waypost.client import Client
from waypost.client.listener import collecting, store
url, token, actor_id, folder = sys.argv[1:]
next(collecting.collect(Client(url, token), store.Store(pathlib.Path(folder)), actor_id))
"""


def key(name):
    return f"sk-{name}-abcdefghijklmnop1234"


def leave_secrets(owner, alice):
    def send_redacted(name, filename):
        upload = alice.upload(f"# {name}\nKEY={key(name)}\n".encode(), filename=filename)
        return alice.send("bob", attachment_ids=[upload.blob_id]).message_id

    def push(revision, name):
        manifest = json.dumps({"items": [{"path": f"{name}.md", "text": key(name)}]}).encode()
        return alice.publish(revision, manifest_blob_id=alice.upload(manifest, filename="manifest.json").blob_id)

    ids = {"shared": alice.upload(f"KEY={key('shared')}".encode(), filename="shared.env").blob_id}
    alice.send("bob", attachment_ids=[ids["shared"]])
    push(0, "note")
    push(1, "note")
    push(1, "erasednote")
    ids |= {item.path: item.blob_id for item in alice.memory().items}
    owner.call("erase", blob_id=ids["erasednote.md"], reason="A leak")

    ids["unrelated"] = alice.upload(b"# original\nKEY=\n", filename="deploy.env").blob_id
    owner.set_privacy(("literal", key("oldrule")))
    ids["oldrule"] = send_redacted("oldrule", "old.env")
    owner.set_privacy("credential")
    ids["original"] = send_redacted("original", "deploy.env")
    ids["name"] = alice.send("bob", attachment_ids=[alice.upload(b"Clean", filename=key("name")).blob_id]).message_id
    ids["erasedcopy"] = send_redacted("erasedcopy", "gone.env")
    owner.call("erase", message_id=ids["erasedcopy"], reason="A leak")
    ids["resent"] = alice.send("bob", attachment_ids=[ids["shared"]]).message_id
    ids["unsent"] = alice.upload(b"Other", filename=key("unsent"), content_type=f"text/x; {key('unsent')}").blob_id
    with refused("PRIVACY_BLOCKED"):
        push(2, "blocked")
    ids["blocked"] = owner.inspect("blobs")[0].blob_id
    return ids


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(checkout):
    python = {"program": [sys.executable, "-m", "waypost"], "cwd": checkout, "fresh": True, "PYTHONPATH": checkout}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with ServerProcess(folder / "data", **python) as server:
            owner = Owner(server)
            alice, bob = owner.add("alice", memory=True), owner.add("bob")
            alice.send("bob", subject=key("subject"))
            ids = leave_secrets(owner, alice) | {"space_id": owner.space_id, "token": alice.token}
            ids["collection_id"] = alice.collection_id
            listen = [sys.executable, "-c", _LISTEN, server.url, bob.token, bob.actor_id, folder]
            subprocess.run(listen, cwd=checkout, env=environment(PYTHONPATH=checkout), check=True)
        python |= {"program": [sys.executable, f"{checkout}/tests/durability/crashing.py"], "CRASH_AT": "prepared"}
        with ServerProcess(folder / "data", **python) as owner.server, suppress(httpx.TransportError):
            alice.send(attachments=[{"filename": "stray.txt", "text": "correcthorsebattery"}])
        (folder / "ids.json").write_text(json.dumps(ids))
        with tarfile.open(ARCHIVE, "w:gz") as archive:
            archive.add(folder, ".", filter=without_owner)


if __name__ == "__main__":
    main(sys.argv[1])
