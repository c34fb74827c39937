"""The line to run on the other machine. It needs only Python there."""

import hashlib

from waypost.contract.invitations.code import InvitationCode
from waypost.core.invitations.client_wheel import client_wheel

# It holds nothing that a shell would expand inside double quotes. No byte of the download runs before the hash agrees.
_FETCH_AND_RUN = (
    "import sys,io,ssl,hashlib,zipfile,urllib.request as u;sys.tracebacklimit=0;"
    "w=u.urlopen(sys.argv[1],timeout=30{trust}).read();"
    "hashlib.sha256(w).hexdigest()==sys.argv[2] or sys.exit('Wrong hash: not installed. Ask for a new invitation.');"
    "exec(zipfile.ZipFile(io.BytesIO(w)).read('waypost_client/waypost/client/joining/installer.py'))"
)
# The machine doesn't know the server's certificate yet. This one request holds no secret, and the hash vouches for it.
_BY_HASH_ALONE = ",context=ssl._create_unverified_context()"


def for_joining(code: InvitationCode) -> str:
    join = f"waypost join {code.text()}"
    # A code for the server's own machine needs no download: Waypost is installed there.
    if code.is_local_only or not (wheel := client_wheel()):
        return join
    program = _FETCH_AND_RUN.format(trust=_BY_HASH_ALONE if code.fingerprint else "")
    return f'python3 -Ic "{program}" "{code.addresses[0]}/client" {hashlib.sha256(wheel.content).hexdigest()} {join}'
