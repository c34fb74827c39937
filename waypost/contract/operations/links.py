"""The operations on links to other servers."""

from waypost.contract.links import managing
from waypost.contract.operations.owner import owner_operation
from waypost.contract.owner import provisioning

# fmt: off
INVITE_LINK = owner_operation(
    "link.invite", "owner", "A code, shown once, by which a Space on another server links to this one",
    managing.InviteLink, managing.NewLink, "POST S/link-invitations")
JOIN_LINK = owner_operation(
    "link.join", "owner", "Complete a link by the other server's code",
    managing.JoinLink, managing.Link, "POST S/links")
LIST_LINKS = owner_operation(
    "link.list", "owner", "List links, with what each shares, what waits and the last contact",
    provisioning.InSpace, managing.Links, "GET S/links")
SET_LINK = owner_operation(
    "link.set", "owner", "Change what a link shares, where it dials, or its relay",
    managing.SetLink, managing.Link, "PATCH S/links/{link_id}")
REMOVE_LINK = owner_operation(
    "link.remove", "owner", "Stop a link at once, and fail what was waiting for it",
    managing.NameLink, managing.Link, "DELETE S/links/{link_id}")
# fmt: on
