"""What import-linter can't see: that the ways in use only the service's public parts, and never its store."""

import ast
from pathlib import Path

import pytest

import waypost

PACKAGE = Path(waypost.__file__).parent


@pytest.mark.parametrize("folder", ["api", "state", "pages", "components"])
def test_no_way_in_reaches_past_the_service_to_its_store_or_dispatcher(folder):
    files = list((PACKAGE / folder).rglob("*.py"))
    reaches = [
        f"{file.relative_to(PACKAGE)}:{node.lineno}"
        for file in files
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in ("store", "_store", "_dispatcher")
    ]
    assert files and reaches == []
