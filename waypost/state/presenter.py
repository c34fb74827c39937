"""Turns the service's records into words and links, for one viewer in one Space."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Any
from urllib.parse import urlencode

from waypost.contract.errors import WaypostError
from waypost.contract.limits import file_size
from waypost.contract.operations.operation import Role, covers
from waypost.contract.owner.provisioning import ActorName
from waypost.locales import catalogue, translate
from waypost.state.display import Badge, Option, Person, Problem, Tone

# The reason of a refusal that the service words only for programs. Its code's sentence is then shown alone.
UNWORDED = "unworded"
# What a Collection covers unless its maker says otherwise.
USUAL_SCOPE = "memory"

_AVATAR_HUES = 8
_TONES: dict[str, Tone] = {
    "status.open": "accent",
    "status.overdue": "danger",
    "status.failed": "danger",
    "status.declined": "warning",
    "status.stalled": "warning",
    "status.submitted": "accent",
    "state.READ": "good",
    "state.CONSUMED": "good",
    "state.AUDITED": "good",
    "stage.read": "good",
    "stage.processed": "good",
    "stage.audited": "good",
    "submission_state.reserved": "warning",
    "submission_state.prepared": "warning",
    "submission_state.failed": "danger",
    "token_status.active": "good",
    "wake_outcome.failed": "danger",
    "wake_outcome.unfinished": "warning",
    "change.added": "good",
    "change.modified": "accent",
    "change.deleted": "danger",
    "change.restored": "warning",
    "privacy_action.blocked": "danger",
}


def address(path: str, query: Mapping[str, Any]) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path


def as_json(value: Any, indent: int | None = 2, at_most: int = 4000) -> str:
    """JSON for display. It is shortened by default, since each of a page's hundred rows may hold a megabyte."""
    text = json.dumps(value, ensure_ascii=False, indent=indent) if value else ""
    return text if len(text) <= at_most else f"{text[:at_most]}…"


