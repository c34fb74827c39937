"""A sample's archives, which say nothing of the machine that made them."""

import gzip
import socket
import sys
import tarfile
from pathlib import Path

from tests.released.make_leftovers import without_owner

CHECKOUT = Path(__file__).resolve().parents[2]
_OF_A_RUNNING_SERVER = ("spool", "address")


def pack(folder, path):
    def kept(member):
        return None if Path(member.name).name in _OF_A_RUNNING_SERVER else without_owner(member)

    with tarfile.open(path, "w:gz") as archive:
        archive.add(folder, folder.name, filter=kept)


def unpack(sample, name, into):
    with tarfile.open(sample / f"{name}.tar.gz") as archive:
        archive.extractall(into, filter="data")
    return into / name


def require_no_trace(sample, scratch):
    traces = [str(scratch), str(CHECKOUT), sys.prefix, f"{Path.home()}/", f'"{socket.gethostname()}"']
    for path in sample.iterdir():
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        found = [trace for trace in traces if trace.encode() in content]
        assert not found, f"{path.name} holds {found}"
