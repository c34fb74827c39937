"""A person's commands in this folder or that, and what a host does with the entries that it finds."""

import json
import os
import subprocess
import tomllib
from contextlib import chdir

from tests.cli.agent_side.scene import PATIENCE_SECONDS, PATIENT
from tests.support import forking
from tests.support.process import WAYPOST
from waypost.cli.agent.folder_agent import agent_for_entry
from waypost.cli.main import run
from waypost.client.hosts.hook_command import OurHook

ONE_OFF = {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli", "CLAUDE_CODE_SESSION_ATTENDED": "0"}
DESCRIBE = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "waypost_describe"}}


def git(folder, *words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *who, *map(str, words)], cwd=folder, check=True, capture_output=True)


def agent_in(folder, host="claude-code", conversation=None):
    agent = agent_for_entry(host, folder, conversation, profile=None, here=True)
    return agent and agent.name


def texts(folder):
    """The files of a project, without Git's own and those of worktrees inside it."""
    files = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return {str(path): (folder / path).read_text() for path in files if not {".git", "worktrees"} & set(path.parts)}


def hook_line(file, event):
    entry = json.loads(file.read_text())["hooks"][event][0]
    return entry.get("hooks", [entry])[0]["command"]


def bridge_words(file):
    text = file.read_text()
    entry = tomllib.loads(text)["mcp_servers"] if file.suffix == ".toml" else json.loads(text)["mcpServers"]
    return [entry["waypost"]["command"], *entry["waypost"]["args"]]


class Machine:
    def __init__(self, scene, capsys):
        self.scene, self._capsys = scene, capsys

    def waypost(self, folder, *words, status=0):
        self._capsys.readouterr()
        with chdir(folder):
            ended = run(list(map(str, words)))
        printed = "".join(self._capsys.readouterr())
        assert ended == status, printed
        return printed

    def connect(self, folder, profile, host="claude-code", *options):
        return self.waypost(folder, "connect", host, "--install", "--profile", profile, *options)

    def whoami(self, folder, *options):
        return json.loads(self.waypost(folder, "whoami", "--json", *options))["handle"]

    def hook(self, folder, host="claude-code", name="UserPromptSubmit", *, file=None, variables=None, **fields):
        """What the hook prints, with the options of its entry in `file`."""
        options = OurHook.parse(host, hook_line(file, name)).options if file else ["--here"]
        event = {"hook_event_name": name, "session_id": f"in-{folder.name}", "cwd": str(folder), **fields}
        program = f"import sys; sys.argv[0] = {str(WAYPOST)!r}; {PATIENT}"
        python = str(WAYPOST.with_name("python"))
        ended = self._run([python, "-c", program, "hook", host, *options], folder, event, variables)
        assert (ended.returncode, ended.stderr) == (0, "")
        return ended.stdout

    def bridge(self, folder, words, request=DESCRIBE, variables=None):
        """The bridge's answer to one request."""
        process = self.scene.start(
            *words, folder=folder, variables=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        print(json.dumps(request), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    def bridges_agent(self, folder, file, variables=None):
        answer = self.bridge(folder, bridge_words(file), variables=variables)
        return answer["result"]["structuredContent"]["data"]["handle"]

    def _run(self, command, folder, event, variables):
        environment = os.environ | (variables or {})
        return forking.run(
            command, input=json.dumps(event), cwd=folder, env=environment, text=True, timeout=PATIENCE_SECONDS
        )
