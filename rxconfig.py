"""What the `reflex` command reads in a checkout."""

from waypost import reflex_internals
from waypost.server import toolchain
from waypost.server.reflex_config import config

toolchain.use_packaged_node()
reflex_internals.keep_vite_on_loopback()

__all__ = ["config"]
