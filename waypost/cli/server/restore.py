"""`waypost restore`."""

import shlex
from pathlib import Path

from waypost.cli.options import DataOption, JsonOption
from waypost.cli.output import count, local_time, progress_bar, say, show_json
from waypost.maintenance.restore import restore as restore_backup
from waypost.settings import load_settings


def restore(file: Path, /, *, data: DataOption = None, keep_tokens: bool = False, json: JsonOption = False) -> None:
    """Restore a backup into an empty store: a new data folder, or the database of WAYPOST_DATABASE_URL.

    Args:
        file: What `waypost backup` wrote.
        keep_tokens: Leave tokens and people's passwords in force, even any that was ended after the backup.
    """
    settings = load_settings(data=data)
    with progress_bar("Restoring") as progress, progress_bar("Indexing", in_bytes=False) as indexing:
        restored = restore_backup(
            settings, file.expanduser(), keep_tokens=keep_tokens, progress=progress, indexing=indexing
        )
    if json:
        return show_json(restored)
    in_folder = f"--data {shlex.quote(str(settings.data))}"
    holdings = f"{count(restored.manifest.rows['messages'], 'message')} and {count(restored.files, 'file')}"
    say(f"Restored {holdings}, as they were at {local_time(restored.manifest.created_at)}.")
    say("Whatever you have erased since then is back: erase it again.")
    if keep_tokens:
        say("Tokens work as they did then: revoke again any that you have revoked since.")
    elif restored.revoked_tokens:
        revoked = count(restored.revoked_tokens, "token")
        say(f"Revoked {revoked}, since some may have been revoked after the backup.")
        say(f"Once it runs, give each agent a new one: waypost agent set NAME --preset PRESET {in_folder}")
        say("Add --memory for an agent that uses memory.")
    if restored.manifest.rows.get("people") and keep_tokens:
        say("People sign in as they did then: remove again anyone whom you have removed since.")
    elif restored.manifest.rows.get("people"):
        say("Nobody but the admin can sign in, since some people may have been removed after the backup.")
        say(f"Once it runs, give each a link to set a password: waypost person reset NAME {in_folder}")
    if not (env_file := settings.data / ".env").exists():
        say(f"A backup holds no settings. Put any that you need, such as WAYPOST_BACKUP_DIR, in {env_file}.")
    with_key = f"WAYPOST_KEY_FILE={shlex.quote(str(settings.key_file))} " if settings.key_file else ""
    say(f"Start it with: {with_key}waypost serve {in_folder}")
