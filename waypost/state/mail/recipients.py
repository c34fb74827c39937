"""Those whom a draft can be addressed to."""

from dataclasses import dataclass

from waypost.contract.owner.actors import DirectoryEntry
from waypost.state.presenter import Presenter


@dataclass(frozen=True)
class Recipient:
    actor_id: str
    label: str
    # How the picker lists it; empty if it can't be added.
    offered_as: str
    is_group: bool
    warning: str
    href: str


def recipient(say: Presenter, actor: DirectoryEntry, *, awaits: str = "") -> Recipient:
    """With a warning if it can't read. `awaits` is what the viewer owes it: then it can be answered though disabled."""
    label, is_group = f"@{actor.handle}", actor.kind == "group"
    if actor.kind == "outside":
        label, reason = say.t("link.outside", handle=actor.handle), "link.recipient_gone"
    elif is_group:
        reason = "compose.group_cannot_read"
    elif actor.disabled:
        reason = "compose.disabled" if awaits else "draft.recipient_disabled"
    elif awaits == "choice":
        reason = "compose.sees_only_choice"
    else:
        reason = "compose.not_joined" if actor.kind == "user" else "compose.cannot_read"
    is_offered = actor.actor_id != say.viewer_id and (bool(awaits) or not actor.disabled)
    return Recipient(
        actor_id=actor.actor_id,
        label=label,
        offered_as=say.actor_option(actor).label if is_offered else "",
        is_group=is_group,
        warning="" if actor.can_read and not actor.disabled else say.t(reason, who=label),
        href=""
        if is_group or actor.kind == "outside"
        else say.owners_link(f"/agents/{actor.actor_id}", tab="connections"),
    )
