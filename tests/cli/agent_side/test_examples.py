import hashlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.engines import require
from waypost.cli.main import run
from waypost.client.profiles import read_profile
from waypost.contract.operations import agent
from waypost.contract.operations.operation import OPERATIONS

ROOT = Path(__file__).parents[3]


def test_the_curl_script_gets_its_result_from_the_python_worker(scene):
    require(shutil.which("curl") and shutil.which("jq"), "it needs curl and jq")

    def ask(recipient, text):
        variables = {"WAYPOST_URL": scene.url, "WAYPOST_TOKEN": read_profile("alice").token}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        script = scene.start(ROOT / "examples/ask.sh", recipient, text, variables=variables, **pipes)
        return *script.communicate(), script.returncode

    # Opened but unfinished, as a crash would leave it.
    left_over = scene.send(kind="task")
    scene.bob.open_message(left_over)
    scene.start(sys.executable, ROOT / "examples/worker.py", variables={"WAYPOST_PROFILE": "bob"})

    result, progress, status = ask("bob", 'four "quoted" $words\n好')
    assert (result, status) == ("4 words\n", 0)
    assert hashlib.sha256(result.encode()).hexdigest() in progress
    assert scene.delivery(left_over).status == "closed"
    result, _, status = ask("team", "for whoever is free")
    assert (result, status) == ("4 words\n", 0)

    result, progress, status = ask("bob", " ")
    assert (result, "declined" in progress, status) == ("", True, 1)
    result, progress, status = ask("bobb", "text")
    assert (result, "NOT_FOUND" in progress, status) == ("", True, 1)


def test_the_skill_names_only_tools_and_options_that_exist(capsys):
    skill = (ROOT / "skills/waypost/SKILL.md").read_text()
    listed = {operation.tool for operation in OPERATIONS.values() if operation.listed}
    assert {agent.SEND.tool} < set(re.findall(r"waypost_(\w+)", skill)) <= listed
    for command in set(re.findall(r"`waypost (\w+)", skill)):
        assert run([command, "--help"]) == 0
    assert set(re.findall(r" (--[a-z-]+)", skill)) <= set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
