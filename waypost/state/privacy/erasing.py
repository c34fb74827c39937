"""Erasing: find, look, confirm. The words that are searched for may be the secret, so they are in no address or var."""

from dataclasses import dataclass

import reflex as rx

from waypost.contract.errors import invalid
from waypost.contract.operations import owner
from waypost.contract.owner.provisioning import Erased
from waypost.contract.owner.removing import Erasable
from waypost.state.actions import Form, submission
from waypost.state.frame import DialogState
from waypost.state.guard import current_service
from waypost.state.presenter import Presenter
from waypost.state.roles import needs

_ID_BEGINNINGS = ("msg_", "blb_", "wak_")
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Found:
    id: str
    name: str
    facts: str


def _found(say: Presenter, item: Erasable) -> Found:
    facts = [say.t(f"erase.kind.{item.kind}"), f"@{item.handle}", say.moment(item.created_at)]
    facts += [say.t("erase.with_others", count=len(item.with_ids))] if item.with_ids else []
    return Found(item.id, (item.name or "").strip()[:_LONGEST_NAME] or item.id, " · ".join(facts))


def _outcome(say: Presenter, erased: Erased, *, has_notes: bool, with_paths: bool, is_on_postgres: bool) -> list[str]:
    counts = {"messages": len(erased.message_ids), "files": len(erased.blob_ids), "wakes": len(erased.wake_ids)}
    off_disk = "erase.off_postgres" if is_on_postgres else "erase.off_disk"
    lines = [say.t("erase.done", **counts), say.t(off_disk if erased.is_off_disk else "erase.not_off_disk")]
    lines += [say.t("erase.original_stays", id=blob_id) for blob_id in erased.kept_blob_ids]
    lines += [say.t("erase.peer_keeps", link=name) for name in erased.link_names]
    lines += [say.t("erase.versions_stay")] if has_notes else []
    lines += [say.t("erase.paths_stay")] if has_notes and not with_paths else []
    return [*lines, say.t("erase.beyond")]


@needs("owner")
class Erase(DialogState):
    """Its `dialog_subject` is the ids to show at once, if any."""

    # find, confirm or done.
    step: rx.Field[str] = rx.field("find")
    found: rx.Field[list[Found]] = rx.field(default_factory=list)
    has_more: rx.Field[bool] = rx.field(False)
    has_notes: rx.Field[bool] = rx.field(False)
    has_upgrade_copy: rx.Field[bool] = rx.field(False)
    outcome: rx.Field[list[str]] = rx.field(default_factory=list)
    backups: rx.Field[list[str]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        if self.dialog_subject:
            await self._look(ids=list(self.dialog_subject))

    async def _look(self, **wanted: str | list[str]) -> None:
        preview, say = await self._call(owner.PREVIEW_ERASURE, **wanted), self._presenter()
        if not preview.items:
            raise invalid("The search finds nothing.").because("nothing_found")
        self.found, self.has_more = [_found(say, item) for item in preview.items], preview.has_more
        self.has_upgrade_copy = bool(preview.upgrade_copies)
        self.has_notes, self.step = any(item.kind == "note" for item in preview.items), "confirm"

    @submission
    async def find(self, form: Form) -> None:
        words = form["words"].replace(",", " ").split()
        are_ids = words and all(word.startswith(_ID_BEGINNINGS) for word in words)
        await (self._look(ids=words) if are_ids else self._look(query=form["words"]))

    @submission
    async def erase(self, form: Form) -> None:
        if not (ids := form.all("erased_id")):
            raise invalid("Choose something to erase.").because("nothing_chosen")
        fields = {"ids": ids, "reason": form["reason"], "with_paths": bool(form["with_paths"])}
        erased, say = await self._call(owner.ERASE, request_id=form.request_id, **fields), self._presenter()
        self.backups = [f"{each.path} ({say.moment(each.made_at)})" for each in erased.backups]
        is_on_postgres = current_service().settings.database_url is not None
        self.outcome = _outcome(
            say, erased, has_notes=self.has_notes, with_paths=fields["with_paths"], is_on_postgres=is_on_postgres
        )
        self.found, self.step = [], "done"
