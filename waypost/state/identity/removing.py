"""Retiring an Actor, and removing a Collection or a Space."""

import reflex as rx
from reflex.event import EventSpec

from waypost.contract.operations import owner
from waypost.state.actions import Form, submission
from waypost.state.frame import DialogState
from waypost.state.roles import needs


@needs("owner")
class Retire(DialogState):
    @submission
    async def retire(self, form: Form) -> None:
        fields = {"actor_id": form["actor_id"], "cancel_open": bool(form["cancel_open"])}
        await self._call(owner.RETIRE_ACTOR, request_id=form.request_id, **fields)
        await self._finish("retire.done")


@needs("owner")
class Remove(DialogState):
    """Its `dialog_subject` is `space` or `collection`, and that one's id."""

    name: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        match list(self.dialog_subject):
            case ["collection", collection_id]:
                self.name = (
                    await self._call(owner.GET_COLLECTION, collection_id=collection_id)
                ).collection.display_name
            case _:
                self.name = next(space.label for space in self.spaces if space.value == self.space_id)

    @submission
    async def remove(self, form: Form) -> EventSpec:
        fields = {"request_id": form.request_id, "confirm_name": form["confirm_name"]}
        if form["kind"] == "collection":
            await self._call(owner.REMOVE_COLLECTION, collection_id=form["id"], **fields)
            onward = self._presenter().link("/resources")
        else:
            await self._call(owner.REMOVE_SPACE, **fields)
            onward = "/"
        # The page that is open shows what has gone, so it is not refreshed. The next one keeps this notice.
        self._views, self._address = [], onward
        await self._enter_space("member")
        await self._finish("remove.done", name=self.name)
        return rx.redirect(onward)
