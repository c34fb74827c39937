"""How text becomes searchable words, once, for both engines and for documents and queries alike."""

import re
import unicodedata
from itertools import groupby
from typing import Literal, NamedTuple

# Marks facets and the borders between fields. Normalising removes it from people's text, so nobody can forge one.
MARK = "§"

_UNSPACED = "\u3005-\u3007\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_UNSPACED += "\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_BREAK_IN_RUN = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")
_ACCENTS = re.compile("[\u0300-\u036f]+")
# No combining mark is ASCII, a letter or a digit.
_LONG_RUN_OF_SIGNS = re.compile(r"[^\w\x00-\x7f]{16,}")
# So few characters are decomposed quickly in any order.
_PIECE = 64
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_SEPARATORS = re.compile(r"[\W_]+")
# What FTS5's `ascii` tokenizer takes for separators. Normalising has already made the non-ASCII ones spaces.
_ASCII_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
_TO_SPACES = bytes.maketrans(_ASCII_SEPARATORS, b" " * len(_ASCII_SEPARATORS))


class Document(NamedTuple):
    # A message's position, or the key of a file's or note's entry.
    key: int
    texts: list[str]
    # Words for who sent it, to whom and so on, so that the index can intersect them with the text's.
    facets: list[str]

    def words(self) -> list[bytes]:
        """Those of its texts, with a mark between two texts so that no phrase spans them."""
        return _with_spaces(f" {MARK} ".join(map(normalize, filter(None, self.texts)))).split()

    def spaced(self) -> str:
        """Its words and facets, each between single spaces, so that a phrase is a substring."""
        return " ".join(["", b" ".join(self.words()).decode(), *self.facets, ""])


def without_colours(text: str) -> str:
    """In a log, a terminal's colour code would otherwise run into the next word, as in `31mERROR`."""
    return _TERMINAL_CODE.sub(" ", text) if "\x1b" in text else text


def normalize(text: str) -> str:
    """Without case or accents, and with each Chinese, Japanese or Korean character as a word of its own."""
    text = without_colours(text)
    if text.isascii():
        return text.lower()
    pieces = (unicodedata.normalize("NFKD", text[at : at + _PIECE]) for at in range(0, len(text), _PIECE))
    decomposed = unicodedata.normalize("NFKD", _normal("NFKD", "".join(pieces)).casefold())
    plain = _SEPARATORS.sub(" ", _normal("NFC", _ACCENTS.sub("", decomposed)))
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", _BREAK_IN_RUN.sub(f" {MARK} ", plain))


def _normal(form: Literal["NFKD", "NFC"], decomposed: str) -> str:
    """Exactly what `unicodedata` gives. It sorts combining marks in quadratic time, so long runs are sorted first."""

    def with_marks_sorted(run: re.Match[str]) -> str:
        groups = groupby(run[0], lambda character: unicodedata.combining(character) > 0)
        return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)

    return unicodedata.normalize(form, _LONG_RUN_OF_SIGNS.sub(with_marks_sorted, decomposed))


def _with_spaces(normalized: str) -> bytes:
    return normalized.encode().translate(_TO_SPACES)


def folded(text: str) -> str:
    """Its normalised words, with nothing but spaces between them."""
    return _with_spaces(normalize(text)).decode()


def facet(kind: str, value: str) -> str:
    """`value` is one of our ids or a digest: ASCII letters, digits and underscores."""
    return f"{MARK}{kind}{value.replace('_', '')}"
