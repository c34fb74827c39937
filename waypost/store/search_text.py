"""How text becomes searchable words, once, for both engines and for documents and queries alike."""

import re
import unicodedata
from collections import Counter
from itertools import groupby
from typing import Literal, NamedTuple

from waypost.contract import limits
from waypost.contract.errors import too_large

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
_SEPARATORS = re.compile(r"[\W_]+")
_WORD = re.compile(f"(?:[^\\W_]|{MARK})+")
_QUOTED = re.compile('["“”]([^"“”]*)["“”]')


class Normalized(str):
    """A text that has been through `normalize` ahead of time."""


class Document(NamedTuple):
    position: int
    # Subject, body and file names.
    texts: list[str]
    # Words for who sent it, to whom and so on, so that the index can intersect them with the text's.
    facets: list[str]

    def indexed_text(self) -> str:
        """Words, between ASCII separators. A phrase can't span two fields, or reach the facets."""
        return f" {MARK} ".join([*map(normalize, self.texts), " ".join(self.facets)])


class Query(NamedTuple):
    # Each phrase is a list of words that must appear next to each other.
    phrases: list[list[str]]
    # A message must have at least one facet from each group.
    facet_groups: list[list[str]]


def normalize(text: str) -> str:
    """Without case or accents, and with each Chinese, Japanese or Korean character as a word of its own."""
    if isinstance(text, Normalized):
        return text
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


def words(normalized: str) -> list[str]:
    return _WORD.findall(normalized)


def phrases(typed: str) -> list[list[str]]:
    """What a person typed is text. Only a pair of quotes means anything: its words must stand together."""
    parts = _QUOTED.split(typed)
    loose = [run for part in parts[::2] for term in part.split() for run in normalize(term).split(MARK)]
    found = (words(text) for text in [*loose, *map(normalize, parts[1::2])])
    distinct = [list(phrase) for phrase in dict.fromkeys(map(tuple, found)) if phrase]
    uses = Counter(word for phrase in distinct for word in phrase)
    if max(uses.values(), default=0) > limits.MAX_QUERY_WORD_REPEATS:
        raise too_large("`query`", limits.MAX_QUERY_WORD_REPEATS, "uses of one word").because("repeated_word")
    return distinct


def facet(kind: str, value: str) -> str:
    """`value` is one of our ids or a digest: ASCII letters, digits and underscores."""
    return f"{MARK}{kind}{value.replace('_', '')}"
