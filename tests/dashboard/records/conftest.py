from tests.dashboard.pages.conftest import server, tab

__all__ = ["server", "tab"]
