"""`waypost mcp opencode --ask-owner`, beside a stand-in that answers as OpenCode's server was seen to."""

import json
import queue
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.cli.agent_side.test_permission_hook import answer, open_ids
from tests.support.process import WAYPOST, wait_until
from waypost.client.listener.adapters import WakeChoice, note_choice
from waypost.client.listener.store import Store
from waypost.client.profiles import read_profile


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        if self.path == "/global/event":
            for event in iter(self.server.events.get, None):
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
            return
        call = {"callID": "call", "tool": "bash", "state": {"status": "running", "input": {"command": "make all"}}}
        answers = {"/path": {"directory": "/elsewhere"}, "/permission": list(self.server.pending.values())}
        self.wfile.write(json.dumps(answers.get(self.path.partition("?")[0], {"parts": [call]})).encode())

    def do_POST(self):
        self.server.replies[self.path.split("/")[2]] = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"true")


@pytest.fixture
def opencode():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.events, server.pending, server.replies = queue.Queue(), {}, {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.events.put(None)
        server.shutdown()


@pytest.mark.slow
def test_prompts_are_answered_once_and_withdrawn_when_settled_or_left(scene, opencode):
    def tell(kind):
        opencode.events.put({"directory": str(scene.folder), "payload": {"type": kind}})

    def prompt(prompt_id):
        before, call = set(open_ids(scene)), {"messageID": "msg", "callID": "call"}
        opencode.pending[prompt_id] = {"id": prompt_id, "sessionID": "ses", "permission": "bash", "tool": call}
        tell("permission.asked")
        [message_id] = wait_until(lambda: set(open_ids(scene)) - before)
        return message_id

    with Store(read_profile("bob").state_dir()) as store:
        note_choice(store, WakeChoice("opencode", f"http://127.0.0.1:{opencode.server_port}"))
    bridge = scene.start(WAYPOST, "mcp", "opencode", "--profile", "bob", "--ask-owner", stdin=subprocess.PIPE)
    allowed, denied, _, left = map(prompt, ("allowed", "denied", "settled", "left"))
    assert "make all" in scene.owner.inspect_message(allowed).body.text
    answer(scene, allowed, "Allow")
    answer(scene, denied, "Deny", note="No.")
    del opencode.pending["settled"]
    tell("permission.replied")
    wait_until(lambda: open_ids(scene) == [left] and len(opencode.replies) == 2)
    bridge.stdin.close()
    assert (bridge.wait(60), open_ids(scene)) == (0, [])
    refusal = {"reply": "reject", "message": "The owner denied this: No."}
    assert opencode.replies == {"allowed": {"reply": "once"}, "denied": refusal}
