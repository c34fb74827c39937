"""The operations on a Space's people, and on a person's own account."""

from waypost.contract.operations.owner import owner_operation
from waypost.contract.owner import people

# fmt: off
LIST_PEOPLE = owner_operation(
    "person.list", "owner", "The people of a Space, with their roles",
    people.ListPeople, people.PeoplePage, "GET S/people")
SET_ROLE = owner_operation(
    "person.set_role", "owner", "Change a person's role, at once",
    people.SetRole, people.Person, "PUT S/people/{actor_id}/role")
REMOVE_PERSON = owner_operation(
    "person.remove", "owner", "Shut a person out of a Space, at once; her mail stays",
    people.NamePerson, people.RemovedPerson, "DELETE S/people/{actor_id}")

# These have no route of their own: the dashboard calls them.
GET_ACCOUNT = owner_operation(
    "account.get", "member", "A signed-in person's name and language",
    people.GetAccount, people.Account, spaceless=True)
SET_LANGUAGE = owner_operation(
    "account.set_language", "member", "Choose your language, for every browser",
    people.SetLanguage, people.Account, spaceless=True)
CHANGE_PASSWORD = owner_operation(
    "account.set_password", "member", "Change your password, which ends your other sign-ins",
    people.ChangePassword, people.Account, spaceless=True)
# fmt: on
