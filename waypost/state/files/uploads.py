"""Stores the files that are attached to drafts."""

from dataclasses import dataclass

import reflex as rx

from waypost.contract.errors import WaypostError
from waypost.contract.limits import file_size
from waypost.state.display import Problem
from waypost.state.frame import Frame
from waypost.state.frame.service_access import worded_for_people
from waypost.state.guard import admin_of, current_service
from waypost.state.roles import needs

_UPLOADS_KEPT = 20


@dataclass(frozen=True)
class DraftFile:
    blob_id: str
    filename: str
    size: str


@dataclass(frozen=True)
class Uploaded:
    draft: str
    # The browser's name for the files that it sent together.
    batch: str
    files: list[DraftFile]
    # The names of the files that were refused.
    missing: list[str]


@needs("member")
class Uploads(Frame):
    # The browser moves each into the draft that waits for it.
    finished: rx.Field[list[Uploaded]] = rx.field(default_factory=list)

    @rx.event
    async def attach(self, files: list[rx.UploadFile], draft: str, batch: str = "") -> None:
        service, stored = current_service(), []
        try:
            with worded_for_people():
                principal = await service.as_owner(await admin_of(self), self.space_id)
                for file in files:
                    name, content_type = file.name or "file", file.content_type or "application/octet-stream"
                    blob_id = await service.files.upload(principal, name, content_type, file.file)
                    stored.append(DraftFile(blob_id, name, file_size(file.size or 0)))
        except WaypostError as refusal:
            self.problem = self._presenter().problem(refusal)
        missing = [file.name or "file" for file in files[len(stored) :]]
        others = [each for each in self.get_value("finished") if each.draft != draft]
        self.finished = [*others, Uploaded(draft, batch, stored, missing)][-_UPLOADS_KEPT:]

    @rx.event
    def refuse_file(self) -> None:
        self.problem = Problem(self._t("compose.file_too_large"))
