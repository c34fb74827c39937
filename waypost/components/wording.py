"""Fixed text, and times in the viewer's zone."""

from typing import Any

import reflex as rx
from reflex.event import passthrough_event_spec

from waypost.locales import translate
from waypost.state.preferences import Preferences

Text = str | rx.Var[str]


def t(key: str, /, **facts: Any) -> rx.Var[str]:
    """The catalogue's text in the viewer's language. An unknown key fails the build."""
    return rx.cond(Preferences.language == "zh", translate("zh", key, **facts), translate("en", key, **facts))


def language_tag() -> rx.Var[str]:
    return rx.cond(Preferences.language == "zh", "zh-CN", "en")


class Moment(rx.Component):
    """`rx.moment` with only the locale that we need, and drawn together with its row, not a frame later."""

    library = "react-moment@2.0.2"
    lib_dependencies = ["moment@2.31.0"]
    tag = "Moment"
    is_default = True

    date: rx.Var[str]
    locale: rx.Var[str]
    format: rx.Var[str]
    calendar: rx.Var[dict[str, str]]
    interval: rx.Var[int]
    from_now: rx.Var[bool]
    with_title: rx.Var[bool]
    title_format: rx.Var[str]
    on_change: rx.EventHandler[passthrough_event_spec(str)]  # pyright: ignore[reportInvalidTypeForm]

    def add_imports(self) -> dict[str, Any]:
        return {"": "moment/locale/zh-cn"}


def _time(moment: Text, **props: Any) -> rx.Component:
    exact = "YYYY-MM-DD HH:mm:ss.SSS Z"
    return Moment.create(
        date=moment, locale=language_tag().to(str).lower(), with_title=True, title_format=exact, **props
    )


def when(moment: Text, *, brief: bool = False) -> rx.Component:
    style = "time.brief" if brief else "time.full"
    formats = {name: t(f"{style}.{name}") for name in ("sameDay", "lastDay", "lastWeek", "sameElse")}
    return _time(moment, calendar=formats | {"nextDay": formats["sameElse"], "nextWeek": formats["sameElse"]})


def ago(moment: Text) -> rx.Component:
    return _time(moment, from_now=True)
