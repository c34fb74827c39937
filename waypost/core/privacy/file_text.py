"""The privacy rules on a file's bytes. They see any text that a model or a search would read there."""

from typing import NamedTuple

from waypost.contract import text
from waypost.core.privacy.matching import Redactor


class Filtered(NamedTuple):
    # Redacted, in the file's own encoding.
    content: bytes | None
    # Whether the rules could read all of it. Stray bytes may be another encoding, in which no rule would match.
    is_inspected: bool = False
    # Whether a match is left in it, because taking that out would damage the file.
    still_matches: bool = False


def filtered(redactor: Redactor, content: bytes | None) -> Filtered:
    """`content` is None for a file that is too large to read."""
    if content is None:
        return Filtered(None)
    if (exact := text.exactly(content)) is None:
        loose = text.decode(content).text
        return Filtered(content, still_matches=text.is_readable(loose) and _matches(redactor, loose))
    # A byte-order mark is kept from the rules, so that `^` matches at the start of the text.
    words = exact.text.removeprefix(text.BYTE_ORDER_MARK)
    mark = exact.text[: len(exact.text) - len(words)]
    redacted = (mark + redactor.text(words, "attachment")).encode(exact.encoding.name)
    # What another program appended to a UTF-16 log in UTF-8 passes for UTF-16 too, as other characters.
    is_mixed = exact.encoding.name != "utf-8" and _matches(redactor, redacted.decode(errors="replace"))
    return Filtered(redacted, is_inspected=True, still_matches=is_mixed)


def _matches(redactor: Redactor, words: str) -> bool:
    return redactor.text(words, "attachment") != words
