"""What a browser remembers about its viewer."""

import reflex as rx

from waypost.locales import LANGUAGES
from waypost.state.roles import needs


@needs("member")
class Preferences(rx.State):
    chosen_language: rx.Field[str] = rx.field(rx.LocalStorage("", name="waypost.language"))
    body_format: rx.Field[str] = rx.field(rx.LocalStorage("plain", name="waypost.body_format"))

    @rx.var
    def language(self) -> str:
        wanted = [self.chosen_language, *self.router.headers.accept_language.lower().split(",")]
        return next((code for tag in wanted if (code := tag.strip()[:2]) in LANGUAGES), LANGUAGES[0])
