"""What a released version stored opens, whole, in this one."""

import hashlib
import json
import time
from pathlib import Path

import pytest

from tests.released.archives import unpack
from tests.released.make_sample import PASSWORD, SECRET
from tests.support import forking
from tests.support.process import WAYPOST, ServerProcess, environment
from tests.support.timing import clock_ahead
from tests.support.wire import bearer, encode, http, over_http
from waypost.store import clock

SAMPLES = [answers.parent for answers in Path(__file__).parent.glob("*/answers.json")]
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
each_since_0_2 = pytest.mark.parametrize(
    "sample", [sample for sample in SAMPLES if sample.name != "0.1.0"], ids=lambda sample: sample.name
)


def clock_of(sample):
    """Settings that put the clock ten minutes after the sample was begun, when nothing in it has expired."""
    [(_, _, _, listed), *_] = json.loads((sample / "answers.json").read_text("utf-8"))
    return clock_ahead(int(clock.seconds_of(listed["spaces"][0]["created_at"]) + 600 - time.time()))


def as_then(now, then, ignored):
    """The present answer, without the fields that later versions have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: was if name in ignored else as_then(now[name], was, ignored) for name, was in then.items()}
    if isinstance(now, list) and isinstance(then, list):
        return [as_then(one, other, ignored) for one, other in zip(now, then, strict=True)]
    return now


def assert_whole(sample, data, ignored=(), **settings):
    settings |= clock_of(sample)
    answers = json.loads((sample / "answers.json").read_text("utf-8"))
    with ServerProcess(data, admin_secret=SECRET, **settings) as server:
        for token, operation, fields, then in answers:
            now = json.loads(encode(over_http(server.url, token, operation, fields)))
            assert operation in ignored or as_then(now, then, ignored) == then, (operation, fields)

        [(fields, files)] = [(fields, then["items"]) for _, _, fields, then in answers if fields.get("kind") == "blobs"]
        assert files
        for file in files:
            url = f"{server.url}/admin/v0/spaces/{fields['space_id']}/blobs/{file['blob_id']}/content"
            assert hashlib.sha256(http.get(url, headers=bearer(SECRET)).content).hexdigest() == file["sha256"]
        signed_in = http.post(
            f"{server.url}/admin/session", json={"admin_secret": PASSWORD}, headers={"origin": server.url}
        )
        assert signed_in.status_code == 200
    forking.run([WAYPOST, "check"], env=environment(data=data, **settings), check=True)


@each_sample
def test_a_released_data_folder_gives_the_same_answers(sample, tmp_path):
    assert_whole(sample, unpack(sample, "data", tmp_path))


def assert_restores(sample, backup, data, **settings):
    command = [WAYPOST, "restore", backup, "--data", data, "--keep-tokens"]
    forking.run(command, env=environment(**settings, **clock_of(sample)), check=True)
    # A restore expires cursors, and withdraws invitations.
    assert_whole(sample, data, ignored={"next_cursor", "invitation.list"}, **settings)


@each_sample
def test_a_released_backup_restores_to_the_same_answers(sample, tmp_path):
    assert_restores(sample, sample / "backup.tar.gz", tmp_path / "data")


@each_since_0_2
@pytest.mark.postgres
def test_a_released_backup_gives_the_same_answers_on_postgresql(sample, postgres, tmp_path):
    assert_restores(sample, sample / "backup.tar.gz", tmp_path / "data", database_url=postgres.new_database())


@each_since_0_2
def test_a_released_encrypted_store_and_its_backup_give_the_same_answers(sample, tmp_path):
    encrypted = unpack(sample, "encrypted", tmp_path)
    assert_whole(sample, encrypted / "data", key_file=encrypted / "key")
    assert_restores(sample, encrypted / "backup", tmp_path / "data", key_file=encrypted / "key")
