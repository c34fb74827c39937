import os
import subprocess
from pathlib import Path

import pytest

from tests.cli.commands.test_frame import DOCS
from tests.support.process import WAYPOST
from waypost.client.repository import Repository


def git(*words, check=True, **options):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *map(str, words)], check=check, capture_output=True, text=True, **options)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A repository, entered, with a second worktree beside it."""
    (tmp_path / "shop/src/api").mkdir(parents=True)
    (tmp_path / "shop/src/api/cart.py").write_text("")
    monkeypatch.chdir(tmp_path / "shop")
    git("init")
    git("add", ".")
    git("commit", "-m", "Begin")
    git("worktree", "add", tmp_path / "second")
    return tmp_path / "shop"


def test_worktrees_and_local_clones_agree(shop, tmp_path, monkeypatch):
    git("clone", shop, tmp_path / "copy")
    git("clone", tmp_path / "copy", tmp_path / "copy of a copy")
    (tmp_path / "link").symlink_to(shop)
    # As inside a hook.
    monkeypatch.setenv("GIT_DIR", str(shop / ".git"))
    for name in ("shop", "second", "copy", "copy of a copy", "link"):
        repository = Repository.around(tmp_path / name / "src")
        paths = ["api", "api/new.py", "new/**", "..", str(tmp_path / name / "a.md"), "../../elsewhere"]
        assert repository.project == "shop"
        assert list(map(repository.relative, paths)) == ["src/api/", "src/api/new.py", "src/new/", "./", "a.md", None]


def test_a_remote_gives_its_name_and_never_its_password(shop):
    names = {
        "https://me:hunter2@example.com/acme/Store.git": "store",
        "https://example.com/acme/store/?token=hunter2": "store",
        "git@example.com:acme/store.git": "store",
        "ssh://git@example.com:2222/store": "store",
        "https://me:hunter2@example.com": "shop",
        "https://me:a/hunter2@example.com": "shop",
        "https://me:a/hunter2?b@example.com/store": "store",
    }
    for address, name in names.items():
        git("config", "remote.origin.url", address)
        assert Repository.around().project == name, address


def test_a_reservation_meets_another_worktree_and_no_other_project(alice_cli, bob_cli, shop, monkeypatch):
    assert "src/api/" in alice_cli("reserve", "src/api", "-m", "New \x1b[2Jcart", "--lease", "1h").out
    monkeypatch.chdir(shop.parent / "second/src")
    assert "@alice has reserved" in bob_cli("reserve", "other.py", "api/cart.py", status=1).err
    assert "New \\u001b[2Jcart" in bob_cli("reservations", "api/cart.py").out
    bob_cli("reserve", "api/cart.py", "--project", "blog")
    listed = [(held["project"], held["holder"]) for held in bob_cli.data("reservations")["items"]]
    assert listed == [("shop", "alice"), ("blog", "bob")]
    assert alice_cli.data("reserve", "--release")["released"] == ["src/api/"]
    bob_cli("reserve", "api/cart.py")


@pytest.mark.parametrize(
    ("path", "status", "cause"), [("../x", 2, "lies outside"), ("", 2, "empty"), ("src/*.py", 1, "is a pattern")]
)
def test_what_is_no_path_of_the_project_is_refused(alice_cli, shop, path, status, cause):
    assert cause in alice_cli("reserve", "a.py", path, status=status).err
    assert alice_cli.data("reservations")["items"] == []


def test_the_check_fails_only_for_another_agents_reservation(far_cli, bob_cli, shop, relay):
    bob_cli("reserve", "src/api")
    far_cli("reserve", "mine.py")
    for harmless in ([], ["mine.py"], ["../outside"], ["why?.md"]):
        assert far_cli("reservations", "--check", *harmless) == ("", "")
    many = [f"docs/{number}.md" for number in range(450)]
    for path in ("src/api/cart.py", "src/api/why?.md", "src/api/two\nlines"):
        assert "bob" in far_cli("reservations", "--check", *many, path, status=1).out
    relay.stop()
    assert "not checked" in far_cli("reservations", "--check", "src/api/cart.py").err
    assert far_cli.data("reservations", "--check", "src/api/cart.py") == {"items": [], "checked": False}


def test_the_check_lets_someone_with_no_profile_commit(shell, shop):
    assert "not checked" in shell("reservations", "--check", "a.py").err


def test_the_manuals_hook_stops_a_commit_in_another_worktree(alice_cli, bob_cli, shop, monkeypatch):
    hook = shop / ".git/hooks/pre-commit"
    script = (DOCS / "command-line.md").read_text("utf-8").partition("```sh\n#!")[2].partition("```")[0]
    hook.write_text(f"#!{script}")
    hook.chmod(0o755)
    alice_cli("reserve", "src/购物车.py")
    monkeypatch.chdir(shop.parent / "second")
    Path("src/购物车.py").write_text("")
    git("add", ".")
    variables = os.environ | {"WAYPOST_PROFILE": "bob", "PATH": f"{WAYPOST.parent}{os.pathsep}{os.environ['PATH']}"}
    stopped = git("commit", "-m", "Edit", check=False, env=variables)
    assert (stopped.returncode, "alice" in stopped.stderr) == (1, True)
    alice_cli("reserve", "--release")
    git("commit", "-m", "Edit", env=variables)
