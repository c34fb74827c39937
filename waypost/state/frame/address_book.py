"""The Actors and groups that a page offers to choose from."""

from collections.abc import Collection

from waypost.contract.operations import owner
from waypost.contract.owner.actors import DirectoryEntry
from waypost.state.display import Option
from waypost.state.frame.service_access import ServiceAccess


class AddressBook(ServiceAccess, mixin=True):
    async def _actor_options(self, leave_out: Collection[str] = ()) -> list[Option]:
        """The enabled Actors of this server, for a picker."""
        say, directory = self._presenter(), await self._call(owner.DIRECTORY)
        offered = (actor for actor in directory.items if not actor.disabled and actor.actor_id not in leave_out)
        return [say.actor_option(actor) for actor in offered if actor.kind != "outside"]

    async def _address_book(self) -> list[DirectoryEntry]:
        """The groups, and then the directory. A group can read if one of its enabled members can."""
        actors, groups = (await self._call(owner.DIRECTORY)).items, (await self._call(owner.LIST_GROUPS)).items
        readers = {actor.actor_id for actor in actors if actor.can_read and not actor.disabled}
        entries = [
            DirectoryEntry(
                actor_id=group.group_id,
                handle=group.handle,
                display_name=group.handle,
                kind="group",
                disabled=False,
                can_read=not readers.isdisjoint(group.member_ids),
            )
            for group in groups
        ]
        return [*entries, *actors]
