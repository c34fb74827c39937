"""The other forms of an English word.

The index holds words as they were written, and no stems. So a phrase stays exact, and a new version of the stemmer
needs no new index. A query instead asks for every word that has the same stem as its own.
"""

from functools import lru_cache
from itertools import product

import Stemmer

_INFLECTIONS = ["", "s", "es", "ed", "ing", "ings", "ly", "edly", "ingly", "ness", "nesses"]
# The endings that Snowball's English stemmer removes, as they are written before an inflection.
_DERIVATIONS = """
    e y i al ial ally ical ic icate icat icity icities ication icator ation ational ator at ate atively ative ativ
    ition ion ional ionality anc ance ancy ancies enc ence ency encies ant ent ement ment iment mental er ier able ably
    ability abilities ible ibly ibility ibilities ility ilities ism alism ist ity ities ality alities ivity ivities ous
    iv ive iz ize izer ization izational aliz alize alization ful eful iful less or alizer eous eable eably
""".split()  # noqa: SIM905
_ENDINGS = {"".join(parts) for parts in product(["", *_DERIVATIONS], _INFLECTIONS)}
_LONGEST_WORD = 30


@lru_cache(256)
def forms_of(word: str) -> frozenset[str]:
    """The stemmer only goes from a word to its stem. So this tries the stem with each ending, and lets it judge."""
    if not (word.isascii() and word.isalpha() and 1 < len(word) <= _LONGEST_WORD):
        return frozenset([word])
    # A stemmer must not be shared between threads, and costs nothing to make.
    stemmer = Stemmer.Stemmer("english", 0)
    stem = stemmer.stemWord(word)
    # As in plan-s, mak-ing, runn-ing and dy-ing.
    beginnings = {stem, stem[:-1], stem + stem[-1], stem.removesuffix("ie") + "y"}
    tried = [beginning + ending for beginning in beginnings for ending in _ENDINGS]
    return frozenset([word, *(each for each, its in zip(tried, stemmer.stemWords(tried), strict=True) if its == stem)])
