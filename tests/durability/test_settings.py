"""A wrong database or object store stops the start with one sentence, which holds no password."""

import sys

import pytest

from tests.support.storage_servers import free_ports
from waypost.settings import Settings, SetupError
from waypost.store.postgres.connections import Connector
from waypost.store.store import Store


def refusal(folder, **settings):
    with pytest.raises(SetupError) as raised:
        Store(Settings(data=folder, **settings))
    assert "\n" not in str(raised.value)
    assert "hunter2" not in str(raised.value)
    return str(raised.value)


def test_without_the_extra_the_message_says_what_to_install(tmp_path, monkeypatch):
    for module in ("psycopg", "obstore"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "waypost[postgres]" in refusal(tmp_path, database_url="postgresql://127.0.0.1/mail")
    assert "waypost[s3]" in refusal(tmp_path, blob_url="s3://mail")


def test_an_address_of_another_kind_is_refused(tmp_path_factory):
    for setting, value in [
        ("database_url", "mysql://waypost:hunter2@127.0.0.1/mail"),
        ("database_url", "postgresql://waypost:hunter2%zz@127.0.0.1/mail"),
        ("blob_url", "https://127.0.0.1/mail"),
        ("blob_url", "s3://key:hunter2@mail"),
    ]:
        assert setting.upper() in refusal(tmp_path_factory.mktemp("data"), **{setting: value})


def test_a_database_that_cannot_be_used_is_explained(postgres, tmp_path):
    address = "postgresql://waypost:hunter2@127.0.0.1:{}/postgres"
    assert "refused" in refusal(tmp_path, database_url=address.format(*free_ports(1)))
    assert "password authentication failed" in refusal(tmp_path, database_url=address.format(postgres.port))
    assert "does not exist" in refusal(tmp_path, database_url=postgres.url("mistyped"))
    assert "UTF8" in refusal(tmp_path, database_url=postgres.new_database("ENCODING LATIN1 TEMPLATE template0"))


def test_commits_are_durable_even_where_the_database_is_set_otherwise(postgres):
    with Connector(postgres.url("postgres") + "?options=-csynchronous_commit%3Doff").connect() as connection:
        assert connection.execute("SHOW synchronous_commit").fetchone() == ("on",)


def test_the_object_stores_keys_may_be_in_the_env_file_and_wrong_ones_are_explained(object_store, tmp_path_factory):
    def folder_with(**changes):
        folder = tmp_path_factory.mktemp("data")
        lines = [f"{name}={value}\r\n" for name, value in (object_store.variables | changes).items()]
        (folder / ".env").write_text("".join(lines), encoding="utf-8-sig")
        return folder

    Store(Settings(data=folder_with(), blob_url=object_store.new_url())).blobs.save("blb_1", b"Stored")
    assert "AWS_SECRET_ACCESS_KEY" in refusal(folder_with(AWS_SECRET_ACCESS_KEY="hunter2"), blob_url="s3://mail")
    assert "https://" in refusal(folder_with(AWS_ENDPOINT_URL="127.0.0.1:9"), blob_url="s3://mail")
