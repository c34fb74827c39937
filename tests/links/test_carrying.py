"""What waits arrives once and in order, whatever happens to the line or to either server."""

import hashlib
import random
import shutil

import psutil
import pytest

from tests.links.conftest import inbox, link_of, reaches
from tests.support.data import Place
from tests.support.process import ServerProcess, wait_until


def numbered(count, stem=""):
    return [f"{stem}{number}" for number in range(count)]


def send_all(sender, to, subjects):
    return [sender.send(to, subject=subject) for subject in subjects]


@pytest.mark.both_engines
def test_mail_waits_while_the_line_is_cut_and_lost_answers_double_nothing(ends):
    ends.link().line.cut()
    subjects = numbered(7)
    [out, *_], [back, *_] = send_all(ends.alice, "bob@laptop", subjects), send_all(ends.bob, "alice@office", subjects)
    wait_until(lambda: link_of(ends.laptop).fault == "unreachable")
    assert [link_of(each).waiting for each in (ends.office, ends.laptop)] == [7, 7]
    assert ends.alice.delivery(out).state == ends.bob.delivery(back).state == "DELIVERY_PENDING"

    ends.line.mend()
    ends.settle()
    ends.line.loses_answers = True
    last = ends.bob.send("alice@office", subject="7")
    wait_until(lambda: inbox(ends.alice) == numbered(8) and ends.line.lost_answers > 1)
    assert ends.bob.delivery(last).state == "DELIVERY_PENDING"
    ends.line.mend()
    reaches(ends.bob, last, "DELIVERED_CONFIRMED")
    assert (inbox(ends.alice), inbox(ends.bob)) == (numbered(8), subjects)
    wait_until(lambda: link_of(ends.laptop).fault is None)


def test_files_of_any_size_cross_both_ways_and_the_line_sees_no_words(ends):
    ends.link()
    contents = [b"", b"plain words " * 50, random.Random(1).randbytes((1 << 20) + 1)]
    for sender, to, reader in ((ends.alice, "bob@laptop", ends.bob), (ends.bob, "alice@office", ends.alice)):
        ids = [sender.upload(content, filename="plain-name").blob_id for content in contents]
        reaches(sender, sender.send(to, text="plain words", attachment_ids=ids), "DELIVERED_CONFIRMED")
        [item] = reader.mail().items
        assert [reader.download(blob_id) for blob_id in reader.get(item).attachment_ids] == contents
    assert b"plain" not in ends.line.seen


@pytest.mark.slow
def test_the_largest_file_streams_and_a_damaged_one_holds_up_nothing(new_ends, start_server):
    ends = new_ends(start_server(), start_server()).link()
    processes = [psutil.Process(owner.server.process.pid) for owner in (ends.office, ends.laptop)]
    content = random.Random(2).randbytes(1 << 20) * 256
    blob_id = ends.alice.upload(content).blob_id
    before, peaks = [each.memory_info().rss for each in processes], [0, 0]
    sent = ends.alice.send("bob@laptop", attachment_ids=[blob_id])

    def has_arrived():
        peaks[:] = [max(peak, each.memory_info().rss) for peak, each in zip(peaks, processes, strict=True)]
        return ends.alice.delivery(sent).state == "DELIVERED_CONFIRMED"

    wait_until(has_arrived, 200)
    assert all(peak - start < 100 << 20 for peak, start in zip(peaks, before, strict=True))
    [attachment] = ends.bob.open(ends.bob.mail().items[0]).attachments
    assert attachment.sha256 == hashlib.sha256(ends.bob.download(attachment.blob_id)).hexdigest()
    assert attachment.sha256 == hashlib.sha256(content).hexdigest()

    damaged = ends.alice.upload(b"x" * 100_000).blob_id
    [path] = ends.office.server.folder.path.rglob(damaged)
    path.write_bytes(b"y" * 100_000)
    refused = ends.alice.task("bob@laptop", subject="damaged", attachment_ids=[damaged])
    reaches(ends.alice, ends.alice.send("bob@laptop", subject="next"), "DELIVERED_CONFIRMED")
    assert (ends.alice.delivery(refused).status, inbox(ends.bob)) == ("failed", ["Plan", "next"])


@pytest.mark.slow
def test_a_peer_over_its_budget_waits_and_loses_nothing(new_ends, start_server, server):
    ends = new_ends(start_server(write_limit_mb_per_hour=1), server).link()
    ids = [ends.bob.upload(bytes([number]) * 600_000).blob_id for number in range(2)]
    never = ends.bob.task("alice@office", subject="never", attachment_ids=ids)
    first, second = (ends.bob.send("alice@office", subject=blob_id, attachment_ids=[blob_id]) for blob_id in ids)
    wait_until(lambda: link_of(ends.laptop).fault == "limited")
    assert ends.bob.delivery(never).status == "failed"
    assert [ends.bob.delivery(each).state for each in (first, second)] == ["DELIVERED_CONFIRMED", "DELIVERY_PENDING"]
    assert "write limit" in ends.office.in_person().subjects()[0]


