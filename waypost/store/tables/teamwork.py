"""What several agents need to share one job: groups, dependencies between tasks, notes and reservations."""

from typing import Any, ClassVar

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from waypost.store.tables.base import WITHOUT_ROWID, table_of


class GroupMember(SQLModel, table=True):
    """A group itself is an Actor of kind `group`, so that it shares their handles and can be named in a grant."""

    __tablename__: ClassVar[Any] = "group_members"
    __table_args__ = (Index("group_members_by_actor", "actor_id", "group_id"), WITHOUT_ROWID)

    group_id: str = Field(primary_key=True)
    actor_id: str = Field(primary_key=True)


class FreeTaskCount(SQLModel, table=True):
    """How many unclaimed tasks one asker has in one group. Counting rows would slow every mail list."""

    __tablename__: ClassVar[Any] = "free_task_counts"
    __table_args__ = (WITHOUT_ROWID,)

    group_id: str = Field(primary_key=True)
    asker_id: str = Field(primary_key=True)
    total: int


class Dependency(SQLModel, table=True):
    """The task in the message at `position` may not start until another obligation is done."""

    __tablename__: ClassVar[Any] = "task_dependencies"
    __table_args__ = (Index("task_dependencies_by_need", "needed_id", "position"), WITHOUT_ROWID)

    position: int = Field(primary_key=True)
    # The obligation as it was first asked. If that was reopened or moved, its successor counts.
    needed_id: str = Field(primary_key=True)


class DependantsReview(SQLModel, table=True):
    """A task has ended or been reopened, and some of those that depend on it have yet to be looked at."""

    __tablename__: ClassVar[Any] = "dependants_reviews"

    needed_id: str = Field(primary_key=True)
    space_id: str
    reached_position: int
    # The askers who have been told that it failed, with spaces between.
    told_ids: str


class TaskNote(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "task_notes"
    __table_args__ = (Index("task_notes_by_obligation", "obligation_id", "note_id"),)

    position: int = Field(primary_key=True)
    note_id: str = Field(primary_key=True)
    obligation_id: str
    actor_id: str
    text: str
    created_at: str


class Reservation(SQLModel, table=True):
    __tablename__: ClassVar[Any] = "reservations"
    __table_args__ = (
        Index("reservations_by_actor", "actor_id"),
        Index("reservations_by_task", "obligation_id"),
        Index("reservations_by_end", "ends_at"),
    )

    space_id: str = Field(primary_key=True)
    # With no slash at either end. Empty for the whole project.
    path: str = Field(primary_key=True)
    project: str = Field(primary_key=True)
    actor_id: str
    is_folder: bool
    note: str | None
    # The task that it was taken for.
    obligation_id: str | None
    lease_seconds: int
    created_at: str
    # When its holder last asked for it itself, and not through a program that renews it.
    asked_at: str
    ends_at: str


class BacklogMove(SQLModel, table=True):
    """A move is carried out in short steps, and after a crash it goes on from what is left."""

    __tablename__: ClassVar[Any] = "backlog_moves"

    move_id: str = Field(primary_key=True)
    space_id: str
    former_id: str
    successor_id: str
    # Later mail is not part of it.
    through_position: int
    # JSON: for each asker, how many of its messages have been moved, and their thread if they share one.
    moved: str
    finished_at: str | None = None


group_members = table_of(GroupMember)
free_task_counts = table_of(FreeTaskCount)
dependencies = table_of(Dependency)
dependants_reviews = table_of(DependantsReview)
task_notes = table_of(TaskNote)
reservations = table_of(Reservation)
backlog_moves = table_of(BacklogMove)
