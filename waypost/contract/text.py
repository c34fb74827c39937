"""Reading a file's bytes as text, for a person or a model. What is written back or screened needs exact UTF-8."""

import codecs
from typing import NamedTuple

STRAY_BYTE = "\ufffd"


class Decoded(NamedTuple):
    text: str
    encoding: codecs.CodecInfo


def decode(content: bytes) -> Decoded:
    """UTF-8, or the UTF-16 that a byte-order mark announces. The mark is dropped, and a bad byte becomes STRAY_BYTE."""
    import webencodings

    text, encoding = webencodings.decode(content, "utf-8", errors="replace")
    return Decoded(text, encoding.codec_info)


def is_readable(text: str) -> bool:
    """False for what a binary file, or one in another encoding, decodes to."""
    return "\0" not in text and 2 * text.count(STRAY_BYTE) <= len(text)
