"""What a released version stored opens, whole, in this one."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest

from tests.released.make_sample import PASSWORD, SECRET
from tests.support import forking
from tests.support.process import WAYPOST, ServerProcess, environment
from tests.support.wire import bearer, encode, http, over_http

SAMPLES = [answers.parent for answers in Path(__file__).parent.glob("*/answers.json")]
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


def as_then(now, then, ignored):
    """The present answer, without the fields that later versions have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: was if name in ignored else as_then(now[name], was, ignored) for name, was in then.items()}
    if isinstance(now, list) and isinstance(then, list):
        return [as_then(one, other, ignored) for one, other in zip(now, then, strict=True)]
    return now


def assert_whole(sample, data, ignored=(), **settings):
    answers = json.loads((sample / "answers.json").read_text("utf-8"))
    with ServerProcess(data, admin_secret=SECRET, **settings) as server:
        for token, operation, fields, then in answers:
            now = json.loads(encode(over_http(server.url, token, operation, fields)))
            assert as_then(now, then, ignored) == then, (operation, fields)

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
    with tarfile.open(sample / "data.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert_whole(sample, tmp_path / "data")


@each_sample
def test_a_released_backup_restores_to_the_same_answers(sample, tmp_path):
    command = [WAYPOST, "restore", sample / "backup.tar.gz", "--data", tmp_path / "data", "--keep-tokens"]
    forking.run(command, env=environment(), check=True)
    # A restore expires cursors.
    assert_whole(sample, tmp_path / "data", ignored={"next_cursor"})
