"""Searches among 100,000 notes, and the room that the index takes."""

from collections.abc import AsyncIterator
from functools import partial
from statistics import median

import apsw
from pydantic_core import to_json

from benchmarks import load, prose, servers, stores
from benchmarks.files_and_memory import upload
from benchmarks.report import Row, Run

_NOTES = 100_000
_IN_A_REVISION = 10_000
_RARE_NOTES = 20
HARD = "a rare phrase"


def _phrase(*ranks: int) -> str:
    return f'"{" ".join(prose.WORDS[rank] for rank in ranks)}"'


QUERIES = {
    "a rare word": stores.RARE_WORD,
    "another form of a rare word": f"{stores.RARE_WORD}s",
    "a common word": prose.WORDS[0],
    "two middling words": f"{prose.WORDS[300]} {prose.WORDS[500]}",
    "the start of a word": prose.WORDS[300][:3],
    "a sender's name and a word": f"agent-7 {prose.WORDS[300]}",
    "a phrase of common words": _phrase(0, 1),
    "Chinese": "设备清单",
    # The index must walk every message that holds the words, to find that they don't stand together.
    f"{HARD} in Chinese": "备单",
    f"{HARD} of the four commonest words": _phrase(0, 1, 2, 3),
    f"{HARD} of the next commonest words": _phrase(26, 27, 28, 29),
    f"{HARD} of both in turn": _phrase(0, 26, 1, 27),
    # SQLite's index holds pairs of the 64 commonest words. These are among them in some stretches, or just miss.
    f"{HARD} of words on the edge of the commonest": _phrase(60, 61, 62, 63),
    f"{HARD} of the commonest and those on the edge in turn": _phrase(0, 62, 1, 63),
    f"{HARD} of the commonest and those past the edge in turn": _phrase(0, 76, 1, 77),
}


def _note(number: int) -> dict[str, str]:
    text = prose.chinese(1024) if number % 10 == 0 else prose.english(1024)
    rare = f"{stores.RARE_WORD} " if number % (_NOTES // _RARE_NOTES) == 1 else ""
    return {"path": f"project-{number % 100}/{number}.md", "text": rare + text}


async def notes(run: Run) -> AsyncIterator[Row]:
    size = min(run.largest, _NOTES)
    with servers.waypost(run.work, WAYPOST_WRITE_LIMIT_MB_PER_HOUR="0") as server:
        [agent] = await server.add_agents(1, memory=True)
        connection = server.connect(agent["token"])
        for revision, start in enumerate(range(0, size, _IN_A_REVISION)):
            items = [_note(number) for number in range(start, min(start + _IN_A_REVISION, size))]
            manifest_id = upload(server, agent["token"], to_json({"items": items}))["blob_id"]
            fields = {"expected_revision": revision, "manifest_blob_id": manifest_id}
            await connection.checked("POST", f"/v0/memory/collections/{agent['collection_id']}/revisions", fields)
        searches = {what: {"query": query} for what, query in QUERIES.items() if "sender" not in what}
        searches["a common word in one folder"] = {"query": prose.WORDS[0], "prefix": "project-7/"}
        ms = {
            what: await load.median_ms(partial(connection.checked, "POST", "/v0/memory/search", fields))
            for what, fields in searches.items()
        }
    worst = max(ms, key=ms.__getitem__)
    measured = f"median {median(ms.values()):.1f} ms; worst {ms[worst]:.1f} ms ({worst})"
    yield Row(f"{len(ms)} searches of {size:,} notes of 1 KiB", measured, "30 ms", "30 ms")


def index_size(run: Run, size: int) -> Row:
    """Call it once a server has opened the store, and stopped."""
    data, _ = stores.of_size(run.work, size)
    database = apsw.Connection(str(data / "waypost.db"), flags=apsw.SQLITE_OPEN_READONLY)
    [(total,)] = database.execute("SELECT sum(pgsize) FROM dbstat WHERE aggregate = TRUE AND name LIKE 'search%'")
    database.close()
    return Row(f"The search index for each of {size:,} messages of 1 KiB", f"{total / size:.0f} bytes", "", "500 bytes")
