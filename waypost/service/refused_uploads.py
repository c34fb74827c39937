"""A refused write may never be tried again, so the rules see its uploads before it is answered."""

import logging
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any

from waypost.contract.errors import WaypostError
from waypost.contract.memory import Publish
from waypost.core.identity.callers import Principal
from waypost.core.privacy import discarding, refused_uploads
from waypost.service.files import Files
from waypost.store.store import Store

log = logging.getLogger(__name__)


async def screen(
    store: Store, files: Files, writer: Principal, operation: str, request: Any, refusal: WaypostError
) -> None:
    """The refusal stands, whatever happens here."""
    # A retryable write will come again, and a refusal with `hits` is the rules' own.
    if refusal.retryable or "hits" in refusal.details or not (blob_ids := _named_by(request)):
        return
    try:
        find = partial(refused_uploads.to_screen, writer=writer, operation=operation, blob_ids=blob_ids)
        left: set[str] = set()
        for screened, upload in await store.read(find):
            copy = await store.with_files(partial(refused_uploads.screen, screened=screened, upload=upload))
            if not screened.hits:
                continue
            copy_id = None
            # Memory is never rewritten. And if the copy is refused, the original still goes.
            if copy and not isinstance(request, Publish):
                with suppress(WaypostError):
                    copy_id = await files.upload(writer, copy.filename, copy.content_type, BytesIO(copy.content))
            discard = partial(refused_uploads.discard, writer=writer, screened=screened, upload=upload, copy_id=copy_id)
            left |= await store.write(discard, writer.space_id)
        for name in left:
            await discarding.finish(store, name)
    except WaypostError as error:
        log.warning("The privacy rules could not finish with the uploads of a refused write: %s", error.code)


def _named_by(request: Any) -> list[str]:
    if isinstance(request, Publish):
        named = [request.manifest_blob_id, *(item.blob_id for item in request.items or ())]
    else:
        named = [getattr(request, "result_ref", None), *(getattr(request, "attachment_ids", None) or ())]
    return [blob_id for blob_id in named if blob_id]
