"""What the server itself writes is in Chinese on a Chinese page."""

import pytest
from playwright.sync_api import expect

from tests.support.cast import Owner
from tests.support.dashboard import Tab
from tests.support.process import wait_until

pytestmark = pytest.mark.slow


def test_notices_a_failed_backup_and_erased_mail(start_site, open_browser, tmp_path):
    site, folder = start_site(), tmp_path / "drive" / "backups"
    owner = Owner(site)
    alice = owner.add("alice")
    # An agent's own mail is never taken for a notice.
    alice.send(subject="Not a notice", metadata={"notice": "backup_failed"})
    owner.call("erase", message_id=alice.send().message_id, reason="A mistake")
    site.restart(backup_dir=folder)
    [notice] = wait_until(lambda: [row for row in owner.inspect("messages") if "reason" in row.metadata])
    tab = Tab(open_browser(site, locale="zh-CN"), owner.space_id)

    for path in (f"/messages/{notice.message_id}", "/management"):
        expect(tab.go(path).main).to_contain_text(f"找不到 {folder}")
    tab.go(f"/messages/{notice.message_id}").button("标为已读").click()
    wait_until(lambda: owner.inspect("receipts"))
    expect(tab.go("/management/receipts").rows).to_contain_text(["每日备份失败了"])
    for path in ("/", "/management", "/management/activity", "/management/obligations"):
        tab.go(path)
        for words in ("每日备份失败了", "Not a notice", "[已抹除]"):
            expect(tab.main).to_contain_text(words)
        for words in ("backup failed", "No such file", "[erased]"):
            expect(tab.main).not_to_contain_text(words)
