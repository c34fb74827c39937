"""The stretch of a text in which the most of a query's terms stand."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple

from waypost.contract.search import FoundFile
from waypost.core.search import documents
from waypost.store.search import queries
from waypost.store.search.queries import Term
from waypost.store.search.words import MARK, folded, without_colours
from waypost.store.sql import walking
from waypost.store.sql.transaction import Transaction

_PASSAGE_BYTES = 240
# How far apart terms may stand, and how much may come before the first, for all of them to show.
_REACH, _LEAD_BYTES = 140, 90
_MOST_PLACES = 200
_PIECE = 512
_FILES_AT_ONCE = 16
_SENTENCE_START = re.compile(r"[.!?:]\s+|[。！？；\n]\s*")
_MOST_REMEMBERED = 50_000


class _Folds(dict[int, str]):
    """Each character normalised by itself, so that a place in the folded text can be traced back to the text."""

    def __missing__(self, code: int) -> str:
        fold = folded(chr(code))
        if len(self) < _MOST_REMEMBERED:
            self[code] = fold
        return fold


_FOLDS = _Folds()


class _Best(NamedTuple):
    terms: int
    start: int


def of_files(tx: Transaction, typed: str, blob_ids: list[str]) -> Iterator[str]:
    """For a file that is found only by its name or path, its start."""
    terms = queries.terms_of(typed)
    for some in walking.chunks(blob_ids, _FILES_AT_ONCE):
        files = documents.files(tx, some)
        yield from (_passage(files[each].text, _best(terms, files[each].text).start) for each in some)


def of_messages(tx: Transaction, typed: str | None, wanted: list[int]) -> dict[int, dict[str, Any]]:
    """By position, the fields that show what matched. A message found only by its subject or sender has none."""
    terms = queries.terms_of(typed or "")
    return {
        message.position: fields
        for some in documents.helpings(tx, "mail", wanted if terms else [])
        for message, files in documents.messages_with_files(tx, some)
        if (fields := _of_message(terms, documents.own_texts(message), files))
    }


def _of_message(terms: list[Term], own_texts: list[str], files: list[documents.File]) -> dict[str, Any]:
    def candidates() -> Iterator[tuple[_Best, str, documents.File | None]]:
        yield from ((_best(terms, text), text, None) for text in own_texts if text)
        yield from ((_best(terms, file.text), file.text, file) for file in files)
        yield from ((_best(terms, file.filename or "")._replace(start=0), file.text, file) for file in files)

    best, text, file = _Best(0, 0), "", None
    for each in candidates():
        if each[0].terms > best.terms:
            best, text, file = each
        if best.terms == len(terms):
            break
    fields: dict[str, Any] = {"preview": _passage(text, best.start)} if text else {}
    return fields | ({"found_in": FoundFile(blob_id=file.blob_id, filename=file.filename)} if file else {})


def _best(terms: list[Term], text: str) -> _Best:
    """Its `start` counts in the text without colours."""
    text = without_colours(text)
    # Folding leaves each character of ASCII in its place.
    parts = (text[at : at + _PIECE].translate(_FOLDS) for at in range(0, len(text), _PIECE))
    pieces = [folded(text)] if text.isascii() else list(parts)
    spaced = "".join([" ", *pieces, " "])
    # A character by itself knows of no break in a run of Chinese.
    unmarked = (term._replace(words=tuple(word for word in term.words if word != MARK)) for term in terms)
    places = sorted(
        (start, number)
        for number, term in enumerate(unmarked)
        for start, _ in islice(term.places(spaced), _MOST_PLACES)
    )
    best = _Best(0, 1)
    for first, (start, _) in enumerate(places):
        near = len({number for _, number in places[first : bisect_left(places, (start + _REACH, 0))]})
        if near > best.terms:
            best = _Best(near, start)
        if near == len(terms):
            break
    return best._replace(start=_traced_back(text, pieces, best.start - 1) if best.terms else 0)


def _traced_back(text: str, pieces: list[str], place: int) -> int:
    if text.isascii():
        return place
    starts = list(accumulate(map(len, pieces), initial=0))
    number = bisect_right(starts, place) - 1
    folds = map(_FOLDS.__getitem__, map(ord, text[number * _PIECE : (number + 1) * _PIECE]))
    return number * _PIECE + bisect_right(list(accumulate(map(len, folds))), place - starts[number])


def _passage(text: str, start: int) -> str:
    """From the start of that sentence if it is near, and otherwise from a little before."""
    text = without_colours(text)
    lead = text[max(start - _LEAD_BYTES, 0) : start].encode()[-_LEAD_BYTES:].decode(errors="ignore")
    is_cut = len(lead) < start
    if sentences := list(_SENTENCE_START.finditer(lead)):
        lead = "…" + lead[sentences[-1].end() :] if is_cut else lead
    elif is_cut:
        lead = "…" + (lead[len(lead) // 2 :].partition(" ")[2] or lead[len(lead) // 2 :])
    end = start + 4 * _PASSAGE_BYTES
    whole = " ".join((lead + text[start:end]).split())
    shown = whole.encode()[:_PASSAGE_BYTES].decode(errors="ignore")
    if shown == whole and not text[end:].strip():
        return shown
    words, _, rest = shown.rpartition(" ")
    return f"{words if words and len(rest) < 20 else shown}…"
