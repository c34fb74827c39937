"""A message as it is shown when it is unfolded."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from waypost.contract.blobs import IMAGE_TYPES, Attachment
from waypost.contract.obligations import Obligation
from waypost.contract.owner.inspection import MessageDetail
from waypost.state.display import Action, Fact, Person
from waypost.state.mail.mail_rows import OPEN, UNREAD, addressees, notice_text
from waypost.state.mail.reply import own_obligation
from waypost.state.obligations.permission import ShownRequest, shown_request
from waypost.state.obligations.revising import revisions
from waypost.state.obligations.task_facts import BoundFile, Needed, bound_file, needed_tasks
from waypost.state.obligations.tracks import Track, track
from waypost.state.presenter import Presenter

# A larger picture loads only when it is asked for.
_THUMBNAIL_BYTES = 4 << 20
_TRACKS_UNFOLDED_AT_MOST = 3


@dataclass(frozen=True)
class Owed:
    """What the viewer owes the sender."""

    obligation_id: str = ""
    expect: str = ""
    text: str = ""
    due_at: str = ""
    is_overdue: bool = False


@dataclass(frozen=True)
class Acceptance:
    """A result that the viewer has yet to accept."""

    text: str
    actions: list[Action]


@dataclass(frozen=True)
class Shown:
    sender: Person = field(default_factory=Person)
    recipients: str = ""
    options: list[str] = field(default_factory=list)
    # What was chosen in answer to this message, or the note that came with this choice.
    choices: list[Fact] = field(default_factory=list)
    needed: list[Needed] = field(default_factory=list)
    is_blocked: bool = False
    forwarded_href: str = ""
    pictures: list[BoundFile] = field(default_factory=list)
    files: list[BoundFile] = field(default_factory=list)
    source_url: str = ""
    # For a notice: the message that it is about.
    about_href: str = ""
    is_erased: bool = False
    is_signed: bool = False
    owed: Owed = field(default_factory=Owed)
    permission: ShownRequest = field(default_factory=ShownRequest)
    acceptances: list[Acceptance] = field(default_factory=list)
    tracks: list[Track] = field(default_factory=list)
    are_tracks_unfolded: bool = False


def _web_address(url: str | None) -> str:
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return ""
    return parts.geturl() if parts.scheme in ("http", "https") and parts.netloc else ""


def _owed(say: Presenter, own: Obligation | None) -> Owed:
    if own is None or own.status not in OPEN:
        return Owed()
    text = say.t(f"owed.{own.expect}", who=say.handle(own.asker_id))
    return Owed(own.obligation_id, own.expect, text, own.due_at or "", own.status == "overdue")


def _choices(say: Presenter, message: MessageDetail) -> list[Fact]:
    def option(of: Obligation) -> str | None:
        return say.t(f"permission.{of.option}".lower()) if of.permission_input else of.option

    made = [
        Fact(say.t("reader.chose", who=say.handle(each.recipient_id), option=option(each)), each.note or "")
        for each in message.obligations
        if each.option
    ]
    own = own_obligation(say, message)
    if own and own.answered_by:
        made = [Fact(say.t("reader.answered_first", who=f"@{own.answered_by}"), ""), *made]
    return [*made, Fact(say.t("reader.note"), message.note)] if message.note else made


def _acceptances(say: Presenter, message: MessageDetail, task: MessageDetail) -> list[Acceptance]:
    """They are offered on the task, and on the message that brought the result."""
    return [
        Acceptance(say.t("owed.acceptance", who=say.handle(each.recipient_id)), revisions(say, each))
        for each in task.obligations
        if each.status == "submitted"
        and each.asker_id == say.viewer_id
        and message.message_id in (each.message_id, each.closed_by_message_id)
    ]


def _has_thumbnail(file: Attachment) -> bool:
    return file.content_type in IMAGE_TYPES and file.size_bytes <= _THUMBNAIL_BYTES


def shown(say: Presenter, message: MessageDetail, task: MessageDetail, *, own_track: bool) -> Shown:
    """`task` is the one whose result this message brought, or else the message itself."""
    own, permission = own_obligation(say, message), shown_request(say, message)
    is_notice = notice_text(say, message.producer_id, message.metadata, "subject")
    about = message.metadata.get("message_id") if is_notice else None
    return Shown(
        sender=say.person(message.producer_id),
        recipients=say.t("mail.to", who=say.handles(addressees(message), at_most=8)),
        options=message.body.options or [],
        choices=_choices(say, message),
        needed=needed_tasks(say, message.needed),
        is_blocked=any(each.status == "blocked" for each in message.obligations),
        forwarded_href=say.message_link(message.forward_id) if message.forward_id else "",
        pictures=[bound_file(say, file) for file in message.attachments if _has_thumbnail(file)],
        files=[bound_file(say, file) for file in message.attachments if not _has_thumbnail(file)],
        source_url=_web_address(message.source and message.source.url),
        about_href=say.message_link(about) if about else "",
        is_erased=message.erased_at is not None,
        is_signed=own is not None and own.state not in UNREAD,
        # A permission request has Deny, so it needs no banner to decline it.
        owed=Owed() if permission.fields else _owed(say, own),
        permission=permission,
        acceptances=_acceptances(say, message, task),
        tracks=[track(say, each) for each in message.obligations if own_track or each is not own],
        # In mail to the viewer, the other recipients' steps would push the rest of the conversation off the screen.
        are_tracks_unfolded=(own_track or own is None) and len(message.obligations) <= _TRACKS_UNFOLDED_AT_MOST,
    )
