"""The built dashboard, served on any port under a strict Content-Security-Policy."""

from pathlib import Path

BUILT_FRONTEND = Path(__file__).parents[1] / "_frontend"
PLACEHOLDER_ORIGIN = "http://origin.invalid"
