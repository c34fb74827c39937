"""What a search of mail finds besides its own words, and what it shows."""

import pytest

from tests.support.cast import every
from tests.support.data import Place
from tests.support.process import wait_until
from tests.support.search import until_indexed
from tests.support.wire import refused
from waypost.contract import limits
from waypost.store import clock

FILLER = "Nothing here is of any interest to anyone at all. " * 60


@pytest.fixture
def transport():
    return "http"


def shown(agent, query, **fields):
    return [
        (item.preview, item.found_in.filename if "found_in" in item else None)
        for item in agent.mail(query=query, **fields).items
    ]


def test_results_and_attachments_are_found_by_their_words_with_the_passage(server, owner, alice, bob, carol):
    review = f"{FILLER}\nThe retry loop leaks a socket on timeout. Close it first.\n{FILLER}"
    bob.complete(alice.task("bob", subject="Review"), result={"filename": "review.md", "text": review})
    log = bob.upload(f"{FILLER}构建失败：磁盘已满。".encode("utf-16"), filename="build.log")
    image = bob.upload(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", filename="chart.png")
    sent = bob.send("alice", subject="Logs", text="See these.", attachment_ids=[image.blob_id, log.blob_id])
    alice.send("carol", subject="Forward", body=None, forward_id=sent.message_id)

    for _ in ("before it is indexed", "and after"):
        [(passage, filename)] = shown(alice, "leaking sockets")
        assert (passage[:43], filename) == ("…The retry loop leaks a socket on timeout. ", "review.md")
        assert shown(bob, "磁盘") == shown(carol, "磁盘") == [("…构建失败：磁盘已满。", "build.log")]
        assert shown(bob, "chart") == [("See these.", "chart.png")]
        assert alice.subjects(query="review socket") == ["Re: Review"]
        assert carol.subjects(query="socket") == alice.subjects(query="IHDR") == []
        [row] = owner.inspect("messages", query="socket")
        assert (row.preview, row.found_in.filename) == (passage, "review.md")
        until_indexed(server)


def test_a_file_is_searched_up_to_the_stated_size(alice, bob):
    most = limits.MAX_SEARCHED_FILE_BYTES
    assert alice.describe().limits.max_searched_file_bytes == most
    ids = [
        alice.upload(f"first{n} ".encode().ljust(most - 7, b".") + f" last{n} beyond".encode()).blob_id
        for n in range(3)
    ]
    alice.send("bob", attachment_ids=ids)
    found = {word for word in ("first0", "last0", "last1", "first2", "beyond") if bob.subjects(query=word)}
    assert found == {"first0", "last0", "last1"}


@pytest.mark.parametrize(
    ("text", "query", "passage"),
    [
        ("We ship on Friday.", "shipping", "We ship on Friday."),
        (f"Alpha is alone. {FILLER}So alpha meets beta.", "beta alpha", "…So alpha meets beta."),
        (f"{'Größe ﬁn é ' * 200}. Die STRAßE ist frei.", "strasse", "…Die STRAßE ist frei."),
        (f"{'今天没有新的情况。' * 200}我们决定，周五发布。", '"决定，周五"', "…我们决定，周五发布。"),
        (f"\x1b[32m{FILLER}\x1b[0m\x1b[1;31mERROR\x1b[0m disk full", '"error disk"', "…ERROR disk full"),
        (f"Only its subject matches. {FILLER}", "plan", f"Only its subject matches. {FILLER}"[:160]),
    ],
    ids=["short", "most terms", "accents", "Chinese", "colours", "subject"],
)
def test_the_preview_is_the_passage_that_matched(alice, bob, text, query, passage):
    alice.send("bob", text=text)
    assert shown(bob, query) == [(passage, None)]


def test_a_sender_is_found_by_the_name_that_it_has_now(server, owner, alice, bob):
    writer = owner.add("Ada Reviewer")
    writer.send("bob", subject="hers", text="The budget.")
    writer.send("alice", subject="not for bob")
    alice.send("bob", subject="about her", text="Ask Ada about the budget.")
    until_indexed(server)
    assert bob.subjects(query="ada budget") == ["about her", "hers"]
    assert bob.subjects(query="@ada-reviewer") == bob.subjects(query='"Ada Reviewer"') == ["hers"]
    assert bob.subjects(query="review") == []
    renamed = "display_name = '评审员', handle = 'grace', handle_key = 'grace'"
    Place.of(server).sql(f"UPDATE actors SET {renamed} WHERE actor_id = '{writer.actor_id}'")
    assert bob.subjects(query="grace") == bob.subjects(query="评审 budget") == ["hers"]
    assert bob.subjects(query="ada") == ["about her"]


def test_times_in_the_wrong_order_are_refused(bob):
    with refused("INVALID_ARGUMENT", "Swap"):
        bob.mail(since="1d", until="7d")


def test_since_and_until_narrow_a_search_and_a_list(owner, alice, bob):
    sent = []
    while len(sent) < 3:
        each = alice.send("bob", subject=str(len(sent)), text="needle")
        wait_until(lambda at=each.committed_at: clock.now() > at)
        sent.append(each)
    first, middle, last = (each.committed_at for each in sent)
    bob.open(sent[2])
    for query in ("needle", None):
        assert bob.subjects(query=query, since=middle, limit=1) == ["2", "1"]
        assert bob.subjects(query=query, until=middle) == ["1", "0"]
        assert bob.subjects(query=query, since=middle, box="unread") == ["1"]
        assert (
            bob.subjects(query=query, since=first[:10], until=last[:10]) == bob.subjects(since="1h") == ["2", "1", "0"]
        )
        assert bob.subjects(query=query, since="2999-01-01") == bob.subjects(query=query, until="7d") == []
        assert [row.subject for row in owner.inspect("messages", query=query, since=middle, until=middle)] == ["1"]
    assert bob.subjects(since=middle.replace("Z", "-01:00")) == []
    for bad in ("yesterday", "2026-13-01", "9999-12-31T23:59-10:00", "99999w99"):
        with refused("INVALID_ARGUMENT", "2026-03-04"):
            bob.mail(since=bad)


def test_what_a_rule_redacted_is_not_found(owner, alice, bob):
    owner.set_privacy(("literal", "hunter2"))
    upload = alice.upload(b"the key is hunter2", filename="key.txt")
    alice.send("bob", attachment_ids=[upload.blob_id], attachments=[{"filename": "b.txt", "text": "hunter2 too"}])
    assert bob.subjects(query="hunter") == owner.inspect("blobs", query="hunter") == []
    assert shown(bob, '"key is"') == [("the key is [REDACTED]", "key.txt")]


def test_the_owners_list_of_files_takes_a_query(server, owner, alice, bob, outsider):
    attached = alice.upload(b"Quarterly figures", filename="report.txt")
    for _ in range(2):
        alice.send("bob", attachment_ids=[attached.blob_id])
    bob.upload(b"Nothing refers to these figures", filename="reports.txt")
    bob.publish(0, {"2026/notes.md": "Report the figures."})
    alice.publish(0, items=[{"path": f"copy{n}.txt", "blob_id": attached.blob_id} for n in range(2)])
    outsider.send("owner", attachments=[{"filename": "report.txt", "text": "Figures"}])

    def found(query, **filters):
        rows = every(lambda **fields: owner.call("inspect", **fields), kind="blobs", query=query, limit=1, **filters)
        return [(row.filename, row.passage) for row in rows]

    report, note = ("report.txt", "Quarterly figures"), ("notes.md", "Report the figures.")
    for _ in ("before it is indexed", "and after"):
        assert found("report") == [note, ("reports.txt", None), report]
        assert found("report", type="attachment") == [report]
        assert found("figure") == [note, report]
        assert found("report", actor_id=alice.actor_id, since="1h") == [report]
        assert found("report", until="1h") == found("?") == []
        until_indexed(server)
    assert (len(owner.inspect("blobs", since="1h")), owner.inspect("blobs", until="1h")) == (3, [])
    assert [row.filename for row in owner.inspect("blobs", type="attachment")] == ["report.txt"]
