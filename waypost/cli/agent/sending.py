"""`send` and `reply`, both through the outbox."""

import shlex
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from waypost.cli import errors
from waypost.cli.errors import UsageError
from waypost.cli.inputs import given_text, json_object, on_terminal, read_text, seconds
from waypost.cli.options import JsonOption, Parameter, ProfileOption, command_as
from waypost.cli.output import count, local_time, one_line, progress_bar, say, show_json, warn
from waypost.client.connection import new_request_id
from waypost.client.errors import LocalError, NotReached
from waypost.client.outbox import Outbox, Queued, send_directly
from waypost.client.profiles import Profile, config_dir, load_profile
from waypost.client.waiting import is_passing
from waypost.contract.errors import WaypostError
from waypost.contract.light.choices import OUTSIDE_PREFIX, Expect, Kind

if TYPE_CHECKING:
    from waypost.contract.mail import Sent

Subject = Annotated[str | None, Parameter(alias="-s")]


@dataclass(kw_only=True)
class Draft:
    """What `send` and `reply` share.

    Args:
        message: The text. Without it, --body-file or --forward, it is read from standard input.
        body_file: A file that holds the text.
        attach: Files to send along, byte for byte.
        kind: What sort of message it is. A question expects a reply, and a task a result.
        expect: What closes the recipient's obligation, where the kind doesn't say it. Only an --option closes a choice.
        due: Be told if that hasn't happened in this time, such as 30m, 2h or 1d.
        option: An answer that the recipient can pick. Repeat it for more.
        metadata: A JSON object to store with the message.
        invite: Someone to bring into the thread, who sees no earlier mail. Repeat it for more.
        forward: A message to pass on below your text, with its files.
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
    invite: list[str] | None = None
    forward: str | None = None
    request_id: str | None = None

    def fields(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "expect": self.expect,
            "due_in_seconds": seconds(self.due),
            "metadata": json_object(self.metadata, "--metadata") if self.metadata else None,
            "invite": self.invite,
            "forward_id": self.forward,
            "request_id": self.request_id,
            "body": {"text": self._text(), "options": self.option},
        }

    def _text(self) -> str:
        text = given_text(self.message, self.body_file)
        if text is None:
            text = "" if self.forward or on_terminal() else read_text(None)
        if not (text or self.attach or self.forward) and self.message is None:
            raise UsageError("There is no text. Give it with -m, --body-file or standard input; -m '' sends none.")
        return text


@dataclass(kw_only=True)
class Terms:
    """What only a task takes.

    Args:
        assign: Whether one recipient claims the task, or each owes it; else any for a group, and each for others.
        after: A task that must be done before this one starts. Repeat it for more.
        needs_acceptance: The task is done only once its result is accepted.
    """

    assign: Literal["any", "each"] | None = None
    after: list[str] | None = None
    needs_acceptance: bool = False

    def fields(self) -> dict[str, Any]:
        # What is not asked for is left out, so that the same send still matches an entry in an older outbox.
        return {"assign": self.assign, "after": self.after, "needs_acceptance": self.needs_acceptance or None}


# Their fields are options of the command itself.
DraftOptions = Annotated[Draft | None, Parameter(name="*")]
TermsOptions = Annotated[Terms | None, Parameter(name="*")]


def send(
    *to: str,
    subject: Subject = None,
    draft: DraftOptions = None,
    terms: TermsOptions = None,
    thread: str | None = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """Store a message for its recipients. If the server can't be reached, it waits in the outbox.

    Args:
        to: Handles, groups or actor ids; with none, your default recipient, who is usually the owner.
        subject: One line that says what it is about. Only a forward may go without.
        thread: A thread of yours to post it in.
    """
    draft, terms = draft or Draft(), terms or Terms()
    if subject is None and not draft.forward:
        raise UsageError("There is no subject. Give one with --subject or -s.")
    fields = {"recipient_ids": list(to) or None, "subject": subject, "thread_id": thread}
    return _post(profile, draft, json, **fields, **terms.fields())


def reply(
    message_id: str,
    /,
    *,
    subject: Subject = None,
    draft: DraftOptions = None,
    to_all: Annotated[bool, Parameter(name="--all")] = False,
    note: str | None = None,
    ack: Literal["read", "processed"] | None = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """Answer a message's sender, in its thread. That signs `read`, if it was sent to you.

    Args:
        message_id: The message that you answer.
        subject: A subject of its own.
        to_all: Write to everyone in the thread whom you may write to.
        note: A word to go with a choice, whose text must be the option alone.
        ack: Sign this receipt for that message.
    """
    fields = {"in_reply_to": message_id, "subject": subject, "reply_all": to_all or None, "note": note, "ack": ack}
    return _post(profile, draft or Draft(), json, **fields)


def _post(profile_name: str | None, draft: Draft, json: bool, **fields: Any) -> int:
    profile, listing = load_profile(profile_name), command_as(profile_name, "outbox")
    try:
        outbox = Outbox(profile, progress_bar)
        outbox.require_writable()
    except OSError:
        return _post_directly(profile, profile_name, draft, json, fields)
    try:
        with profile.light_client() as client:
            tell = show_json if json else partial(_tell, profile_name)
            outbox.send(client, draft.attach, tell, **draft.fields(), **fields)
    except Queued as queued:
        if json:
            show_json({"queued": True, "entry": queued.entry.number, "request_id": queued.entry.fields["request_id"]})
        warn(f"{queued}\nThe message is queued here, not in the mailbox yet.")
        flush = command_as(profile_name, "outbox", "flush")
        warn(f"`{flush}`, `waypost listen` or your next `send` delivers it, once.")
        return errors.TRY_AGAIN
    except (KeyboardInterrupt, LocalError) as fault:
        if outbox.has_waiting():
            ending = "Interrupted" if isinstance(fault, KeyboardInterrupt) else "Stopped"
            warn(f"{ending}, with mail still queued here. `{listing}` shows it, and can drop it.")
        raise
    finally:
        if set_aside := outbox.count_set_aside():
            warn(f"The server refused {count(set_aside, 'earlier message')} from the outbox. See `{listing}`.")
        elif outbox.unclaimed():
            warn(f"Mail that was queued under another token waits on this machine. See `{listing}`.")
    return errors.DONE


def _post_directly(profile: Profile, name: str | None, draft: Draft, json: bool, fields: dict[str, Any]) -> int:
    """For a sandbox whose home is read-only."""
    request_id = draft.request_id or new_request_id()
    try:
        with profile.light_client() as client:
            fields |= draft.fields() | {"request_id": request_id}
            sent = send_directly(client, draft.attach, progress_bar, **fields)
    except (NotReached, WaypostError) as fault:
        if not is_passing(fault):
            raise
        if json:
            show_json({"queued": False, "request_id": request_id})
        warn(f"{fault}\nThe message is not confirmed, and not queued: the outbox in {config_dir()} can't be written.")
        warn(f"Run this again with `--request-id {shlex.quote(request_id)}`, which stores it once.")
        return errors.TRY_AGAIN
    show_json(sent) if json else _tell(name, sent)
    warn("The outbox can't be written here, so this went directly, ahead of any mail that waits there.")
    return errors.DONE


def _tell(profile: str | None, sent: "Sent") -> None:
    if sent.duplicate:
        return say(f"{sent.message_id}\nThe outbox had already delivered this. Run it again to send a second one.")
    say_stored(sent)
    if sent.brief_note:
        say(f"To wait for the answer: {command_as(profile, 'ask', '--resume', sent.message_id, '--wait', '5m')}")


def say_stored(sent: "Sent") -> None:
    # The full note's advice on waiting is worded for MCP and HTTP.
    say(f"{sent.message_id}\n{one_line(sent.brief_note or sent.honest_note)}")
    last_reads = [owed.last_read_at for owed in sent.obligations if owed.last_read_at]
    # What a recipient reads on its own server is not known here.
    crosses = any(owed.recipient_id.startswith(OUTSIDE_PREFIX) for owed in sent.obligations)
    mail = "mail from this server" if crosses else "mail"
    if not last_reads:
        say(f"No recipient has ever signed for reading any {mail}.")
    elif silent := len(sent.obligations) - len(last_reads):
        say(f"{silent} of its {len(sent.obligations)} recipients never signed for reading any {mail}.")
    else:
        who = "Its recipient" if len(last_reads) == 1 else "The quietest recipient"
        say(f"{who} last read {mail} at {local_time(min(last_reads))}.")
