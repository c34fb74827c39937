"""Signing a browser in and out: by the form, by JSON, by a one-time link, or by an invitation."""

import math
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import Field
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api.credentials import COOKIE, address_of, require_own_page, with_callers_address
from waypost.api.envelope import read_body, success
from waypost.api.origins import Origins
from waypost.contract import fields, limits
from waypost.contract.errors import Code, WaypostError, invalid, not_found
from waypost.contract.invitations.addresses import is_loopback
from waypost.contract.invitations.inviting import INVITATION_PAGE, Accept
from waypost.contract.parsing import decode_json, parse
from waypost.service import Admin, NewSignIn, Service, page_after_sign_in

LOGIN_PAGE = "/login"

Handler = Callable[[Request], Awaitable[Response]]


class SignIn(fields.Request):
    admin_secret: str = Field(repr=False)


class PersonsSignIn(fields.Request):
    name: fields.Label
    password: str = Field(repr=False)


class SignInRoutes:
    def __init__(self, service: Service, origins: Origins) -> None:
        self._sign_ins = service.sign_ins
        self._settings = service.settings
        self._origins = origins

    def by_path(self) -> dict[str, ASGIApp]:
        return {
            "/admin/session": self._route(POST=self._sign_in, GET=self._report, DELETE=self._sign_out),
            # HEAD is refused, because a chat app's link preview may send it and would use the link up.
            "/admin/sign-in": self._route(GET=self._follow_link),
            "/admin/invitation": self._route(POST=self._accept),
        }

    def _route(self, **by_method: Handler) -> ASGIApp:
        async def route(scope: Scope, receive: Receive, send: Send) -> None:
            if not (handler := by_method.get(scope["method"])):
                raise not_found("route")
            response = await handler(Request(scope, receive))
            response.headers["cache-control"] = "no-store"
            await response(scope, receive, send)

        return with_callers_address(route, self._settings)

    async def _sign_in(self, request: Request) -> Response:
        given, is_form = await _fields_of(request, "`admin_secret`, or `name` and `password`,")
        if is_form:
            return await self._by_form(request, given)
        if "name" in given:
            person = parse(PersonsSignIn, given)
            signed_in = await self._sign_ins.start(person.password, address_of(request.scope), person.name)
        else:
            signed_in = await self._sign_ins.start(parse(SignIn, given).admin_secret, address_of(request.scope))
        return self._with_cookie(_described(signed_in.admin), request, signed_in)

    async def _accept(self, request: Request) -> Response:
        given, is_form = await _fields_of(request, "`code`, `name` and `password`")
        if not is_form:
            signed_in = await self._sign_ins.start_by_invitation(parse(Accept, given), address_of(request.scope))
            return self._with_cookie(_described(signed_in.admin), request, signed_in)
        try:
            if given.pop("repeated", "") != given.get("password"):
                raise invalid("The passwords differ.").because("passwords_differ")
            accept, address = parse(Accept, given), address_of(request.scope)
            space_id = (await self._sign_ins.offer(accept.code, address)).space_id
            signed_in = await self._sign_ins.start_by_invitation(accept, address)
        except WaypostError as refusal:
            query = {name: given.get(name, "") for name in ("code", "name")} | {"error": refusal.reason or refusal.code}
            return RedirectResponse(f"{INVITATION_PAGE}?{urlencode(query)}", 303)
        page = f"/?space={space_id}" if len(signed_in.admin.standings) > 1 else "/"
        return self._with_cookie(RedirectResponse(page, 303), request, signed_in)

    async def _by_form(self, request: Request, form: dict[str, str]) -> Response:
        page = page_after_sign_in(form.get("next", ""))
        try:
            signed_in = await self._sign_ins.start(
                form.get("admin_secret", ""), address_of(request.scope), form.get("name", "")
            )
        except WaypostError as refusal:
            return _back_to_form(refusal.reason or refusal.code, page)
        return self._with_cookie(RedirectResponse(page, 303), request, signed_in)

    async def _follow_link(self, request: Request) -> Response:
        """Sign in by a one-time link.

        Coming from another site, the browser won't send the new SameSite=Strict cookie with the redirect. That is fine:
        the page is public, and its socket does send the cookie.
        """
        try:
            signed_in = await self._sign_ins.start_by_link(
                request.query_params.get("code", ""), address_of(request.scope)
            )
        except WaypostError as refusal:
            return _back_to_form("LINK_EXPIRED" if refusal.code is Code.UNAUTHENTICATED else refusal.code)
        return self._with_cookie(RedirectResponse("/", 303), request, signed_in)

    async def _report(self, request: Request) -> Response:
        return _described(await self._admin(request))

    async def _sign_out(self, request: Request) -> Response:
        admin = await self._admin(request)
        require_own_page(admin, request.method, dict(request.headers.raw))
        await self._sign_ins.end(admin)
        return self._with_cookie(_json({"authenticated": False}), request, None)

    async def _admin(self, request: Request) -> Admin:
        return await self._sign_ins.by_cookie(request.cookies.get(COOKIE, ""))

    def _with_cookie(self, response: Response, request: Request, signed_in: NewSignIn | None) -> Response:
        origin = urlsplit(self._origins.of(request.scope))
        response.set_cookie(
            COOKIE,
            signed_in.cookie if signed_in else "",
            max_age=math.ceil(self._settings.sign_in_hours * 3600) if signed_in else 0,
            secure=origin.scheme == "https" or not is_loopback(origin.hostname or ""),
            httponly=True,
            samesite="Strict",  # pyright: ignore[reportArgumentType]
        )
        return response


async def _fields_of(request: Request, wanted: str) -> tuple[dict[str, Any], bool]:
    """And whether a form sent them."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    body = await read_body(request.receive, dict(request.headers.raw), limits.MAX_FORM_BYTES)
    if media_type == "application/x-www-form-urlencoded":
        return dict(parse_qsl(body.decode(errors="replace"))), True
    if media_type != "application/json":
        raise invalid(f"Send {wanted} with `content-type: application/json`.")
    return decode_json(body), False


def _back_to_form(error: str, page: str = "/") -> Response:
    query = {"error": error} | ({} if page == "/" else {"next": page})
    return RedirectResponse(f"{LOGIN_PAGE}?{urlencode(query)}", 303)


def _described(admin: Admin) -> Response:
    return _json({"authenticated": True, "session_id": admin.sign_in_id, "expires_at": admin.expires_at})


def _json(data: dict[str, object]) -> Response:
    answer = success(data)
    response = Response(answer.body)
    response.raw_headers = answer.headers
    return response