def go_back(owner, keep):
    """Returns the function that puts the owner's server back to how it is now."""
    server, folder = owner.server, owner.server.folder.path
    saved = folder.with_name(f"{folder.name}-saved")
    if keep == "copy":
        server.stop()
        shutil.copytree(folder, saved)
        server.start()
    else:
        Place.of(server).succeeds("backup", saved)

    def restore():
        server.kill()
        shutil.rmtree(folder)
        if keep == "copy":
            shutil.copytree(saved, folder)
        else:
            Place.of(server).succeeds("restore", saved, *(["--keep-tokens"] if keep == "tokens" else []))
        server.start()

    return restore


@pytest.mark.slow
@pytest.mark.parametrize(("side", "keep"), [("office", "tokens"), ("laptop", "tokens"), ("laptop", "copy")])
def test_after_a_restore_new_mail_crosses_old_mail_is_not_doubled_and_lost_mail_comes_again(
    new_ends, start_server, side, keep
):
    ends = new_ends(start_server(), start_server()).link()
    ways = {"office": (ends.alice, "bob@laptop"), "laptop": (ends.bob, "alice@office")}
    (own, to_peer), (peer, to_own) = ways.pop(side), ways.popitem()[1]
    ends.line.cut()
    [waiting, _] = send_all(own, to_peer, ["before 0", "before 1"])
    restore = go_back(getattr(ends, side), keep)
    ends.line.mend()
    send_all(own, to_peer, ["forgotten 0", "forgotten 1"])
    send_all(peer, to_own, ["lost 0", "lost 1"])
    ends.settle()
    peer.open(peer.mail().items[0])
    ends.settle()

    ends.line.cut()
    restore()
    assert inbox(own) == []
    send_all(own, to_peer, ["after 0", "after 1", "after 2"])
    ends.line.mend()
    reaches(own, waiting, "READ")
    ends.settle()
    assert inbox(own) == ["lost 0", "lost 1"]
    assert inbox(peer) == [*numbered(2, "before "), *numbered(2, "forgotten "), *numbered(3, "after ")]


@pytest.mark.slow
def test_a_restore_without_tokens_ends_the_link_and_tells_the_peer_nothing(new_ends, start_server, server):
    ends = new_ends(server, start_server()).link()
    go_back(ends.laptop, keep=None)()
    assert (link_of(ends.laptop).state, link_of(ends.laptop).fault) == ("ended", "restored")
    place = Place.of(ends.laptop.server)
    wait_until(lambda: place.sql("SELECT private_key FROM links") == [(None,)])
    assert link_of(ends.office).state == "active"


@pytest.mark.slow
def test_mail_outlasts_weeks_offline_and_old_parcels_are_then_dropped(new_ends, start_server):
    ends = new_ends(start_server(), start_server()).link()
    send_all(ends.alice, "bob@laptop", numbered(3))
    ends.settle()
    ends.laptop.server.kill()
    sent = ends.alice.send("bob@laptop", subject="3")
    ends.office.server.kill()
    # A parcel's id holds its time. These were made in 1970.
    place = Place.of(ends.office.server)
    place.sql("UPDATE link_parcels SET parcel_id = 'pcl_00000000000000' || number WHERE number <> 4")
    ends.office.server.start()
    wait_until(lambda: place.sql("SELECT number FROM link_parcels") == [(4,), (5,)])
    ends.laptop.server.start()
    reaches(ends.alice, sent, "DELIVERED_CONFIRMED")
    assert inbox(ends.bob) == numbered(4)


@pytest.mark.postgres
def test_two_postgresql_servers_on_each_side_double_nothing(new_ends, start_server, new_shared_store, tmp_path):
    stores = [new_shared_store() for _ in range(2)]
    ends = new_ends(*(start_server(**store) for store in stores))
    with ServerProcess(tmp_path / "a", **stores[0]), ServerProcess(tmp_path / "b", **stores[1]):
        ends.with_relay(start_server()).link()
        subjects = numbered(30)
        for subject in subjects:
            ends.alice.send("bob@laptop", subject=subject, attachments=[{"filename": "a", "text": subject}])
            ends.bob.send("alice@office", subject=subject)
            if subject == "15":
                ends.line.cut()
        ends.settle()
    assert inbox(ends.alice) == inbox(ends.bob) == subjects
