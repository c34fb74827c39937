"""Where other machines find the seats listener. It is worked out anew each time, since a machine's addresses change."""

import ipaddress
import re
import socket
from urllib.parse import urlsplit

from waypost.settings import Settings

# A seat tries each address before it gives up, so a machine with dozens of interfaces offers only some.
_MOST_INTERFACES = 4
# These mostly lead only to the machine's own containers and virtual machines, so they count only if there is no other.
_INNER_INTERFACES = ("docker", "br-", "bridge", "virbr", "vmnet", "vboxnet", "cni", "podman", "lxdbr")
_HOST_NAME = re.compile(r"(?!localhost)[a-z0-9-]+(\.[a-z0-9-]+)*")


def of(settings: Settings) -> list[str]:
    """In the order to try them. Empty if there is no seats listener."""
    if not settings.seats:
        return []
    listening = urlsplit(f"//{settings.seats}")
    host = listening.hostname or ""
    hosts = _own_hosts(with_ipv6=host == "::") if host in ("0.0.0.0", "::") else [host]
    found = [f"[{each}]:{listening.port}" if ":" in each else f"{each}:{listening.port}" for each in hosts]
    return [f"https://{each}" for each in dict.fromkeys([*settings.seats_addresses, *found])]


def _own_hosts(*, with_ipv6: bool) -> list[str]:
    import psutil

    families = (socket.AF_INET, socket.AF_INET6) if with_ipv6 else (socket.AF_INET,)
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    ranked = sorted(
        (name.startswith(_INNER_INTERFACES), ip.version, ip)
        for name, assigned in psutil.net_if_addrs().items()
        for ip in (ipaddress.ip_address(each.address) for each in assigned if each.family in families)
        # An interface's further addresses may be listed as `eth0:1`.
        if name.partition(":")[0] in up and not (ip.is_loopback or ip.is_link_local)
    )
    if not ranked:
        return ["127.0.0.1"]
    outer = [str(ip) for is_inner, _, ip in ranked if not is_inner]
    hosts = (outer or [str(ip) for *_, ip in ranked])[:_MOST_INTERFACES]
    # The name outlasts a change of IP address, wherever a router's or a tailnet's DNS knows it.
    name = socket.gethostname().lower()
    return [*hosts, name] if _HOST_NAME.fullmatch(name) else hosts
