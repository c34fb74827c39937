"""Looking at a file without downloading it."""

import reflex as rx

from waypost.contract.limits import file_size
from waypost.contract.operations import owner
from waypost.state.display import Fact
from waypost.state.frame import DialogState
from waypost.state.roles import needs


@needs("member")
class Preview(DialogState):
    """Its `dialog_subject` is the Blob's id, and a name to show in place of its own."""

    filename: rx.Field[str] = rx.field("")
    href: rx.Field[str] = rx.field("")
    shown_as: rx.Field[str] = rx.field("")
    text: rx.Field[str] = rx.field("")
    is_truncated: rx.Field[bool] = rx.field(False)
    facts: rx.Field[list[Fact]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        blob_id, *name = self.dialog_subject
        blob = await self._call(owner.PREVIEW_BLOB, blob_id=blob_id)
        self.filename = next(iter(name), blob.filename or blob_id)
        self.href = self._presenter().download_link(blob_id)
        self.shown_as = "image" if blob.image_type else "text" if blob.text is not None else "nothing"
        self.text, self.is_truncated = blob.text or "", blob.truncated
        self.facts = [
            Fact(self._t("column.type"), blob.content_type),
            Fact(self._t("column.size"), file_size(blob.size_bytes)),
            Fact("SHA-256", blob.sha256),
        ]
