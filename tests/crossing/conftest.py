"""Two linked Spaces of the shared server: `home`, where alice is, and `far`, where bob is."""

import pytest

from tests.crossing.linked import Pair


@pytest.fixture
def pair(server):
    linked = Pair(server)
    yield linked
    linked.part()
