"""A wrong setting of the object store is named at the start, and a slow line is no outage."""

import logging
import os
import random

import pytest

from tests.store.mock_s3 import MockS3
from tests.support.engines import require
from tests.support.storage_servers import WEED, ObjectStore
from waypost.settings import SetupError
from waypost.store.blobs import s3_blob_store
from waypost.store.blobs.s3_blob_store import S3BlobStore

CONTENT = random.Random(1).randbytes(1 << 20)


@pytest.fixture
def s3():
    with MockS3() as server:
        yield server


@pytest.fixture
def blobs_at(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)

    def make(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return S3BlobStore("s3://mail/files", tmp_path / ".env", tmp_path / "spool")

    return make


@pytest.mark.parametrize(
    ("action", "error", "said"),
    [
        ("put", (301, "PermanentRedirect", ""), "another region: set AWS_REGION"),
        ("put", (400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>"), "set AWS_REGION to eu-west-1"),
        ("put", (400, "IllegalLocationConstraintException", ""), "another region"),
        ("put", (400, "ExpiredToken", "<Token-0>hunter2</Token-0>"), "has expired"),
        ("put", (400, "InvalidToken", "<Token-0>hunter2</Token-0>"), "doesn't accept the key"),
        ("put", (403, "InvalidAccessKeyId", ""), "doesn't accept the key"),
        ("put", (403, "RequestTimeTooSkewed", ""), "clock"),
        ("put", (404, "NoSuchBucket", ""), "no bucket"),
        ("put", (400, "InvalidBucketName", ""), "it answers InvalidBucketName"),
        *((action, (403, "AccessDenied", ""), f"no right to {action} ") for action in ("put", "get", "list", "delete")),
    ],
)
def test_a_wrong_setting_is_named(s3, blobs_at, action, error, said):
    s3.errors[action] = error
    with pytest.raises(SetupError, match=said) as refusal:
        blobs_at(s3.variables).check_access()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("error", [(503, "SlowDown", ""), (400, "RequestTimeout", "")])
def test_an_outage_is_only_logged(s3, blobs_at, caplog, error):
    s3.errors["put"] = error
    with caplog.at_level(logging.WARNING):
        blobs_at(s3.variables).check_access()
    assert error[1] in caplog.text


def test_right_settings_leave_nothing_behind_and_a_key_that_expires_later_is_named(s3, blobs_at):
    (blobs := blobs_at(s3.variables)).check_access()
    assert s3.objects == {}
    s3.errors["put"] = (400, "ExpiredToken", "<Token-0>hunter2</Token-0>")
    with pytest.raises(OSError, match="ExpiredToken") as fault:
        blobs.save("blb_1", b"Late")
    assert "hunter2" not in str(fault.value)


@pytest.mark.slow
def test_seaweedfs_is_understood_when_a_key_lacks_a_right(blobs_at):
    require(WEED, "SeaweedFS is not installed")
    with ObjectStore(rights=["Read", "Write"]) as strict, pytest.raises(SetupError, match="no right to list"):
        blobs_at(strict.variables).check_access()


@pytest.mark.slow
def test_a_transfer_that_moves_may_outlast_the_limit_on_silence(s3, blobs_at, monkeypatch):
    monkeypatch.setattr(s3_blob_store, "_SILENT_SECONDS", 4)
    # 64 pieces, so over 5 seconds each way.
    s3.seconds_per_piece = 0.08
    blobs = blobs_at(s3.variables)
    blobs.save("blb_1", CONTENT)
    assert blobs.read("blb_1", 0, len(CONTENT)) == CONTENT


@pytest.mark.slow
def test_a_store_that_has_gone_silent_fails_an_upload_and_a_download(s3, blobs_at, monkeypatch):
    monkeypatch.setattr(s3_blob_store, "_SILENT_SECONDS", 0.2)
    s3.is_frozen = True
    with pytest.raises(OSError, match="object store failed"):
        blobs_at(s3.variables).save("blb_1", CONTENT)
    with pytest.raises(OSError, match="object store failed"):
        blobs_at(s3.variables).read("blb_1", 0, 1)
