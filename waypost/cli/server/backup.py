"""`waypost backup`."""

from pathlib import Path

from waypost.cli.errors import REFUSED
from waypost.cli.options import DataOption, JsonOption
from waypost.cli.output import count, progress_bar, say, show_json, warn
from waypost.contract.limits import file_size
from waypost.maintenance.backup import back_up
from waypost.settings import load_settings


def backup(file: Path, /, *, data: DataOption = None, json: JsonOption = False) -> int | None:
    """Write a consistent backup of the tables, keys and every file, and verify it. The server may go on serving.

    Args:
        file: Where to write it, such as waypost.tar.gz. An earlier backup there is replaced once this one is whole.
    """
    path, settings = file.expanduser(), load_settings(data=data)
    with progress_bar("Copying files") as progress:
        made = back_up(settings, path, progress)
    if json:
        show_json(made)
    else:
        holdings = f"{count(made.manifest.rows['messages'], 'message')} and {count(made.files, 'file')}"
        secrecy = "It is not encrypted: keep it private."
        if settings.key_file:
            secrecy = f"It is encrypted, and can't be restored without the key in {settings.key_file}."
        say(f"Backed up {holdings} to {path} ({file_size(path.stat().st_size)}). {secrecy}")
    if not made.is_complete:
        files, messages = len(made.damaged_blob_ids), len(made.damaged_message_ids)
        lost = [f"{count(files, 'file')} missing or damaged"] if files else []
        lost += [f"{count(messages, 'message')} with a damaged body"] if messages else []
        warn(f"The backup is incomplete: the store has {', and '.join(lost)}. `waypost check` names them.")
        return REFUSED
