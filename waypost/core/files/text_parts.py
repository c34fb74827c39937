"""A file's text, a part at a time. Offsets count the file's own bytes, so a part costs the same wherever it lies."""

import codecs
from bisect import bisect_right

from waypost.contract import limits, text
from waypost.contract.blobs import BlobInfo, GetBlob
from waypost.contract.errors import invalid
from waypost.store.blobs.contents import Contents

_LONGEST_CHARACTER = 4
_MOST_BYTES = _LONGEST_CHARACTER * limits.TEXT_PART_CHARACTERS


def with_text(contents: Contents, request: GetBlob, info: BlobInfo) -> BlobInfo:
    if request.offset is None:
        return info
    start = min(request.offset, info.size_bytes)
    end = min(start + min(request.length or _MOST_BYTES, _MOST_BYTES), info.size_bytes)
    content = contents.read(info.blob_id, start, end)
    head = contents.read(info.blob_id, 0, min(_LONGEST_CHARACTER, info.size_bytes)) if start else content
    encoding = text.decode(head[:_LONGEST_CHARACTER]).encoding
    if start and content:
        before = contents.read(info.blob_id, max(start - _LONGEST_CHARACTER, 0), start)
        _require_character_start(encoding, start, before, content)

    def decoded(length: int) -> tuple[str, int]:
        return _whole_characters(encoding, content[:length], is_last=start + length == info.size_bytes)

    part, used = decoded(len(content))
    # A later part may well be a stray byte and nothing else.
    if "\0" in part if start else not text.is_readable(part):
        return info
    if len(part) > limits.TEXT_PART_CHARACTERS:
        lengths = range(1, len(content))
        part, used = decoded(bisect_right(lengths, limits.TEXT_PART_CHARACTERS, key=lambda n: len(decoded(n)[0])))
    # The parts of a UTF-8 file add up to its very bytes, so only UTF-16 loses its byte-order mark.
    info.offset, info.text = start, part if start or encoding.name == "utf-8" else part[1:]
    info.next_offset = start + used if start + used < info.size_bytes else None
    info.has_stray_bytes = part.encode(encoding.name) != content[:used] or None
    return info


def start_of(content: bytes, *, is_whole: bool) -> str | None:
    """The text of a file's first bytes, for a person to read. None if it is no text."""
    part, _used = _whole_characters(text.decode(content[:_LONGEST_CHARACTER]).encoding, content, is_last=is_whole)
    part = part.removeprefix(text.BYTE_ORDER_MARK)
    return part if text.is_readable(part) else None


def _whole_characters(encoding: codecs.CodecInfo, content: bytes, *, is_last: bool) -> tuple[str, int]:
    """The text, and how many bytes it took. A character that the content ends inside is left for the next part."""
    decoder = encoding.incrementaldecoder("replace")
    return decoder.decode(content, is_last), len(content) - len(decoder.getstate()[0])


def _require_character_start(encoding: codecs.CodecInfo, start: int, before: bytes, content: bytes) -> None:
    if encoding.name == "utf-8":
        is_inside = content[0] & 0xC0 == 0x80 and _whole_characters(encoding, before, is_last=False)[1] < len(before)
    else:
        is_inside = start % 2 == 1
    if is_inside:
        raise invalid("`offset` counts bytes, and this one is inside a character. Pass `next_offset` unchanged.")
