"""Reflex's and the MCP SDK's internals are reached from one module each, and no patch of them can fail unnoticed."""

import ast
from pathlib import Path

import pytest

from waypost import reflex_internals

ROOT = Path(__file__).parents[1]
GATHERED = {ROOT / "waypost/reflex_internals.py", ROOT / "waypost/api/mcp_internals.py"}
DOCUMENTED = {
    "reflex",
    "reflex.config",
    "reflex.event",
    "reflex.vars",
    "mcp",
    "mcp.types",
    "mcp.server",
    "mcp.server.streamable_http_manager",
    "mcp.server.auth.provider",
    "mcp.server.auth.settings",
    "mcp.shared.auth",
}
UNDOCUMENTED_ATTRIBUTES = {"event_namespace", "state_manager", "server_info_stamp"}
# The standard library's, whose underscore doesn't mean private.
PUBLIC_ALL_THE_SAME = {"_asdict", "_exit", "_fields", "_make", "_replace"}


def reaches_inside(tree, own_names):
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                modules = [each.name for each in names]
            case ast.ImportFrom(module, names) if module not in DOCUMENTED:
                modules = [f"{module}.{each.name}" for each in names]
            case ast.Attribute(attr=name):
                is_private = name.startswith("_") and not name.endswith("_")
                if name in UNDOCUMENTED_ATTRIBUTES or (is_private and name not in own_names | PUBLIC_ALL_THE_SAME):
                    yield name
                continue
            case _:
                continue
        yield from (name for name in modules if name.startswith(("reflex", "mcp")) and name not in DOCUMENTED)


def names_defined_in(tree):
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.Name(name, ast.Store()):
                yield name
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def test_no_other_module_reaches_inside_reflex_or_the_mcp_sdk():
    trees = {path: ast.parse(path.read_bytes()) for path in [*ROOT.glob("waypost/**/*.py"), ROOT / "rxconfig.py"]}
    own_names = {name for tree in trees.values() for name in names_defined_in(tree)}
    found = {path: sorted(set(reaches_inside(tree, own_names))) for path, tree in trees.items()}
    assert {path: names for path, names in found.items() if names and path not in GATHERED} == {}
    assert {"_purge_token", "event_namespace", "reflex_base.constants", "mcp.shared.inbound.InboundModernRoute"} <= {
        name for path in GATHERED for name in found[path]
    }


@pytest.mark.parametrize(
    ("add_patch", "expected"),
    [
        (reflex_internals.keep_port_over_https, 'endpoint.port = "";'),
        (lambda context: reflex_internals.add_vite_proxy(context, {}), "{\n  server: {\n}}"),
    ],
)
def test_a_patch_applies_once_and_raises_where_reflex_has_changed(add_patch, expected):
    patches = []
    add_patch({"add_modify_task": lambda _path, patch: patches.append(patch)})
    [patch] = patches
    assert expected != patch(expected) == patch(patch(expected))
    with pytest.raises(reflex_internals.PatchFailed):
        patch("Something else")


def test_vite_is_kept_on_loopback_or_the_start_fails(monkeypatch):
    commands = reflex_internals.constants.PackageJson.Commands
    monkeypatch.setattr(commands, "DEV", commands.DEV)
    reflex_internals.keep_vite_on_loopback()
    assert commands.DEV.endswith("--host 127.0.0.1")
    commands.DEV = "vite --expose"
    with pytest.raises(reflex_internals.PatchFailed):
        reflex_internals.keep_vite_on_loopback()
