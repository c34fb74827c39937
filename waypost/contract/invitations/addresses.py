"""Telling the addresses that only this machine can reach from the rest."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_local(address: str) -> bool:
    return is_loopback(urlsplit(address).hostname or "")
