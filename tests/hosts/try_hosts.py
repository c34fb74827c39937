"""Tries Claude Code, Codex, Gemini CLI and OpenCode against a real mailbox and a scripted model. Linux only.

    uv run python tests/hosts/try_hosts.py [TRIAL...] [--npm-folder DIR]

The hosts are installed afresh from npm. They then run with a scratch home and a clean environment, in namespaces that
have no network but loopback, so they reach no account and leave no process behind. Needs npm, tmux, ip and unshare,
and for `team` Git, Chromium and a built dashboard.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import closing
from pathlib import Path

import permission_trials
import trials
import worktree_trials
from stage import WAYPOST, Stage
from team_trial import team

PACKAGES = ["@anthropic-ai/claude-code", "@openai/codex", "@google/gemini-cli", "opencode-ai"]
PROGRAMS = ["claude", "codex", "gemini", "opencode"]
# By name, each with its host.
TRIALS = {
    **{host: (host, trial) for host, trial in trials.TRIALS.items()},
    **{f"{host}-prompts": (host, trial) for host, trial in permission_trials.TRIALS.items()},
    **{f"{host}-worktrees": (host, trial) for host, trial in worktree_trials.TRIALS.items()},
    "team": (None, team),
}


def install_then_isolate(names, npm_folder):
    scratch = Path(tempfile.mkdtemp(prefix="hosts-"))
    npm_folder = (npm_folder or scratch / "npm").absolute()
    programs = npm_folder / "node_modules/.bin"
    if not all((programs / name).exists() for name in PROGRAMS):
        subprocess.run(["npm", "install", "--prefix", npm_folder, "--no-audit", "--no-fund", *PACKAGES], check=True)
    for name in ("bin", "tmp"):
        (scratch / name).mkdir()
    (scratch / "bin/node").symlink_to(shutil.which("node"))
    environment = {
        "PATH": f"{programs}:{scratch / 'bin'}:/usr/bin:/bin:/usr/sbin:/sbin",
        "HOME": str(scratch),
        "TMPDIR": str(scratch / "tmp"),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "WAYPOST_DATA": str(scratch / "data"),
        "WAYPOST_CONFIG_DIR": str(scratch / "config"),
    }
    as_root = ["--map-root-user"] if os.geteuid() else []
    unshare = ["unshare", *as_root, "--net", "--pid", "--mount-proc", "--kill-child"]
    status = subprocess.run([*unshare, sys.executable, __file__, "--isolated", *names], env=environment).returncode
    if status:
        print(f"Logs and settings are in {scratch}.")
    else:
        shutil.rmtree(scratch)
    return status


def run_trials(names):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "This must run in a network namespace of its own."
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    scratch = Path.home()
    with (scratch / "server.log").open("w") as log:
        server = subprocess.Popen([WAYPOST, "serve"], stdout=log, stderr=log)
    while subprocess.run([WAYPOST, "space", "list"], capture_output=True).returncode:
        assert server.poll() is None, "The server didn't start."
        time.sleep(0.5)
    failed = []
    for name in names:
        host, trial = TRIALS[name]
        with closing(Stage(host, scratch / name)) as stage:
            try:
                for seen in trial(stage):
                    print(f"ok      {name}: {seen}", flush=True)
            except Exception:
                print(f"FAILED  {name}: {traceback.format_exc()}", flush=True)
                stage.log.write(repr(stage.model.requests[-1:]))
                failed.append(name)
    return 1 if failed else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="TRIAL", help=f"of {', '.join(TRIALS)}; else all")
    parser.add_argument("--npm-folder", type=Path, help="keep the installs here, and use them again")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.names) - set(TRIALS):
        parser.error(f"no trial for {', '.join(unknown)}")
    chosen = options.names or list(TRIALS)
    sys.exit(run_trials(chosen) if options.isolated else install_then_isolate(chosen, options.npm_folder))
