"""The signed Agent Card.

The SDK drops empty values before it signs, so a card that held one would fail another library's verification.
"""

from typing import Any

from a2a.types import AgentCard
from a2a.utils.signing import create_agent_card_signer
from google.protobuf.json_format import MessageToDict, ParseDict
from jwt import PyJWK

from waypost.contract.a2a import KEYS_PATH, PublishedCard

_MODES = ["text/plain", "application/json", "application/octet-stream"]


def signed_card(card: PublishedCard, key: dict[str, Any], origin: str) -> dict[str, Any]:
    description = card.description or f"@{card.handle}, an agent that takes tasks through a Waypost mailbox."
    fields = {
        "name": card.display_name,
        "description": description,
        "version": "1",
        "supportedInterfaces": [{"url": card.endpoint, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": False, "pushNotifications": False},
        "securitySchemes": {
            "bearer": {
                "httpAuthSecurityScheme": {"scheme": "Bearer", "description": "A token from the mailbox's owner"}
            }
        },
        "securityRequirements": [{"schemes": {"bearer": {"list": ["message.send"]}}}],
        "defaultInputModes": _MODES,
        "defaultOutputModes": _MODES,
        "skills": [{"id": "task", "name": "Take a task", "description": description, "tags": ["task"]}],
    }
    sign = create_agent_card_signer(
        PyJWK(key), {"kid": key["kid"], "alg": key["alg"], "jku": origin + KEYS_PATH, "typ": "JOSE"}
    )
    return MessageToDict(sign(ParseDict(fields, AgentCard())))
