"""The bytes of a sealed envelope. All of the cryptography is libsodium's.

    "WPL1", the recipient's public key, the sender's public key
    a `crypto_box` between those two keys, of: the same 68 bytes, a new stream key, and the stream's header
    frames of a `crypto_secretstream`, each after its length: the envelope as JSON, then its files' bytes

A box opens in both directions, so it repeats who wrote to whom. Otherwise a relay could hand us our own envelope.
"""

from collections.abc import AsyncIterable, AsyncIterator
from typing import NamedTuple

from nacl import bindings as sodium
from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey
from pydantic import ValidationError

from waypost.contract.errors import Code, WaypostError
from waypost.contract.links.envelopes import MAX_ENVELOPE_BYTES, Envelope

FRAME_BYTES = 256 << 10
_VERSION = b"WPL1"
_KEY = PublicKey.SIZE
_ADDRESS = len(_VERSION) + 2 * _KEY
_STREAM_KEY = sodium.crypto_secretstream_xchacha20poly1305_KEYBYTES
_STREAM_HEADER = sodium.crypto_secretstream_xchacha20poly1305_HEADERBYTES
_FRAME_OVERHEAD = sodium.crypto_secretstream_xchacha20poly1305_ABYTES
_BOX_OVERHEAD = Box.NONCE_SIZE + sodium.crypto_box_ZEROBYTES - sodium.crypto_box_BOXZEROBYTES
_LENGTH = 4


class Unreadable(WaypostError):
    """One answer for every fault, so that it tells a stranger nothing."""

    def __init__(self) -> None:
        super().__init__(Code.UNAUTHENTICATED, "That is no whole envelope of a link that this server has.")


class Address(NamedTuple):
    recipient_key: str
    sender_key: str

    def __bytes__(self) -> bytes:
        return _VERSION + bytes.fromhex(self.recipient_key + self.sender_key)


def _box(private_key: str, public_key: str) -> Box:
    try:
        return Box(PrivateKey(bytes.fromhex(private_key)), PublicKey(bytes.fromhex(public_key)))
    except CryptoError:
        raise Unreadable from None


class Sealer:
    def __init__(self, address: Address, private_key: str) -> None:
        key = sodium.crypto_secretstream_xchacha20poly1305_keygen()
        self._stream = sodium.crypto_secretstream_xchacha20poly1305_state()
        header = sodium.crypto_secretstream_xchacha20poly1305_init_push(self._stream, key)
        self._start = bytes(address) + _box(private_key, address.recipient_key).encrypt(bytes(address) + key + header)

    def begin(self, envelope: Envelope) -> bytes:
        return self._start + self._frame(envelope.model_dump_json(exclude_defaults=True).encode())

    def frames(self, chunk: bytes) -> bytes:
        """Of one file: no frame holds bytes of two."""
        return b"".join(self._frame(chunk[at : at + FRAME_BYTES]) for at in range(0, len(chunk), FRAME_BYTES))

    def _frame(self, plain: bytes) -> bytes:
        sealed = sodium.crypto_secretstream_xchacha20poly1305_push(self._stream, plain)
        return len(sealed).to_bytes(_LENGTH) + sealed


class Opener:
    """Call `address`, then `envelope`, then `file` for each of its files. It gives out only what is verified."""

    def __init__(self, chunks: AsyncIterable[bytes]) -> None:
        self._chunks = aiter(chunks)
        self._buffer = bytearray()
        self._stream = sodium.crypto_secretstream_xchacha20poly1305_state()

    async def address(self) -> Address:
        raw = await self._take(_ADDRESS)
        if not raw.startswith(_VERSION):
            raise Unreadable
        return Address(raw[-2 * _KEY : -_KEY].hex(), raw[-_KEY:].hex())

    async def envelope(self, address: Address, private_key: str) -> Envelope:
        boxed = await self._take(_BOX_OVERHEAD + _ADDRESS + _STREAM_KEY + _STREAM_HEADER)
        try:
            opened = _box(private_key, address.sender_key).decrypt(boxed)
            if not opened.startswith(bytes(address)):
                raise Unreadable
            key, header = opened[_ADDRESS:-_STREAM_HEADER], opened[-_STREAM_HEADER:]
            sodium.crypto_secretstream_xchacha20poly1305_init_pull(self._stream, header, key)
            return Envelope.model_validate_json(await self._frame(MAX_ENVELOPE_BYTES))
        except (CryptoError, ValidationError):
            raise Unreadable from None

    async def file(self, size_bytes: int) -> AsyncIterator[bytes]:
        while size_bytes:
            chunk = await self._frame(min(size_bytes, FRAME_BYTES))
            size_bytes -= len(chunk)
            yield chunk

    async def finish(self) -> None:
        """A connection can be used again only if its answer was read to the end."""
        await anext(self._chunks, None)

    async def _frame(self, most: int) -> bytes:
        length = int.from_bytes(await self._take(_LENGTH))
        if not 0 < length - _FRAME_OVERHEAD <= most:
            raise Unreadable
        try:
            return sodium.crypto_secretstream_xchacha20poly1305_pull(self._stream, await self._take(length))[0]
        except CryptoError:
            raise Unreadable from None

    async def _take(self, size: int) -> bytes:
        while len(self._buffer) < size:
            if (chunk := await anext(self._chunks, None)) is None:
                raise Unreadable
            self._buffer += chunk
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken
