"""Client ID metadata documents: a client's id is the HTTPS address of what it would otherwise register."""

import re
from typing import Any
from urllib.parse import unquote

from mcp.shared.auth import OAuthClientInformationFull
from pydantic import HttpUrl, ValidationError

from waypost.contract.errors import invalid

_MAX_ID_CHARACTERS = 512
_ADDRESS = re.compile(
    r"https://[A-Za-z0-9.:\[\]-]+(?P<path>/[\w.~%!$&'()*+,;=:@/-]+)(\?[\w.~%!$&'()*+,;=:@/?-]*)?", re.A
)


def names_a_document(client_id: str) -> bool:
    """The ids that registration gives out are UUIDs."""
    return "://" in client_id


def require_fit_address(client_id: str) -> None:
    refusal = invalid(
        f"`client_id` must be an HTTPS address of at most {_MAX_ID_CHARACTERS} characters, "
        "with a path, and with no user, fragment or dot segment."
    )
    address = len(client_id) <= _MAX_ID_CHARACTERS and _ADDRESS.fullmatch(client_id)
    if not address or {".", ".."} & set(unquote(address["path"]).split("/")):
        raise refusal
    try:
        HttpUrl(client_id)
    except ValidationError:
        raise refusal from None


def client_of(client_id: str, document: dict[str, Any]) -> OAuthClientInformationFull:
    if document.get("client_id") != client_id:
        raise invalid("The document's `client_id` must be the very address that it is served at.")
    # A client may prefer to sign with a key, and list `none` among the ways that it also has.
    others = document.get("token_endpoint_auth_methods_supported")
    methods = [document.get("token_endpoint_auth_method") or "none", *(others if isinstance(others, list) else ())]
    if "none" not in methods or "client_secret" in document:
        raise invalid("The document must be a public client's: `token_endpoint_auth_method` is `none`, with no secret.")
    try:
        return OAuthClientInformationFull.model_validate(document | {"token_endpoint_auth_method": "none"})
    except ValidationError as faults:
        raise invalid(f"The document's `{faults.errors()[0]['loc'][0]}` is not usable.") from None
