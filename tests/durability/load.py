"""Agents at work, who retry whatever got no answer, and remember everything that was confirmed to them."""

import copy
import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx

from tests.support.cast import Owner, large
from tests.support.process import wait_until
from tests.support.wire import data_of, decode
from waypost.contract.errors import WaypostError

PATIENCE_SECONDS = 120


def on(server, agent):
    """The same agent, calling another server."""
    owner = copy.copy(agent.owner)
    owner.server = server
    return replace(agent, owner=owner)


def retried(call):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return call()
        except (httpx.TransportError, WaypostError) as fault:
            if time.monotonic() > deadline or (isinstance(fault, WaypostError) and not fault.retryable):
                raise
        time.sleep(0.05)


def _attached(key):
    return large(key) if key.endswith("0") else key


def _downloaded(agent, blob_id):
    """Just after the object store's restart, a read may still get a retryable refusal. A lost file always does."""
    return retried(lambda: agent.download(blob_id))


class Load:
    """Sends, uploads, memory and receipts, each try on any of the servers, until the block ends."""

    def __init__(self, *servers):
        self.servers, self.owner = servers, Owner(servers[0])
        self.alice, self.bob = self.owner.add("alice", memory=True), self.owner.add("bob")
        # By subject, Blob id, path and message id.
        self.sent, self.files, self.notes, self.read = {}, {}, {}, set()
        self.followed, self._cursor = [], None
        self._numbers, self._is_running = itertools.count(), True

    def __enter__(self):
        jobs = [self._send, self._send, self._race, self._upload, self._remember, self._follow]
        self._threads = ThreadPoolExecutor(len(jobs) + 2)
        self._workers = [self._threads.submit(self._repeat, job) for job in jobs]
        return self

    def __exit__(self, *_):
        self._is_running = False
        for worker in self._workers:
            worker.result()
        self._threads.shutdown()

    def advance(self, kinds=("sent", "files", "notes", "read")):
        """Wait until more of each kind has been confirmed."""
        before = {kind: len(getattr(self, kind)) for kind in kinds}

        def has_advanced():
            for worker in self._workers:
                assert not worker.done(), worker.result()
            return all(len(getattr(self, kind)) > count for kind, count in before.items())

        wait_until(has_advanced, PATIENCE_SECONDS)

    def _repeat(self, job):
        while self._is_running:
            job(f"n{next(self._numbers)}")

    def _as(self, agent, call):
        return retried(lambda: call(on(random.choice(self.servers), agent)))

    def _sending(self, key):
        # One in five has a file. Half of those are large, and so pass through `reserved` and `prepared`.
        files = [{"filename": "note.txt", "text": _attached(key)}] if key.endswith(("0", "5")) else None
        return lambda alice: alice.send("bob", subject=key, text=f"{key} " * 150, attachments=files, request_id=key)

    def _send(self, key):
        self.sent[key] = self._as(self.alice, self._sending(key))

    def _race(self, key):
        one, other = self._threads.map(lambda _: self._as(self.alice, self._sending(key)), range(2))
        assert one == other
        self.sent[key] = one

    def _upload(self, key):
        content = random.Random(key).randbytes(70_000)
        upload_id = self._as(self.alice, lambda alice: alice.prepare(content, request_id=key)).upload_id
        path = f"/v0/uploads/{upload_id}/content"
        self._as(self.alice, lambda alice: data_of(decode(alice.request("PUT", path, content=content).text)))
        sealed = self._as(self.alice, lambda alice: alice.call("blob.commit", upload_id=upload_id, request_id=key))
        self.files[sealed.blob_id] = content

    def _remember(self, key):
        revision = len(self.notes)
        published = self._as(self.alice, lambda alice: alice.publish(revision, {key: key * 9}, request_id=key))
        assert published.revision == revision + 1
        self.notes[key] = key * 9

    def _follow(self, key, wait_seconds=0.5):
        page = self._as(self.bob, lambda bob: bob.feed(cursor=self._cursor, limit=100, wait_seconds=wait_seconds))
        items = [{"item_id": item.item_id, "stage": "read"} for item in page.items]
        ack = {"items": items, "checkpoint_cursor": page.next_cursor, "request_id": key}
        self._as(self.bob, lambda bob: bob.call("receipt.ack", **ack))
        self.followed += page.items
        self.read |= {item.item_id for item in page.items}
        self._cursor = page.next_cursor
        return page.has_more

    def assert_nothing_lost_or_doubled(self):
        alice, bob = self.alice, self.bob
        assert {row.message_id for row in self.owner.inspect("obligations") if row.state == "READ"} == self.read
        assert Counter(bob.subjects(box="inbox")) == Counter(self.sent.keys())
        for key, sent in self.sent.items():
            assert self._as(alice, self._sending(key)) == sent
            if key.endswith(("0", "5")):
                assert [_downloaded(bob, blob_id) for blob_id in bob.get(sent).attachment_ids] == [
                    _attached(key).encode()
                ]
        assert all(_downloaded(alice, blob_id) == content for blob_id, content in self.files.items())
        assert (retried(alice.notes), alice.memory().revision) == (self.notes, len(self.notes))

        while self._follow(f"n{next(self._numbers)}", wait_seconds=0):
            pass
        assert Counter(item.item_id for item in self.followed) == Counter(
            each.message_id for each in self.sent.values()
        )
        sequence = [int(item.visible_seq) for item in self.followed]
        assert sequence == sorted(sequence)
