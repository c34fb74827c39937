"""The worked example of docs/extending.md, copied into a checkout and built."""

import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.cast import Owner
from tests.support.dashboard import Tab
from waypost.server.build import CHECKOUT

EXAMPLE_FILE = re.compile(r"```python\n# (waypost/\S+\.py)\n(.*?)```", re.DOTALL)


@pytest.mark.timeout(900)
def test_two_new_files_give_a_live_page_with_frame_entry_and_guard(tmp_path, start_site, open_browser):
    for name in ("waypost", "assets", "alembic", "reflex.lock"):
        shutil.copytree(CHECKOUT / name, tmp_path / name, ignore=shutil.ignore_patterns("_frontend", "__pycache__"))
    shutil.copy(CHECKOUT / "rxconfig.py", tmp_path)
    files = dict(EXAMPLE_FILE.findall((CHECKOUT / "docs/extending.md").read_text("utf-8")))
    assert list(files) == ["waypost/state/projects.py", "waypost/pages/projects.py"]
    for path, code in files.items():
        (tmp_path / path).write_text(code, "utf-8")
    subprocess.run([sys.executable, "-m", "waypost.server.build"], cwd=tmp_path, check=True)

    site = start_site(PYTHONPATH=tmp_path)
    owner = Owner(site)
    alice = owner.add("alice")
    alice.send(subject="Launch date", metadata={"project": "apollo"})
    alice.send(subject="Budget", metadata={"project": "gemini"})
    tab = Tab(open_browser(site), owner.space_id).go()
    tab.follow("Projects", tab.page.get_by_role("navigation", name="Main"))
    expect(tab.page).to_have_title(re.compile("Projects"))
    tab.page.get_by_label("Project name").fill("apollo")
    tab.page.keyboard.press("Enter")
    expect(tab.rows.get_by_role("link")).to_have_text(["Launch date", "alice"])
    alice.send(subject="Crew", metadata={"project": "apollo"})
    expect(tab.rows).to_contain_text(["Crew", "Launch date"])

    visitor = open_browser(site, signed_in=False)
    visitor.goto(tab.page.url)
    expect(visitor).to_have_url(re.compile("/login"))
    assert "Launch date" not in visitor.content()
