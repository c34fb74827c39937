"""Privacy rules, and erasing."""

from typing import Literal

from waypost.client.connection import BaseConnection
from waypost.client.methods import Plain, calls
from waypost.contract.operations import owner as operations
from waypost.contract.owner import (
    privacy,
    provisioning,
    removing,
)


class PrivacyMethods(BaseConnection):
    @calls(operations.ERASE)
    def erase(
        self,
        reason: str,
        *,
        ids: list[str] | None = None,
        message_id: str | None = None,
        blob_id: str | None = None,
        wake_id: str | None = None,
        reserved_path: str | None = None,
        with_paths: bool = False,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> provisioning.Erased:
        """Erase the content of messages, files or wakes, or a path's reservations."""
        ...

    @calls(operations.PREVIEW_ERASURE)
    def preview_erasure(
        self, *, ids: list[str] | None = None, query: str | None = None, space_id: str | None = None
    ) -> removing.ErasurePreview:
        """What erasing these ids, or all that a search finds, would take. It changes nothing."""
        ...

    @calls(operations.GET_POLICY)
    def get_policy(self, *, space_id: str | None = None) -> privacy.Policy:
        """The Space's privacy policy."""
        ...

    @calls(operations.SET_POLICY)
    def set_policy(
        self,
        expected_revision: int,
        *,
        enabled: bool,
        mode: Literal["redact", "block"],
        all_agents: bool,
        actor_ids: list[str] | None = None,
        allow_uninspected_attachments: bool = False,
        rules: list[privacy.Rule | Plain] | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> privacy.PolicyUpdate:
        """Replace the Space's privacy policy."""
        ...

    @calls(operations.PREVIEW_POLICY)
    def preview_policy(
        self,
        text: str,
        *,
        rules: list[privacy.Rule | Plain] | None = None,
        mode: Literal["redact", "block"] | None = None,
        space_id: str | None = None,
    ) -> privacy.Preview:
        """What the rules would do to a text."""
        ...

    @calls(operations.LIST_PRIVACY_EVENTS)
    def list_privacy_events(
        self, *, cursor: str | None = None, limit: int | None = None, space_id: str | None = None
    ) -> privacy.PrivacyAudit:
        """What the rules redacted or blocked, never the matched text."""
        ...
