"""Finding a token by its value. It is a read, so nothing of the request is recorded."""

import re

from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.operations import owner
from waypost.contract.operations.operation import covers
from waypost.contract.owner.provisioning import FindToken, FoundToken
from waypost.core.identity import access
from waypost.core.identity.callers import Admin
from waypost.core.integrations.oauth import exchange
from waypost.core.runtime.rules import reads
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Token

# A token, or the part that all of an OAuth app's refresh tokens begin with.
_VALUE = re.compile(r"wp_[0-9a-f]{64}|wpr_[0-9a-f]{32}")


@reads(owner.FIND_TOKEN, quick=True)
def find(tx: Transaction, admin: Admin, request: FindToken) -> FoundToken:
    values = set(_VALUE.findall(request.token))
    if len(values) != 1:
        raise invalid("`token` must hold one whole token, which begins with wp_ or wpr_.").because("not_one_token")
    [value] = values
    token = tx.get(Token, digest=access.digest_of(value))
    if token is None and (grant := exchange.by_access_token(tx, value) or exchange.by_refresh_token(tx, value)):
        token = tx.get(Token, token_id=grant.token_id)
    if token is None or not covers(admin.role_in(token.space_id), "owner"):
        raise WaypostError(Code.NOT_FOUND, "This server knows no token with that value.").because("unknown_token")
    return FoundToken(token_id=token.token_id, space_id=token.space_id, actor_id=token.actor_id)
