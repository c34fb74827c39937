"""Unsent text and the files attached to it."""

import contextlib
import json
from dataclasses import dataclass

import reflex as rx

from waypost.contract.errors import WaypostError
from waypost.state.display import Problem
from waypost.state.frame import Frame
from waypost.state.guard import admin_of, current_service
from waypost.state.presenter import file_size

# The browser sends its storage back when it connects, and the socket takes a million characters at most.
_SAVED_CHARACTERS_AT_MOST = 400_000


@dataclass(frozen=True)
class DraftFile:
    draft: str
    blob_id: str
    filename: str
    size: str


class Drafts(Frame):
    # JSON, from a draft's name to its text, oldest first. The tab keeps it through a reload or a server restart.
    saved: rx.Field[str] = rx.field(rx.SessionStorage("{}", name="waypost.drafts"))
    files: rx.Field[list[DraftFile]] = rx.field(default_factory=list)
    is_uploading: rx.Field[bool] = rx.field(False)

    def _texts(self) -> dict[str, str]:
        with contextlib.suppress(ValueError):
            return json.loads(self.saved)
        return {}

    def _save(self, draft: str, text: str) -> None:
        texts = {name: kept for name, kept in self._texts().items() if name != draft} | ({draft: text} if text else {})
        while len(saved := json.dumps(texts, ensure_ascii=False)) > _SAVED_CHARACTERS_AT_MOST:
            del texts[next(iter(texts))]
        self.saved = saved

    def _discard(self, draft: str) -> None:
        self._save(draft, "")
        self.files = [file for file in self.get_value("files") if file.draft != draft]

    @rx.event
    def keep(self, draft: str, form_id: str, text: str) -> None:
        # The browser reports typing with a delay. If the form was sent meanwhile, its id has changed: don't save the
        # old text.
        if form_id == self.form_id:
            self._save(draft, text)

    @rx.event
    def note_upload(self, is_uploading: bool) -> None:
        self.is_uploading = is_uploading

    @rx.event
    async def attach(self, files: list[rx.UploadFile], draft: str) -> None:
        service = current_service()
        try:
            principal = await service.as_owner(await admin_of(self), self.space_id)
            for file in files:
                name, content_type = file.name or "file", file.content_type or "application/octet-stream"
                blob_id = await service.files.upload(principal, name, content_type, file.file)
                self.files = [*self.get_value("files"), DraftFile(draft, blob_id, name, file_size(file.size or 0))]
        except WaypostError as refusal:
            self.problem = self._presenter().problem(refusal)
        finally:
            self.is_uploading = False

    @rx.event
    def detach(self, blob_id: str) -> None:
        self.files = [file for file in self.get_value("files") if file.blob_id != blob_id]

    @rx.event
    def refuse_file(self) -> None:
        self.problem = Problem(self._t("compose.file_too_large"))
