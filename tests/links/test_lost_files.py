"""A file that its sender's store has lost fails that mail alone. One that is only out of reach waits."""

import pytest

from tests.links.conftest import inbox, reaches
from tests.support.cast import large
from tests.support.process import wait_until


def stored(agent, content):
    blob_id = agent.upload(large(content) * 5).blob_id
    [path] = agent.owner.server.folder.path.rglob(blob_id)
    return blob_id, path


def cut_short(path):
    path.write_bytes(path.read_bytes()[:300_000])


@pytest.mark.slow
@pytest.mark.parametrize("way", ["collected", "delivered", "relayed"])
def test_a_lost_file_fails_its_mail_with_a_notice_and_the_rest_goes_on(new_ends, start_server, server, way):
    own = start_server()
    ends = new_ends(own, server) if way == "collected" else new_ends(server, own)
    (ends.with_relay(server) if way == "relayed" else ends).link()
    sender, to, reader = (
        (ends.alice, "bob@laptop", ends.bob) if way == "collected" else (ends.bob, "alice@office", ends.alice)
    )
    (gone, gone_path), (short, short_path), (whole, _) = (stored(sender, name) for name in (b"a", b"b", b"c"))
    gone_path.unlink()
    cut_short(short_path)
    if way == "relayed":
        ends.line.cut()

    lost = [sender.task(to, attachment_ids=[blob_id]) for blob_id in (gone, short)]
    last = sender.send(to, subject="whole", attachment_ids=[whole])

    reaches(sender, last, "DELIVERED_BY_FALLBACK" if way == "relayed" else "DELIVERED_CONFIRMED")
    assert [sender.delivery(each).status for each in lost] == ["failed", "failed"]
    assert ["missing or damaged" in sender.get(each).body.text for each in sender.mail().items] == [True, True]
    assert inbox(reader) == ["whole"]
    assert reader.download(reader.get(reader.mail().items[0]).attachment_ids[0]) == large(b"c") * 5


@pytest.mark.slow
def test_a_file_that_cannot_be_read_for_now_waits(new_ends, start_server, server):
    ends = new_ends(server, start_server()).link()
    blob_id, path = stored(ends.bob, b"a")
    ends.line.cut()
    sent = ends.bob.send("alice@office", attachment_ids=[blob_id])
    # A running server could find it missing between these two steps.
    ends.laptop.server.kill()
    aside = path.rename(path.with_name("aside"))
    # Every look at it is now an error that does not say that it is missing.
    path.symlink_to(path)
    ends.line.mend()
    ends.laptop.server.start()
    wait_until(lambda: "Storage is unavailable" in ends.laptop.server.log)

    aside.replace(path)

    reaches(ends.bob, sent, "DELIVERED_CONFIRMED")
    assert inbox(ends.alice) == ["Plan"]
