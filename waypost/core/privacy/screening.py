"""Applying the policy to a write. The matching is staged, so no pattern ever holds up the writer."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from sqlmodel import SQLModel

from waypost.contract import mail
from waypost.contract.errors import Code, WaypostError
from waypost.contract.owner.privacy import Hit, Policy
from waypost.core.files import blobs
from waypost.core.files.blobs import NewFile
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages
from waypost.core.mail.addressing import Addressee
from waypost.core.memory import collections
from waypost.core.memory.changes import Changes, Upsert
from waypost.core.privacy import columns, file_text
from waypost.core.privacy import policy as policies
from waypost.core.privacy.discarding import Matched
from waypost.core.privacy.matching import Redactor
from waypost.core.runtime.canonical import from_json, to_json
from waypost.core.runtime.staging import Attempt, Refusal, staged
from waypost.store import clock
from waypost.store.blobs.contents import Contents
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.mail import Message
from waypost.store.tables.memory import Collection, ItemVersion
from waypost.store.tables.records import PrivacyEvent

MAX_INSPECTED_BYTES = 8 << 20
_MOST_PATHS_NAMED = 10
_UNINSPECTED = f"a file can't be inspected: it is not valid UTF-8 or UTF-16 of at most {MAX_INSPECTED_BYTES >> 20} MiB"
TOO_SLOW = "they take too long on this content"
File = Blob | NewFile


@dataclass
class Screened:
    """One write, as the policy leaves it."""

    policy: Policy
    space_id: str
    actor_id: str
    operation: str
    fields: dict[str, Any] = field(default_factory=dict)
    files: list[File] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    matched: Matched = field(default_factory=Matched)
    # Why it is refused whatever the mode.
    obstacle: str | None = None
    # Uploads that it is refused for, because they can't be inspected.
    uninspected: list[Blob] = field(default_factory=list)
    # The paths of the memory items that it is refused for, so that the writer can find them.
    paths: list[str] = field(default_factory=list)

    @property
    def is_refused(self) -> bool:
        return bool(self.obstacle) or policies.blocks(self.policy, self.hits)

    def filter_draft(self, redactor: Redactor, draft: messages.Draft) -> None:
        names = dict.fromkeys(columns.fields(Message).values())
        self.fields = {name: redactor.value(getattr(draft, name), name) for name in names}

    def filter_file(self, redactor: Redactor, contents: Contents, file: File) -> File:
        """The file itself if no rule matches, and else a filtered copy."""
        filename = file.filename and redactor.text(file.filename, "filename")
        content = _content(contents, file)
        filtered = file_text.filtered(redactor, content)
        if not (filtered.is_inspected or self.policy.allow_uninspected_attachments):
            self.obstacle = _UNINSPECTED
            if not isinstance(file, NewFile):
                self.uninspected.append(file)
        if filtered.still_matches:
            self.obstacle = "a rule matches in a file that has stray bytes or two encodings, so it can't be redacted"
        is_type_clean = redactor.text(file.content_type, "content_type") == file.content_type
        if is_type_clean and not filtered.still_matches and (filtered.content, filename) == (content, file.filename):
            return file
        if not isinstance(file, NewFile):
            self.matched.add(file, in_name=filename != file.filename, in_type=not is_type_clean)
        if filtered.content is None:
            self.obstacle = "a rule matches the name or type of a file that is too large to copy"
            return file
        content_type = file.content_type if is_type_clean else "application/octet-stream"
        return NewFile(filtered.content, filename, content_type)

    def record(self, tx: Transaction, message_id: str | None = None, *, is_blocked: bool = False) -> None:
        """Audit a refusal or a redaction."""
        if self.hits or is_blocked:
            tx.insert(
                PrivacyEvent,
                space_id=self.space_id,
                event_id=clock.new_id("prv"),
                actor_id=self.actor_id,
                operation=self.operation,
                action="blocked" if is_blocked else "redacted",
                message_id=message_id,
                policy_revision=self.policy.revision,
                hits=to_json(self.hits),
                created_at=tx.now,
            )


def screen_message(
    tx: Transaction, sender: Principal, recipients: list[Addressee], draft: messages.Draft, files: list[File]
) -> Screened | None:
    policy = policies.of_space(tx, sender.space_id)
    in_groups = (member for group_id in draft.reader_ids for member in addressing.readers_in(tx, group_id))
    readers = ((each.actor_id, each.kind) for each in chain(recipients, in_groups))
    parties = chain([(sender.actor_id, sender.actor_kind)], readers)
    if not policies.selects(policy, parties):
        return None

    def inspect(screened: Screened, redactor: Redactor, contents: Contents) -> None:
        screened.filter_draft(redactor, draft)
        screened.files = [screened.filter_file(redactor, contents, file) for file in files]

    depends_on = draft.subject, *_ids(files)
    screened = _screen(tx, policy, sender.space_id, sender.actor_id, depends_on, inspect)
    refuse_unless_passed(tx, screened, sender, may_redact=True)
    # A short match grows when it is replaced, and what is stored must keep within the limits.
    screened.fields["subject"] = messages.clipped_subject(screened.fields["subject"])
    try:
        mail.Body(text=screened.fields["text"], options=screened.fields["options"])
        mail.Source(**screened.fields["source"] or {})
    except WaypostError as error:
        raise _refusal(tx, screened, sender, error, replays=False) from None
    return screened


def screen_row(
    tx: Transaction, writer: Principal, model: type[SQLModel], reader_ids: Iterable[str], /, **values: Any
) -> dict[str, Any]:
    """The values for a row that is no message, with its columns of content redacted; or a refusal.

    `reader_ids` are the Actors that it is for. It may stage work, so call it before writing anything.
    """
    policy, fields = policies.of_space(tx, writer.space_id), columns.fields(model)
    texts = {name: value for name, value in values.items() if value and name in fields}
    readers = (addressing.by_id(tx, writer.space_id, actor_id) for actor_id in (writer.actor_id, *reader_ids))
    if not (texts and policies.selects(policy, ((each.actor_id, each.kind) for each in readers))):
        return values

    def inspect(screened: Screened, redactor: Redactor, _contents: Contents) -> None:
        screened.fields = {name: redactor.text(text, fields[name]) for name, text in texts.items()}

    screened = _screen(tx, policy, writer.space_id, writer.actor_id, tuple(texts.items()), inspect)
    refuse_unless_passed(tx, screened, writer, may_redact=True)
    screened.record(tx)
    return values | screened.fields


def screen_memory(
    tx: Transaction, writer: Principal, collection: Collection, planned: Changes, manifest: Blob | None, fault: str = ""
) -> None:
    """Memory is the agent's own record, so it is never rewritten: a match refuses it, and its manifest with it."""
    policy = policies.of_space(tx, writer.space_id)
    party_ids = {writer.actor_id, *collections.reader_ids(tx, collection)} if policy.enabled else ()
    parties = (addressing.by_id(tx, writer.space_id, actor_id) for actor_id in party_ids)
    if not policies.selects(policy, ((each.actor_id, each.kind) for each in parties)):
        return

    def inspect(screened: Screened, redactor: Redactor, contents: Contents) -> None:
        if manifest:
            redactor.text(fault, "manifest")
            facts = manifest.filename, manifest.content_type
            in_name, in_type = (redactor.value(fact, "manifest") != fact for fact in facts)
            screened.matched.add(manifest, in_name=in_name, in_type=in_type)
        for upsert in planned.upserts:
            found_before = redactor.count + len(screened.uninspected)
            if upsert.has_chosen_id:
                redactor.text(upsert.item_id, "item_id")
            match_note(redactor, upsert)
            if isinstance(upsert.file, NewFile) or upsert.file.state == "sealed":
                screened.filter_file(redactor, contents, upsert.file)
            if redactor.count + len(screened.uninspected) > found_before and len(screened.paths) < _MOST_PATHS_NAMED:
                screened.paths.append(Redactor(policy.rules).text(upsert.path, "path"))

    # An edit's new text depends on the file that it replaces.
    replaced = (upsert.replaces.blob_id for upsert in planned.upserts if upsert.replaces)
    depends_on = fault, *_ids(upsert.file for upsert in planned.upserts), *replaced
    screened = _screen(tx, policy, writer.space_id, writer.actor_id, depends_on, inspect)
    refuse_unless_passed(tx, screened, writer, may_redact=False)


