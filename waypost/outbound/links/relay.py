"""A relay is an ordinary Waypost, so sealed bytes go through it as an ordinary message's attachments."""

import base64
import hashlib
import json
import ssl
import uuid
from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from waypost.contract import limits
from waypost.contract.blobs import PreparedUpload, SealedBlob, Uploaded
from waypost.contract.identity import Description
from waypost.contract.links.envelopes import WAIT_SECONDS
from waypost.contract.mail import MailItem, MailPage, Message, Sent
from waypost.contract.parsing import Parsed
from waypost.contract.receipts import Acked
from waypost.outbound.links.server import Server, Unreached

_BYTES = "application/octet-stream"
_INLINE_BYTES = 512 << 10
_PIECE_BYTES = 8 << 20
_MOST_PIECES = 1000
_MOST_ANSWER_BYTES = 16 << 20
_TEXT = "Mail between two linked servers. It is sealed, and only the recipient's server can open it."


class Relay(Server):
    def __init__(
        self, url: str, token: str, authority: str | None, may_be_private: bool, allowed_hosts: list[str]
    ) -> None:
        tls = None
        if authority:
            tls = ssl.create_default_context(cadata=authority)
            tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        super().__init__(url, tls, may_be_private, allowed_hosts, authorization=f"Bearer {token}")

    async def describe(self) -> Description:
        return await self._call(Description, "GET", "/v0/describe")

    async def leave(self, recipient: str, subject: str, sealed: AsyncIterable[bytes]) -> None:
        """Bytes that one message can't hold go ahead in others. The last one lists every piece."""
        piece, blob_ids = bytearray(), list[str]()
        async for chunk in sealed:
            if len(piece) >= _PIECE_BYTES:
                blob_ids.append(await self._upload(bytes(piece)))
                piece.clear()
            piece += chunk
        if not blob_ids and len(piece) <= _INLINE_BYTES:
            inline = {"filename": "sealed", "base64": base64.b64encode(piece).decode()}
            return await self._send(recipient, subject, attachments=[inline], metadata={"earlier_pieces": []})
        blob_ids.append(await self._upload(bytes(piece)))
        most = limits.MAX_MESSAGE_ATTACHMENTS
        *earlier, last = (blob_ids[at : at + most] for at in range(0, len(blob_ids), most))
        for group in earlier:
            await self._send(recipient, subject, attachment_ids=group)
        pieces = [blob_id for group in earlier for blob_id in group]
        await self._send(recipient, subject, attachment_ids=last, metadata={"earlier_pieces": pieces})

    async def unread(self, after_message_id: str | None, waits: bool) -> list[MailItem]:
        fields = {"box": "unread", "after_message_id": after_message_id, "wait_seconds": WAIT_SECONDS if waits else 0}
        return (await self._call(MailPage, "POST", "/v0/mail", _json(**fields))).items

    async def pieces_of(self, message_id: str) -> list[str]:
        """Empty for a message that only carries a later one's pieces."""
        message = await self._call(Message, "GET", f"/v0/messages/{quote(message_id, '')}")
        earlier = message.metadata.get("earlier_pieces")
        return [*map(str, earlier[:_MOST_PIECES]), *message.attachment_ids] if isinstance(earlier, list) else []

    async def download(self, blob_ids: list[str]) -> AsyncGenerator[bytes]:
        for blob_id in blob_ids:
            async with self.calling("GET", f"/v0/blobs/{quote(blob_id, '')}/content", None, _BYTES) as chunks:
                async for chunk in chunks:
                    yield chunk

    async def sign_for(self, message_id: str) -> None:
        items = [{"message_id": message_id, "stage": "read"}]
        await self._call(Acked, "POST", "/v0/receipts", _json(items=items, request_id=uuid.uuid4().hex))

    async def _send(self, recipient: str, subject: str, **fields: Any) -> None:
        fields |= {"recipient_ids": [recipient], "subject": subject, "body": {"text": _TEXT}}
        await self._call(Sent, "POST", "/v0/messages", _json(**fields, request_id=uuid.uuid4().hex))

    async def _upload(self, piece: bytes) -> str:
        facts = _json(content_type=_BYTES, size_bytes=len(piece), sha256=hashlib.sha256(piece).hexdigest())
        path = "/v0/uploads/" + quote((await self._call(PreparedUpload, "POST", "/v0/uploads", facts)).upload_id, "")
        await self._call(Uploaded, "PUT", f"{path}/content", piece, _BYTES)
        return (await self._call(SealedBlob, "POST", f"{path}/commit", b"{}")).blob_id

    async def _call(
        self, result: type[Parsed], method: str, path: str, body: bytes | None = None, kind: str = "application/json"
    ) -> Parsed:
        received = bytearray()
        async with self.calling(method, path, body, kind) as chunks:
            async for chunk in chunks:
                received += chunk
                if len(received) > _MOST_ANSWER_BYTES:
                    break
        with suppress(ValueError):
            return result.model_validate(_Enveloped.model_validate_json(received).data)
        raise Unreached("refused")


class _Enveloped(BaseModel):
    data: dict[str, Any]


def _json(**fields: Any) -> bytes:
    return json.dumps(fields).encode()
