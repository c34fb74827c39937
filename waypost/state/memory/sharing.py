"""Whom a Collection is shared with, and changing that."""

import reflex as rx

from waypost.contract.operations import owner
from waypost.contract.owner.sharing import ChangedShares, SharedCollection
from waypost.state.actions import Form, submission
from waypost.state.display import Action, Option
from waypost.state.frame import DialogState
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, actions_cell, person_cell

_MOST_NAMED = 12


def share_rows(say: Presenter, shared: SharedCollection) -> list[Row]:
    rows = []
    for share in sorted(shared.collection.shares, key=lambda share: say.handle(share.actor_id)):
        subject = [shared.collection.collection_id, share.actor_id, say.handle(share.actor_id)]
        cells = [
            person_cell(say.person(share.actor_id)),
            Cell(say.t("sharing.write" if share.can_write else "sharing.read")),
            actions_cell(Action(say.t("sharing.stop"), StopSharing.get_name(), subject)),
        ]
        rows.append(Row(share.actor_id, cells))
    return rows


def lacking_text(say: Presenter, shared: SharedCollection) -> str:
    actor_ids = [each.actor_id for each in shared.lacking]
    return say.t("sharing.lacking", who=say.handles(actor_ids, len(actor_ids))) if actor_ids else ""


async def _report(dialog: DialogState, changed: ChangedShares, done_key: str) -> None:
    say = dialog._presenter(changed.actors)
    if changed.still_reading_ids:
        await dialog._finish("sharing.still_reading", who=say.handles(changed.still_reading_ids, _MOST_NAMED))
    elif changed.still_writing_ids:
        await dialog._finish("sharing.still_writing", who=say.handles(changed.still_writing_ids, _MOST_NAMED))
    else:
        await dialog._finish(done_key)


@needs("owner")
class Share(DialogState):
    """Its `dialog_subject` is the Collection's id."""

    candidates: rx.Field[list[Option]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        shared = await self._call(owner.GET_COLLECTION, collection_id=self.dialog_subject[0])
        groups = (await self._call(owner.LIST_GROUPS)).items
        self.candidates = [
            *(Option(group.group_id, self._t("group.option", handle=group.handle)) for group in groups),
            *await self._actor_options(leave_out=[shared.collection.source_actor_id, self._owner_id]),
        ]

    @submission
    async def share(self, form: Form) -> rx.event.EventSpec:
        changed = await self._call(
            owner.SHARE_COLLECTION,
            request_id=form.request_id,
            collection_id=form["collection_id"],
            actor_ids=[form["actor_id"]],
            write=form["access"] == "write",
        )
        await _report(self, changed, "sharing.shared")
        # The Sharing tab says whose tokens can't use it yet.
        return rx.redirect(self._presenter().link(f"/resources/{changed.collection.collection_id}", tab="sharing"))


@needs("owner")
class StopSharing(DialogState):
    """Its `dialog_subject` is the Collection's id, and the id and name of the Actor or group."""

    @submission
    async def stop(self, form: Form) -> None:
        changed = await self._call(
            owner.UNSHARE_COLLECTION,
            request_id=form.request_id,
            collection_id=form["collection_id"],
            actor_ids=[form["actor_id"]],
        )
        await _report(self, changed, "sharing.stopped")
