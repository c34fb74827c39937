"""What the `reflex` command reads in a checkout."""

from waypost.server import toolchain
from waypost.server.reflex_config import config

toolchain.use_packaged_node()
toolchain.keep_vite_on_loopback()

__all__ = ["config"]
