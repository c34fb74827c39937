import pytest


@pytest.fixture(params=["http", "mcp"])
def transport(request):
    """Every test here that uses the cast runs over both."""
    return request.param
