"""What pyproject.toml allows must work, and what uv.lock names must install without a compiler."""

from importlib.metadata import version

import pytest

from tests.support.installing import UV, Venv, run
from waypost.server.build import CHECKOUT, build_if_stale

pytestmark = [pytest.mark.shipping, pytest.mark.timeout(900)]

TEST_TOOLS = ["aiosmtpd", "cloudevents", "hatchling", "hypothesis", "jwcrypto", "trustme"]
TEST_TOOLS += ["pytest", "pytest-playwright", "pytest-timeout", "pytest-xdist"]
# Between them these use each dependency, but for those of PostgreSQL and S3, which the next list adds.
TESTS = [
    "tests/cli/agent_side/test_bridge.py",
    "tests/cli/agent_side/test_connect.py",
    "tests/cli/commands/test_frame.py",
    "tests/cli/commands/test_owner_commands.py",
    "tests/dashboard/pages/test_story.py",
    "tests/dashboard/records/test_diffs.py",
    "tests/dashboard/test_markdown.py",
    "tests/durability/test_upgrades.py",
    "tests/integrations/test_a2a.py",
    "tests/integrations/test_notifications.py",
    "tests/integrations/test_webhook_addresses.py",
    "tests/operations/privacy/test_privacy.py",
    "tests/server/test_monitoring.py",
    "tests/server/test_sign_in.py",
]
TESTS_ON_STORAGE_SERVERS = ["tests/operations/files/test_transfer.py"]


def test_waypost_works_with_the_lowest_versions_that_it_allows(tmp_path):
    # Or it would be built with the lowest versions, for every later test too.
    build_if_stale()
    lowest = tmp_path / "lowest.txt"
    resolve = ["pip", "compile", CHECKOUT / "pyproject.toml", "--all-extras", "--resolution=lowest-direct"]
    lowest.write_text(run(UV, *resolve, "--only-binary=:all:", cwd=tmp_path))
    # As locked, so that a new release of one can't fail this.
    tools = [f"{name}=={version(name)}" for name in TEST_TOOLS]
    venv = Venv(tmp_path / "venv", "-r", lowest, "--editable", CHECKOUT, *tools)
    pytest_there = [venv.program("pytest"), "-q", "--tb=short", "-pno:cacheprovider", f"--basetemp={tmp_path}/tests"]
    run(*pytest_there, *TESTS, cwd=CHECKOUT)
    run(*pytest_there, "-m", "postgres", *TESTS_ON_STORAGE_SERVERS, cwd=CHECKOUT)


@pytest.mark.parametrize("platform", ["x86_64-apple-darwin", "aarch64-apple-darwin", "aarch64-manylinux_2_28"])
def test_make_run_needs_no_compiler(platform, tmp_path):
    sync = ["sync", "--frozen", "--all-extras", "--no-install-project", "--dry-run", "--no-build"]
    run(UV, *sync, "--python-platform", platform, cwd=CHECKOUT, UV_PROJECT_ENVIRONMENT=tmp_path / "venv")
