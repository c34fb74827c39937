"""How text becomes searchable words, once, for both engines and for documents and queries alike."""

import re
import unicodedata
from typing import NamedTuple

# Normalising removes this sign from people's text, so a word that holds it can only be ours.
MARK = "§"

_UNSPACED = "\u3005-\u3007\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_UNSPACED += "\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_BREAK_IN_RUN = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")
_ACCENTS = re.compile("[\u0300-\u036f]+")
_SEPARATORS = re.compile(r"[\W_]+")
_WORD = re.compile(f"(?:[^\\W_]|{MARK})+")
_QUOTED = re.compile('["“”]([^"“”]*)["“”]')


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
    # Each is words that must stand together.
    phrases: list[list[str]]
    # Of each group, one must be present.
    facet_groups: list[list[str]]


def normalize(text: str) -> str:
    """Without case or accents, and with each Chinese, Japanese or Korean character as a word of its own."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    plain = _SEPARATORS.sub(" ", unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed)))
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", _BREAK_IN_RUN.sub(f" {MARK} ", plain))


def words(normalized: str) -> list[str]:
    return _WORD.findall(normalized)


def phrases(typed: str) -> list[list[str]]:
    """What a person typed is text. Only a pair of quotes means anything: its words must stand together."""
    parts = _QUOTED.split(typed)
    loose = [run for part in parts[::2] for term in part.split() for run in normalize(term).split(MARK)]
    found = (words(text) for text in [*loose, *map(normalize, parts[1::2])])
    return [list(phrase) for phrase in dict.fromkeys(map(tuple, found)) if phrase]


def facet(kind: str, value: str) -> str:
    """`value` is one of our ids or a digest: ASCII letters, digits and underscores."""
    return f"{MARK}{kind}{value.replace('_', '')}"
