"""Pages of records: files, Collections and privacy rules."""

from tests.dashboard.pages.conftest import server, tab  # noqa: F401
