"""What the `reflex` command reads in a checkout."""

from waypost.hosting import toolchain
from waypost.hosting.reflex_config import config

toolchain.use_packaged_node()
toolchain.keep_vite_on_loopback()

__all__ = ["config"]
