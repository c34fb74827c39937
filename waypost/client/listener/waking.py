"""One wake, from the listener or a hook. A message stays pending until a wake has run for it, whatever crashes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal, NamedTuple

from waypost.client.agent import Client
from waypost.client.connection import new_request_id
from waypost.client.listener import budget
from waypost.client.listener.notice import Notice
from waypost.client.listener.store import LocalWake, Store
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError
from waypost.contract.mail import MailPage

_UNREAD_STATES = ("DELIVERY_PENDING", "DELIVERED_CONFIRMED", "DELIVERED_BY_FALLBACK")


class WakeFailed(Exception):
    """The message goes on record, where senders see it, so it holds nothing of this machine. `advice` stays here."""

    def __init__(self, detail: str, advice: str = "") -> None:
        super().__init__(detail)
        self.advice = advice


class Adapter(NamedTuple):
    name: str
    # Returns once the agent has the notice, or raises WakeFailed.
    run: Callable[[Notice], None]


class Waker:
    def __init__(self, client: Client, store: Store) -> None:
        self._client = client
        self._store = store

    def newest_mail(self) -> MailPage:
        return self._client.list_mail(box="inbox", limit=limits.MAX_PAGE_SIZE)

    def find_arrivals(self) -> MailPage:
        """For a hook, which follows no feed: mail that is unread and new here becomes pending."""
        page = self.newest_mail()
        self._store.add_arrivals(_unread_ids(page))
        return page

    def wake(self, adapter: Adapter) -> Literal["ran", "held", "needless"]:
        """Wake the agent for all pending mail. A failure is recorded, then raised."""
        if not (self._store.pending() or self._store.unreported_wakes()):
            return "needless"
        with self._turn() as ours:
            if not ours:
                return "needless"
            self._report_earlier_wakes()
            message_ids, notice = self._still_unread()
            if not message_ids:
                return "needless"
            if budget.is_spent(self._store):
                budget.tell_owner_once(self._client, self._store)
                return "held"
            self._run(adapter, message_ids, notice)
            return "ran"

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        """One wake at a time for an identity. A crash frees the lock, so its holder knows that no other is running."""
        from filelock import FileLock, Timeout

        try:
            lock = FileLock(self._store.folder / "wake.lock").acquire(blocking=False)
        except Timeout:
            yield False
        else:
            with lock:
                yield True

    def _still_unread(self) -> tuple[list[str], Notice]:
        # Taken before the listing, or mail that arrived in between would pass for read.
        pending = self._store.pending()
        page = self.newest_mail()
        unread = set(_unread_ids(page))
        if page.unread_count > len(unread):
            unread |= pending.keys() - {item.message_id for item in page.items}
        self._store.settle(pending.keys() - unread)
        message_ids = [message_id for message_id in pending if message_id in unread]
        return message_ids, Notice(page.unread_count, page.owed_count)

    def _run(self, adapter: Adapter, message_ids: list[str], notice: Notice) -> None:
        wake = LocalWake(new_request_id(), adapter.name, message_ids[: limits.MAX_ACK_ITEMS])
        self._store.begin_wake(wake)
        wake_id = self._record_start(wake)
        try:
            adapter.run(notice)
        except WakeFailed as failure:
            self._end(wake._replace(outcome="failed", detail=str(failure)), wake_id, [])
            raise
        self._end(wake._replace(outcome="ran"), wake_id, message_ids)

    def _end(self, wake: LocalWake, wake_id: str | None, settled_ids: list[str]) -> None:
        self._store.end_wake(wake, settled_ids)
        self._record_end(wake, wake_id)

    def _report_earlier_wakes(self) -> None:
        for wake in self._store.unreported_wakes():
            if wake.outcome is None:
                wake = wake._replace(outcome="failed", detail="Interrupted before its end was seen.")
            # Under the same key, this finds the wake that was started before.
            self._record_end(wake, self._record_start(wake))

    def _record_start(self, wake: LocalWake) -> str | None:
        with _unless_refused_for_good():
            started = self._client.start_wake(wake.adapter, message_ids=wake.message_ids, request_id=wake.request_id)
            return started.wake_id
        return None

    def _record_end(self, wake: LocalWake, wake_id: str | None) -> None:
        if wake_id and wake.outcome:
            with _unless_refused_for_good():
                finish = partial(self._client.finish_wake, wake_id, outcome=wake.outcome)
                try:
                    finish(detail=wake.detail, request_id=wake.request_id)
                except WaypostError as refusal:
                    if refusal.code != Code.PRIVACY_BLOCKED:
                        raise
                    finish(request_id=f"{wake.request_id}.bare")
        self._store.mark_reported(wake)


def _unread_ids(page: MailPage) -> list[str]:
    return [item.message_id for item in reversed(page.items) if item.state in _UNREAD_STATES]


@contextmanager
def _unless_refused_for_good() -> Iterator[None]:
    """A wake matters more than its record: a scope may be missing, a message gone, or a privacy rule in the way."""
    try:
        yield
    except WaypostError as refusal:
        if refusal.code not in (Code.FORBIDDEN, Code.NOT_FOUND, Code.PRIVACY_BLOCKED):
            raise
