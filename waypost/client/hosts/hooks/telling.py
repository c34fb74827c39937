"""Telling an agent of its mail: as a turn starts, by another turn, or by waking it when it is idle."""

import time
from collections.abc import Callable
from typing import Any

from waypost.client.agent import Client
from waypost.client.connection import new_request_id
from waypost.client.errors import NotReached
from waypost.client.hosts.hooks.events import Event
from waypost.client.listener import offers
from waypost.client.listener.conversation import leave_waking_to_hook, note_turn
from waypost.client.listener.notice import Notice
from waypost.client.listener.store import Store
from waypost.client.listener.waking import Adapter, WakeFailed, Waker
from waypost.client.profiles import Profile
from waypost.client.rotation import profile_now
from waypost.contract.errors import WaypostError

WAIT_SECONDS = 20
BURST_SECONDS = 1
# A turn that is interrupted or crashes has no closing event, so after this long the listener checks on it.
TURN_SECONDS = 900
_NEW_TOKEN_SECONDS = 10
_WAITING_HOOK = "waiting_hook:"


class Hook:
    def __init__(
        self, event: Event, profile: Profile, client: Client, store: Store, tell: Callable[[Notice], None]
    ) -> None:
        self._event = event
        self._profile = profile
        self._client = client
        self._store = store
        self._tell = tell
        self._waker = Waker(client, store)
        self._adapter = Adapter(f"{event.host} hook", self._tell_host)
        self._woke = False
        if event.ends_turn or event.starts_turn:
            note_turn(store, 0 if event.ends_turn else TURN_SECONDS)

    def remind(self) -> None:
        """Add the counts to a turn that is starting anyway. That is no wake, and takes none of the budget."""
        if any(notice := Notice.of(self._client.list_mail(limit=1))):
            self._tell(notice)

    def wake_now(self) -> None:
        """Give the agent another turn, for mail that no wake has run for, or for a free task that falls to it."""
        if not self._event.takes_another_turn:
            return
        notice = self._waker.find_arrivals()
        if self._waker.wake(self._adapter) == "needless" and notice.claimable:
            offers.ask(self._client, self._store)
            self._waker.wake(self._adapter)

    def wake_when_mail_comes(self) -> None:
        """Wait in the background. The host starts such a hook at each turn's end, and all but the newest then stop."""
        duty, me = f"{_WAITING_HOOK}{self._event.conversation.id}", new_request_id()
        self._store.set_note(duty, me)
        self._store.drop_oldest_notes(_WAITING_HOOK)
        stand_back = 0
        try:
            while not self._woke and self._store.note(duty) == me:
                leave_waking_to_hook(self._store, 3 * WAIT_SECONDS)
                self._wake_or_wait(lambda: self._store.note(duty) == me)
        except (NotReached, WaypostError):
            # If its token or address was replaced, it is back with the new one in a moment.
            stand_back = _NEW_TOKEN_SECONDS
            raise
        finally:
            if self._store.note(duty) == me:
                self._store.set_note(duty, None)
                if self._woke:
                    leave_waking_to_hook(self._store, TURN_SECONDS, self._event.host_pid)
                else:
                    leave_waking_to_hook(self._store, stand_back)

    def _wake_or_wait(self, is_on_duty: Callable[[], bool]) -> None:
        try:
            # Noted first, so that mail which comes from here on ends the wait at once.
            newest = self._client.list_mail(box="inbox", limit=1).items
            has_unread = self._waker.find_arrivals().unread
            if self._waker.wake(self._adapter) == "ran":
                return
            # A task that stops being blocked is unread but not new, so only the first kind of wait sees it.
            mail: dict[str, Any] = {"box": "unread"}
            if has_unread:
                mail = {"box": "inbox", "after_message_id": newest[0].message_id if newest else None}
            offers.wait(self._profile, self._store, is_on_duty, seconds=WAIT_SECONDS, or_mail=mail)
        except NotReached:
            if profile_now(self._profile) != self._profile:
                raise
        except WaypostError as refusal:
            if not refusal.retryable:
                raise
        time.sleep(BURST_SECONDS)

    def _tell_host(self, notice: Notice) -> None:
        try:
            self._tell(notice)
        except BrokenPipeError:
            raise WakeFailed("The session had ended.") from None
        self._woke = True
        note_turn(self._store, TURN_SECONDS)
