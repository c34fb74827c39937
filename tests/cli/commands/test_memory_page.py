import json
import re
import shlex
from pathlib import Path

from tests.docs import api_reference
from waypost.client import Client

PAGE = api_reference.PAGE.with_name("memory.md").read_text("utf-8")


def test_the_examples_on_the_page_about_memory_run(cast, owner_cli, waypost):
    def run(block):
        for command, *words in (shlex.split(line, comments=True) for line in block.splitlines()):
            if command == "echo":
                Path(words[-1]).write_text(words[0])
            else:
                (waypost if words[0] == "memory" else owner_cli)(*words)

    sharing, unsharing, syncing = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    [change] = map(json.loads, re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL))
    run(sharing)
    with Client(cast.url, cast.tokens["alice"]) as alice:
        notes = [{"path": "plan.md", "text": "Queue: undecided"}, {"path": "decisions/draft.md", "text": "?"}]
        alice.publish_memory("Team notes", expected_revision=0, items=notes)
        alice.publish_memory(**change | {"expected_revision": 1})
        run(syncing)
        assert Path("notes/plan.md").read_text() == "Queue: Redis"
        assert alice.read_memory("Team notes", path="queue.md").items[0].author == "coder"
        run(unsharing)
        assert alice.describe().memory_collections == []
