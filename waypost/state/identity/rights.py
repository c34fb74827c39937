"""A token's rights: in words, and as the fields of a form."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from waypost.contract.errors import invalid
from waypost.contract.fields import Scope
from waypost.contract.identity import EVERYONE, Grants
from waypost.contract.owner.inspection import TokenRow
from waypost.contract.owner.provisioning import PRESET_SCOPES, Preset
from waypost.state.actions import Form
from waypost.state.presenter import Presenter


def scopes_text(say: Presenter, scopes: Iterable[str]) -> str:
    return say.t("common.comma").join(say.t(f"scope.{scope}") for scope in get_args(Scope) if scope in scopes)


def recipients_text(say: Presenter, tokens: Iterable[TokenRow]) -> str:
    granted = [actor_id for token in tokens for actor_id in token.resource_grants.recipients(say.owner_id)]
    who = say.t("token.everyone") if EVERYONE in granted else say.handles(list(dict.fromkeys(granted)), at_most=8)
    return say.t("token.may_write_to", who=who)


def _standing_grants(token: TokenRow) -> Grants:
    """Without the Collections that have been removed. A token keeps their ids, but they have no names any more."""
    kept = {
        grant: [id_ for id_ in getattr(token.resource_grants, grant) if id_ in token.granted_names]
        for grant in ("memory_read_collection_ids", "memory_write_collection_ids")
    }
    return token.resource_grants.model_copy(update=kept)


def reach_text(say: Presenter, token: TokenRow) -> str:
    """Whom it may write to, and which Collections and files of others it may use."""
    parts = []
    if "message.send" in token.scopes:
        parts.append(recipients_text(say, [token]))
        reaches_default = {EVERYONE, token.default_recipient_id} & set(token.resource_grants.recipients(say.owner_id))
        default = say.handle(token.default_recipient_id)
        parts.append(say.t("token.default_to", who=default) if reaches_default else say.t("token.no_default"))
    for grant, ids in _standing_grants(token).model_dump(exclude={"recipient_ids"}).items():
        if names := [token.granted_names.get(id_) or say.t("token.unnamed_file") for id_ in ids]:
            parts.append(say.t(f"token.grant.{grant}", names=say.t("common.comma").join(names)))
    return " · ".join(parts)


def token_name(say: Presenter, token: TokenRow) -> str:
    return token.label or (token.app and token.app.client_name) or say.t("token.unlabelled")


@dataclass(frozen=True)
class Rights:
    """What the form starts from."""

    scopes: list[str] = field(default_factory=lambda: ["message.send"])
    # `owner`, `everyone` or `chosen`.
    reach: str = "owner"
    recipient_ids: list[str] = field(default_factory=list)
    read_ids: list[str] = field(default_factory=list)
    write_ids: list[str] = field(default_factory=list)
    blob_ids: str = ""
    # Empty for the owner.
    default_recipient_id: str = ""

    @classmethod
    def of(cls, token: TokenRow, owner_id: str) -> "Rights":
        grants = _standing_grants(token)
        reached = grants.recipients(owner_id)
        return cls(
            scopes=list(token.scopes),
            reach="everyone" if EVERYONE in reached else "owner" if reached == [owner_id] else "chosen",
            recipient_ids=[each for each in grants.recipient_ids if each != EVERYONE],
            read_ids=grants.memory_read_collection_ids,
            write_ids=grants.memory_write_collection_ids,
            blob_ids=" ".join(grants.blob_reference_ids),
            default_recipient_id="" if token.default_recipient_id == owner_id else token.default_recipient_id,
        )

    def with_preset(self, preset: Preset) -> "Rights":
        if preset == "teammate":
            return replace(self, scopes=list(PRESET_SCOPES[preset]), reach="everyone")
        return Rights(scopes=list(PRESET_SCOPES[preset]))


def asked_rights(form: Form, owner_id: str) -> dict[str, Any]:
    """The form's answers, as fields of a request for a token."""
    scopes = set(form.all("scope"))
    # Opening mail signs for it. Without this right an agent could list its mail, but not open it.
    if "message.read" in scopes:
        scopes.add("receipt.write")
    if "message.send" in scopes and form["reach"] == "chosen" and not form.all("recipient"):
        raise invalid("No recipient is chosen.").because("nobody_chosen")
    return {
        "scopes": sorted(scopes),
        "resource_grants": {
            "recipient_ids": {"everyone": [EVERYONE], "chosen": form.all("recipient")}.get(form["reach"], []),
            "memory_read_collection_ids": form.all("read_collection"),
            "memory_write_collection_ids": form.all("write_collection"),
            "blob_reference_ids": form["blob_ids"].replace(",", " ").split(),
        },
        "default_recipient_id": form.optional("default_recipient_id") or owner_id,
    }
