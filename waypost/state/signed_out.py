"""What a tab is told in place of any event when it has no live sign-in."""

from functools import cache
from typing import Any

import reflex as rx
from reflex.compiler.utils import compile_state
from reflex.state import BaseState, StateUpdate
from reflex_base.constants.state import FIELD_MARKER
from reflex_base.event import Event

from waypost.locales import LANGUAGES, catalogue, translate
from waypost.state.preferences import Preferences
from waypost.state.presenter import address

LOGIN_PAGE = "/login"


class Login(rx.State):
    """No event runs on the sign-in page, so the guard's refusal fills these in."""

    error: rx.Field[str] = rx.field("")
    next_address: rx.Field[str] = rx.field("")
    other_language_href: rx.Field[str] = rx.field("")


@cache
def _defaults() -> dict[str, dict[str, Any]]:
    return compile_state(rx.State)


async def turn_away(state: BaseState, event: Event) -> StateUpdate:
    """Wipe what the tab holds and send it to the sign-in page; once it is there, give it that page's text."""
    url, preferences = state.router.url, await state.get_state(Preferences)
    stored = (event.payload.get("vars") or {}).get(f"{Preferences.get_full_name()}.chosen_language{FIELD_MARKER}")
    if stored in LANGUAGES:
        preferences.chosen_language = stored
    if url.path.rstrip("/") == LOGIN_PAGE:
        update = StateUpdate(delta=_login_page(preferences, dict(url.query_parameters)))
    else:
        wanted = f"{url.path}?{url.query}" if url.query else url.path
        target = address(LOGIN_PAGE, {"next": None if wanted == "/" else wanted})
        update = StateUpdate(delta=_defaults(), events=Event.from_event_type(rx.redirect(target, replace=True)))
    state._clean()
    return update


def _login_page(preferences: Preferences, query: dict[str, str]) -> dict[str, dict[str, Any]]:
    if query.get("language") in LANGUAGES:
        preferences.chosen_language = query["language"]
    language, error_key = preferences.language, f"login.error.{query.get('error')}"
    error = translate(language, error_key if error_key in catalogue() else "login.error.other")
    return {
        **_delta(Preferences, language=language, chosen_language=preferences.chosen_language),
        **_delta(
            Login,
            error=error if "error" in query else "",
            next_address=query.get("next", ""),
            other_language_href=address(LOGIN_PAGE, query | {"language": "en" if language == "zh" else "zh"}),
        ),
    }


def _delta(state: type[BaseState], **values: str) -> dict[str, dict[str, Any]]:
    return {state.get_full_name(): {name + FIELD_MARKER: value for name, value in values.items()}}
