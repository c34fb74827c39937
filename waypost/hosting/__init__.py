"""Running the one assembly: under `waypost serve`, under `reflex run`, and building its frontend."""
