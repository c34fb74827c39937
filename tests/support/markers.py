"""Words that occur nowhere else, to plant in a write and to look for afterwards."""

import base64
import gzip
import re
import secrets

from tests.support.data import Place, with_inflated

PATTERN = "zq[0-9a-f]{24}"


def marker():
    return f"zq{secrets.token_hex(12)}"


def traces_of(word, server):
    """Of its end, since the search index stores only what a word doesn't share with the one before."""
    return Place.of(server).holders_of(word[-16:]) + (["the log"] if word in server.log else [])


def new_backup(server, folder):
    """Its bytes, unpacked, and then those that its rows hold in Base64: small files and compressed bodies."""
    Place.of(server).succeeds("backup", folder / "backup")
    unpacked = gzip.decompress((folder / "backup").read_bytes())
    encoded = [text for text in re.findall(rb'"([A-Za-z0-9+/]+={0,2})"', unpacked) if len(text) % 4 == 0]
    return b"\n".join([unpacked, *(with_inflated(base64.b64decode(text)) for text in encoded)])
