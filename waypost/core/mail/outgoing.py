"""The last steps of anything that an Actor writes to another: the privacy rules, its files, then publication."""

from waypost.contract.blobs import InlineFile
from waypost.core.crossing import boundary
from waypost.core.files import blobs, new_files
from waypost.core.files.blobs import NewFile
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages
from waypost.core.mail.addressing import Addressee
from waypost.core.privacy import screening
from waypost.core.search import file_entries
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob

_QUOTED_CHARACTERS = 2000


def publish(
    tx: Transaction,
    sender: Principal,
    recipients: list[Addressee],
    draft: messages.Draft,
    inline: list[InlineFile],
    *,
    quote_file: bool = False,
) -> messages.Published:
    """It may stage work, so call it before writing anything. It leaves `draft` as it was published.

    `recipients` are all who can read it. With `quote_file`, its text is the start of its first file, if that is text.
    """
    boundary.require_may_leave(tx, sender.space_id, draft)
    files: list[Blob | NewFile] = [*draft.attachments, *map(NewFile.of, inline)]
    given_ids = [blob.blob_id for blob in draft.attachments]
    screened = screening.screen_message(tx, sender, recipients, draft, files)
    if screened:
        files = screened.files
        for name, value in screened.fields.items():
            setattr(draft, name, value)
    if files:
        texts = file_entries.stage(tx, files)
        stored = iter(new_files.store(tx, sender, [file for file in files if isinstance(file, NewFile)]))
        draft.attachments = [next(stored) if isinstance(file, NewFile) else file for file in files]
        file_entries.enter_attachments(tx, sender.space_number, files, draft.attachments, texts)
    # Shorten the text only after screening, since a rule might not match a secret that was cut in two.
    if quote_file and isinstance(files[0], NewFile) and (text := blobs.as_text(files[0].content)):
        draft.text = text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}… (the rest is attached)"
        draft.quoted_id = draft.attachments[0].blob_id
    published = messages.publish(tx, sender, draft, clock.related_id("msg", tx.attempt.submission_id))
    if screened:
        screened.record(tx, published.message_id)
        screened.matched.discard(tx, sender, tx.attempt, dict(zip(given_ids, draft.attachments, strict=False)))
    return published
