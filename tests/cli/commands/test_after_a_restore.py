"""What agents keep on their own machines, once the mailbox has gone back to a backup."""

import shutil
from pathlib import Path

import pytest

from tests.support.process import ServerProcess
from waypost.client import Client, NotReached
from waypost.client.profiles import load_profile


@pytest.fixture
def go_back(shell, monkeypatch, tmp_path):
    """The backup holds the agent `keeper`, and one revision of the folder `here`."""
    monkeypatch.setenv("WAYPOST_DATA", str(tmp_path / "data"))
    with ServerProcess(tmp_path / "data") as server:
        shell("agent", "add", "keeper", "--memory")
        Path("here").mkdir()
        push(shell, "here", "first")
        shell("backup", "backup.tar.gz")

        def restore():
            server.stop()
            shutil.rmtree("data")
            shell("restore", "backup.tar.gz")
            server.start()
            shell("agent", "set", "keeper", "--preset", "report", "--memory")

        yield restore


def push(shell, folder, text):
    Path(folder, "note").write_text(text)
    shell("memory", "push", folder)


def test_a_revision_that_took_the_number_of_a_folder_s_base_overwrites_nothing(shell, go_back):
    push(shell, "here", "dropped by the restore")
    go_back()
    shell("memory", "pull", "there")
    push(shell, "there", "written since")
    assert "REVISION_CONFLICT" in shell("memory", "push", "here", status=1).err

    push(shell, "there", "and again")
    shell("memory", "pull", "here", status=1)
    assert Path("here/note").read_text() == "dropped by the restore"
    assert Path("here/note.revision-3").read_text() == "and again"


def test_queued_mail_whose_uploads_were_dropped_can_be_retried(shell, go_back, monkeypatch):
    def cut_off_at_the_send(client, operation, fields, **way):
        if operation.name == "message.send":
            raise NotReached
        return call(client, operation, fields, **way)

    call = Client._exchange
    with monkeypatch.context() as patch:
        patch.setattr(Client, "_exchange", cut_off_at_the_send)
        shell("send", "-s", "Notes", "-m", "text", "--attach", "here/note", status=75)
    go_back()
    shell("outbox", "flush", status=1)
    assert len(shell.data("outbox", "retry", "1")["sent"]) == 1


def test_a_trial_restore_leaves_the_profiles_of_the_original_alone(shell, go_back, tmp_path):
    token = load_profile("keeper").token
    shell("restore", "backup.tar.gz", "--data", "trial")
    with ServerProcess(tmp_path / "trial") as trial:
        assert shell.data("agent", "set", "keeper", "--preset", "report", "--data", "trial")["profiles"] == []
        Path("data/address").write_text(trial.url)
        assert "another admin secret" in shell("agent", "list", status=1).err
    assert load_profile("keeper").token == token
