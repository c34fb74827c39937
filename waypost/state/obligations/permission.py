"""A host's permission request, as the owner is shown it."""

from dataclasses import dataclass, field

from waypost.contract import permission_text
from waypost.contract.owner.inspection import MessageDetail
from waypost.state.presenter import Presenter

# Past this many in one text, the rest are still there to read, but not coloured.
_MOST_COLOURED_MARKS = 200


@dataclass(frozen=True)
class Piece:
    text: str
    is_mark: bool


@dataclass(frozen=True)
class InputField:
    name: str
    pieces: list[Piece]


@dataclass(frozen=True)
class ShownRequest:
    # Empty for any other message.
    fields: list[InputField] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_open: bool = False
    is_withdrawn: bool = False


def _field(name: str, value: str) -> InputField:
    parts = permission_text.MARK.split(value, _MOST_COLOURED_MARKS)
    return InputField(name, [Piece(part, is_mark=bool(place % 2)) for place, part in enumerate(parts) if part])


def shown_request(say: Presenter, message: MessageDetail) -> ShownRequest:
    asked = next((each for each in message.obligations if each.permission_input), None)
    if asked is None or (call := permission_text.read(message.body.text)) is None:
        return ShownRequest()
    flaws = permission_text.flaws(asked.permission_input or "", message.body.text)
    return ShownRequest(
        fields=[
            _field(say.t("permission.tool"), call.tool),
            _field(say.t("permission.folder"), call.folder),
            *(_field(name, value) for name, value in call.input.items()),
        ],
        warnings=[say.t(f"permission.{flaw}") for flaw in flaws],
        is_open=asked.status == "open",
        is_withdrawn=asked.status == "cancelled",
    )
