"""What the board and the reader both say about a task."""

from collections.abc import Iterable
from dataclasses import dataclass

from waypost.contract.blobs import Attachment
from waypost.contract.limits import file_size
from waypost.contract.obligations import BoundResult, Obligation
from waypost.contract.owner.inspection import NeededTask
from waypost.state.display import Badge
from waypost.state.presenter import Presenter


@dataclass(frozen=True)
class BoundFile:
    blob_id: str = ""
    filename: str = ""
    size: str = ""
    sha256: str = ""
    href: str = ""


@dataclass(frozen=True)
class Needed:
    subject: str
    href: str
    status: Badge
    result: BoundFile


def bound_file(say: Presenter, file: BoundResult | Attachment | None) -> BoundFile:
    if file is None:
        return BoundFile()
    name, href = file.filename or file.blob_id, say.download_link(file.blob_id)
    return BoundFile(file.blob_id, name, file_size(file.size_bytes), file.sha256, href)


def needed_tasks(say: Presenter, tasks: Iterable[NeededTask]) -> list[Needed]:
    return [
        Needed(
            say.subject(task.subject),
            say.message_link(task.message_id),
            say.badge("status", task.status),
            bound_file(say, task.result if task.status == "closed" else None),
        )
        for task in tasks
    ]


def standing(say: Presenter, task: Obligation) -> str:
    """What holds a task up, if anything does."""
    asker = say.handle(task.asker_id)
    if task.status == "stalled":
        return say.t("task.stalled", who=asker)
    if task.status == "submitted":
        return say.t("task.awaits_acceptance", who=asker)
    if task.lease_paused:
        return say.t("task.paused")
    return say.t("task.lapsed", count=task.lapses) if task.lapses and not task.ended_at else ""


def running_lease_end(task: Obligation) -> str:
    return "" if task.lease_paused else task.lease_ends_at or ""
