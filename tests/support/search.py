"""Waiting for the search index, which follows the writes. A search must answer the same before and after."""

from tests.support.data import Place
from tests.support.process import wait_until

_WAITING = """
    SELECT count(*) FROM (
        SELECT 'mail' AS shelf, position AS key FROM messages
        UNION ALL SELECT 'files', key FROM search_entries WHERE NOT is_unused
    ) AS documents
    WHERE NOT EXISTS (
        SELECT 1 FROM search_marks AS mark
        WHERE mark.shelf = documents.shelf AND mark.space_number = documents.key >> 40 AND mark.through >= documents.key
    )
"""


def until_indexed(server):
    wait_until(lambda: Place.of(server).sql(_WAITING) == [(0,)])
