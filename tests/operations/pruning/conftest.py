import pytest


@pytest.fixture
def transport():
    """Pruning is the owner's, and has no tool."""
    return "http"
