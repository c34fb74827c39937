"""The line to run on the other machine. It needs only Python there."""

import hashlib

from waypost.contract.invitations.code import InvitationCode
from waypost.core.invitations.client_wheel import client_wheel

# It holds nothing that a shell would expand inside double quotes. No byte of the download runs before the hash agrees.
_FETCH_AND_RUN = (
    "import sys,io,ssl,hashlib,zipfile,urllib.request as u;sys.tracebacklimit=0;"
    "{fetch}"
    "hashlib.sha256(w).hexdigest()==sys.argv[2] or sys.exit('Wrong hash: not installed. Ask for a new invitation.');"
    "exec(zipfile.ZipFile(io.BytesIO(w)).read('waypost_client/waypost/client/joining/installer.py'))"
)
_FROM_ONE = "w=u.urlopen(sys.argv[1],timeout=30{trust}).read();"
# One line has no room for `try`. A future keeps the fault of an address that fails, and the next is tried.
_FROM_ANY = (
    "import concurrent.futures as c;g=lambda a:u.urlopen(a,timeout=10{trust}).read();"
    "r=(c.ThreadPoolExecutor().submit(g,a) for a in sys.argv[1].split());"
    "w=next((f.result() for f in r if not f.exception()),0) or sys.exit('Nothing answers at '+sys.argv[1]);"
)
# The installer then adds what it takes to make a key.
_FOR_A_SEAT = "seat=1;"
# The machine doesn't know the server's certificate yet. This one request holds no secret, and the hash vouches for it.
_BY_HASH_ALONE = ",context=ssl._create_unverified_context()"


def for_joining(code: InvitationCode, *, is_seat: bool) -> str:
    join = f"waypost join {code.text()}"
    # A code for the server's own machine needs no download: Waypost is installed there.
    if code.is_local_only or not (wheel := client_wheel()):
        return join
    fetch = (_FROM_ANY if code.addresses[1:] else _FROM_ONE).format(trust=_BY_HASH_ALONE if code.fingerprint else "")
    program = _FETCH_AND_RUN.format(fetch=fetch + (_FOR_A_SEAT if is_seat else ""))
    sources = " ".join(f"{address}/client" for address in code.addresses)
    return f'python3 -Ic "{program}" "{sources}" {hashlib.sha256(wheel.content).hexdigest()} {join}'
