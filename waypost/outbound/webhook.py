"""Signed posts to one webhook's address."""

import math
import secrets
from contextlib import suppress
from datetime import UTC, datetime

from pydantic_core import to_json
from standardwebhooks import Webhook

from waypost.contract.errors import WaypostError, invalid
from waypost.contract.parsing import decode_json
from waypost.outbound.guarded import FAULT_WORDING, Answer, GuardedAddress


class Target(GuardedAddress):
    async def verify(self, secret: str) -> None:
        """Post a challenge, and refuse the address unless it echoes it, which shows that it wants these events."""
        challenge = secrets.token_urlsafe(24)
        body = to_json({"type": "verification", "challenge": challenge})
        answer = await self.post(secret, f"verification_{secrets.token_hex(12)}", body, "application/json")
        if answer.fault:
            raise invalid(f"`delivery.url` {FAULT_WORDING[answer.fault]}.").because(f"webhook_fault.{answer.fault}")
        with suppress(WaypostError):
            if 200 <= (answer.http_status or 0) < 300 and decode_json(answer.body).get("challenge") == challenge:
                return
        raise invalid(
            f"`delivery.url` answered the verification with HTTP {answer.http_status}, and did not pass it. "
            'It must answer 2xx with {"challenge": …}, repeating the value that it was sent.'
        ).because("webhook_unverified", status=answer.http_status)

    async def post(self, secret: str, event_id: str, body: bytes, content_type: str) -> Answer:
        now = datetime.now(UTC)
        headers = {
            "content-type": content_type,
            "webhook-id": event_id,
            "webhook-timestamp": str(math.floor(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(event_id, now, body.decode()),
        }
        return await self.request("POST", headers, body)
