"""`token`: issue, list, find, label, rotate and revoke."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from cyclopts import App, Parameter

from waypost.cli.errors import UsageError
from waypost.cli.inputs import read_secret, seconds
from waypost.cli.output import local_time, one_line, say, show_json, show_json_list, show_table, warn
from waypost.cli.owner.owner_access import IN_SPACE, ON_SERVER, InSpace, OnServer, all_names, find_actor
from waypost.cli.owner.reissuing import oldest_consumer, rotate_with_profiles, secret_of, token_row
from waypost.client.connection import every
from waypost.client.owner import OwnerClient
from waypost.contract import limits
from waypost.contract.fields import Scope
from waypost.contract.identity import EVERYONE
from waypost.contract.owner.inspection import TokenRow
from waypost.contract.owner.provisioning import MEMORY_SCOPES, PRESET_SCOPES, ActorName, Preset

token = App(
    name="token", help="Tokens. Their rights are never edited: issue or rotate to a new one, and revoke the old."
)


def _require_id(_: type, typed: str) -> None:
    """Refuse a token given in place of its id: it would go into the request's URL, which proxies log."""
    if typed.strip().startswith("wp_"):
        raise UsageError(
            "That is a token itself. Give its id, which `waypost token list` or `waypost token find` shows."
        )


TokenId = Annotated[
    str, Parameter(name="TOKEN_ID", validator=_require_id, help="The token's id, as `waypost token list` shows it.")
]
NowOption = Annotated[
    bool, Parameter(name="--now", help="End the old token at once, even if that locks out an agent on another machine.")
]
_SEVERAL = Parameter(consume_multiple=True)


@token.command
def issue(
    name: str,
    /,
    *,
    preset: Preset | None = None,
    memory: bool = False,
    scope: Annotated[list[Scope] | None, _SEVERAL] = None,
    to: Annotated[list[str] | None, _SEVERAL] = None,
    default_to: str | None = None,
    read_collection: Annotated[list[str] | None, _SEVERAL] = None,
    write_collection: Annotated[list[str] | None, _SEVERAL] = None,
    expires: str | None = None,
    consumer: str | None = None,
    label: str | None = None,
    options: InSpace = IN_SPACE,
) -> None:
    """Issue one more token, and print it once. The agent's other tokens stay as they are.

    Args:
        name: The agent's handle, name or id.
        preset: Its rights; report, unless you give scopes.
        memory: Also let it use its own and shared Collections, as a teammate may.
        scope: Scopes, beside any that a preset gives.
        to: The agents and groups that it may write to, in place of the preset's choice; * is everyone.
        default_to: Who gets mail that names no recipient; else you, or the primary assistant if --to omits you.
        read_collection: Names or ids of others' Collections that it may read.
        write_collection: Names or ids of others' Collections that it may write.
        expires: Its lifetime, such as 12h or 30d; else it lasts until revoked.
        consumer: The Consumer that it reads as; else the agent's oldest.
        label: Where it is used, to tell it from the agent's other tokens.
    """
    preset = preset or (None if scope else "report")
    scopes: set[Scope] = {
        *(scope or ()),
        *(PRESET_SCOPES[preset] if preset else ()),
        *(MEMORY_SCOPES if memory else ()),
    }
    if read_collection:
        scopes.add("memory.read")
    if write_collection:
        scopes.update(MEMORY_SCOPES)
    lifetime = seconds(expires)
    if lifetime is not None and not 0 < lifetime <= limits.MAX_DUE_SECONDS:
        raise UsageError("--expires must be from one second to ten years. Leave it out for a token that lasts.")
    with options.owner() as owner:
        actor = find_actor(owner, name)
        recipients = [_grant_for(owner, who) for who in to or ()]
        owner_id = find_actor(owner, "owner").actor_id
        # Left unset, the server would pick the primary assistant even where the owner is among the recipients.
        default_id = find_actor(owner, default_to).actor_id if default_to else None
        if default_id is None and {owner_id, EVERYONE} & set(recipients):
            default_id = owner_id
        issued = owner.issue_token(
            actor.actor_id,
            consumer_id=consumer or oldest_consumer(owner, actor),
            scopes=sorted(scopes),
            label=label,
            resource_grants={
                "recipient_ids": recipients or ([EVERYONE] if preset == "teammate" else []),
                "memory_read_collection_ids": [*(read_collection or ()), *(write_collection or ())],
                "memory_write_collection_ids": write_collection,
            },
            default_recipient_id=default_id,
            expires_at=datetime.now(UTC) + timedelta(seconds=lifetime) if lifetime else None,
        )
        issued = secret_of(owner, issued)
        if options.json:
            return show_json(issued)
        row = token_row(owner, issued.token_id)
        default = find_actor(owner, row.default_recipient_id)
    # The token stands alone on standard output, so that it can be piped into `waypost login`.
    warn(f"Issued {issued.token_id} for {actor.handle}, with {', '.join(sorted(scopes))}. It is shown only now.")
    if {default.actor_id, EVERYONE} & set(row.resource_grants.recipients(owner_id)):
        warn(f"Mail with no recipient goes to {default.handle}.")
    else:
        warn("Mail with no recipient is refused. To send it to someone, issue a token with --default-to.")
    say(issued.token or "")


