"""Copy an agent's part of the `waypost` package into this wheel.

It goes into a folder of its own, which waypost_client.pth adds to the end of Python's path. So the two wheels share no
module: where both are installed Python imports the full one, and removing either leaves the other's code whole.
"""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# An import contract in ../pyproject.toml keeps these from importing the rest.
PARTS = ["__init__.py", "__main__.py", "py.typed", "durable_files.py", "cli/*.py", "cli/agent", "client", "contract"]


class PartsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        # A source archive carries its own copy.
        package = here / "waypost_client/waypost" if (here / "PKG-INFO").exists() else here.parent / "waypost"
        for part in PARTS:
            if not (found := list(package.glob(part))):
                raise FileNotFoundError(f"{package / part} is missing. Build this in a whole checkout of Waypost.")
            for source in found:
                inside = source.relative_to(package).as_posix()
                build_data["force_include"][str(source)] = f"waypost_client/waypost/{inside}"
