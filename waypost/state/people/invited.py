"""The page that a person's invitation leads to. She may be signed in already, or not."""

import reflex as rx

from waypost.contract.errors import Code, WaypostError
from waypost.contract.invitations.inviting import INVITATION_PAGE
from waypost.locales import LANGUAGES, catalogue, other_language, translate
from waypost.state.guard import current_service
from waypost.state.preferences import Preferences
from waypost.state.presenter import address
from waypost.state.roles import needs

_WORDED = ("name_taken", "in_space_already", "passwords_differ")
_NO_OFFER = {Code.UNAUTHENTICATED: "invited.ended", Code.RATE_LIMITED: "invited.error.RATE_LIMITED"}


@needs("member")
class Invited(rx.State):
    # Empty unless the invitation is open.
    code: rx.Field[str] = rx.field("")
    name: rx.Field[str] = rx.field("")
    is_reset: rx.Field[bool] = rx.field(False)
    offer: rx.Field[str] = rx.field("")
    error: rx.Field[str] = rx.field("")
    other_language_href: rx.Field[str] = rx.field("")

    @rx.event
    async def load(self) -> None:
        """For a visitor who is signed out no event runs, and the guard's refusal fills in the same."""
        preferences, query = await self.get_state(Preferences), dict(self.router.url.query_parameters)
        if query.get("language") in LANGUAGES:
            preferences.chosen_language = query["language"]
        for name, value in (await invitation_page(preferences.language, query, self.router.session.client_ip)).items():
            setattr(self, name, value)


async def invitation_page(language: str, query: dict[str, str], visitor_ip: str) -> dict[str, str | bool]:
    other_language_href = address(INVITATION_PAGE, query | {"language": other_language(language)})
    try:
        offer = await current_service().sign_ins.offer(query.get("code", ""), visitor_ip, to_show=True)
    except WaypostError as refusal:
        if refusal.code not in _NO_OFFER:
            raise
        ended = translate(language, _NO_OFFER[refusal.code])
        return {"code": "", "offer": "", "error": ended, "other_language_href": other_language_href}
    is_reset = offer.role is None
    return {
        "code": query["code"],
        "name": offer.name if is_reset else query.get("name", offer.name),
        "is_reset": is_reset,
        "offer": translate(language, f"invited.as_{offer.role or 'reset'}", space=offer.space_name),
        "error": _error(language, query["error"]) if "error" in query else "",
        "other_language_href": other_language_href,
    }


def _error(language: str, cause: str) -> str:
    key = f"refusal.{cause}" if cause in _WORDED else f"invited.error.{cause}"
    return translate(language, key if key in catalogue() else "invited.error.other")
