"""What the tests of the ways to ship Waypost share."""

import socket

from playwright.sync_api import expect

from tests.support.storage_servers import free_ports
from waypost.client import Client, OwnerClient


def free_port():
    [port] = free_ports(1)
    return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def sign_in(page, secret):
    expect(page.locator("[data-loaded='/login']")).to_be_visible()
    page.locator("[name=admin_secret]").fill(secret)
    page.keyboard.press("Enter")


def exchange_mail(page, url, secret, tls=None):
    """Everything that crosses from page to backend: the form, the socket, a push, a deep link, and files both ways."""
    page.goto("/agents")
    sign_in(page, secret)
    expect(page.locator("[data-loaded='/agents']")).to_be_visible()
    page.goto("/")
    expect(page.locator("[data-loaded='/']")).to_be_visible()

    alice = Client(url, OwnerClient(url, secret, tls=tls).create_agent("alice", preset="assistant").token, tls=tls)
    sent = alice.send(subject="Is it up?", body="Send me the plan.", attachment_ids=[alice.upload(b"notes").blob_id])
    expect(page.get_by_text("Is it up?")).to_be_visible()

    page.goto(f"/messages/{sent.message_id}")
    with page.expect_download() as download:
        page.locator("a[href*='/content']").first.click()
    assert download.value.path().read_bytes() == b"notes"

    page.locator("input[type=file]").first.set_input_files(
        {"name": "plan.bin", "mimeType": "application/octet-stream", "buffer": bytes(3 << 20)}
    )
    expect(page.get_by_text("plan.bin")).to_be_visible()
