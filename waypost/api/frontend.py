"""The built dashboard, served on any port under a strict Content-Security-Policy."""

import os
from collections.abc import Callable
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.types import Scope

from waypost.api.origins import Origins
from waypost.api.page_policy import PLACEHOLDER_ORIGIN, page_headers
from waypost.reflex_internals import PrecompressedStaticFiles

NOT_BUILT = PlainTextResponse(
    "Waypost's API is running, but its dashboard has not been built.\n"
    "Run `make frontend` in the checkout, then start the server again.\n",
    status_code=503,
)


class Frontend(PrecompressedStaticFiles):
    """The files hold no data, so they are public: what a page shows comes through the gate."""

    def __init__(self, folder: Path, origins: Origins, match_page: Callable[[str], str | None]) -> None:
        super().__init__(directory=folder, html=True, encodings=["gzip"], router=match_page)
        self._origins = origins
        self._headers = page_headers(folder)
        self._prerendered = {str(page.relative_to(folder).with_suffix("")) for page in folder.rglob("*.html")}
        self._address_chunks = {
            str(chunk.relative_to(folder)): chunk.read_text() for chunk in folder.glob("assets/reflex-env-*.js")
        }

    async def get_response(self, path: str, scope: Scope) -> Response:
        try:
            response = await self._find(path, scope)
        except HTTPException as refusal:
            response = PlainTextResponse(refusal.detail, refusal.status_code)
        named_by_content = path.startswith(f"assets{os.sep}") and path not in self._address_chunks
        lasting = named_by_content and response.status_code < 400
        response.headers["cache-control"] = "public, max-age=31536000, immutable" if lasting else "no-cache"
        response.headers.update(self._headers)
        return response

    async def _find(self, path: str, scope: Scope) -> Response:
        if chunk := self._address_chunks.get(path):
            # Leaving off "http" makes one replacement cover both the http:// and the ws:// form of the address.
            placeholder, origin = (url.removeprefix("http") for url in (PLACEHOLDER_ORIGIN, self._origins.of(scope)))
            return Response(chunk.replace(placeholder, origin), media_type="text/javascript")
        # Ask for the .html file itself. Otherwise /agents would be redirected to the folder /agents/.
        return await super().get_response(f"{path}.html" if path in self._prerendered else path, scope)
