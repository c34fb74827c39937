"""The key file: a Tink keyset in JSON. Its primary key is the store's, and the earlier ones open older backups.

Tink is imported only where a key is used, so that a store without one doesn't wait for it.
"""

import io
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from waypost.durable_files import replace_file, sync
from waypost.settings import Settings, SetupError
from waypost.store.encryption.streams import TinkStream

KEY_ID_BYTES = 8
# What Tink adds to anything that fits in one of its segments: a header and a tag.
OVERHEAD_BYTES = 56
_MOST_FILE_BYTES = 1 << 20


class Key:
    """`context` says what the bytes are. It is not stored, and they decrypt only with the same one."""

    def __init__(self, keyset: Any, entry: Any) -> None:
        from cryptography.hazmat.primitives import hashes
        from cryptography.hazmat.primitives.kdf.hkdf import HKDF
        from tink import proto_keyset_format, secret_key_access, streaming_aead
        from tink.proto import aes_gcm_hkdf_streaming_pb2

        # Protobuf makes its classes at run time, where a type checker doesn't see them.
        messages: Any = aes_gcm_hkdf_streaming_pb2
        stored = messages.AesGcmHkdfStreamingKey.FromString(entry.key_data.value)
        if stored.params != messages.AesGcmHkdfStreamingKeyFormat.FromString(_template().value).params:
            raise ValueError("It is another kind of Tink key")
        alone = type(keyset)(primary_key_id=entry.key_id, key=[entry]).SerializeToString()
        self._cipher = proto_keyset_format.parse(alone, secret_key_access.TOKEN).primitive(streaming_aead.StreamingAead)
        # It tells keys apart, and is no secret.
        self.id = HKDF(hashes.SHA256(), KEY_ID_BYTES, None, b"waypost key id").derive(stored.key_value).hex()
        self.for_sqlite = HKDF(hashes.SHA256(), 32, None, b"waypost sqlite").derive(stored.key_value)

    def encrypting(self, file: IO[bytes], context: str) -> IO[bytes]:
        """Closing it ends the ciphertext, and leaves `file` open."""
        return cast(IO[bytes], TinkStream(self._cipher.new_encrypting_stream, file, context))

    def decrypting(self, file: IO[bytes], context: str) -> IO[bytes]:
        return cast(IO[bytes], TinkStream(self._cipher.new_decrypting_stream, file, context))

    def encrypt(self, content: bytes, context: str) -> bytes:
        encrypted = io.BytesIO()
        with self.encrypting(encrypted, context) as stream:
            stream.write(content)
        return encrypted.getvalue()

    def decrypt(self, encrypted: bytes, context: str) -> bytes:
        with self.decrypting(io.BytesIO(encrypted), context) as stream:
            return stream.read()


class Keys(NamedTuple):
    path: Path
    current: Key
    by_id: dict[str, Key]


def load(settings: Settings) -> Keys | None:
    """None if no key file is set."""
    if settings.key_file is None:
        return None
    return _keys(settings.key_file, _read(settings.key_file))


def current(settings: Settings) -> Key | None:
    keys = load(settings)
    return keys and keys.current


def add_key(path: Path) -> Keys:
    """Make a new key the file's current one. The file is made if need be, and is on the disk before this returns."""
    from google.protobuf import json_format

    keyset = _new_keyset()
    if path.exists():
        keyset.key.extend(_read(path).key)
    keys, target = _keys(path, keyset), path.resolve()
    try:
        new_folders = [folder for folder in target.parents if not folder.exists()]
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(target, f"{json_format.MessageToJson(keyset)}\n".encode())
        for folder in new_folders:
            sync(folder.parent)
    except OSError as fault:
        raise SetupError(f"Can't write the key file {path}: {fault.strerror}.") from None
    return keys


def throwaway_key() -> Key:
    """For a temporary file: the key is never stored, so the file is of no use once this process has let go of it."""
    keyset = _new_keyset()
    return Key(keyset, keyset.key[0])


def _template() -> Any:
    from tink import streaming_aead

    streaming_aead.register()
    return streaming_aead.streaming_aead_key_templates.AES256_GCM_HKDF_1MB


def _new_keyset() -> Any:
    from tink import new_keyset_handle, proto_keyset_format, secret_key_access

    made = proto_keyset_format.serialize(new_keyset_handle(_template()), secret_key_access.TOKEN)
    return _empty_keyset().FromString(made)


def _empty_keyset() -> Any:
    from tink.proto import tink_pb2

    return cast(Any, tink_pb2).Keyset()


def _read(path: Path) -> Any:
    from google.protobuf import json_format

    try:
        with path.open("rb") as file:
            return json_format.Parse(file.read(_MOST_FILE_BYTES).decode("utf-8-sig"), _empty_keyset())
    except FileNotFoundError:
        raise SetupError(
            f"There is no key file at {path} (WAYPOST_KEY_FILE): put the key there, or, if nothing is encrypted yet, "
            "make one with `waypost encrypt`."
        ) from None
    except OSError as fault:
        raise SetupError(f"Can't read the key file {path} (WAYPOST_KEY_FILE): {fault.strerror}.") from None
    except (UnicodeDecodeError, json_format.ParseError):
        raise _not_a_key_file(path) from None


def _keys(path: Path, keyset: Any) -> Keys:
    from google.protobuf.message import DecodeError
    from tink import TinkError

    try:
        numbered = {entry.key_id: Key(keyset, entry) for entry in keyset.key}
        return Keys(path, numbered[keyset.primary_key_id], {key.id: key for key in numbered.values()})
    except (KeyError, ValueError, DecodeError, TinkError):
        raise _not_a_key_file(path) from None


def _not_a_key_file(path: Path) -> SetupError:
    return SetupError(f"{path} (WAYPOST_KEY_FILE) is not a key file that `waypost encrypt` made.")
