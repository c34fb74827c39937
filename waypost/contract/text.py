"""Reading a file's bytes as text, for a person or a model. What is written back needs exact UTF-8."""

import codecs
from collections.abc import Iterable
from typing import NamedTuple

STRAY_BYTE = "\ufffd"
BYTE_ORDER_MARK = "\ufeff"


class Decoded(NamedTuple):
    text: str
    encoding: codecs.CodecInfo


def decode(content: bytes) -> Decoded:
    """UTF-8, or the UTF-16 that a byte-order mark announces. The mark is dropped, and a bad byte becomes STRAY_BYTE."""
    import webencodings

    text, encoding = webencodings.decode(content, "utf-8", errors="replace")
    return Decoded(text, encoding.codec_info)


def exactly(content: bytes) -> Decoded | None:
    """A text that encodes to these very bytes, with any byte-order mark. None for a binary file or a stray byte."""
    encoding = decode(content[: len(codecs.BOM_UTF8)]).encoding
    try:
        text = content.decode(encoding.name)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else Decoded(text, encoding)


def is_blank(chunks: Iterable[bytes]) -> bool:
    import webencodings

    texts, _encoding = webencodings.iter_decode(chunks, "utf-8", errors="replace")
    return not any(str(text).strip() for text in texts)


def is_readable(text: str) -> bool:
    """False for what a binary file, or one in another encoding, decodes to."""
    return "\0" not in text and 2 * text.count(STRAY_BYTE) <= len(text)
