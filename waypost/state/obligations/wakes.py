"""Why a wake failed, in the viewer's language."""

import re
from functools import cache

from waypost.locales import catalogue
from waypost.state.presenter import Presenter


@cache
def _known_details() -> dict[str, re.Pattern[str]]:
    """The English of each `wake_detail` entry, as a pattern in which a `{fact}` matches anything."""
    return {
        key: re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+)", re.escape(texts["en"])))
        for key, texts in catalogue().items()
        if key.startswith("wake_detail.")
    }


def detail_text(say: Presenter, detail: str) -> str:
    """A listener reports in English. Waypost's own sentences are translated, and any other is shown as it came."""
    for key, pattern in _known_details().items():
        if found := pattern.fullmatch(detail):
            return say.t(key, **found.groupdict())
    return detail
