"""The Reflex app: wiring only."""

import importlib
import pkgutil

import reflex as rx

from waypost import pages
from waypost.components.theme import APP_OPTIONS
from waypost.server.reflex_run import mount_api
from waypost.state.guard import SignInGuard
from waypost.state.live import push_updates

for module in pkgutil.walk_packages(pages.__path__, f"{pages.__name__}."):
    importlib.import_module(module.name)

app = rx.App(**APP_OPTIONS)
app.add_middleware(SignInGuard())
mount_api(app)
app.register_lifespan_task(push_updates)
