"""`send` and `reply`, both through the outbox."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from waypost.cli import errors
from waypost.cli.errors import UsageError
from waypost.cli.inputs import on_terminal, read_text, seconds
from waypost.cli.options import JsonOption, ProfileOption, command_as
from waypost.cli.output import count, progress_bar, say, show_json, warn
from waypost.client.outbox import Outbox, Queued
from waypost.client.profiles import load_profile
from waypost.contract.mail import Kind, Sent
from waypost.contract.obligations import Expect
from waypost.contract.parsing import decode_json

Subject = Annotated[str | None, Parameter(alias="-s")]


@Parameter(name="*")
@dataclass(kw_only=True)
class Draft:
    """What `send` and `reply` share.

    Args:
        message: The text. Without it or --body-file, it is read from standard input.
        body_file: A UTF-8 file that holds the text.
        attach: Files to send along, byte for byte.
        kind: What sort of message it is. A question expects a reply, and a task a result.
        expect: What closes the recipient's obligation, where the kind doesn't say it.
        due: Be told if that hasn't happened in this time, such as 30m, 2h or 1d.
        option: An answer that the recipient can pick. Repeat it for more.
        metadata: A JSON object to store with the message.
        request_id: Your own retry key. The same key never stores a second message.
    """

    message: Annotated[str | None, Parameter(alias="-m")] = None
    body_file: Path | None = None
    attach: Annotated[list[Path], Parameter(consume_multiple=True, show_default=False)] = field(default_factory=list)
    kind: Kind = "info"
    expect: Expect | None = None
    due: str | None = None
    option: list[str] | None = None
    metadata: str | None = None
    request_id: str | None = None

    def fields(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "expect": self.expect,
            "due_in_seconds": seconds(self.due),
            "metadata": decode_json(self.metadata.encode(errors="replace"), "--metadata") if self.metadata else None,
            "request_id": self.request_id,
            "body": {"text": self._text(), "options": self.option},
        }

    def _text(self) -> str:
        if self.message is not None:
            if self.body_file:
                raise UsageError("Give the text with -m or with --body-file, not both.")
            return self.message
        text = read_text(self.body_file) if self.body_file or not on_terminal() else ""
        if not text and not self.attach:
            raise UsageError("There is no text. Give it with -m, --body-file or standard input; -m '' sends none.")
        return text


def send(
    *to: str,
    subject: Annotated[str, Parameter(alias="-s")],
    draft: Draft | None = None,
    thread: str | None = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """Store a message for its recipients. If the server can't be reached, it waits in the outbox.

    Args:
        to: Handles or actor ids; with none, your default recipient, who is usually the owner.
        subject: One line that says what it is about.
        thread: A thread of yours to post it in.
    """
    return _post(profile, draft or Draft(), json, recipient_ids=list(to) or None, subject=subject, thread_id=thread)


def reply(
    message_id: str,
    /,
    *,
    subject: Subject = None,
    draft: Draft | None = None,
    ack: Literal["read", "processed"] | None = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """Answer a message's sender, in its thread.

    Args:
        message_id: The message that you answer.
        subject: A subject of its own.
        ack: Also sign this receipt for that message. A reply alone signs nothing.
    """
    return _post(profile, draft or Draft(), json, in_reply_to=message_id, subject=subject, ack=ack)


def _post(profile_name: str | None, draft: Draft, json: bool, **fields: Any) -> int:
    profile = load_profile(profile_name)
    outbox = Outbox(profile, progress_bar)
    try:
        with profile.client() as client:
            tell = show_json if json else partial(_tell, profile_name)
            outbox.send(client, draft.attach, tell, **draft.fields(), **fields)
    except Queued as queued:
        if json:
            show_json({"queued": True, "entry": queued.entry.number, "request_id": queued.entry.fields["request_id"]})
        warn(f"{queued}\nThe message is queued here, not in the mailbox yet.")
        warn("`waypost outbox flush`, `waypost listen` or your next `send` delivers it, once.")
        return errors.TRY_AGAIN
    except KeyboardInterrupt:
        if outbox.has_waiting():
            warn("Interrupted, with mail still queued here. `waypost outbox` shows it, and can drop it.")
        raise
    finally:
        if set_aside := outbox.count_set_aside():
            warn(f"The server refused {count(set_aside, 'earlier message')} from the outbox. See `waypost outbox`.")
        elif outbox.unclaimed():
            warn("Mail that was queued under another token waits on this machine. See `waypost outbox`.")
    return errors.DONE


def _tell(profile: str | None, sent: Sent) -> None:
    if sent.duplicate:
        return say(f"{sent.message_id}\nThe outbox had already delivered this. Run it again to send a second one.")
    # The full note's advice on waiting is worded for MCP and HTTP.
    say(f"{sent.message_id}\n{sent.brief_note or sent.honest_note}")
    if sent.brief_note:
        wait = command_as(profile, "mail", "--thread", sent.thread_id, "--after", sent.message_id, "--wait", "300")
        say(f"To wait for the answer: {wait}")
