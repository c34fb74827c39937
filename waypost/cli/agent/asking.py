"""`ask`. It keeps out of the outbox, where a question could be delivered long after its asker has gone."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waypost.cli import errors
from waypost.cli.errors import UsageError
from waypost.cli.inputs import given_text, seconds, wait_seconds
from waypost.cli.options import JsonOption, ProfileOption, command_as
from waypost.cli.output import one_line, say, show_json, warn, warn_of_outage
from waypost.client.errors import NotReached
from waypost.client.profiles import load_profile
from waypost.client.waiting import is_passing
from waypost.contract.errors import WaypostError
from waypost.contract.mail import Sent
from waypost.contract.obligations import Answer


def ask(
    *to: str,
    subject: Annotated[str | None, Parameter(alias="-s")] = None,
    message: Annotated[str | None, Parameter(alias="-m")] = None,
    body_file: Path | None = None,
    option: list[str] | None = None,
    wait: str = "1h",
    due: str | None = None,
    thread: str | None = None,
    request_id: str | None = None,
    resume: str | None = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """Ask, wait for the answer, and print it. Exits 0 for the first option, 3 for another, and 4 for no answer.

    Args:
        to: Handles or groups; with none, your default recipient, who is usually the owner. The first answer counts.
        subject: The question, in one line.
        message: More text.
        body_file: A file that holds more text, or - for standard input.
        option: One possible answer. Repeat it for more. With none, any answer exits 0.
        wait: How long to wait, such as 90s or 2d. It waits through outages and restarts.
        due: Count it as overdue if it has no answer in this time.
        thread: A thread of yours to ask in.
        request_id: Your own retry key. Run again with the same key, it gets the first run's question and answer.
        resume: Ask nothing new, and wait for the answer to this earlier question or task of yours.
    """
    if resume and any((to, subject, message, body_file, option, due, thread, request_id)):
        raise UsageError("--resume waits for what was asked before, so it takes only --wait.")
    if not (resume or subject):
        raise UsageError("Give the question with -s, or an earlier one's id with --resume.")
    patience, message_id, answer = wait_seconds(wait), resume, None

    def note_stored(sent: Sent) -> None:
        nonlocal message_id
        message_id = sent.message_id
        warn(f"Asked as {message_id}.")
        if not option:
            warn("Any answer exits 0, even a no. For an approval, give --option Approve --option Reject.")

    with load_profile(profile).client() as client:
        try:
            if resume:
                answer = client.wait_for_answer(resume, wait_seconds=patience, on_outage=warn_of_outage)
            else:
                answer = client.ask(
                    list(to) or None,
                    subject=subject or "",
                    body=given_text(message, body_file) or "",
                    options=option,
                    wait_seconds=patience,
                    request_id=request_id,
                    on_stored=note_stored,
                    on_outage=warn_of_outage,
                    due_in_seconds=seconds(due),
                    thread_id=thread,
                )
        except (NotReached, WaypostError) as fault:
            if not is_passing(fault):
                raise
        except KeyboardInterrupt:
            _warn_unanswered(profile, message_id, wait)
            raise
    if json:
        show_json({"message_id": message_id, "answer": answer})
    if answer is None:
        _warn_unanswered(profile, message_id, wait)
        return errors.NOTHING_CAME
    if not json:
        _show(answer, profile)
    if answer.status == "cancelled":
        return errors.NOTHING_CAME
    is_free_answer = answer.is_first_option is None and answer.status in ("closed", "submitted")
    return errors.DONE if answer.is_yes or is_free_answer else errors.ANSWERED_NO


def _warn_unanswered(profile: str | None, message_id: str | None, wait: str) -> None:
    if message_id is None:
        return warn("No answer, and the mailbox never confirmed that it has the question. Nothing is queued here.")
    warn("No answer has reached you. The question was not withdrawn.")
    warn(f"To go on waiting: {command_as(profile, 'ask', '--resume', message_id, '--wait', wait)}")
    warn(f"To withdraw it: {command_as(profile, 'cancel', message_id)}")


def _show(answer: Answer, profile: str | None) -> None:
    """Standard output gets the answer and nothing else, so that a script can capture it."""
    if answer.status not in ("closed", "submitted"):
        endings = {"cancelled": "It was cancelled.", "declined": f"{answer.sender} declined it."}
        ending = endings.get(answer.status, f"It ended as `{answer.status}` with {answer.sender}.")
        return warn(one_line(f"{ending} {answer.text or ''}"))
    warn(one_line(f"{answer.sender} answered" + (f", with the note: {answer.note}" if answer.note else ".")))
    if answer.result:
        warn(f"To save the result: {command_as(profile, 'download', answer.result.blob_id)}")
    if (text := answer.option or answer.text) is not None:
        say(text)
    else:
        warn("Your token can't read the answer's text. It can see which --option was chosen, so give some.")
