import re
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
GUARANTEES, FIELD_CASES = TESTS.parent / "docs" / "guarantees.md", TESTS / "field" / "README.md"
NAMED = re.compile(r"`([\w/]+\.py)::(\w+)`")


@pytest.mark.parametrize("listing", [GUARANTEES, FIELD_CASES], ids=lambda listing: listing.name)
def test_every_test_that_a_page_names_exists(listing):
    named = NAMED.findall(listing.read_text("utf-8"))
    assert named
    assert [(file, name) for file, name in named if f"def {name}(" not in (TESTS / file).read_text("utf-8")] == []


def test_each_guarantee_names_its_tests_and_its_limits():
    promises = GUARANTEES.read_text("utf-8").split("\n## ")[1:]
    assert [bool(NAMED.search(promise)) and "**Limits.**" in promise for promise in promises] == [True] * 13
