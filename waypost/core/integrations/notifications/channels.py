"""Adding, changing, testing and removing the addresses at which a person is notified. Each has her own."""

from itertools import count
from typing import Any

from waypost.contract.errors import Code, WaypostError, invalid, not_found
from waypost.contract.operations import integrations
from waypost.contract.owner import notifications as wire
from waypost.contract.owner.provisioning import InSpace
from waypost.core.feed import positions
from waypost.core.identity import spaces
from waypost.core.identity.callers import Admin
from waypost.core.integrations.notifications import wording
from waypost.core.runtime.rules import reads, writes
from waypost.core.runtime.staging import awaited, staged
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.notifications import Channel

CHANNELS_CHANGED = "notification channels"
MAX_CHANNELS = 10


def change(tx: Transaction, channel: Channel, **values: Any) -> None:
    tx.update(Channel, {"channel_id": channel.channel_id}, **values)
    tx.signals.update((channel.channel_id, channel.space_id))


def record_try(tx: Transaction, channel: Channel, fault: wire.Fault | None, **values: Any) -> None:
    change(tx, channel, last_try_at=tx.now, fault=fault, failures=channel.failures + 1 if fault else 0, **values)


@reads(integrations.LIST_CHANNELS, quick=True)
def list_channels(tx: Transaction, admin: Admin, request: InSpace) -> wire.Channels:
    found = sorted(tx.find(Channel, **_own(tx, admin, request)), key=lambda channel: channel.channel_id)
    return wire.Channels(channels=[_view(channel) for channel in found])


@writes(integrations.ADD_CHANNEL)
def add(tx: Transaction, admin: Admin, request: wire.AddChannel) -> wire.Channel:
    from waypost.outbound.notification import label_of, require_outside

    url, others = request.url.strip(), tx.find(Channel, **_own(tx, admin, request))
    if any(other.url == url for other in others):
        raise invalid("This address is already notified of your mail in this Space.").because("address_known")
    if len(others) >= MAX_CHANNELS:
        message = f"You have {MAX_CHANNELS} addresses here, which is the limit. Remove one first."
        raise WaypostError(Code.RESOURCE_LIMIT, message, limit=MAX_CHANNELS).because(
            "too_many_addresses", limit=MAX_CHANNELS
        )
    if admin.person_id:
        staged(tx, "host", lambda _: require_outside(url, tx.settings.webhook_allow_hosts))
    service_name = staged(tx, "label", lambda _: label_of(url))
    taken = {other.label for other in others}
    numbered = (service_name if number == 1 else f"{service_name} {number}" for number in count(1))
    channel_id, present = clock.new_id("chn"), positions.last(tx, spaces.get(tx, request.space_id).number)
    tx.insert(
        Channel,
        **request.model_dump(exclude={"request_id", "url", "label"}),
        actor_id=_own(tx, admin, request)["actor_id"],
        channel_id=channel_id,
        url=url,
        label=request.label or next(label for label in numbered if label not in taken),
        urgent_position=present,
        batch_position=present,
        last_batch_at=tx.now,
        held_until=tx.now,
        created_at=tx.now,
    )
    tx.signals.add(CHANNELS_CHANGED)
    return _view(tx.one(Channel, channel_id=channel_id))


@writes(integrations.CHANGE_CHANNEL)
def change_options(tx: Transaction, admin: Admin, request: wire.ChangeChannel) -> wire.Channel:
    channel = _named(tx, admin, request)
    if given := request.model_dump(include={"label", "batch", "include_subject", "language"}, exclude_none=True):
        change(tx, channel, **given)
    return _view(_named(tx, admin, request))


@writes(integrations.REMOVE_CHANNEL)
def remove(tx: Transaction, admin: Admin, request: wire.NameChannel) -> wire.Channels:
    tx.delete(Channel, channel_id=_named(tx, admin, request).channel_id)
    tx.signals.add(request.channel_id)
    return list_channels(tx, admin, request)


@writes(integrations.TEST_CHANNEL)
def send_test(tx: Transaction, admin: Admin, request: wire.NameChannel) -> wire.ChannelTest:
    from waypost.outbound.notification import send

    channel = _named(tx, admin, request)
    notification = wording.of_test(tx, channel)

    async def send_it(_store: object) -> wire.ChannelTest:
        fault = await send(channel.url, *notification)
        return wire.ChannelTest(channel_id=channel.channel_id, accepted=fault is None, fault=fault)

    tried = awaited(tx, "test", send_it)
    # Once a failing address works again, what was held back for it goes out at once.
    is_mended = tried.accepted and channel.failures
    record_try(tx, channel, tried.fault, held_until=tx.now if is_mended else channel.held_until)
    return tried


def _own(tx: Transaction, admin: Admin, request: InSpace) -> dict[str, str]:
    return {"space_id": request.space_id, "actor_id": admin.actor_in(spaces.get(tx, request.space_id))}


def _named(tx: Transaction, admin: Admin, request: wire.NameChannel) -> Channel:
    channel = tx.get(Channel, channel_id=request.channel_id, **_own(tx, admin, request))
    if channel is None:
        raise not_found("notification address")
    return channel


def _view(channel: Any) -> wire.Channel:
    return wire.Channel.model_validate(channel, from_attributes=True)
