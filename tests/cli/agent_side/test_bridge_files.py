"""Through the bridge, a file goes and comes by its `path` in the project."""

import asyncio
import json
import os
import random

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from tests.cli.agent_side.scene import Host, git_project
from tests.support.process import WAYPOST

DIFF = "-旧\r\n+新\r\n".encode()


def refusal(host, tool, **arguments):
    host.ask(tool, **arguments)
    result = host.answer()["result"]
    assert result["isError"]
    return result["structuredContent"]["error"]["message"]


def test_the_official_client_attaches_hands_in_and_saves_files(scene):
    root, _ = git_project(scene.folder)
    large = random.Random(1).randbytes(1_500_000)
    (root / "src/改动.diff").write_bytes(DIFF)
    (root / "dump.bin").write_bytes(large)
    tasks = [scene.send(kind="task", subject=name) for name in "AB"]
    command = {"command": str(WAYPOST), "args": ["mcp", "--profile", "bob"], "env": dict(os.environ)}

    async def converse():
        async with Client(StdioServerParameters(**command, cwd=root / "src")) as client:
            tools = (await client.list_tools()).tools
            listed = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
            assert len(json.dumps(listed, separators=(",", ":"))) < 10_000
            schemas = {tool.name: tool.input_schema | {"additionalProperties": False} for tool in tools}

            async def call(tool, **arguments):
                jsonschema.validate(arguments, schemas[f"waypost_{tool}"])
                answer = (await client.call_tool(f"waypost_{tool}", arguments)).structured_content
                return answer.get("data") or answer["error"]

            files = [{"path": "改动.diff"}, {"path": str(root / "dump.bin")}, {"filename": "a.txt", "text": "A"}]
            mail = {"recipient_ids": ["alice"], "subject": "Files", "body": {"text": "Here"}, "attachments": files}
            sent, again = await call("send", **mail), await call("send", **mail)
            assert (again["message_id"], again["duplicate"]) == (sent["message_id"], True)
            for file in scene.alice.open_message(sent["message_id"]).attachments:
                saved = await call("blob_get", blob_id=file.blob_id, path=f"in/{file.filename}")
                assert saved["saved_to"] == f"in/{file.filename}"
            for task, path in zip(tasks, ("改动.diff", "../dump.bin"), strict=True):
                assert (await call("complete", obligation_id=task, path=path))["status"] == "closed"
            assert (await call("complete", obligation_id=task, path="absent"))["code"] == "INVALID_ARGUMENT"

    asyncio.run(converse())
    saved = {path.name: path.read_bytes() for path in (root / "src/in").iterdir()}
    assert saved == {"改动.diff": DIFF, "dump.bin": large, "a.txt": b"A"}
    results = [scene.delivery(task).result for task in tasks]
    assert [(each.filename, each.size_bytes) for each in results] == [
        ("改动.diff", len(DIFF)),
        ("dump.bin", len(large)),
    ]


def test_a_result_is_a_file_only_when_it_is_an_object(scene):
    root, _ = git_project(scene.folder)
    (root / "a.diff").write_bytes(DIFF)
    host = Host(scene, root)
    for result, text in (({"path": "a.diff"}, DIFF.decode()), ('{"path": "a.diff"}', '{"path": "a.diff"}')):
        task = scene.send(kind="task", subject=text)
        assert "only one" in refusal(host, "complete", obligation_id=task, result=result, path="a.diff")
        host.call("complete", obligation_id=task, result=result, path="")
        assert host.call("blob_get", blob_id=scene.delivery(task).result.blob_id, path="")["text"] == text


def test_a_bare_path_is_attached_unless_it_is_hidden_or_a_file_of_keys(scene):
    root, _ = git_project(scene.folder)
    secrets = [".env", "src/.env.local", ".aws/credentials", "prod.env", "server.KEY", "id_ed25519"]
    for name in (*secrets, "a.diff"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(DIFF)
    (root / "plain").symlink_to(".env")
    host = Host(scene, root)
    for path in (*secrets, "plain"):
        assert "credential" in refusal(host, "send", subject="S", body="B", attachments=[path]), path
    for given, names in ((["a.diff"], ["a.diff"]), ("a.diff", ["a.diff"]), ("null", [])):
        sent = host.call("send", recipient_ids=["alice"], subject=repr(given), body="B", attachments=given)
        assert [file.filename for file in scene.alice.open_message(sent["message_id"]).attachments] == names


def test_nothing_outside_the_project_is_read_or_written(scene):
    root, _ = git_project(scene.folder)
    outside = scene.folder / "shop-private"
    outside.mkdir()
    (secret := outside / "secret").write_text("Not for mail")
    (root / "link").symlink_to(secret)
    (root / "folder").symlink_to(outside)
    (root / "dangling").symlink_to(outside / "new")
    (root / "loop").symlink_to(root / "loop")
    (root / "hard").hardlink_to(secret)
    (root / "mine.txt").write_text("Mine")
    os.mkfifo(root / "pipe")
    host, blob_id = Host(scene, root), scene.bob.upload(b"Theirs").blob_id

    leaving = dict.fromkeys((str(secret), "../shop-private/secret", "link", "folder/secret", "dangling"), "outside")
    reasons = leaving | {".git/config": "Git's", "a\0b": "NUL", "\ud83d": "Unicode", "n" * 5000: "limit"}
    for path, reason in (
        reasons | {"hard": "hard link", "pipe": "no file", "src": "no file", "loop": "no file"}
    ).items():
        assert reason in refusal(host, "send", subject="S", body="B", attachments=[{"path": path}]), path
    taken = dict.fromkeys(("mine.txt", "hard", "pipe", "loop"), "exists")
    for path, reason in (reasons | taken | {"folder/new/a": "outside", ".mcp.json": "hidden", "src": "folder"}).items():
        assert reason in refusal(host, "blob_get", blob_id=blob_id, path=path), path

    assert "`blob_id` is required" in refusal(host, "blob_get", path="new")
    assert scene.bob.list_mail(box="sent").items == []
    assert (list(outside.iterdir()), secret.read_text()) == ([secret], "Not for mail")
    assert (root / "mine.txt").read_text() == "Mine"


@pytest.mark.slow
def test_the_home_folder_is_no_project(scene, monkeypatch):
    monkeypatch.setenv("HOME", str(scene.folder))
    (scene.folder / "diary").write_text("Not for mail")
    assert "no project" in refusal(Host(scene), "send", subject="S", body="B", attachments={"path": "diary"})
