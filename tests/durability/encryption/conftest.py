import pytest

from waypost.store.encryption import keys


@pytest.fixture
def key_file(tmp_path_factory):
    """Where a key may be made, away from every folder that a test searches."""
    return tmp_path_factory.mktemp("keys") / "new folder" / "waypost.key"


@pytest.fixture
def key(key_file):
    return keys.add_key(key_file).current
