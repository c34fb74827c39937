"""Search on PostgreSQL: an index of each message's distinct words, and their order kept beside it for phrases.

A `tsvector` would do both, but it forgets positions past 16,383 and refuses more than 1 MB of words.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ARRAY, BigInteger, Text, all_, and_, bindparam, column, false, func, or_, table

from waypost.store.search_text import MARK, Document, Query, words

# An index entry must fit in a third of a page.
_LONGEST_WORD = 100

# Facets are apart from the words, so that the planner has statistics on rare ones too, and tests them cheaply.
search = table("search", column("position", BigInteger), column("facets"), column("words"), column("in_order", Text))
INSERT = "INSERT INTO search VALUES (%s, %b::text[], %b::text[], %s)"

_all_facets, _any_facets, _all_words, _phrases = (
    bindparam(name, type_=ARRAY(Text)) for name in ("all_facets", "any_facets", "all_words", "phrases")
)
CONDITION = and_(
    or_(_all_facets.is_(None), search.c.facets.bool_op("@>")(_all_facets)),
    or_(_any_facets.is_(None), search.c.facets.bool_op("&&")(_any_facets)),
    or_(_all_words.is_(None), search.c.words.bool_op("@>")(_all_words)),
    # `coalesce` hides the LIKE from the planner, which would assume that every phrase is rare and so choose a plan
    # that is slow for a phrase of common words.
    or_(_phrases.is_(None), func.coalesce(search.c.in_order.like(all_(_phrases)), false())),
)


def row(document: Document) -> tuple[int, list[str], list[str], str]:
    found = words(document._replace(facets=[]).indexed_text())
    return document.position, _keys(document.facets), _keys(found), _spaced(found)


def parameters(query: Query) -> dict[str, Any]:
    # At most one group has several facets: "sent by, sent to or shown to this Actor".
    [choice] = [group for group in query.facet_groups if len(group) > 1] or [[]]
    wanted = {
        "all_facets": _keys(group[0] for group in query.facet_groups if len(group) == 1),
        "any_facets": _keys(choice),
        "all_words": _keys(word for phrase in query.phrases for word in phrase),
        # A word holds none of LIKE's special characters.
        "phrases": [f"%{_spaced(phrase)}%" for phrase in query.phrases if len(phrase) > 1],
    }
    return {name: values or None for name, values in wanted.items()}


def _keys(found: Iterable[str]) -> list[str]:
    return [
        word if len(word) <= _LONGEST_WORD else MARK + hashlib.sha256(word.encode()).hexdigest()
        for word in dict.fromkeys(found)
    ]


def _spaced(found: list[str]) -> str:
    return f" {' '.join(found)} "
