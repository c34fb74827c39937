"""What the `reflex` command reads in a checkout."""

from waypost.hosting.toolchain import use_packaged_node

use_packaged_node()

from waypost.hosting.reflex_config import config  # noqa: E402

__all__ = ["config"]
