"""Runs one operation: authority, the transaction, staged work, and waiting."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from inspect import iscoroutinefunction
from typing import Any

from pydantic_core import to_json

from waypost.contract import limits
from waypost.contract.errors import WaypostError
from waypost.contract.operations.operation import Operation
from waypost.core.files import removal, strays
from waypost.core.identity import disclosure
from waypost.core.identity.callers import Admin, Caller, Principal
from waypost.core.runtime import audit, submissions
from waypost.core.runtime.rules import RULES, Followup, Rule
from waypost.core.runtime.staging import Attempt, Refusal, StageFirst
from waypost.service import authority
from waypost.service.write_budgets import WriteBudgets
from waypost.store.notifier import Watch
from waypost.store.sql import walking
from waypost.store.sql.batching import Foresight
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store, no_room

# How often one write's handler may run. It runs again after each staged job: usually a few times, and more only if the
# privacy policy or the data keeps changing meanwhile.
_MAX_RUNS = 12
_FILES_IN_ONE_STEP = 200
# What the record of a failed write counts for.
_REFUSAL_BYTES = 2048
# A larger request may take so long to digest that it is done off the loop.
_QUICK_TO_DIGEST_BYTES = 16 << 10


class Dispatcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.budgets = WriteBudgets(store)
        self.is_stopping = False
        # By Space: the calls that have found nothing yet, and sleep until a commit wakes them.
        self.parked: Counter[str | None] = Counter()

    def release_waiters(self) -> None:
        self.is_stopping = True
        self._store.notifier.wake_all()

    async def call(self, caller: Caller, operation: Operation[Any, Any], request: Any) -> Any:
        rule = RULES[operation]
        authority.require_allowed(caller, operation, request)
        if rule.waits_on and request.wait_seconds:
            result = await self._wait(caller, operation, rule, request, rule.waits_on(caller))
        else:
            result = await self._run(caller, operation, rule, request)
        if isinstance(caller, Principal):
            result = disclosure.narrowed(caller, result)
        if rule.afterwards:
            await rule.afterwards(Followup(self._store, self.call, caller, request, result))
        if with_bytes := rule.with_bytes:
            return await self._store.with_files(lambda contents: with_bytes(contents, request, result))
        return result

    def _run(self, caller: Caller, operation: Operation[Any, Any], rule: Rule, request: Any) -> Awaitable[Any]:
        if not rule.writes:
            return self._read(caller, operation, rule, request)
        if isinstance(caller, Principal) and rule.recorded:
            return self._submit(caller, operation, rule, request)
        return self._change(caller, operation, rule, request)

    async def _read(self, caller: Caller, operation: Operation[Any, Any], rule: Rule, request: Any) -> Any:
        def work(tx: Transaction) -> Any:
            authority.require_in_force(tx, caller, operation, request)
            return rule.handler(tx, caller, request)

        return await self._store.read(work, quick=rule.is_quick(caller, request))

    async def _wait(
        self, caller: Caller, operation: Operation[Any, Any], rule: Rule, request: Any, signals: list[str]
    ) -> Any:
        """Run the operation again after each signal, until it has what the caller waits for or the time is up."""
        deadline = time.monotonic() + min(request.wait_seconds, limits.MAX_WAIT_SECONDS)
        with self._store.notifier.watch(signals) as watch:
            while True:
                result = await self._run(caller, operation, rule, request)
                remaining = deadline - time.monotonic()
                if rule.ends_wait(result) or remaining <= 0 or self.is_stopping:
                    return result
                await self._park(watch, authority.space_of(caller, request), remaining)

    async def _park(self, watch: Watch, space_id: str | None, seconds: float) -> None:
        self.parked[space_id] += 1
        try:
            await watch.changed(seconds)
        finally:
            self.parked[space_id] -= 1

    async def _change(self, caller: Caller, operation: Operation[Any, Any], rule: Rule, request: Any) -> Any:
        """A write with no submission record: an owner's operation, or one declared with `recorded=False`."""

        def commit(tx: Transaction) -> Any:
            if isinstance(caller, Admin) and rule.recorded:
                return audit.commit(tx, caller, operation, rule, request)
            return rule.handler(tx, caller, request)

        attempt = Attempt(operation.name)
        try:
            return await self._write(caller, operation, request, attempt, commit)
        except Refusal as refusal:
            if refusal.trace:
                await self._store.write(refusal.trace, authority.space_of(caller, request))
            raise
        finally:
            # It is never refused, since an agent that is out of budget must still be able to open its mail.
            if isinstance(caller, Principal):
                self.budgets.spend(caller, attempt.row_bytes)

    async def _submit(self, principal: Principal, operation: Operation[Any, Any], rule: Rule, request: Any) -> Any:
        size = len(to_json(request))
        prepare = partial(submissions.Write, principal, operation, rule, request)
        write = prepare() if size <= _QUICK_TO_DIGEST_BYTES else await asyncio.to_thread(prepare)
        attempt = write.attempt
        # Short of room or of budget, a retry still gets its first answer, and the admin may still write.
        over_budget = self.budgets.refusal(principal, size)
        has_room = principal.role == "admin" or self._store.has_room()
        commit = partial(write.commit, barred_by=over_budget if has_room else no_room())
        try:
            result = await self._write(principal, operation, request, attempt, commit, write)
        except WaypostError as error:
            if error is over_budget:
                await self.budgets.tell_owner(principal)
            elif isinstance(error, Refusal) or attempt.pending:
                attempt.row_bytes += _REFUSAL_BYTES
            result = await self._settle_refusal(write, error)
        finally:
            # A replay, and a refusal that leaves nothing behind, are free.
            if attempt.row_bytes:
                self.budgets.spend(principal, size + attempt.row_bytes + attempt.file_bytes)
            for finish in attempt.afterwards:
                await finish(self._store)
            attempt.outcomes.clear()
        if attempt.saved_blob_ids:
            await self.drop_unused_files(attempt)
        await self._store.search_backlog.wait_if_long(principal.space_id)
        return result

    async def _write(
        self,
        caller: Caller,
        operation: Operation[Any, Any],
        request: Any,
        attempt: Attempt,
        commit: Callable[[Transaction], Any],
        submission: submissions.Write | None = None,
    ) -> Any:
        def work(tx: Transaction) -> Any:
            authority.require_in_force(tx, caller, operation, request)
            tx.attempt = attempt
            before = tx.bytes_written
            result = commit(tx)
            attempt.row_bytes = tx.bytes_written - before
            return result

        space_id, quick = authority.space_of(caller, request), RULES[operation].is_quick(caller, request)
        foresight = submission and Foresight(submission.principal.actor_id, submission.looks)
        for _ in range(_MAX_RUNS - 1):
            try:
                return await self._store.write(work, space_id, quick=quick, foresight=foresight)
            except StageFirst as stage:
                # Its traceback is a reference cycle, which would keep a large plan in memory long after the answer.
                stage.__traceback__ = None
                await self.stage(stage, attempt, submission if stage.reserves else None)
        return await self._store.write(work, space_id, quick=quick)

    async def stage(self, stage: StageFirst, attempt: Attempt, submission: submissions.Write | None) -> None:
        if submission:
            planned_under = attempt.submission_id
            await self._store.write(submission.reserve, submission.principal.space_id, quick=True)
            # If a concurrent retry reserved first, the job would store bytes under an id that is on no record.
            if not attempt.pending or attempt.submission_id != planned_under:
                return
        try:
            job: Any = stage.job
            attempt.outcomes[stage.key] = await (
                job(self._store) if iscoroutinefunction(job) else self._store.with_files(job)
            )
        except WaypostError as error:
            if error.retryable:
                raise
            attempt.outcomes[stage.key] = error
        else:
            if submission:
                await self._store.write(submission.mark_prepared, submission.principal.space_id, quick=True)

    async def _settle_refusal(self, write: submissions.Write, error: WaypostError) -> Any:
        """Record a refusal, and raise it. If a concurrent retry has committed meanwhile, return its result instead."""
        refusal = error if isinstance(error, Refusal) else None
        # After a temporary fault the submission stays reserved, so that a retry can finish it under the same ids.
        is_final = write.attempt.pending and not error.retryable

        def settle(tx: Transaction) -> Any:
            twin_result = write.fail(tx, error) if refusal and refusal.replays else None
            if twin_result is None and refusal and refusal.trace:
                refusal.trace(tx)
            if is_final:
                write.release(tx)
            return twin_result

        if is_final and not (refusal and refusal.replays):
            # Its record is about to go. After a crash, only these rows would tell the sweeper whose bytes they are.
            for blob_ids in walking.chunks(write.attempt.saved_blob_ids, _FILES_IN_ONE_STEP):
                await self._store.write(partial(strays.condemn, stored_ids=blob_ids), write.principal.space_id)
        if (refusal or is_final) and (result := await self._store.write(settle, write.principal.space_id)):
            return result
        if is_final:
            await self.drop_unused_files(write.attempt)
        raise error

    async def drop_unused_files(self, attempt: Attempt) -> None:
        """Delete bytes that this call stored and no row refers to. The submission is over, so none ever will."""
        unused = await self._store.read(partial(strays.among, stored_ids=attempt.saved_blob_ids))
        await removal.delete_stored(self._store, list(unused))
