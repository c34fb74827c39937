"""Words that occur nowhere else, to plant in a write and to look for afterwards."""

import gzip
import secrets

from tests.support.data import Place

PATTERN = "zq[0-9a-f]{24}"


def marker():
    return f"zq{secrets.token_hex(12)}"


def traces_of(word, server):
    """Of its end, since the search index stores only what a word doesn't share with the one before."""
    return Place.of(server).holders_of(word[-16:]) + (["the log"] if word in server.log else [])


def new_backup(server, folder):
    """Its bytes, unpacked."""
    Place.of(server).succeeds("backup", folder / "backup")
    return gzip.decompress((folder / "backup").read_bytes())
