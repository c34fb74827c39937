"""Pages that list records, filtered by their address."""

from typing import Any

from waypost.contract.operations import owner
from waypost.contract.owner.actors import ConsumerProgress
from waypost.contract.owner.inspection import ReaderName
from waypost.contract.owner.provisioning import ActorName
from waypost.state.display import Link, Option
from waypost.state.identity.readers import narrowing_text, reader_name
from waypost.state.owner_views import records
from waypost.state.owner_views.records import Listing, term_options
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, TableState, ago_cell, code_cell, person_cell, time_cell

_FIELD_OF = {"thread": "thread_id", "token": "token_id", "q": "query"}
_SIDES = {"from": "producer_id", "to": "recipient_id"}
_CONSUMER_COLUMNS = ("actor", "consumer", "view", "added", "checkpoint", "last_receipt", "id")


def _consumer_row(say: Presenter, consumer: ConsumerProgress, name: ReaderName) -> Row:
    position = say.t("consumer.at_item", number=consumer.checkpoint_seq) if consumer.checkpoint_seq else ""
    cells = [
        person_cell(say.person(consumer.actor_id)),
        Cell(reader_name(say, name), kind="prose"),
        Cell(say.t(f"view.{consumer.view}"), narrowing_text(say, consumer), kind="prose"),
        time_cell(consumer.created_at),
        Cell(consumer.checkpoint_at, position, kind="ago") if consumer.checkpoint_at else Cell(note="—"),
        ago_cell(consumer.last_receipt_at, "—"),
        code_cell(consumer.consumer_id),
    ]
    return Row(consumer.consumer_id, cells)


@needs("member")
class RecordsState(TableState):
    async def _list(self, listing: Listing, **fixed: Any) -> None:
        """Show `listing`. Without `fixed` filters, the viewer may choose an Actor."""
        say, query = self._presenter(), self._query
        filters, request = [], {_FIELD_OF[name]: query.get(name) for name in listing.narrowed_by}
        if not fixed:
            pickers = dict(_SIDES) if listing.has_sides else {}
            # A link may still name an Actor on either side.
            if not listing.has_sides or "actor" in query:
                pickers["actor"] = "actor_id"
            filters += await self._actor_filters(*pickers)
            request |= {field: query.get(name) for name, field in pickers.items()}
        for name, groups in (("type", listing.types), ("state", listing.states)):
            if groups:
                options, chosen = term_options(say, groups), query.get(name, "")
                # The overview links to the writes that were refused with one error code.
                if listing is records.SUBMISSIONS and name == "state" and chosen.isupper():
                    options.append(Option(chosen, say.t("overview.failed", why=say.refused_write(chosen))))
                filters.append(self._filter(name, options))
                request[name] = query.get(name)
        page = await self._call(owner.INSPECT, kind=listing.kind, **request | fixed, **self._paging())
        # The audit log's details name Actors too.
        known = await self._known_actors() if listing is records.AUDIT else {}
        say = self._presenter(known | page.actors)
        chips = [
            Link(say.t(f"filter.only_{name}"), self._here(**{name: None}))
            for name in listing.narrowed_by
            if name in query and name != "q"
        ]
        rows = [listing.row(say, record) for record in page.items]
        empty = say.t(f"records.{listing.kind}.empty")
        self._show(page, listing.headings(say), rows, empty, filters=filters, chips=chips)

    async def _known_actors(self) -> dict[str, ActorName]:
        return {actor.actor_id: actor for actor in await self._address_book()}

    async def _list_consumers(self, actor_id: str | None = None) -> None:
        page = await self._call(owner.LIST_CONSUMERS, actor_id=actor_id or self._query.get("actor"), **self._paging())
        say = self._presenter(page.actors)
        filters = [] if actor_id else await self._actor_filters("actor")
        columns = [say.t(f"column.{name}") for name in _CONSUMER_COLUMNS]
        rows = [_consumer_row(say, consumer, page.readers[consumer.consumer_id]) for consumer in page.items]
        self._show(page, columns, rows, say.t("records.consumers.empty"), filters=filters)


MANAGEMENT_LISTINGS = {
    "messages": records.MESSAGES,
    "activity": records.ACTIVITY,
    "obligations": records.OBLIGATIONS,
    "receipts": records.RECEIPTS,
    "wakes": records.WAKES,
    "submissions": records.SUBMISSIONS,
    "connections": records.CONNECTIONS,
    "audit": records.AUDIT,
}


@needs("owner")
class ManagementList(RecordsState):
    async def _fetch(self) -> None:
        if self._path_id == "consumers":
            await self._list_consumers()
        else:
            await self._list(MANAGEMENT_LISTINGS[self._path_id])