def match_note(redactor: Redactor, note: Upsert | ItemVersion) -> None:
    """Run the rules over what a note holds beside its file."""
    for column, name in columns.fields(ItemVersion).items():
        value = getattr(note, column)
        redactor.value(from_json(value) if column.endswith("_json") else value, name)


def screen_public(tx: Transaction, writer: Principal, note: str | None, names: list[str]) -> str | None:
    """Screen a write that every agent can see, and return its note, redacted.

    `names` can't be rewritten, so a match in one refuses the write.
    """
    policy = policies.of_space(tx, writer.space_id)
    if not (policy.enabled and (policy.all_agents or policy.actor_ids)):
        return note

    def inspect(screened: Screened, redactor: Redactor, _contents: Contents) -> None:
        screened.fields = {"note": redactor.value(note, "note"), "names": redactor.value(names, "paths")}

    screened = _screen(tx, policy, writer.space_id, writer.actor_id, None, inspect)
    refuse_unless_passed(tx, screened, writer, may_redact=screened.fields.get("names") == names)
    screened.record(tx)
    return screened.fields["note"]


def _screen(
    tx: Transaction,
    policy: Policy,
    space_id: str,
    actor_id: str,
    depends_on: Hashable,
    inspect: Callable[[Screened, Redactor, Contents], None],
) -> Screened:
    screened = Screened(policy, space_id, actor_id, tx.attempt.operation)

    def job(contents: Contents) -> Screened | None:
        redactor = Redactor(policy.rules)
        try:
            inspect(screened, redactor, contents)
        except WaypostError:
            screened.obstacle = TOO_SLOW
        except FileNotFoundError:
            # Another write may just have replaced the upload with a redacted copy. The handler's next run then finds
            # that copy, and screens it.
            return None
        screened.hits = redactor.hits
        return screened

    if outcome := staged(tx, ("screen", policy.revision, depends_on), job):
        return outcome
    raise WaypostError(Code.STORAGE_UNAVAILABLE, "A file's bytes can't be found, so nothing was stored. Try again.")


