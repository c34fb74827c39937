"""What a sample's agents keep on their machine: profiles, a seat, a connected folder, a synced one, and an outbox."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing

from tests.support import forking
from tests.support.process import WAYPOST, environment
from waypost.cli.errors import TRY_AGAIN

# What stands for each of the machine's own values in the saved files.
_ROOT, _PROGRAM, _URL, _SEATS_URL = "/sample", "/usr/bin/waypost", "http://first.invalid", "https://seats.invalid"


def seats_url(server):
    return re.search(r"other machines: (https://[\w.:]+)", server.log)[1]


class Home:
    def __init__(self, root):
        self.root, self.folder = root, root / "around/home"
        self.project, self.notes = self.folder / "project", self.folder / "notes"

    def waypost(self, *words, status=0, **options):
        """Run in the connected folder."""
        ours = {"HOME": self.folder, "config_dir": self.folder / "config", "data": self.root / "data"}
        env = {name: value for name, value in environment(**ours).items() if not name.startswith(("XDG_", "CLAUDE_"))}
        done = forking.run([WAYPOST, *words], env=env, cwd=self.project, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def data(self, *words):
        return json.loads(self.waypost(*words, "--json"))

    def fill(self, owner, alice):
        self._values = self._values_for(owner.server)
        self.project.mkdir(parents=True)
        subprocess.run(["git", "init", "--quiet", "--template=", self.project], check=True)
        self.waypost("join", owner.call("agent.invite", display_name="seated", preset="teammate").code)
        self.waypost("login", owner.url, "--profile", "alice", input=alice.token)
        self.waypost("connect", "claude-code", "--install", "--approve", "--profile", "alice")
        self.waypost("memory", "pull", self.notes, "--collection", alice.collection_id)
        (self.notes / "shared.md").write_text("Edited, and not pushed yet")

    def fill_outbox(self):
        """Once the server has stopped. Its port is still held, so nothing else gets the call."""
        (attached := self.folder / "queued.txt").write_text("Waited in the outbox")
        self.waypost("send", "owner", "-s", "Queued", "-m", "Sent later.", "--attach", attached, status=TRY_AGAIN)
        attached.unlink()

    def make_portable(self):
        self._replace({value: stand_in for stand_in, value in self._values.items()})

    def settle_beside(self, server):
        self._replace(self._values_for(server))

    def _values_for(self, server):
        return {_ROOT: str(self.root), _PROGRAM: str(WAYPOST), _URL: server.url, _SEATS_URL: seats_url(server)}

    def _replace(self, changes):
        pattern = re.compile("|".join(map(re.escape, changes)))

        def changed(value):
            return pattern.sub(lambda found: changes[found[0]], value) if isinstance(value, str) else value

        for path in list(self.folder.rglob("*")):
            if path.suffix in (".json", ".addresses"):
                path.write_text(changed(path.read_text("utf-8")), "utf-8")
            elif path.suffix == ".sqlite":
                _change_every_value(path, changed)


def _change_every_value(path, changed):
    columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.create_function("changed", 1, changed)
        for table, column in database.execute(columns).fetchall():
            database.execute(f'UPDATE "{table}" SET "{column}" = changed("{column}")')
        database.execute("VACUUM")
