"""/ready, for a load balancer, and /metrics, for Prometheus."""

from collections.abc import Callable, Iterator

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from waypost.api.credentials import admin_of
from waypost.api.envelope import success
from waypost.api.on_demand import Adapter
from waypost.contract.errors import not_found
from waypost.contract.operations import integrations
from waypost.contract.owner.metrics import GetMetrics, Metrics
from waypost.service import Admin, Service

_DELIVERIES = {
    "stored": "Messages stored, one for each recipient. It says nothing of the recipient.",
    "collected": "Of those, how many the recipient has signed for at all.",
    "read": "Of those, how many the recipient has signed as read.",
    "open": "Obligations that are still owed, overdue or not.",
    "overdue": "Open obligations that are past their deadline.",
}


class Monitoring(Adapter):
    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/ready":
            await self._service.require_ready()
            await success({"status": "ready"})(scope, receive, send)
        elif scope["path"] == "/metrics":
            response = await self._metrics(await admin_of(self._service, scope))
            await response(scope, receive, send)
        else:
            raise not_found("route")

    async def _metrics(self, admin: Admin) -> Response:
        service, registry = self._service, CollectorRegistry()
        counted = await service.call(admin, integrations.METRICS, GetMetrics())
        registry.register(_StoreCollector(counted, service.free_bytes(), service.parked_waits))
        ProcessCollector(registry=registry)
        return Response(
            generate_latest(registry), headers={"content-type": CONTENT_TYPE_PLAIN_0_0_4, "cache-control": "no-store"}
        )


class _StoreCollector(Collector):
    def __init__(self, counted: Metrics, free_bytes: int, parked_waits: Callable[[str], int]) -> None:
        self._counted = counted
        self._free_bytes = free_bytes
        self._parked_waits = parked_waits

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, meaning in _DELIVERIES.items():
            family = GaugeMetricFamily(f"waypost_deliveries_{name}", meaning, labels=["space_id"])
            for space_id, deliveries in self._counted.by_space.items():
                family.add_metric([space_id], getattr(deliveries, name))
            yield family
        parked = GaugeMetricFamily(
            "waypost_waits_parked", "Calls that are waiting on this server.", labels=["space_id"]
        )
        for space_id in self._counted.by_space:
            parked.add_metric([space_id], self._parked_waits(space_id))
        yield parked
        yield GaugeMetricFamily("waypost_database_bytes", "The database's size.", self._counted.database_bytes)
        yield GaugeMetricFamily("waypost_free_bytes", "Room on the data folder's disk.", self._free_bytes)
