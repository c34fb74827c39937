"""Renaming and describing a Space, an Actor or a Collection."""

from typing import Any

import reflex as rx

from waypost.contract.operations import owner
from waypost.contract.operations.operation import Operation
from waypost.state.actions import Form, submission
from waypost.state.frame import DialogState
from waypost.state.roles import needs

_EDITS: dict[str, Operation[Any, Any]] = {
    "space": owner.EDIT_SPACE,
    "actor": owner.EDIT_ACTOR,
    "collection": owner.EDIT_COLLECTION,
}


@needs("owner")
class Rename(DialogState):
    """Its `dialog_subject` is `space`, `actor` or `collection`, and that one's id."""

    name: rx.Field[str] = rx.field("")
    description: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        match list(self.dialog_subject):
            case ["actor", actor_id]:
                named = await self._call(owner.GET_ACTOR, actor_id=actor_id)
            case ["collection", collection_id]:
                named = (await self._call(owner.GET_COLLECTION, collection_id=collection_id)).collection
            case _:
                spaces = await self._every(owner.LIST_SPACES, "spaces")
                named = next(space for space in spaces if space.space_id == self.space_id)
        self.name, self.description = named.display_name, named.description or ""

    @submission
    async def save(self, form: Form) -> None:
        await self._call(
            _EDITS[form["kind"]],
            request_id=form.request_id,
            display_name=form["display_name"].strip(),
            description=form["description"].strip(),
            **{f"{form['kind']}_id": form["id"]},
        )
        # A refresh would leave out the side bar's Spaces and a Collection's heading.
        await self._load_views()
        await self._finish("common.saved")
