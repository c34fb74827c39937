"""The `waypost-client` wheel that matches this server."""

import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parents[2]


class Wheel(NamedTuple):
    name: str
    content: bytes


@cache
def client_wheel() -> Wheel | None:
    """An installed server carries it. A checkout builds it once from its source, if it has the tool to."""
    for wheel in _PACKAGE.glob("_client/*.whl"):
        return Wheel(wheel.name, wheel.read_bytes())
    if not find_spec("hatchling"):
        return None
    from hatchling.builders.wheel import WheelBuilder

    with tempfile.TemporaryDirectory(prefix="waypost-client-") as folder:
        [wheel] = map(
            Path, WheelBuilder(str(_PACKAGE.parent / "client")).build(directory=folder, versions=["standard"])
        )
        return Wheel(wheel.name, wheel.read_bytes())
