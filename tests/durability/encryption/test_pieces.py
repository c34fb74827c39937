"""Encrypted files, without a server."""

import errno
import hashlib
import io
import random

import pytest
import tink
from tink import secret_key_access, streaming_aead

from waypost.store.blobs.blob_store import FileBlobStore
from waypost.store.encryption import keys
from waypost.store.encryption.blobs import EncryptedBlobStore
from waypost.store.encryption.pieces import PIECE_BYTES, STORED_PIECE_BYTES, ScratchFile
from waypost.store.encryption.streams import Undecryptable

SIZES = [0, 1, PIECE_BYTES - 1, PIECE_BYTES, PIECE_BYTES + 1, 2 * PIECE_BYTES, 3 * PIECE_BYTES + 77]


class Counting(FileBlobStore):
    bytes_read = 0

    def chunks(self, blob_id, start, end):
        self.bytes_read += end - start
        return super().chunks(blob_id, start, end)


@pytest.fixture
def disk(tmp_path):
    return Counting(tmp_path / "blobs", tmp_path / "spool")


@pytest.fixture
def store(disk, key, tmp_path):
    return EncryptedBlobStore(disk, key, tmp_path / "spool")


@pytest.mark.parametrize("size", SIZES)
def test_any_range_is_read_from_the_pieces_that_it_touches(store, disk, size):
    chance = random.Random(size)
    content = chance.randbytes(size)
    store.save("blb_saved", content)
    with store.spool() as spooled:
        for start in range(0, size, 100_000):
            spooled.write(content[start : start + 100_000])
        store.keep("blb_spooled", spooled)
    edges = [edge for edge in [*SIZES, *(chance.randint(0, size) for _ in range(4))] if edge <= size]
    for blob_id in ("blb_saved", "blb_spooled"):
        assert (store.size_of(blob_id), store.digest_of(blob_id)) == (size, hashlib.sha256(content).hexdigest())
        for start, end in (sorted(chance.choices(edges, k=2)) for _ in range(25)):
            disk.bytes_read = 0
            assert store.read(blob_id, start, end) == content[start:end]
            assert disk.bytes_read <= end - start + 2 * STORED_PIECE_BYTES


def test_tink_alone_reads_a_file_with_the_key_file(store, disk, key_file):
    store.save("blb_a", b"Plain words")
    keyset = tink.json_proto_keyset_format.parse(key_file.read_text(), secret_key_access.TOKEN)
    stored = io.BytesIO(disk.read("blb_a", 0, disk.size_of("blb_a")))
    with keyset.primitive(streaming_aead.StreamingAead).new_decrypting_stream(stored, b"blb_a piece 0") as plain:
        assert plain.read() == b"Plain words"


def test_a_changed_moved_or_shortened_piece_is_never_served(store, disk):
    size = 2 * PIECE_BYTES
    store.save_all({"blb_a": bytes(size), "blb_b": bytes(size)})
    ours, other = (disk.read(blob_id, 0, 2 * STORED_PIECE_BYTES) for blob_id in ("blb_a", "blb_b"))
    first, second = ours[:STORED_PIECE_BYTES], ours[STORED_PIECE_BYTES:]
    flipped = first + bytes([second[0] ^ 1]) + second[1:]
    for stored in (flipped, second + first, other, first, ours[:-1], b"", bytes(size)):
        disk.delete("blb_a")
        disk.save("blb_a", stored)
        with pytest.raises(OSError, match=r"damaged|shorter"):
            store.read("blb_a", 0, size)
        assert store.digest_of("blb_a") not in (None, hashlib.sha256(bytes(size)).hexdigest())
    assert (store.size_of("blb_none"), store.digest_of("blb_none")) == (None, None)


def test_a_scratch_file_reads_like_any_other(tmp_path):
    chance, content = random.Random(1), random.Random(2).randbytes(3 * PIECE_BYTES + 5)
    with ScratchFile(tmp_path) as file:
        file.write(content)
        assert file.tell() == len(content)
        for _ in range(20):
            start, size = chance.randint(0, len(content)), chance.randint(0, 2 * PIECE_BYTES)
            assert (file.seek(start), file.read(size)) == (start, content[start : start + size])
        file.seek(0)
        assert hashlib.file_digest(file, "sha256").digest() == hashlib.sha256(content).digest()
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_not_taken_for_damage(key):
    class Full(io.RawIOBase):
        def write(self, _content):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"), key.encrypting(Full(), "a test") as stream:
        stream.write(bytes(3 << 20))
    with pytest.raises(Undecryptable):
        keys.throwaway_key().decrypt(key.encrypt(b"Words", "a test"), "a test")