@dataclass(frozen=True)
class Presenter:
    language: str
    space_id: str
    viewer_id: str
    owner_id: str
    # Empty for the first Space, whose addresses need no `?space=`.
    space_parameter: str
    actors: Mapping[str, ActorName] = field(default_factory=dict)
    utc_offset_minutes: int = 0
    role: Role = "admin"

    @property
    def runs_space(self) -> bool:
        return covers(self.role, "owner")

    def owners_link(self, path: str, /, **query: Any) -> str:
        """To a page that only owners may open. Empty for a member."""
        return self.link(path, **query) if self.runs_space else ""

    def t(self, key: str, /, **facts: Any) -> str:
        return translate(self.language, key, **facts)

    def term(self, group: str, name: str) -> str:
        """The catalogue's word for a name, or the name itself if the catalogue has none."""
        key = f"{group}.{name}"
        return self.t(key) if key in catalogue() else name

    def moment(self, timestamp: str) -> str:
        """For a time within a sentence. The browser itself words one that stands alone."""
        zone = timezone(timedelta(minutes=self.utc_offset_minutes))
        return datetime.fromisoformat(timestamp).astimezone(zone).strftime("%Y-%m-%d %H:%M")

    def badge(self, group: str, name: str) -> Badge:
        return Badge(self.term(group, name), _TONES.get(f"{group}.{name}", ""))

    def link(self, path: str, /, **query: Any) -> str:
        return address(path, {"space": self.space_parameter, **query})

    def message_link(self, message_id: str) -> str:
        return self.link(f"/messages/{message_id}")

    def download_link(self, blob_id: str) -> str:
        return f"/admin/v0/spaces/{self.space_id}/blobs/{blob_id}/content"

    def subject(self, subject: str | None) -> str:
        return self.with_own_mark(subject) if subject and subject.strip() else self.t("mail.no_subject")

    def with_own_mark(self, text: str) -> str:
        """Erasing leaves a mark in English where a subject or text was."""
        return text.replace(translate("en", "mail.erased_mark"), self.t("mail.erased_mark"))

    def scope(self, scope: str) -> str:
        return self.t("collection.usual_scope") if scope == USUAL_SCOPE else scope

    def person(self, actor_id: str) -> Person:
        href = self.owners_link(f"/agents/{actor_id}")
        if actor_id == self.viewer_id:
            you = self.t("common.you")
            return Person(name=you, initial=you[0], look="avatar owner", href=href)
        actor = self.actors[actor_id]
        is_system, kind = (
            actor.kind == "system",
            self.t("retire.retired" if actor.retired_at else f"actor_kind.{actor.kind}"),
        )
        return Person(
            name=self.t("common.any_one_of") if self.is_pool(actor_id) else actor.display_name,
            # An outside Actor's name is its handle, so the mark takes that place, which every list shows.
            handle=kind if self.is_outside(actor_id) else f"@{actor.handle}",
            kind="" if self.is_outside(actor_id) else kind,
            initial=next((letter.upper() for letter in actor.display_name if letter.isalnum()), "·"),
            look="avatar system" if is_system else f"avatar hue-{zlib.crc32(actor.handle.encode()) % _AVATAR_HUES}",
            href="" if is_system or self.is_group(actor_id) else href,
        )

    def is_group(self, actor_id: str) -> bool:
        return actor_id != self.viewer_id and self.actors[actor_id].kind == "group"

    def is_outside(self, actor_id: str) -> bool:
        return actor_id != self.viewer_id and self.actors[actor_id].kind == "outside"

    def of_state(self, group: str, state: str, recipient_id: str) -> str:
        """A state's words, or a stage's. Until a message is read, those of an outside recipient differ."""
        key = f"outside_{group}.{state}"
        return self.t(key if key in catalogue() and self.is_outside(recipient_id) else f"{group}.{state}")

    def is_pool(self, actor_id: str) -> bool:
        """Whether it is the group that the server made for a task to any one of several named recipients."""
        return self.is_group(actor_id) and "+" in self.actors[actor_id].handle

    def delivery_badge(self, state: str, recipient_id: str) -> Badge:
        """The usual wording speaks of an agent ("Says it acted on this"), so the viewer's own get other words."""
        is_own = recipient_id == self.viewer_id
        label = self.term("own_state", state) if is_own else self.of_state("state", state, recipient_id)
        return Badge(label, self.badge("state", state).tone)

    def handle(self, actor_id: str) -> str:
        if self.is_outside(actor_id):
            return self.t("link.outside", handle=self.actors[actor_id].handle)
        return self.t("common.you_within") if actor_id == self.viewer_id else f"@{self.actors[actor_id].handle}"

    def handles(self, actor_ids: list[str], at_most: int = 3) -> str:
        shown = self.t("common.comma").join(map(self.handle, actor_ids[:at_most]))
        return shown if len(actor_ids) <= at_most else f"{shown} +{len(actor_ids) - at_most}"

    def actor_option(self, actor: ActorName) -> Option:
        if actor.kind == "group":
            return Option(actor.actor_id, self.t("group.option", handle=actor.handle))
        if actor.kind == "outside":
            return Option(actor.actor_id, self.t("link.outside", handle=actor.handle))
        is_viewer = actor.actor_id == self.viewer_id
        return Option(actor.actor_id, self.t("common.you") if is_viewer else f"{actor.display_name} (@{actor.handle})")

    def refused_write(self, code: str) -> str:
        """Why an agent's write was refused. `problem` would speak as if it were the viewer's own."""
        key = f"refused_write.{code}"
        return self.t(key if key in catalogue() else "refused_write.other")

    def problem(self, refusal: WaypostError) -> Problem:
        return Problem(self.t(f"error.{refusal.code}"), self._explanation(refusal))

    def _explanation(self, refusal: WaypostError) -> str:
        # A page's own refusal has no reason, and is shown as the page worded it.
        if refusal.reason is None:
            return refusal.message
        if refusal.reason == UNWORDED:
            return ""
        field_key = f"field.{refusal.facts.get('field')}"
        field_name = self.t(field_key if field_key in catalogue() else "field.other")
        size = file_size(refusal.facts.get("limit", 0))
        return self.t(f"refusal.{refusal.reason}", **refusal.facts | {"field": field_name, "size": size})
