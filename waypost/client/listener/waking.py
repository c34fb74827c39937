"""One wake, from the listener or a hook. A message stays pending until a wake has run for it, whatever crashes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from waypost.client.agent import Client
from waypost.client.connection import new_request_id
from waypost.client.listener import budget, offers
from waypost.client.listener.notice import Notice
from waypost.client.listener.store import LocalWake, Store
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError

if TYPE_CHECKING:
    from waypost.contract.mail import MailItem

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

    def find_arrivals(self) -> Notice:
        """For a hook, which follows no feed: mail that is unread and new here becomes pending."""
        unread_ids, notice = self._unread([])
        self._store.add_arrivals(unread_ids)
        return notice

    def wake(self, adapter: Adapter) -> Literal["ran", "held", "needless"]:
        """Wake the agent for all pending mail, and a task that it was offered. A failure is recorded, then raised."""
        if not (self._store.pending() or offers.kept(self._store) or self._store.unreported_wakes()):
            return "needless"
        with self._turn() as ours:
            if not ours:
                return "needless"
            self._report_earlier_wakes()
            message_ids, notice = self._still_waiting()
            if not message_ids:
                return "needless"
            if budget.is_spent(self._store):
                budget.tell_owner_once(self._client, self._store)
                return "held"
            self._run(adapter, message_ids, notice)
            offers.drop(self._store, message_ids)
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

    def _still_waiting(self) -> tuple[list[str], Notice]:
        # Taken before the listing, or what arrived in between would pass for read or claimed.
        pending, offered = list(self._store.pending()), offers.kept(self._store)
        unread_ids, notice = self._unread(pending)
        unread = set(unread_ids)
        self._store.forget(set(pending) - unread)
        # A claim takes the oldest task, so the offer stands as long as any is free.
        if not notice.claimable:
            offers.drop(self._store, offered)
            offered = []
        return offered + [message_id for message_id in pending if message_id in unread], notice

    def _unread(self, known_ids: list[str]) -> tuple[list[str], Notice]:
        """The oldest and the newest page of unread mail. Those of `known_ids` that lie between count as unread."""
        oldest = self._client.list_mail(box="unread", limit=limits.MAX_PAGE_SIZE)
        unread_ids = [item.message_id for item in oldest.items]
        if oldest.has_more:
            newest = self._client.list_mail(box="inbox", limit=limits.MAX_PAGE_SIZE).items
            listed_ids = {item.message_id for item in newest}
            unread_ids += [message_id for message_id in known_ids if message_id not in listed_ids]
            unread_ids += [item.message_id for item in reversed(newest) if _is_unread(item)]
        return unread_ids, Notice.of(oldest)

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


def _is_unread(item: "MailItem") -> bool:
    return item.state in _UNREAD_STATES and item.status not in ("unclaimed", "blocked", "stalled", "moved")


@contextmanager
def _unless_refused_for_good() -> Iterator[None]:
    """A wake matters more than its record: a scope may be missing, a message gone, or a privacy rule in the way."""
    try:
        yield
    except WaypostError as refusal:
        if refusal.code not in (Code.FORBIDDEN, Code.NOT_FOUND, Code.PRIVACY_BLOCKED):
            raise
