"""`prune` and `room`, and what a synced folder makes of pruned revisions."""

from pathlib import Path

import pytest

from tests.cli.commands.test_memory_sync import contents, write


def test_a_dry_run_says_what_the_real_one_then_removes(owner_cli, alice, bob):
    bob.open_message(alice.send(["bob"], subject="Read", body="x" * 996).message_id)
    alice.send(["bob"], subject="Unread", body="x")
    assert "@alice  1007 B" in owner_cli("room").out

    foretold, done = (owner_cli("prune", "--older-than", "0s", *dry).out for dry in (["--dry-run"], []))

    assert foretold.startswith("Would remove 1 message (1000 B), 0 files")
    assert done.startswith("Removed 1 message (1000 B), 0 files")
    assert "still needed: 1 message" in done
    assert owner_cli.data("room")["mail_bytes"] == len("Unreadx")
    assert "having removed 1 message" in owner_cli("prune").out
    assert owner_cli.data("prune", "--older-than", "90d", "--files-only")["files_only"]


def test_on_a_terminal_it_asks_first(owner_cli, alice, bob, monkeypatch):
    bob.open_message(alice.send(["bob"], subject="Read", body="x").message_id)
    monkeypatch.setattr("waypost.cli.owner.pruning.on_terminal", lambda: True)
    monkeypatch.setattr("waypost.cli.owner.pruning.confirmed", lambda _question: False)

    refused = owner_cli("prune", "--older-than", "0s", status=1)

    assert "Would remove 1 message" in refused.out
    assert owner_cli.data("prune", "--older-than", "0s", "--yes")["messages"] == 1


def test_daily_pruning_is_turned_on_and_off(owner_cli):
    assert "is off" in owner_cli("prune").out
    assert "older than 90d are pruned daily" in owner_cli("prune", "--older-than", "90d", "--daily").out
    assert "is off" in owner_cli("prune", "--no-daily").out


@pytest.mark.parametrize(
    "words", ["--dry-run", "--older-than 90", "--older-than 1h --daily", "--older-than 9d --daily --dry-run"]
)
def test_what_is_unclear_removes_nothing(owner_cli, words):
    assert owner_cli("prune", *words.split(), status=2).err
    assert owner_cli.data("prune")["last_run"] is None


def test_a_folder_whose_last_revision_was_pruned_loses_nothing_and_revives_nothing(owner_cli, waypost):
    owner_cli("agent", "add", "keeper", "--memory")
    write("behind", {"same.md": b"same", "changed.md": b"old", "deleted.md": b"old"})
    waypost("memory", "push", "behind")
    waypost("memory", "pull", "ahead")
    write("ahead", {"changed.md": b"new"})
    Path("ahead/deleted.md").unlink()
    waypost("memory", "push", "ahead", "--delete")
    assert owner_cli.data("prune", "--older-than", "0s")["revisions"] == 1

    assert "Pull first" in waypost("memory", "push", "behind", status=None).err
    waypost("memory", "pull", "behind", status=None)

    assert contents("behind") == {"same.md": b"same", "changed.md": b"old", "changed.md.revision-2": b"new"}
    assert [each["revision"] for each in waypost.data("memory", "log")["items"]] == [2]