def refuse_unless_passed(tx: Transaction, screened: Screened, writer: Principal | None, *, may_redact: bool) -> None:
    if screened.is_refused or (screened.hits and not may_redact):
        fields = ", ".join(dict.fromkeys(hit.field for hit in screened.hits))
        reason = screened.obstacle or f"a rule matches in {fields}"
        if screened.paths:
            reason += f" (see {', '.join(map(repr, screened.paths))})"
        error = WaypostError(
            Code.PRIVACY_BLOCKED,
            f"The owner's privacy rules refuse this, and nothing was stored: {reason}. Leave that out, and try anew.",
            hits=[hit.model_dump() for hit in screened.hits],
        )
        raise _refusal(tx, screened, writer, error, replays=True)


def _refusal(
    tx: Transaction, screened: Screened, writer: Principal | None, error: WaypostError, *, replays: bool
) -> Refusal:
    """A refusal also removes the writer's matched uploads. `writer` is None for stored mail, whose files stay."""
    attempt: Attempt = tx.attempt
    for upload in screened.uninspected:
        if upload.blob_id not in screened.matched.files and not blobs.is_in_use(tx, upload.blob_id):
            screened.matched.add(upload, in_name=False, in_type=False)

    def trace(later: Transaction) -> None:
        screened.record(later, is_blocked=True)
        if writer:
            screened.matched.discard(later, writer, attempt, {})

    message = error.message + (screened.matched.fates(tx) if writer else "")
    return Refusal.of(WaypostError(error.code, message, **error.details), replays=replays, trace=trace)


def _ids(files: Iterable[File]) -> list[str]:
    return [file.blob_id for file in files if not isinstance(file, NewFile)]


def _content(contents: Contents, file: File) -> bytes | None:
    if isinstance(file, NewFile):
        return file.content
    return contents.read(file.blob_id, 0, file.size_bytes) if file.size_bytes <= MAX_INSPECTED_BYTES else None
