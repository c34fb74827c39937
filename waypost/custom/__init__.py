"""Tables of your own: each module added here is imported. docs/extending.md shows how. Waypost itself has none."""

import importlib
import pkgutil

# Gives constraints their names, which must be settled before a table is declared.
importlib.import_module("waypost.store.tables")
for _module in pkgutil.iter_modules(__path__):
    if _module.name != "__main__":
        importlib.import_module(f"{__name__}.{_module.name}")
