"""Put the built frontend and the client's wheel into this wheel, so that an installed Waypost builds nothing."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilder

NEEDED_TO_BUILD = ["assets", "reflex.lock", "waypost", "pyproject.toml", "rxconfig.py"]


class BuiltPartsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        # Reflex writes into the folder that it builds, which may be read-only or someone's checkout.
        self._copy = tempfile.TemporaryDirectory(prefix="waypost-build-")
        copy = Path(self._copy.name)
        for name in NEEDED_TO_BUILD:
            source = Path(self.root, name)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, copy / name)
        subprocess.run([sys.executable, "-m", "waypost.server.build"], cwd=copy, check=True)
        build_data["force_include"][str(copy / "waypost" / "_frontend")] = "waypost/_frontend"
        [client] = WheelBuilder(str(Path(self.root, "client"))).build(directory=str(copy), versions=["standard"])
        build_data["force_include"][client] = f"waypost/_client/{Path(client).name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._copy.cleanup()
