"""The dashboard of a server with a key and daily backups."""

from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.durability.encryption.test_nothing_readable import open_files_of
from tests.support.cast import Owner
from tests.support.dashboard import Tab
from tests.support.process import wait_until
from waypost.store.encryption import keys

CONTENT = b"a readable line\n" * 200_000


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="It looks at a process's open files")
@pytest.mark.parametrize("has_key", [True, False])
def test_an_attachment_is_not_readable_on_its_way_in_and_the_overview_says_so(
    start_site, open_browser, tmp_path, has_key
):
    settings = {"key_file": keys.add_key(tmp_path / "key").path, "backup_dir": tmp_path / "backups"}
    site = start_site(**settings if has_key else {})
    owner = Owner(site)
    alice = owner.add("alice")
    tab = Tab(open_browser(site), owner.space_id)
    tab.go(f"/messages/{alice.send().message_id}")
    with tab.page.expect_request("**/_upload") as upload:
        tab.page.locator("input[type=file]").first.set_input_files(
            {"name": "plan.bin", "mimeType": "application/octet-stream", "buffer": CONTENT}
        )
    [file] = wait_until(lambda: owner.inspect("blobs"))
    assert owner.request("GET", f"S/blobs/{file.blob_id}/content").content == CONTENT

    # The same request again, held up halfway.
    start, seen = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n', []

    class SeenEnough(Exception):
        pass

    def halting():
        yield start + CONTENT[: 2 << 20]
        seen.append(wait_until(lambda: len(held := open_files_of(site)) > 1 << 20 and held))
        raise SeenEnough

    headers = {"content-type": "multipart/form-data; boundary=b", "content-length": str(len(CONTENT))}
    with pytest.raises(SeenEnough):
        httpx.post(upload.value.url, headers=upload.value.all_headers() | headers, content=halting(), timeout=60)
    assert (b"a readable line" in seen[0]) is not has_key

    if has_key:
        wait_until(lambda: "Backed up to" in site.log)
    tab.go("/management")
    said = ("Last good backup:", "are encrypted") if has_key else ("no good backup", "is not encrypted")
    for words in said:
        expect(tab.main.locator(".callout")).to_contain_text(words)
