"""Running the one assembly: under `waypost serve`, under `reflex run`, and building its frontend."""

from pathlib import Path

BUILT_FRONTEND = Path(__file__).parents[1] / "_frontend"
