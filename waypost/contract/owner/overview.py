"""A Space's figures."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract.fields import OMITTED_IF_UNSET, Model, Timestamp
from waypost.contract.obligations import DeliveryState
from waypost.contract.owner.inspection import FeedRow, Named, Notice
from waypost.contract.owner.provisioning import InSpace, Space


class GetOverview(InSpace):
    # The viewer's offset from UTC, which decides where a day begins.
    utc_offset_minutes: Annotated[int, Field(ge=-840, le=840)] = 0


class DayCount(Model):
    day: str
    count: int


class BusyThread(Model):
    thread_id: str
    message_id: str
    subject: str
    notice: Notice = None
    message_count: int


class BackupFault(Model):
    # A sentence in English. A page words its own from the other two.
    reason: str
    cause: Literal["missing", "denied", "full", "shares_disk", "lacks_files", "other"] = "other"
    path: str = ""


class Safekeeping(Model):
    # The moment that the newest whole and verified backup holds, daily or made by hand.
    last_good_backup_at: Timestamp | None
    backs_up_daily: bool
    # Why the last daily backup failed, until one succeeds.
    backup_fault: str | None
    backup_fault_facts: Annotated[BackupFault | None, OMITTED_IF_UNSET] = None
    # On PostgreSQL the other rows are the database's to protect.
    encrypted: Literal["nothing", "files_and_secrets", "everything"]


class Overview(Named):
    space: Space
    agent_count: int
    consumer_count: int
    collection_count: int
    message_count: int
    open_count: int
    overdue_count: int
    recent_activity: list[FeedRow]
    reserved_count: int
    prepared_count: int
    oldest_pending_at: Timestamp | None
    failed_by_error: dict[str, int]
    mail_per_day: list[DayCount]
    delivery_states: dict[DeliveryState, int]
    # Counted among the newest `busiest_threads_window` messages.
    busiest_threads: list[BusyThread]
    busiest_threads_window: int
    # This Space's files; the whole database; the data folder's disk. The last two are only for the admin.
    blob_bytes: int
    database_bytes: int | None
    free_bytes: int | None
    # Of the whole server, and only for the admin.
    safekeeping: Safekeeping | None
