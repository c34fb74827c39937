import json
import re
import shutil
import subprocess

from tests.docs import api_reference
from tests.support.engines import require
from tests.support.process import environment


def test_the_generated_tables_are_current():
    assert api_reference.PAGE.read_text("utf-8") == api_reference.current_page(), api_reference.__doc__


def test_every_example_runs(server, owner, alice, tmp_path):
    require(all(map(shutil.which, ["curl", "jq", "sha256sum"])), "it needs curl, jq and sha256sum")
    task = owner.add("reviewer").send("alice", kind="task")
    feed = alice.feed()
    (tmp_path / "report.pdf").write_bytes(b"%PDF-1.7\n\xff")
    script = "\n".join(re.findall(r"```sh\n(.*?)```", api_reference.PAGE.read_text("utf-8"), re.DOTALL))
    variables = environment(
        url=server.url,
        token=alice.token,
        admin_secret=server.secret,
        NO_PROXY="*",
        SPACE_ID=owner.space_id,
        MESSAGE_ID=task.message_id,
        OBLIGATION_ID=task.obligations[0].obligation_id,
        COLLECTION_ID=alice.collection_id,
        ITEM_ID=feed.items[0].item_id,
        NEXT_CURSOR=feed.next_cursor,
    )
    output = subprocess.check_output(["sh", "-eu", "-c", script], cwd=tmp_path, env=variables)
    answers = json.loads(subprocess.check_output(["jq", "--slurp", "."], input=output))
    calls = re.findall(r"^(?:call|curl) ", script, re.MULTILINE)
    assert [answer.get("error") for answer in answers] == [None] * len(calls)
