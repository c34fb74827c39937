"""`waypost encrypt`."""

from waypost.cli.errors import REFUSED
from waypost.cli.options import DataOption, JsonOption
from waypost.cli.output import count, local_time, one_line, progress_bar, say, show_json, warn
from waypost.maintenance.encrypt import Encrypted
from waypost.maintenance.encrypt import encrypt as encrypt_store
from waypost.server.logs import keep_content_out_of_logs
from waypost.settings import Settings, load_settings


def encrypt(*, data: DataOption = None, new_key: bool = False, json: JsonOption = False) -> int | None:
    """Encrypt a stopped store with the key in WAYPOST_KEY_FILE, making that if need be. Run it again if interrupted.

    Args:
        new_key: Change the key of a store that is encrypted. The key file keeps the old one, for older backups.
    """
    settings = load_settings(data=data)
    with progress_bar("Encrypting files", in_bytes=False) as progress:
        # An upgrade tells of its progress in the log. Set up in here, that is written above the bar.
        keep_content_out_of_logs()
        done = encrypt_store(settings, new_key=new_key, progress=progress)
    if json:
        show_json(done)
    else:
        _tell(done, settings)
    if done.key_file.resolve().is_relative_to(settings.data.resolve()):
        warn("The key is inside the data folder, so whoever gets the folder can read it all. Move the key elsewhere.")
    if done.damaged_blob_ids:
        warn(f"Left {count(len(done.damaged_blob_ids), 'damaged file')} unchanged. `waypost check` names them.")
        return REFUSED


def _tell(done: Encrypted, settings: Settings) -> None:
    parts = f"{'the stored secrets' if settings.database_url else 'the database'} and every file"
    if done.made_key:
        say(f"Made a key in {done.key_file}.")
    match done.outcome:
        case "no_store":
            where = "the database" if settings.database_url else settings.data
            say(f"There is no store in {where} yet. One that is made with this WAYPOST_KEY_FILE will be encrypted.")
        case "unchanged":
            say("The store is already encrypted with this key. To change the key, add --new-key.")
        case "encrypted":
            say(f"Encrypted {parts}. The server, `backup`, `restore` and `check` now need WAYPOST_KEY_FILE.")
            say("Backups from before now are not encrypted: make a new one, and then delete them.")
        case "key_changed":
            say(f"Changed the key of {parts}. The old key still opens the backups from before now.")
            say("If the old key has leaked, make a new backup, and then delete those.")
    for backup in done.earlier_backups:
        say(one_line(f"From before now: {backup.path} on {backup.host} ({local_time(backup.made_at)})."))
    # Also when this run made no key: the one that did may have been interrupted before it could say so.
    if done.outcome == "key_changed":
        say(f"Replace your copy of {done.key_file}: the old one opens neither the store nor any later backup.")
    else:
        say(f"Keep a copy of {done.key_file} somewhere safe: without it, nothing can be read.")
    if settings.database_url:
        say("Mail and the other rows are not encrypted: on PostgreSQL they are the database's to protect.")
