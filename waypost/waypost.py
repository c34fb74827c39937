"""The Reflex app: wiring only."""

import importlib
import pkgutil

import reflex as rx

from waypost import pages
from waypost.components import theme
from waypost.state.guard import SignInGuard
from waypost.state.live import push_updates

for module in pkgutil.walk_packages(pages.__path__, f"{pages.__name__}."):
    importlib.import_module(module.name)

app = rx.App(style=theme.STYLE, stylesheets=theme.STYLESHEETS, head_components=theme.HEAD, html_lang="en")
app.add_middleware(SignInGuard())
app.register_lifespan_task(push_updates)
