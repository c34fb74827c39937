"""A scratch PostgreSQL and a scratch S3 server (SeaweedFS), each on loopback ports and in a folder of its own.

`python -m tests.support.storage_servers` runs both until Ctrl-C, and prints the settings that reach them.
"""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg

from tests.support.process import wait_until

_TOOLS = Path(__file__).parents[2] / ".tools"
_DEBIAN = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
INITDB = shutil.which("initdb") or next(iter(_DEBIAN), None)
WEED = shutil.which("weed") or shutil.which(_TOOLS / "seaweedfs/bin/weed")


def free_ports(count):
    """Below the range that the kernel gives to clients, so that a stopped server finds its port free again."""
    ports = set()
    while len(ports) < count:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 12000 + secrets.randbelow(18000)))
            ports.add(probe.getsockname()[1])
    return list(ports)


class _ScratchServer:
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"waypost-{type(self).__name__.lower()}-"))
        self.process = None

    def _run(self, command, **options):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output, cwd=self.folder, **options)
        wait_until(lambda: self.process.poll() is not None or self._answers(), 120)
        assert self.process.poll() is None, log.read_text()[-3000:]

    def stop(self):
        """As abruptly as a crash."""
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    @contextmanager
    def away(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(_ScratchServer):
    # An immediate shutdown: no checkpoint, so the next start recovers from the log.
    stop_signal = signal.SIGQUIT

    def __init__(self):
        super().__init__()
        [self.port], self._password = free_ports(1), secrets.token_hex(16)
        self._programs = Path(INITDB).resolve().parent
        (self.folder / "password").write_text(self._password)
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        for path in (self.folder, self.folder / "password") if self._user else ():
            shutil.chown(path, self._user)
        options = "-D data -U waypost -A scram-sha-256 --pwfile=password -E UTF8 --no-locale --no-sync"
        subprocess.run([INITDB, *options.split()], cwd=self.folder, user=self._user, check=True, capture_output=True)

    def start(self):
        options = f"-D data -p {self.port} -h 127.0.0.1 -c unix_socket_directories= -c max_connections=200"
        self._run([self._programs / "postgres", *options.split()], user=self._user)

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True

    def url(self, database):
        return f"postgresql://waypost:{self._password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"waypost_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


class ObjectStore(_ScratchServer):
    def __init__(self, rights=("Admin", "Read", "Write", "List")):
        super().__init__()
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        # With an endpoint and keys given, a client never looks for a cloud's metadata service.
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['s3.port']}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "waypost",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        }
        key = {"accessKey": "waypost", "secretKey": self.variables["AWS_SECRET_ACCESS_KEY"]}
        identity = {"name": "waypost", "credentials": [key], "actions": rights}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def start(self):
        options = (
            "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=512 "
            "-master.raftHashicorp -master.electionTimeout=1s -volume.max=32 -volume.minFreeSpace=100MiB -s3 "
            "-s3.config=s3.json -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock"
        )
        ports = [f"-{name}={port}" for name, port in self._ports.items()]
        self._run([WEED, *options.split(), *ports], env={"HOME": str(self.folder)})

    def _answers(self):
        """Writing through the filer makes the bucket, and shows that the volumes are up."""
        with suppress(httpx.TransportError), httpx.Client(trust_env=False, timeout=30) as http:
            http.get(f"{self.variables['AWS_ENDPOINT_URL']}/healthz")
            return http.put(f"http://127.0.0.1:{self._ports['filer.port']}/buckets/mail/up", content=b"up").is_success

    def new_url(self):
        return f"s3://mail/{secrets.token_hex(6)}"


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as servers:
        settings = {"WAYPOST_DATABASE_URL": servers.enter_context(Postgres()).new_database()}
        if WEED:
            objects = servers.enter_context(ObjectStore())
            settings |= {"WAYPOST_BLOB_URL": objects.new_url(), **objects.variables}
        print("\n".join(f"export {name}={value}" for name, value in settings.items()), flush=True)
        signal.pause()