def _grant_for(owner: OwnerClient, name: str) -> str:
    """The id of the group or Actor that `--to` names."""
    if name == EVERYONE:
        return name
    for group in owner.list_groups().items:
        if name.removeprefix("@").casefold() in (group.handle.casefold(), group.group_id):
            return group.group_id
    return find_actor(owner, name).actor_id


@token.command(name="list")
def list_tokens(
    name: str | None = None,
    /,
    *,
    state: Literal["active", "revoked", "expired"] | None = None,
    options: InSpace = IN_SPACE,
) -> None:
    """List tokens with their rights and last use. The tokens themselves are stored nowhere.

    Args:
        name: Only this agent's.
        state: Only those in this state.
    """
    with options.owner() as owner:
        actor_id = name and find_actor(owner, name).actor_id
        found = every(owner.inspect, kind="tokens", actor_id=actor_id, state=state)
        tokens = [row for row in found if isinstance(row, TokenRow)]
        if options.json:
            return show_json_list(tokens)
        show_tokens(tokens, all_names(owner))


@token.command
def find(*, options: OnServer = ON_SERVER) -> None:
    """Say whose a token is, in any Space. Give its value on standard input."""
    with options.owner() as owner:
        found = owner.find_token(read_secret("Token: "))
        if options.json:
            return show_json(found)
        page = owner.inspect("tokens", token_id=found.token_id, space_id=found.space_id)
    tokens = [row for row in page.items if isinstance(row, TokenRow)]
    show_tokens(tokens, page.actors)
    if tokens[0].status == "active":
        say(f"To end it: waypost token revoke {found.token_id} --space {found.space_id}")


@token.command(name="label")
def set_label(token_id: TokenId, label: str, /, *, options: InSpace = IN_SPACE) -> None:
    """Note where a token is used. The token itself stays as it is.

    Args:
        label: The note. An empty one removes it.
    """
    with options.owner() as owner:
        labelled = owner.label_token(token_id, label=label.strip() or None, space_id=owner.space_id)
    if options.json:
        return show_json(labelled)
    say(one_line(f"{token_id} is labelled {labelled.label}." if labelled.label else f"{token_id} has no label."))


@token.command
def rotate(
    token_id: TokenId,
    /,
    *,
    preset: Preset | None = None,
    memory: bool = False,
    now: NowOption = False,
    options: InSpace = IN_SPACE,
) -> None:
    """Replace a token with a new one, and update the profiles here that held it.

    For an agent on another machine it prints a line to run there, and the old token lasts until that is run.

    Args:
        preset: Other rights for the new token, in place of all that it had; else the same.
        memory: With --preset, also let it use its own and shared Collections, and keep its token's grants.
    """
    if memory and not preset:
        raise UsageError("--memory goes with --preset. Leave both out for a token with the same rights.")
    with options.owner() as owner:
        rotate_with_profiles(owner, token_id, preset, memory, now=now, json=options.json)


@token.command
def revoke(token_id: TokenId, /, *, options: InSpace = IN_SPACE) -> None:
    """Refuse a token's calls from now on. What it published stays."""
    with options.owner() as owner:
        revoked = owner.revoke_token(token_id, space_id=owner.space_id)
    if options.json:
        return show_json(revoked)
    say(f"{revoked.token_id} is revoked: its calls are refused from now on. What it published stays.")


def show_tokens(tokens: Iterable[TokenRow], actors: Mapping[str, ActorName]) -> None:
    def handle(actor_id: str) -> str:
        return "everyone" if actor_id == EVERYONE else actors[actor_id].handle if actor_id in actors else actor_id

    rows = [
        [
            *(row.token_id, handle(row.actor_id), row.status),
            *(local_time(row.last_used_at) or "never", local_time(row.expires_at)),
            ", ".join(map(handle, row.resource_grants.recipient_ids)) or "owner",
            " ".join(row.scopes),
            *(local_time(row.created_at), handle(row.default_recipient_id)),
            *(row.app and (row.app.client_name or row.app.redirect_host), row.label),
        ]
        for row in tokens
    ]
    if not rows:
        return say("There is no token to show.")
    rights = ["TOKEN", "ACTOR", "STATUS", "LAST USED", "EXPIRES", "WRITES TO", "SCOPES"]
    show_table([*rights, "ISSUED", "DEFAULT TO", "APP", "LABEL"], rows)
