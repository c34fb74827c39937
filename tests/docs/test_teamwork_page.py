import json
import re
import shutil
import subprocess

from tests.docs import api_reference
from tests.support.engines import require
from tests.support.process import environment


def examples(page):
    return re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_every_example_runs(server, alice, bob):
    require(all(map(shutil.which, ["curl", "jq"])), "it needs curl and jq")
    task = bob.task("team")
    lines = "\n".join(examples(api_reference.PAGE.with_name("teamwork.md")))
    calls = re.split(r"^(?=call )", lines, flags=re.MULTILINE)[1:]
    # The page shows how a task ends before how its progress is reported.
    calls.sort(key=lambda call: "/complete" in call)
    script = examples(api_reference.PAGE)[0] + "".join(calls)
    variables = environment(url=server.url, token=alice.token, NO_PROXY="*", MESSAGE_ID=task.message_id)
    output = subprocess.check_output(["sh", "-eu", "-c", script], env=variables)
    answers = json.loads(subprocess.check_output(["jq", "--slurp", "."], input=output))
    assert [answer.get("error") for answer in answers] == [None] * len(calls)
    assert bob.delivery(task).status == "closed"
