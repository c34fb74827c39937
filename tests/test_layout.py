"""A folder can be read at a glance."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
GENERATED = {"__pycache__", "_frontend"}
MOST_FILES = 20


@pytest.mark.parametrize("top", ["waypost", "tests"])
def test_no_folder_holds_more_than_twenty_files(top):
    counts = {}
    for folder, subfolders, files in os.walk(CHECKOUT / top):
        subfolders[:] = set(subfolders) - GENERATED
        counts[os.path.relpath(folder, CHECKOUT)] = sum(not name.startswith(".") for name in files)
    assert len(counts) > 1
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}
