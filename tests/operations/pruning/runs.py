"""Pruning, with what every test asks of it."""

from tests.support.cast import every

FIGURES = ("messages", "message_bytes", "revisions", "files", "file_bytes", "records", "kept_messages")
DAY = 24 * 3600


def figures(run):
    return {name: run[name] for name in FIGURES}


def prune(owner, older_than_seconds=0, **fields):
    """The dry run must foretell it, and a second one must find nothing more."""
    fields["older_than_seconds"] = older_than_seconds
    foretold, done, again = (owner.call("prune", dry_run=dry, **fields) for dry in (True, False, True))
    assert figures(done) == figures(foretold)
    assert figures(again) == dict.fromkeys(FIGURES, 0) | {"kept_messages": done.kept_messages}
    return done


def subjects(owner):
    return sorted(row.subject for row in owner.inspect("messages"))


def fetch_all_that_the_feed_names(reader):
    """As a program for protocol 0.1 does, which stops for good at a name that is missing. Returns the items."""
    items = every(reader.feed)
    item_ids = {item.item_id for item in items}
    for item in items:
        if item.item_type == "message":
            blob_ids = reader.call("message.get", message_id=item.resource_id).attachment_ids
        elif item.item_type == "memory_revision":
            notes = every(
                reader.memory, collection_id=item.resource_id, revision=item.resource_version, include_tombstones=True
            )
            blob_ids = [note.blob_id for note in notes] + list(filter(None, [item.data.manifest_blob_id]))
        else:
            assert item.data.subject_item_id in item_ids
            blob_ids = []
        for blob_id in blob_ids:
            assert isinstance(reader.download(blob_id), bytes)
    return items
