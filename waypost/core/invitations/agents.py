"""Inviting an agent's machine, and giving it a token when it joins."""

import asyncio
import hmac

from sqlalchemy import bindparam, select

from waypost.contract.errors import Code, WaypostError, invalid, not_found
from waypost.contract.identity import Grants
from waypost.contract.invitations import inviting as wire
from waypost.contract.invitations.code import InvitationCode
from waypost.contract.invitations.joining import Join, Joined
from waypost.contract.operations import invitations as operations
from waypost.contract.owner.provisioning import CreateAgent, FeedFilter
from waypost.core.identity import access, actors, tokens
from waypost.core.identity.callers import Admin
from waypost.core.invitations import invitations, one_line, reach
from waypost.core.people import roles
from waypost.core.runtime import audit
from waypost.core.runtime.rules import Followup, writes
from waypost.core.seats import binding
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import identity
from waypost.store.tables.identity import Actor, Consumer, Token

_LIVE_TOKENS = (
    select(identity.tokens)
    .where(identity.tokens.c.actor_id == bindparam("actor_id"), access.TOKEN_IS_LIVE)
    .order_by(identity.tokens.c.token_id)
)


async def _add_command(followup: Followup) -> None:
    new: wire.NewInvitation = followup.result
    if new.code:
        code, is_seat = InvitationCode.parse(new.code), bool(followup.store.settings.seats)
        new.command = await asyncio.to_thread(one_line.for_joining, code, is_seat=is_seat)


@writes(operations.INVITE_AGENT, quick=False, afterwards=_add_command)
def invite(tx: Transaction, admin: Admin, request: wire.InviteAgent) -> wire.NewInvitation:
    if bool(request.actor_id) == bool(request.display_name):
        raise invalid("Give either `display_name`, for a new agent, or `actor_id`.")
    if request.actor_id:
        token_id = _one_more_token(tx, actors.get_active(tx, request.space_id, request.actor_id), request)
    else:
        new = CreateAgent(**request.model_dump(include=set(CreateAgent.model_fields)))
        token_id = tokens.create_agent(tx, admin, new).token_id
    return _with_code(tx, request, tx.one(Token, token_id=token_id), request.uses, owns_token=True)


@writes(operations.HAND_OVER_TOKEN, quick=False, afterwards=_add_command)
def hand_over(tx: Transaction, admin: Admin, request: wire.HandOverToken) -> wire.NewInvitation:
    token = tx.get(Token, token_id=request.token_id)
    if token is None or token.space_id != request.space_id:
        raise not_found("token")
    roles.require_may_speak_for(tx, admin, token.space_id, token.actor_id)
    if token.last_used_at or token.secret_expires_at or not access.by_token_id(tx, token.token_id):
        raise invalid(
            "Only a live token that was never used can be handed over. Rotate this one, and hand over the new one."
        ).because("token_in_use")
    # A token goes to one machine, so only the newest code for it works.
    owns_token = invitations.withdraw_for(tx, token)
    return _with_code(tx, request, token, 1, owns_token)


def _with_code(tx: Transaction, request: wire.Invite, token: Token, uses: int, owns_token: bool) -> wire.NewInvitation:
    invitation, secret = invitations.add(
        tx, request, "agent", uses, actor_id=token.actor_id, token_id=token.token_id, owns_token=owns_token
    )
    code = reach.code_for(tx, secret)
    return wire.NewInvitation(
        **invitation.model_dump(), code=code.text(), addresses=code.addresses, local_only=code.is_local_only
    )


def _one_more_token(tx: Transaction, actor: Actor, request: wire.InviteAgent) -> str:
    if actor.kind == "user":
        raise invalid(f"@{actor.handle} is a person, and no agent.").because("not_an_agent")
    if request.handle or request.description or not request.team:
        raise invalid(f"@{actor.handle} exists already, so it takes no `handle`, `description` or `team`.")
    live: list[Token] = tx.rows(_LIVE_TOKENS, actor_id=actor.actor_id, now=tx.now)
    if live and not request.preset:
        if request.memory:
            raise invalid("`memory` goes with `preset`. Leave both out for the rights that the agent has.")
        return _copy_of(tx, live[-1], _free_consumer(tx, actor, live, like_id=live[-1].consumer_id))
    scopes, recipient_ids = tokens.preset_rights(request.preset or "report", request.memory)
    return tokens.mint(tx, _free_consumer(tx, actor, live), scopes, Grants(recipient_ids=recipient_ids)).token_id


def _free_consumer(tx: Transaction, actor: Actor, live: list[Token], like_id: str | None = None) -> Consumer:
    """A Consumer that no live token uses, since two machines must not share a place in the feed.

    An idle one with the same view and filter is reused, so a machine that joins again goes on where it was.
    """
    like = actors.consumer_view(tx.one(Consumer, consumer_id=like_id), False) if like_id else None
    view, feed_filter = (like.view, like.filter) if like else ("inbox", FeedFilter())
    taken = {token.consumer_id for token in live}
    for consumer in sorted(tx.find(Consumer, actor_id=actor.actor_id), key=lambda each: each.consumer_id):
        shown = actors.consumer_view(consumer, False)
        if consumer.consumer_id not in taken and (shown.view, shown.filter) == (view, feed_filter):
            return consumer
    return actors.add_consumer(tx, actor.space_id, actor.actor_id, view, feed_filter)


def _copy_of(tx: Transaction, token: Token, consumer: Consumer) -> str:
    rights = token.scopes.split(), Grants.model_validate_json(token.grants)
    return tokens.mint(tx, consumer, *rights, token.default_recipient_id, token.expires_at).token_id


def space_of(tx: Transaction, secret: str) -> str:
    return invitations.by_secret(tx, secret, "agent").space_id


def join(tx: Transaction, secret: str, request: Join, address: str) -> Joined:
    """The token is derived from both secrets. So it is stored nowhere, and only the same machine gets it again."""
    invitation = invitations.by_secret(tx, secret, "agent")
    given = "wp_" + hmac.new(secret.strip().encode(), request.machine_secret.encode(), "sha256").hexdigest()
    token = tx.get(Token, digest=access.digest_of(given))
    is_repeat = token is not None
    if token is None:
        invitations.require_open(invitation)
        token = tx.one(Token, token_id=invitation.token_id)
        actor, token_id = actors.get_active(tx, token.space_id, token.actor_id), token.token_id
        invitations.use(tx, invitation)
        if invitation.used + 1 < invitation.uses:
            live = tx.rows(_LIVE_TOKENS, actor_id=actor.actor_id, now=tx.now)
            token_id = _copy_of(tx, token, _free_consumer(tx, actor, live, like_id=token.consumer_id))
        tx.update(Token, {"token_id": token_id}, digest=access.digest_of(given))
        token = tx.one(Token, token_id=token_id)
        facts = {"invitation_id": invitation.invitation_id, "caller_address": address}
        audit.record_join(tx, "agent.join", actor, token_id, **facts, is_seat=request.certificate_request is not None)
    if (holder := access.by_token_id(tx, token.token_id)) is None:
        raise WaypostError(
            Code.UNAUTHENTICATED,
            "This machine has used the invitation already, and its token has ended since or its agent is disabled. "
            "Ask the owner for a new one.",
        )
    return Joined(
        token=given,
        token_id=token.token_id,
        handle=holder.handle,
        actor_id=token.actor_id,
        consumer_id=token.consumer_id,
        replaces_id=token.replaces_id,
        seat=binding.seat(tx, token.token_id, request.certificate_request, is_repeat=is_repeat),
    )
