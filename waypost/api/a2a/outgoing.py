"""From an obligation and its messages to an A2A task."""

from contextlib import suppress

from a2a import types as a2a

from waypost.contract.a2a import Task, TaskMessage
from waypost.contract.blobs import Attachment
from waypost.service import Principal, Service

# How many bytes of results one answer carries in all. Further files are given as links that need the caller's token.
_MAX_INLINE_BYTES = 1 << 20
_METADATA = {"state", "status", "honest_note", "message_id", "thread_id", "due_at"}


class Presenter:
    def __init__(self, service: Service, caller: Principal, with_artifacts: bool) -> None:
        self._service = service
        self._origin = caller.origin or service.settings.origin
        self._with_artifacts = with_artifacts
        self._room = _MAX_INLINE_BYTES

    async def task(self, task: Task) -> a2a.Task:
        status, result = task.status, task.obligation.result
        shown = a2a.Task(
            id=status.task_id,
            context_id=status.context_id,
            status=a2a.TaskStatus(
                state=f"TASK_STATE_{status.phase}", message=self._message(task, task.latest) if task.latest else None
            ),
            history=[self._message(task, said) for said in task.history],
        )
        shown.status.timestamp.FromJsonString(status.updated_at)
        shown.metadata.update(task.obligation.model_dump(include=_METADATA, exclude_none=True))
        for file in task.latest.files if task.latest and self._with_artifacts else []:
            if result and file.blob_id == result.blob_id:
                artifact = shown.artifacts.add(
                    artifact_id=file.blob_id, name=file.filename, parts=[await self._content(file)]
                )
                artifact.metadata.update({"sha256": file.sha256, "size_bytes": file.size_bytes})
        return shown

    def _message(self, task: Task, said: TaskMessage) -> a2a.Message:
        message = said.message
        is_callers = message.producer_id == task.obligation.asker_id
        own_id = message.source.native_message_id if is_callers and message.source else None
        shown = a2a.Message(
            message_id=own_id or message.message_id,
            context_id=task.status.context_id,
            task_id=task.status.task_id,
            role=a2a.Role.ROLE_USER if is_callers else a2a.Role.ROLE_AGENT,
            parts=[a2a.Part(text=message.body.text), *map(self._link, said.files)],
        )
        if message.body.options:
            shown.parts.add().data.struct_value.update({"options": message.body.options})
        return shown

    def _link(self, file: Attachment) -> a2a.Part:
        url = f"{self._origin}/v0/blobs/{file.blob_id}/content"
        return a2a.Part(url=url, filename=file.filename, media_type=file.content_type)

    async def _content(self, file: Attachment) -> a2a.Part:
        part = self._link(file)
        if file.size_bytes <= self._room:
            self._room -= file.size_bytes
            part.raw = b"".join(
                [chunk async for chunk in await self._service.files.chunks(file.blob_id, 0, file.size_bytes)]
            )
            if file.content_type.startswith(("text/", "application/json")):
                with suppress(UnicodeDecodeError):
                    part.text = part.raw.decode()
        return part
