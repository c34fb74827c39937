"""Before someone joins a group, the privacy rules read its earlier mail in steps. Pruning may come between them."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.process import wait_until

KEY = "sk-abcdefghijklmnopqrstuvwx1234"
# It reads one message at a time, and waits before matching any for as long as the file GATE exists.
_HELD = """
import os, pathlib, time
from waypost.cli.main import main
from waypost.core.privacy import earlier_mail
gate, matching = pathlib.Path(os.environ["GATE"]), earlier_mail._matching
def held(*given):
    gate.with_name("held").touch()
    while gate.exists():
        time.sleep(0.01)
    return matching(*given)
earlier_mail._matching, earlier_mail._AT_ONCE = held, 1
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize("pruned", ["the message that matched", "its file", "the next message"])
def test_a_new_member_joins_and_is_kept_from_what_remains(start_server, tmp_path, pruned):
    gate = tmp_path / "gate"
    owner = Owner(server := start_server(program=[sys.executable, "-c", _HELD], GATE=gate))
    alice, bob, late = owner.add("alice"), owner.add("bob"), owner.add("late", team=False)
    files = [{"filename": "a.txt", "text": "Clean"}] if pruned == "its file" else []
    first, second = alice.send("team", text=KEY, attachments=files), alice.send("team", text=KEY)
    bob.ack(second if pruned == "the next message" else first, "read")
    owner.set_privacy("credential")

    gate.touch()
    with ThreadPoolExecutor(1) as pool:
        joining = pool.submit(owner.call, "group.change", group_id="team", add=["late"])
        try:
            wait_until(gate.with_name("held").exists)
            assert owner.call("prune", older_than_seconds=0).messages == 1
        finally:
            gate.unlink()
        assert vars(joining.result().withheld) == {late.actor_id: 1}
    assert late.subjects(box="all") == []
    Place.of(server).succeeds("check")
