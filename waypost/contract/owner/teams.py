"""The owner's side of teamwork: groups, and the board of tasks."""

from typing import Annotated

from waypost.contract import limits
from waypost.contract.fields import Address, Label, Line, Model, PageSize, Timestamp, at_most_items
from waypost.contract.obligations import Obligation
from waypost.contract.owner.inspection import Named, NeededTask
from waypost.contract.owner.provisioning import ChangeSpace, Expiry, InSpace
from waypost.contract.reservations import Reservation

# Ids or handles.
Members = Annotated[list[Address], at_most_items(limits.MAX_GROUP_RECIPIENTS)]


class CreateGroup(ChangeSpace):
    handle: Label
    member_ids: Members = []
    description: Line = ""


class NameGroup(ChangeSpace):
    # An id or a handle.
    group_id: Address


class ChangeMembers(NameGroup):
    add: Members = []
    remove: Members = []


class Group(Model):
    group_id: str
    handle: str
    description: str
    # Disabled members too, who get no mail while they are disabled.
    member_ids: list[str]
    is_team: bool
    created_at: Timestamp


class ChangedGroup(Group):
    # How many of the group's earlier messages the privacy rules keep from each Actor that joined, where any.
    withheld: dict[str, int] = {}


class Groups(Named):
    items: list[Group]
    # Agents whose tokens have a teammate's rights, but who are not in the team; less those that the owner kept out.
    outside_team_ids: list[str]


class RemovedGroup(Model):
    group_id: str
    removed: bool = True


class GetBoard(InSpace):
    # For each column.
    limit: PageSize = 20
    # Given, `done` holds only what has ended since.
    since: Expiry | None = None


class Column(Model):
    items: list[Obligation]
    has_more: bool
    # Null for `done`, which only grows, unless `since` is given.
    count: int | None


class Board(Named):
    """A Space's tasks. `done` has the latest to end first, and the other columns the oldest first."""

    # Those that wait for other tasks, and before them those that wait for their asker after lapsing three times.
    blocked: Column
    free: Column
    in_progress: Column
    to_accept: Column
    # Declined, failed and cancelled ones too.
    done: Column
    # What each task in `blocked` waits for, by its message's id.
    needed: dict[str, list[NeededTask]] = {}
    reservations: list[Reservation]
    reservations_has_more: bool
