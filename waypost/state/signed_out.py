"""What a tab is told in place of any event when it has no live sign-in."""

import reflex as rx
from reflex.event import EventSpec

from waypost import reflex_internals
from waypost.contract.invitations.inviting import INVITATION_PAGE
from waypost.locales import LANGUAGES, catalogue, other_language, translate
from waypost.reflex_internals import BaseState, Delta, Event, StateUpdate, delta_of
from waypost.service import page_after_sign_in
from waypost.state.guard import current_service
from waypost.state.identity.password import Password
from waypost.state.people.invited import Invited, invitation_page
from waypost.state.preferences import Preferences
from waypost.state.presenter import address
from waypost.state.roles import needs

LOGIN_PAGE = "/login"


@needs("member")
class Login(rx.State):
    """No event runs for a visitor who is signed out, so the guard's refusal fills these in."""

    error: rx.Field[str] = rx.field("")
    news: rx.Field[str] = rx.field("")
    has_people: rx.Field[bool] = rx.field(False)
    next_address: rx.Field[str] = rx.field("")
    other_language_href: rx.Field[str] = rx.field("")

    @rx.event
    def go_on(self) -> EventSpec:
        """The guard lets this run only for someone who is signed in already."""
        return rx.redirect(page_after_sign_in(self.router.url.query_parameters.get("next", "")), replace=True)


async def turn_away(state: BaseState, event: Event) -> StateUpdate:
    """Wipe what the tab holds and send it to the sign-in page; once it is there, give it that page's text."""
    url, preferences = state.router.url, await state.get_state(Preferences)
    stored = reflex_internals.stored_in_browser(event, Preferences, "chosen_language")
    if stored in LANGUAGES:
        preferences.chosen_language = stored
    password = await state.get_state(Password)
    password.change = reflex_internals.stored_in_browser(event, Password, "change") or password.change
    path, query = url.path.rstrip("/"), dict(url.query_parameters)
    if path in (LOGIN_PAGE, INVITATION_PAGE):
        if query.get("language") in LANGUAGES:
            preferences.chosen_language = query["language"]
        language = preferences.language
        delta = delta_of(Preferences, language=language, chosen_language=preferences.chosen_language)
        if path == LOGIN_PAGE:
            delta |= await _login_page(language, query, password.change)
        else:
            delta |= delta_of(Invited, **await invitation_page(language, query, state.router.session.client_ip))
        update = StateUpdate(delta=delta)
    else:
        wanted = f"{url.path}?{url.query}" if url.query else url.path
        target = address(LOGIN_PAGE, {"next": None if wanted == "/" else wanted})
        update = StateUpdate(
            delta=reflex_internals.default_values(), events=Event.from_event_type(rx.redirect(target, replace=True))
        )
    reflex_internals.drop_unsent_changes(state)
    return update


async def _login_page(language: str, query: dict[str, str], password_change: str) -> Delta:
    error_key = f"login.error.{query.get('error')}"
    error = translate(language, error_key if error_key in catalogue() else "login.error.other")
    news_key = f"login.done.{password_change}"
    return {
        **delta_of(Password, change=""),
        **delta_of(
            Login,
            error=error if "error" in query else "",
            news=translate(language, news_key) if news_key in catalogue() else "",
            has_people=await current_service().sign_ins.has_people(),
            next_address=query.get("next", ""),
            other_language_href=address(LOGIN_PAGE, query | {"language": other_language(language)}),
        ),
    }
