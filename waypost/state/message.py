"""One message with all that is recorded about it."""

import reflex as rx

from waypost.contract import limits
from waypost.contract.operations import owner
from waypost.contract.owner.inspection import ReaderName, ReceiptRow
from waypost.state.actions import Form, submission
from waypost.state.display import Fact, Link, Option, Person
from waypost.state.frame import DialogState
from waypost.state.identity.readers import reader_name
from waypost.state.mail.reader import Reader
from waypost.state.owner_views import records
from waypost.state.page import PageState
from waypost.state.presenter import Presenter, as_json
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, Table, person_cell, time_cell


def _receipt_row(say: Presenter, receipt: ReceiptRow, reader: ReaderName) -> Row:
    cells = [
        person_cell(say.person(receipt.actor_id)),
        Cell(reader_name(say, reader)),
        time_cell(receipt.received_at, "—", say.t(f"path.{receipt.path}") if receipt.path else ""),
        *(time_cell(at, "—") for at in (receipt.read_at, receipt.processed_at, receipt.audited_at)),
    ]
    return Row(receipt.receipt_id, cells)


class MessagePage(PageState):
    members: rx.Field[list[Person]] = rx.field(default_factory=list)
    thread_links: rx.Field[list[Link]] = rx.field(default_factory=list)
    receipts: rx.Field[Table] = rx.field(default_factory=Table)
    wakes: rx.Field[Table] = rx.field(default_factory=Table)
    ids: rx.Field[list[Fact]] = rx.field(default_factory=list)
    source: rx.Field[str] = rx.field("")
    metadata: rx.Field[str] = rx.field("")
    # A notice is shown translated; this is the text that was stored.
    original: rx.Field[str] = rx.field("")

    async def _fetch(self) -> None:
        reader = await self.get_state(Reader)
        message = await reader._open(self._path_id, self._presenter().message_link, own_track=True)
        say = self._presenter(message.actors)
        self.members = [say.person(member) for member in message.member_ids]
        self.thread_links = [
            Link(say.t(f"nav.{name}"), say.link(f"/management/{name}", thread=message.thread_id))
            for name in ("messages", "activity", "obligations", "receipts")
        ]
        self.receipts = Table(
            [say.t(f"column.{name}") for name in ("signer", "consumer", "received", "read", "processed", "audited")],
            [_receipt_row(say, receipt, message.readers[receipt.consumer_id]) for receipt in message.receipts],
            say.t("message.no_receipts"),
        )
        self.wakes = Table(
            records.WAKES.headings(say),
            [records.WAKES.row(say, wake) for wake in message.wakes],
            say.t("records.wakes.empty"),
        )
        ids = {
            "message_id": message.message_id,
            "thread_id": message.thread_id,
            "in_reply_to": message.in_reply_to,
            "producer_id": message.producer_id,
            "recipient_ids": ", ".join(message.recipient_ids),
            "obligation_ids": ", ".join(obligation.obligation_id for obligation in message.obligations),
            "consumer_ids": ", ".join(message.readers),
            "attachment_ids": ", ".join(message.attachment_ids),
            "space_id": message.space_id,
            "committed_at": message.committed_at,
        }
        self.ids = [Fact(name, value) for name, value in ids.items() if value]
        self.source = as_json(message.source and message.source.model_dump(), at_most=limits.MAX_JSON_BYTES)
        self.metadata = as_json(message.metadata, at_most=limits.MAX_JSON_BYTES)
        is_as_stored = reader.bodies[message.message_id].text == message.body.text
        self.original = "" if is_as_stored else f"{message.subject}\n\n{message.body.text}"


@needs("owner")
class AddMember(DialogState):
    """Its `dialog_subject` is the thread's id, and that of a message in it."""

    candidates: rx.Field[list[Option]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        members = (await self._call(owner.INSPECT_MESSAGE, message_id=self.dialog_subject[1])).member_ids
        self.candidates = await self._actor_options(leave_out=[*members, self._viewer_id])

    @submission
    async def add(self, form: Form) -> None:
        await self._call(
            owner.ADD_THREAD_MEMBER,
            request_id=form.request_id,
            thread_id=form["thread_id"],
            actor_id=form["actor_id"],
            include_history=bool(form["include_history"]),
        )
        await self._finish("member.added")
