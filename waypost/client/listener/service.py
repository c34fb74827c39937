"""The resident listener: three jobs side by side, so that a long wake holds up neither incoming nor outgoing mail."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import NoReturn

from filelock import FileLock, Timeout

from waypost.client.agent import Client
from waypost.client.errors import LocalError, NotReached
from waypost.client.listener import budget, collecting, offers, woken_turn
from waypost.client.listener.adapters import Adapters, WakeChoice, note_choice
from waypost.client.listener.conversation import hook_will_wake
from waypost.client.listener.store import Store
from waypost.client.listener.waking import WakeFailed, Waker
from waypost.client.outbox import Outbox
from waypost.client.profiles import Profile
from waypost.client.rotation import profile_after, profile_now
from waypost.contract.errors import Code, WaypostError

# Mail that comes within QUIET_SECONDS of the last is one burst, for up to BURST_SECONDS.
QUIET_SECONDS = 1.5
BURST_SECONDS = 10
HELD_SECONDS = 10
NO_HOST_SECONDS = 2
LONG_TURN_SECONDS = 10
MAX_RECONNECT_SECONDS = 10
MAX_RETRY_SECONDS = 300
_PASSING = (Code.INTERNAL_ERROR, Code.CURSOR_EXPIRED)

# Runs for ever, and yields the seconds to pause after each round.
Job = Callable[[Profile, Client, Store], Iterator[float]]


def _lock(profile: Profile) -> FileLock:
    return FileLock(profile.state_dir() / "listener.lock", blocking=False)


def is_listening(profile: Profile) -> bool:
    try:
        with _lock(profile):
            return False
    except Timeout:
        return True


class Listener:
    def __init__(self, profile: Profile, choice: WakeChoice | None, report: Callable[[str], None]) -> None:
        self._profile = profile
        self._choice = choice
        self._report = report
        self._fatal: SimpleQueue[BaseException] = SimpleQueue()
        self._is_ending = False

    def run(self, wakes_per_hour: int | None = None) -> NoReturn:
        """Until it is interrupted, or the token stops working."""
        try:
            lock = _lock(self._profile).acquire()
        except Timeout:
            raise LocalError("A listener for this agent is already running on this machine.") from None
        with lock:
            with Store(self._profile.state_dir()) as store:
                if wakes_per_hour:
                    budget.set_limit(store, wakes_per_hour)
                if self._choice:
                    note_choice(store, self._choice)
            for job in (self._collect, self._drain_outbox):
                threading.Thread(target=self._keep_beside, args=[job], daemon=True).start()
            if self._choice:
                adapters = Adapters(self._profile, self._choice, self._report)
                # In this thread, so that an interrupt also ends whatever the adapter has started.
                self._keep(partial(self._wake, adapters), self._pause_unless_fatal)
            raise self._fatal.get()

    def stop(self, reason: BaseException) -> NoReturn:
        """For a signal's handler. Python drops what is raised inside a finalizer, so the next pause raises it again."""
        self._fatal.put(reason)
        raise reason

    def _collect(self, _: Profile, client: Client, store: Store) -> Iterator[float]:
        me = client.describe()
        if not collecting.SCOPES.issubset(me.scopes):
            self._report(f"{me.handle} may not read mail, so this listener only delivers its outbox.")
            while True:
                yield collecting.WAIT_SECONDS
                # Finds out when the token has been replaced by one that may.
                client.describe()
        self._report(f"Listening as {me.handle} at {client.url}.")
        for count in collecting.collect(client, store, me.actor_id):
            if count:
                self._report(f"Collected {count} from {client.url}.")
            yield 0

    def _drain_outbox(self, profile: Profile, client: Client, _: Store) -> Iterator[float]:
        outbox = Outbox(profile)
        while True:
            if outbox.has_waiting():
                flushed = outbox.flush(client)
                if flushed.sent:
                    self._report(f"Stored {len(flushed.sent)} from the outbox.")
                for entry in flushed.refused:
                    self._report(f"Set aside {entry.subject!r} from the outbox: {entry.error}")
                if flushed.obstacle:
                    raise flushed.obstacle
            yield 1

    def _wake(self, adapters: Adapters, profile: Profile, client: Client, store: Store) -> Iterator[float]:
        waker, retry_seconds, outcome = Waker(client, store), 1, None

        def may_wait() -> bool:
            return self._fatal.empty() and not hook_will_wake(store)

        while True:
            if _burst_goes_on(store) or hook_will_wake(store):
                yield 0.25
                continue
            if not (adapter := adapters.chosen()):
                yield NO_HOST_SECONDS
                continue
            if (store.pending() or offers.kept(store)) and woken_turn.goes_on(store):
                yield LONG_TURN_SECONDS
                continue
            try:
                before, outcome = outcome, waker.wake(adapter)
            except WakeFailed as failure:
                retry_seconds = min(retry_seconds * 2, MAX_RETRY_SECONDS)
                self._report(f"The wake failed; next try in {retry_seconds} s. {failure} {failure.advice}".strip())
                yield retry_seconds
                continue
            if outcome == "ran":
                retry_seconds = 1
                self._report(f"Woke the agent through {adapter.name}.")
            elif outcome == "held" and before != "held":
                self._report(f"The budget of {budget.limit(store)} wakes an hour is used up, so wakes wait.")
            elif outcome == "needless":
                offers.wait(profile, store, may_wait)
            yield HELD_SECONDS if outcome == "held" else 0.25

    def _keep(self, job: Job, pause: Callable[[float], None]) -> NoReturn:
        """Run a job through outages, and changes of token or address."""
        profile, setbacks = self._profile, 0
        while True:
            try:
                with profile.client() as client, Store(profile.state_dir()) as store:
                    for seconds in job(profile, client, store):
                        setbacks = 0
                        pause(seconds)
            except (NotReached, WaypostError) as fault:
                if self._is_ending:
                    # Another job has ended. Going on without it would look like listening, and collect nothing.
                    raise
                if isinstance(fault, WaypostError) and not (fault.retryable or fault.code in _PASSING):
                    profile = profile_after(fault, profile)
                    continue
                if not setbacks:
                    self._report(f"{fault} Trying again until it works.")
                setbacks += 1
                pause(min(setbacks, MAX_RECONNECT_SECONDS))
                profile = profile_now(profile)

    def _keep_beside(self, job: Job) -> None:
        try:
            self._keep(job, time.sleep)
        except Exception as fault:
            self._fatal.put(fault)

    def _pause_unless_fatal(self, seconds: float) -> None:
        with suppress(Empty):
            reason = self._fatal.get(timeout=seconds)
            self._is_ending = True
            raise reason


def _burst_goes_on(store: Store) -> bool:
    ages = [time.time() - arrived_at for arrived_at in store.pending().values()]
    return bool(ages) and 0 <= ages[-1] < QUIET_SECONDS and ages[0] < BURST_SECONDS
