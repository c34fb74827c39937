"""The worked examples of docs/extending.md, copied into a checkout and built."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.cast import Owner
from tests.support.dashboard import Tab, expect_sign_in_page
from tests.support.people import Person
from waypost.server.build import CHECKOUT

EXAMPLE_FILE = re.compile(r"```python\n# (waypost/\S+\.py)\n(.*?)```", re.DOTALL)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_new_files_give_live_pages_with_frame_entry_guard_and_a_table_of_their_own(tmp_path, start_site, open_browser):
    for name in ("waypost", "assets", "alembic", "reflex.lock"):
        shutil.copytree(CHECKOUT / name, tmp_path / name, ignore=shutil.ignore_patterns("_frontend", "__pycache__"))
    shutil.copy(CHECKOUT / "rxconfig.py", tmp_path)
    manual = (CHECKOUT / "docs/extending.md").read_text("utf-8")
    files = dict(EXAMPLE_FILE.findall(manual))
    assert len(files) == 7
    for path, code in files.items():
        (tmp_path / path).write_text(code, "utf-8")
    [write_migration] = re.findall(r"\.venv/bin/python (-m waypost\.custom .*)", manual)
    subprocess.run([sys.executable, *shlex.split(write_migration)], cwd=tmp_path, check=True)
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
    expect_sign_in_page(visitor)
    assert "Launch date" not in visitor.content()

    # A page that names no role is for owners only.
    member = Tab(open_browser(site, signed_in=False), owner.space_id)
    member.page.context.add_cookies([{"name": "waypost_admin", "value": Person(owner, "dana").cookie, "url": site.url}])
    for path in ("/projects", "/reminders"):
        expect(member.go(path).main).to_contain_text("Only an owner of this Space")
    expect(member.go("/workload").main).to_contain_text("Who is here")
    entries = member.page.get_by_role("navigation", name="Main").get_by_role("link")
    expect(entries).to_have_text(["Inbox", "Tasks", "Resources", "Workload"])

    tab.follow("Workload", tab.page.get_by_role("navigation", name="Main"))
    expect(tab.main).to_contain_text(re.compile("Waiting for you0.*Overdue0.*Who is here.*alice"))
    left, right = (tab.page.get_by_text(label).bounding_box() for label in ("Waiting for you", "Overdue"))
    assert left["y"] == right["y"]
    assert left["x"] < right["x"]
    tab.follow("People")
    expect(tab.main).not_to_contain_text("alice")

    other_tab = Tab(open_browser(site), owner.space_id).go()
    for each in (tab, other_tab):
        each.follow("Reminders", each.page.get_by_role("navigation", name="Main"))
        expect(each.page.get_by_text("No reminders yet.")).to_be_visible()
    text, add = tab.page.get_by_label("New reminder"), tab.page.get_by_role("button", name="Add", exact=True)
    text.fill("x" * 201)
    add.click()
    expect(tab.page.get_by_text("Keep a reminder to 200 characters.")).to_be_visible()
    expect(text).to_have_value("x" * 201)
    text.fill("Book the launch pad")
    add.click()
    expect(text).to_have_value("")
    for each in (tab, other_tab):
        expect(each.rows).to_contain_text(["Book the launch pad"])
