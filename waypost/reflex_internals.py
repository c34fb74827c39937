"""All that Waypost takes from Reflex beyond its documented API. Read this file when upgrading Reflex.

Other modules import only `reflex`, `reflex.config`, `reflex.event` and `reflex.vars`, and a test holds them to that.
Each patch here raises if what it changes is not as expected.
"""

import json
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, cast

import reflex as rx
from reflex.compiler.utils import compile_state
from reflex.istate.manager.memory import StateManagerMemory
from reflex.state import BaseState, StateUpdate
from reflex.utils.exec import is_prod_mode
from reflex.utils.precompressed_staticfiles import PrecompressedStaticFiles
from reflex.utils.prerequisites import get_web_dir
from reflex.vars import FunctionStringVar, VarData, use_hook_var
from reflex.vars.function import ArgsFunctionOperation
from reflex_base import constants
from reflex_base.constants.state import FIELD_MARKER
from reflex_base.environment import environment
from reflex_base.event import Event, parse_args_spec
from reflex_base.utils.form import FormData
from reflex_components_core.base.error_boundary import ErrorBoundary
from reflex_components_core.core.banner import has_connection_errors
from reflex_components_core.core.upload import _on_drop_spec
from reflex_components_core.core.window_events import WindowEventListener
from reflex_components_core.el.elements.inline import A
from starlette import formparsers

__all__ = [
    "A",
    "ArgsFunctionOperation",
    "BaseState",
    "ErrorBoundary",
    "Event",
    "FormData",
    "PrecompressedStaticFiles",
    "StateUpdate",
    "WindowEventListener",
    "has_connection_errors",
    "is_prod_mode",
]

IN_MEMORY = constants.StateManagerMode.MEMORY
# Under this key of `app_wraps`, a component takes the place of Reflex's own error boundary.
ERROR_BOUNDARY_WRAP = (55, "ErrorBoundary")

# In the browser: a function that makes a random id, and the files that an upload's `on_drop` is called with.
new_uuid = FunctionStringVar.create(
    "generateUUID", _var_data=VarData(imports={f"$/{constants.Dirs.STATE_PATH}": "generateUUID"})
)
DROPPED_FILES = parse_args_spec(_on_drop_spec)[0][0]

Delta = dict[str, dict[str, Any]]


class PatchFailed(RuntimeError):
    def __init__(self, what: str) -> None:
        super().__init__(f"This Reflex has changed {what}: bring waypost/reflex_internals.py up to date.")


def _replace_once(text: str, old: str, new: str, what: str) -> str:
    # A second build starts from the file that the first one patched.
    if new in text:
        return text
    if text.count(old) != 1:
        raise PatchFailed(what)
    return text.replace(old, new)


def keep_vite_on_loopback() -> None:
    """Reflex starts it on every interface, and has no setting for that."""
    commands: Any = constants.PackageJson.Commands
    commands.DEV = _replace_once(commands.DEV, "dev --host", "dev --host 127.0.0.1", "the command that starts Vite")


def add_vite_proxy(plugin_context: dict[str, Any], proxy: dict[str, Any]) -> None:
    def patch(config: str) -> str:
        old = "\n  server: {"
        return _replace_once(config, old, f"{old}\n    proxy: {json.dumps(proxy)},", "Vite's configuration")

    plugin_context["add_modify_task"](constants.ReactRouter.VITE_CONFIG_FILE, patch)


def keep_port_over_https(plugin_context: dict[str, Any]) -> None:
    def patch(script: str) -> str:
        old, new = 'endpoint.port = "";', "endpoint.port = window.location.port;"
        return _replace_once(script, old, new, "how a page finds its backend")

    plugin_context["add_modify_task"]("utils/state.js", patch)


def use_hook(library: str, hook: str, argument: str) -> rx.Var[Any]:
    """Reflex's `use_hook_var`, for a hook that takes an argument."""
    result = use_hook_var(library, hook)
    data = cast(VarData, result._get_all_var_data())
    hooks = [_replace_once(call, "()", f"({json.dumps(argument)})", "how it calls a hook") for call in data.hooks]
    return rx.Var(str(result), _var_data=VarData(imports=dict(data.imports), hooks=hooks))


def upload_under_way(upload_id: rx.Var[str]) -> rx.Var[Any]:
    """The AbortController of an upload. Reflex drops it when the upload ends, and reports a failure in no other way."""
    refs = rx.Var("refs", _var_data=VarData(imports={f"$/{constants.Dirs.STATE_PATH}": "refs"}))
    return refs.to(dict)[f"__upload_controllers_{upload_id}"]


def receive_uploads_into(new_file: Callable[[], Any]) -> None:
    """Reflex leaves uploads to Starlette, which always puts them in the system's temporary folder."""
    if "SpooledTemporaryFile" not in formparsers.MultiPartParser.on_headers_finished.__code__.co_names:
        raise PatchFailed("where an upload is kept")
    cast(Any, formparsers).SpooledTemporaryFile = lambda max_size: new_file()


def skip_compiling() -> None:
    environment.REFLEX_SKIP_COMPILE.set(True)


def runs_vite() -> bool:
    return environment.REFLEX_ENV_MODE.get() is constants.Env.DEV and not environment.REFLEX_BACKEND_ONLY.get()


def folder_just_built() -> Path | None:
    """Where `reflex run --env prod` has put the frontend, if this is such a run."""
    return get_web_dir() / "build" if environment.REFLEX_MOUNT_FRONTEND_COMPILED_APP.get() else None


class Tabs:
    """The browser tabs that Reflex keeps a state for, each under its key."""

    def __init__(self, app: rx.App) -> None:
        self._app = app

    def _sockets(self) -> Mapping[str, str]:
        return self._app.event_namespace.token_to_sid if self._app.event_namespace else {}

    def open_keys(self) -> list[str]:
        return list(self._sockets())

    def is_open(self, key: str) -> bool:
        return key in self._sockets()

    async def forget(self, key: str) -> None:
        states, token = cast(StateManagerMemory, self._app.state_manager), rx.BaseStateToken(ident=key, cls=rx.State)
        # Taking the lock waits for an event under way.
        async with states.modify_state(token):
            pass
        states._purge_token(token)


@cache
def default_values() -> Delta:
    """Every state as a new tab has it."""
    return compile_state(rx.State)


def delta_of(state: type[BaseState], **values: str | bool) -> Delta:
    return {state.get_full_name(): {name + FIELD_MARKER: value for name, value in values.items()}}


def stored_in_browser(event: Event, state: type[BaseState], name: str) -> Any:
    """The value that a tab's first event brings from its local storage."""
    return (event.payload.get("vars") or {}).get(f"{state.get_full_name()}.{name}{FIELD_MARKER}")


def state_of(event: Event) -> type[BaseState] | None:
    """The state whose handler it names. None for Reflex's own, which hydrate a tab and start a page's loading."""
    state = rx.State.get_class_substate(event.name.rpartition(".")[0])
    return None if state.__module__.startswith("reflex.") else state


def drop_unsent_changes(state: BaseState) -> None:
    state._clean()
