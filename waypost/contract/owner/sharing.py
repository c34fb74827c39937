"""Sharing a Collection with Actors and groups."""

from typing import Annotated

from pydantic import Field

from waypost.contract.fields import CollectionName, Model, Page, Paged, Scope
from waypost.contract.owner.inspection import CollectionRow, Named
from waypost.contract.owner.provisioning import ChangeSpace, InSpace
from waypost.contract.owner.teams import Members


class ChangeShares(ChangeSpace):
    collection_id: CollectionName
    # Of Actors and groups.
    actor_ids: Annotated[Members, Field(min_length=1)]


class ShareCollection(ChangeShares):
    # It replaces what an earlier share gave the same Actor or group.
    write: bool = False


class LackingScopes(Model):
    actor_id: str
    scopes: list[Scope]


class SharedCollection(Named):
    collection: CollectionRow
    # The Actors that it is shared with, but who can't use all of that until they have a token with these scopes.
    lacking: list[LackingScopes]


class ChangedShares(SharedCollection):
    # Those among the named Actors, and the members of the named groups, who keep more than the call gave them: as the
    # Collection's source, by another share, or by a token's own grant.
    still_reading_ids: list[str]
    still_writing_ids: list[str]


class ListCollections(InSpace, Paged):
    pass


class CollectionPage(Page[CollectionRow], Named):
    pass
