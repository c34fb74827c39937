"""People who sign in with their own names, and their roles."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract.fields import Address, Model, Page, Paged, Request, Timestamp
from waypost.contract.owner.notifications import Language
from waypost.contract.owner.provisioning import ChangeSpace, InSpace

SpaceRole = Literal["member", "owner"]
Password = Annotated[str, Field(min_length=8, max_length=1024)]


class Person(Model):
    actor_id: str
    handle: str
    display_name: str
    role: SpaceRole
    # While her Actor is disabled, she is shut out of this Space.
    disabled: bool
    joined_at: Timestamp


class ListPeople(InSpace, Paged):
    pass


class PeoplePage(Page[Person]):
    pass


class NamePerson(ChangeSpace):
    # An id or a handle.
    actor_id: Address


class SetRole(NamePerson):
    role: SpaceRole


class RemovedPerson(Model):
    actor_id: str
    removed: bool = True


class GetAccount(Request):
    pass


class Account(Model):
    # What she signs in with, in every Space.
    name: str
    language: Language | None


class SetLanguage(Request):
    language: Language


class ChangePassword(Request):
    current_password: Annotated[str, Field(max_length=1024)] = Field(repr=False)
    password: Password = Field(repr=False)
