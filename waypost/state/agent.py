"""One Actor: who it is, what it may do, what it did, and the owner's controls over it."""

from dataclasses import dataclass, field
from typing import get_args

import reflex as rx

from waypost.contract.fields import Scope
from waypost.contract.operations import owner
from waypost.contract.owner.actors import ActorDetail
from waypost.contract.owner.teams import Group
from waypost.state.actions import Form, submission
from waypost.state.display import Link, Option, Person
from waypost.state.frame import DialogState
from waypost.state.identity.rights import recipients_text
from waypost.state.identity.tokens import changeable_tokens
from waypost.state.owner_views import records
from waypost.state.owner_views.record_pages import RecordsState
from waypost.state.presenter import Presenter
from waypost.state.roles import needs

# Each tab's list, and the filter that holds it to this Actor.
_TABS = {
    "activity": (records.ACTIVITY, "actor_id"),
    "sent": (records.MESSAGES, "producer_id"),
    "received": (records.MESSAGES, "recipient_id"),
    "obligations": (records.OBLIGATIONS, "actor_id"),
    "consumers": None,
    "collections": (records.COLLECTIONS, "actor_id"),
    "submissions": (records.SUBMISSIONS, "actor_id"),
    "connections": (records.CONNECTIONS, "actor_id"),
}
_MAIL_TABS = ("activity", "sent", "received", "obligations")


@dataclass(frozen=True)
class Profile:
    actor_id: str = ""
    person: Person = field(default_factory=Person)
    description: str = ""
    created_at: str = ""
    last_call_at: str = ""
    last_receipt_at: str = ""
    last_read_at: str = ""
    groups: str = ""
    is_owner: bool = False
    is_disabled: bool = False
    is_retired: bool = False
    is_outside: bool = False
    # What its live tokens allow, taken together.
    scopes: list[Option] = field(default_factory=list)
    reach: str = ""
    # The newest token whose rights can be changed, if there is one.
    token_id: str = ""
    has_app: bool = False
    counts: list[Link] = field(default_factory=list)


def _profile(say: Presenter, actor: ActorDetail, groups: list[Group]) -> Profile:
    held = {scope for token in actor.tokens for scope in token.scopes}
    senders = [token for token in actor.tokens if "message.send" in token.scopes]
    counts = {"unread": actor.unread_count, "open": actor.open_count, "overdue": actor.overdue_count}
    return Profile(
        actor_id=actor.actor_id,
        person=say.person(actor.actor_id),
        description=actor.description,
        created_at=actor.created_at,
        last_call_at=actor.last_call_at or "",
        last_receipt_at=actor.last_receipt_at or "",
        last_read_at=actor.last_read_at or "",
        groups=say.t("common.comma").join(f"@{each.handle}" for each in groups if actor.actor_id in each.member_ids),
        is_owner=actor.actor_id == say.owner_id,
        is_disabled=actor.disabled,
        is_retired=actor.retired_at is not None,
        is_outside=actor.kind == "outside",
        scopes=[Option(scope, say.t(f"scope.{scope}")) for scope in get_args(Scope) if scope in held],
        reach=recipients_text(say, senders) if senders else "",
        token_id=next((token.token_id for token in changeable_tokens(actor)), ""),
        has_app=any(token.app for token in actor.tokens),
        counts=[
            Link(
                say.t(f"column.{name}"), say.link("/management/obligations", to=actor.actor_id, state=name), count=count
            )
            for name, count in counts.items()
        ],
    )


@needs("owner")
class AgentPage(RecordsState):
    profile: rx.Field[Profile] = rx.field(default_factory=Profile)
    tab: rx.Field[str] = rx.field("")
    tabs: rx.Field[list[Link]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        actor = await self._call(owner.GET_ACTOR, actor_id=self._path_id)
        say = self._presenter({**actor.actors, actor.actor_id: actor})
        self.profile = _profile(say, actor, (await self._call(owner.LIST_GROUPS)).items)
        names = _MAIL_TABS if actor.kind == "outside" else _TABS
        self.tab, self.tabs = self._tabs("tab", {name: say.t(f"agent.tab.{name}") for name in names})
        match _TABS[self.tab]:
            case (listing, actor_field):
                await self._list(listing, **{actor_field: actor.actor_id})
            case None:
                await self._list_consumers(actor.actor_id)

    @submission
    async def enable(self, form: Form) -> None:
        await self._call(owner.ENABLE_ACTOR, request_id=form.request_id, actor_id=form["actor_id"])
        self.toast = self._t("agent.enabled")


@needs("owner")
class Disable(DialogState):
    @submission
    async def disable(self, form: Form) -> None:
        await self._call(owner.DISABLE_ACTOR, request_id=form.request_id, actor_id=form["actor_id"])
        await self._finish("agent.disabled")


@needs("owner")
class AddConsumer(DialogState):
    @submission
    async def add(self, form: Form) -> None:
        await self._call(
            owner.CREATE_CONSUMER,
            request_id=form.request_id,
            actor_id=form["actor_id"],
            view=form["view"],
            filter={"item_types": form.all("item_type")},
        )
        await self._finish("consumer.added")


@needs("owner")
class MoveBacklog(DialogState):
    """Its `dialog_subject` is the Actor's id."""

    successors: rx.Field[list[Option]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        say, directory = self._presenter(), await self._call(owner.DIRECTORY)
        readers = (
            actor for actor in directory.items if actor.can_read and not actor.disabled and actor.kind != "outside"
        )
        self.successors = [say.actor_option(actor) for actor in readers if actor.actor_id not in self.dialog_subject]

    @submission
    async def move(self, form: Form) -> None:
        moved = await self._call(
            owner.MOVE_BACKLOG, request_id=form.request_id, actor_id=form["actor_id"], to_actor_id=form["to_actor_id"]
        )
        await self._finish("backlog.moved", count=moved.moved)
