from contextlib import nullcontext

import pytest

from waypost.jobs import runner
from waypost.service.links.links import Links


@pytest.fixture(scope="module", autouse=True)
def no_jobs():
    """A service in this process runs no timed job, whose statements would be counted with a call's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "running", nullcontext)
        patch.setattr(Links, "running", lambda _: nullcontext())
        yield
