"""Pruning a Space, and what takes its room."""

from waypost.client.connection import BaseConnection
from waypost.client.methods import Plain, calls
from waypost.contract.operations import pruning as operations
from waypost.contract.owner import pruning


class PruningMethods(BaseConnection):
    @calls(operations.PRUNE)
    def prune(
        self,
        older_than_seconds: int,
        *,
        dry_run: bool = False,
        files_only: bool = False,
        wait: bool = True,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> pruning.Pruned:
        """Remove old finished mail, unused uploads and old memory revisions for good, or with `dry_run` count them.

        In a large Space that may outlast the client's `timeout`: give `wait=False`, and follow `get_pruning`.
        """
        ...

    @calls(operations.GET_PRUNING)
    def get_pruning(self, *, space_id: str | None = None) -> pruning.Pruning:
        """The daily setting, and how far the latest pruning is."""
        ...

    @calls(operations.SET_PRUNING)
    def set_pruning(
        self, daily: pruning.Daily | Plain | None = None, *, request_id: str | None = None, space_id: str | None = None
    ) -> pruning.Pruning:
        """Turn daily pruning on, or with None off."""
        ...

    @calls(operations.GET_ROOM)
    def get_room(self, *, fresh: bool = False, space_id: str | None = None) -> pruning.Room:
        """What takes the Space's room, and whose it is."""
        ...
