"""`waypost check`."""

from waypost.cli.errors import DONE, REFUSED
from waypost.cli.options import DataOption, JsonOption
from waypost.cli.output import count, progress_bar, say, show_json, warn
from waypost.maintenance.check import check as check_store
from waypost.settings import load_settings


def check(*, data: DataOption = None, json: JsonOption = False) -> int:
    """Check the database, its counts and search index, and every file's digest. The server may go on serving."""
    with progress_bar("Checking files") as progress:
        checked = check_store(load_settings(data=data), progress)
    if checked.unfinished_blob_ids and not json:
        say(
            f"Found {count(len(checked.unfinished_blob_ids), 'stray file')} of writes that are under way or were cut "
            "short. That is no fault: the write or its retry finishes, or the server sweeps what is left."
        )
    if not (checked.is_index_built or json):
        say("The search index is not built yet, and was not checked. That is no fault: `waypost serve` builds it.")
    if json:
        show_json(checked)
    elif checked.faults:
        say("\n".join(checked.faults))
        warn(f"Found {count(len(checked.faults), 'fault')}. Nothing was changed.")
    else:
        say(f"The store is sound: checked {count(checked.messages, 'message')} and {count(checked.files, 'file')}.")
    return REFUSED if checked.faults else DONE
