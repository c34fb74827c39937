"""`download`: a file from the mailbox, checked against its SHA-256."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waypost.cli.options import JsonOption, ProfileOption
from waypost.cli.output import progress_bar, say, show_json
from waypost.client.agent import Client
from waypost.client.errors import LocalError
from waypost.client.files import sha256_of
from waypost.client.profiles import load_profile
from waypost.contract.blobs import BlobInfo
from waypost.contract.limits import file_size

_LONGEST_NAME_BYTES = 240


def download(
    blob_id: str,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o", allow_leading_hyphen=True)] = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """Save a file, checked against its SHA-256.

    Args:
        blob_id: The file, as `waypost read` lists it.
        output: The file to write, a folder to save it in, or - for standard output. Only a file that you name here
            is ever replaced.
    """
    with load_profile(profile).client() as client:
        blob = client.get_blob(blob_id)
        if output and _is_stream(output):
            return _pour(client, blob, output)
        if output and not output.is_dir():
            target = output.resolve()
        else:
            target = (output or Path()) / _safe_name(blob)
            if os.path.lexists(target) and not (target.is_file() and sha256_of(target) == blob.sha256):
                raise LocalError(f"{target} exists, with other content. Choose a name with --output.")
        _fetch(client, blob, target)
    if json:
        return show_json(blob.model_dump() | {"path": str(target)})
    say(f"Saved {target} ({file_size(blob.size_bytes)}). SHA-256: {blob.sha256}")


def _fetch(client: Client, blob: BlobInfo, target: Path) -> None:
    with progress_bar(blob.filename or blob.blob_id) as progress:
        client.download(blob.blob_id, target, sha256=blob.sha256, progress=progress)


def _is_stream(output: Path) -> bool:
    """Pipes and devices are written to, never replaced."""
    return str(output) in ("-", "/dev/stdout") or (output.exists() and not (output.is_file() or output.is_dir()))


def _pour(client: Client, blob: BlobInfo, output: Path) -> None:
    """Write to a pipe or device through a temporary file, so that no byte goes out before the digest is checked."""
    with tempfile.TemporaryDirectory() as folder:
        _fetch(client, blob, checked := Path(folder, "blob"))
        with checked.open("rb") as source:
            if str(output) in ("-", "/dev/stdout"):
                shutil.copyfileobj(source, sys.stdout.buffer)
                return sys.stdout.buffer.flush()
            with output.open("wb") as stream:
                shutil.copyfileobj(source, stream)


def _safe_name(blob: BlobInfo) -> str:
    """The sender chose the name: it may not leave the folder, hide itself, or pose as an option."""
    name = re.split(r"[/\\]", blob.filename or "")[-1]
    name = "".join(letter if letter.isprintable() and letter not in ':*?"<>|' else "_" for letter in name)
    return name.encode()[-_LONGEST_NAME_BYTES:].decode(errors="ignore").lstrip(".- ").rstrip(". ") or blob.blob_id
