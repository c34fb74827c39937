"""The line to run on the other machine. It needs only Python there."""

import hashlib

from waypost.contract.invitations.code import InvitationCode
from waypost.core.invitations.client_wheel import client_wheel

# It holds nothing that a shell would expand inside double quotes. No byte of the download runs before the hash agrees.
# One line has no room for `try`, so each address is asked in a future, which keeps its fault.
_FETCH_AND_RUN = (
    "import sys,io,ssl,hashlib,zipfile,urllib.request as u,concurrent.futures as c;{seat}A=sys.argv[1].split();"
    "r=[c.ThreadPoolExecutor().submit(lambda a:u.urlopen(a,timeout=10{trust}).read(),a) for a in A];"
    "w=next((f.result() for f in c.as_completed(r) if not f.exception() "
    "and hashlib.sha256(f.result()).hexdigest()==sys.argv[2]),0) "
    "or sys.exit(''.join(a+': '+str(f.exception() or 'Wrong hash')+'. ' for a,f in zip(A,r))+'{failure}');"
    "exec(zipfile.ZipFile(io.BytesIO(w)).read('waypost_client/waypost/client/joining/installer.py'))"
)
_FAILURE = "Nothing was installed."
_ONLY_THERE = " That is a loopback address, which works only on the machine of the server."
# The installer then adds what it takes to make a key.
_FOR_A_SEAT = "seat=1;"
# The machine doesn't know the server's certificate yet. This one request holds no secret, and the hash vouches for it.
_BY_HASH_ALONE = ",context=ssl._create_unverified_context()"


def for_joining(code: InvitationCode, *, is_seat: bool) -> str:
    join = f"waypost join {code.text()}"
    if not (wheel := client_wheel()):
        return join
    program = _FETCH_AND_RUN.format(
        seat=_FOR_A_SEAT if is_seat else "",
        trust=_BY_HASH_ALONE if code.fingerprint else "",
        failure=_FAILURE + (_ONLY_THERE if code.is_local_only else ""),
    )
    sources = " ".join(f"{address}/client" for address in code.addresses)
    return f'python3 -Ic "{program}" "{sources}" {hashlib.sha256(wheel.content).hexdigest()} {join}'
