"""Search on PostgreSQL: an index of each message's distinct words, and their order kept beside it for phrases.

A `tsvector` would do both, but it forgets positions past 16,383 and refuses more than 1 MB of words.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ARRAY, BigInteger, Text, all_, and_, bindparam, column, or_, table

from waypost.store.search_text import MARK, Document, Query, words

# An index entry must fit in a third of a page.
_LONGEST_WORD = 100

search = table("search", column("position", BigInteger), column("words"), column("in_order", Text))
_any_words = bindparam("any_words", type_=ARRAY(Text))
CONDITION = and_(
    search.c.words.bool_op("@>")(bindparam("all_words", type_=ARRAY(Text))),
    or_(_any_words.is_(None), search.c.words.bool_op("&&")(_any_words)),
    search.c.in_order.like(all_(bindparam("phrases", type_=ARRAY(Text)))),
)


def row(document: Document) -> tuple[int, list[str], str]:
    found = words(document.indexed_text())
    return document.position, _keys(found), _spaced(found)


def parameters(query: Query) -> dict[str, Any]:
    required = [word for phrase in query.phrases for word in phrase]
    required += [group[0] for group in query.facet_groups if len(group) == 1]
    # Only "sent by, sent to or shown to this Actor" is a choice.
    [choice] = [_keys(group) for group in query.facet_groups if len(group) > 1] or [None]
    # A word holds none of LIKE's special characters.
    phrases = [f"%{_spaced(phrase)}%" for phrase in query.phrases if len(phrase) > 1]
    return {"all_words": _keys(required), "any_words": choice, "phrases": phrases}


def _keys(found: Iterable[str]) -> list[str]:
    return [
        word if len(word) <= _LONGEST_WORD else MARK + hashlib.sha256(word.encode()).hexdigest()
        for word in dict.fromkeys(found)
    ]


def _spaced(found: list[str]) -> str:
    return f" {' '.join(found)} "
