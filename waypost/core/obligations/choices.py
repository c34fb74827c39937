"""A choice: a question that only one of its options answers."""

from waypost.contract import mail
from waypost.contract.errors import invalid
from waypost.core.obligations import finding
from waypost.core.runtime.canonical import from_json
from waypost.store.tables.mail import Message, Obligation


def check_options(options: list[str] | None) -> None:
    texts = [option.strip() for option in options or []]
    if not texts or not all(texts) or len(set(texts)) < len(texts):
        raise invalid("A choice needs `body.options`, none of them blank and no two the same.").because("bad_options")


def option_in(text: str, question: Message) -> str | None:
    """The option that a text is, but for the space around it."""
    return next((option for option in from_json(question.options) or [] if option.strip() == text.strip()), None)


def is_made(request: mail.Send, question: Message | None, own: Obligation | None) -> bool:
    """Whether a send chooses. A second choice is refused, so that nobody acts on one that came too late."""
    # A forwarded message becomes part of the text, which is then no option.
    text = request.body.text if request.body and not request.forward_id else ""
    is_choice = bool(question and own and own.expect == "choice" and option_in(text, question))
    if is_choice and own and own.status != "open":
        raise finding.closed(own)
    if request.note and not is_choice:
        raise invalid("`note` goes only with a choice: a reply whose text is one of its options. Put it in `body`.")
    return is_choice
