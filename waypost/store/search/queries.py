"""What a typed query asks for, and whether a text has it. Each engine's index must agree with `Query.matches`."""

import os.path
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from waypost.contract import limits
from waypost.contract.errors import too_large
from waypost.store.search.word_forms import forms_of
from waypost.store.search.words import MARK, Document, folded

# Fewer letters begin too many words to be of use.
SHORTEST_START = 3
_QUOTED = re.compile('["“”]([^"“”]*)["“”]')


class Term(NamedTuple):
    """One word, or several that must stand together."""

    words: tuple[str, ...]
    # Of one word: whether a longer word that begins with it will do, and which other words will.
    is_start: bool = False
    forms: frozenset[str] = frozenset()
    # A document that has one of these facets needs none of the words.
    facets: tuple[str, ...] = ()

    def places(self, spaced: str) -> Iterator[tuple[int, int]]:
        """Where it stands in a text whose words all have spaces around them."""
        for found in _pattern(self).finditer(spaced):
            word = found[1]
            if (
                not self.forms
                or word in self.forms
                or word == self.words[0]
                or (self.is_start and word.startswith(self.words[0]))
            ):
                yield found.span(1)


@lru_cache(256)
def _pattern(term: Term) -> re.Pattern[str]:
    """Words hold no character that is special here. For a term with forms, it finds all words that begin as they do."""
    if term.is_start or term.forms:
        return re.compile(f" ({os.path.commonprefix([*term.words, *term.forms])}[^ ]*)")  # noqa: RUF071
    return re.compile(f" ({' +'.join(term.words)})(?= )")


class Query(NamedTuple):
    terms: list[Term]
    # A document must have at least one facet from each group.
    facet_groups: list[list[str]]

    def matches(self, document: Document) -> bool:
        facets = set(document.facets)
        if any(facets.isdisjoint(group) for group in self.facet_groups):
            return False
        needed = [term for term in self.terms if facets.isdisjoint(term.facets)]
        spaced = document.spaced() if needed else ""
        return all(any(term.places(spaced)) for term in needed)


def terms_of(typed: str) -> list[Term]:
    """What a person typed is text. Only a pair of quotes means anything: its words must stand together, as typed."""
    parts = _QUOTED.split(typed)
    loose = _distinct([run for part in parts[::2] for each in part.split() for run in folded(each).split(MARK)])
    quoted = _distinct([folded(part) for part in parts[1::2]])
    uses = Counter(word for words in {*loose, *quoted} for word in words)
    if max(uses.values(), default=0) > limits.MAX_QUERY_WORD_REPEATS:
        raise too_large("`query`", limits.MAX_QUERY_WORD_REPEATS, "uses of one word").because("repeated_word")
    single = [words for words in loose if len(words) == 1 and words not in quoted]
    widened = single if len(single) <= limits.MAX_QUERY_WIDENED_WORDS else []
    return [_widened(*words) if words in widened else Term(words) for words in dict.fromkeys([*loose, *quoted])]


def _distinct(texts: list[str]) -> list[tuple[str, ...]]:
    return list(dict.fromkeys(tuple(text.split()) for text in texts if text.strip()))


def _widened(word: str) -> Term:
    is_start = len(word) >= SHORTEST_START
    others = (form for form in forms_of(word) if not (form.startswith(word) if is_start else form == word))
    return Term((word,), is_start, frozenset(others))
