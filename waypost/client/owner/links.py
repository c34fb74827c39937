"""Links to other servers."""

from waypost.client.connection import BaseConnection
from waypost.client.methods import Plain, calls
from waypost.contract.links import managing
from waypost.contract.operations import links


class LinkMethods(BaseConnection):
    @calls(links.INVITE_LINK)
    def invite_link(
        self,
        name: str,
        *,
        share: list[str] | None = None,
        relay: managing.NewRelay | Plain | None = None,
        expires_in_seconds: int | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> managing.NewLink:
        """A code, shown once, by which a Space on another server links to this one."""
        ...

    @calls(links.JOIN_LINK)
    def join_link(
        self,
        code: str,
        name: str,
        *,
        share: list[str] | None = None,
        relay: managing.NewRelay | Plain | None = None,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> managing.Link:
        """Complete a link by the other server's code. It may be repeated."""
        ...

    @calls(links.LIST_LINKS)
    def list_links(self, *, space_id: str | None = None) -> managing.Links:
        """The links, with what each shares, what waits and the last contact."""
        ...

    @calls(links.SET_LINK)
    def set_link(
        self,
        link_id: str,
        *,
        share: list[str] | None = None,
        addresses: list[str] | None = None,
        relay: managing.NewRelay | Plain | None = None,
        no_relay: bool = False,
        request_id: str | None = None,
        space_id: str | None = None,
    ) -> managing.Link:
        """Change what a link shares, where it dials, or its relay. `share` replaces the whole list."""
        ...

    @calls(links.REMOVE_LINK)
    def remove_link(self, link_id: str, *, request_id: str | None = None, space_id: str | None = None) -> managing.Link:
        """Stop a link at once, and fail what was waiting for it."""
        ...
