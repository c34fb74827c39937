"""Every list, object and text of a request has a limit, which is checked before the work is done."""

import json
import re
import tracemalloc
from typing import Annotated, Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.wire import OPERATIONS, refused
from waypost.contract import limits
from waypost.contract.errors import WaypostError
from waypost.contract.fields import Id, Request, at_most_items
from waypost.contract.manifests import read_manifest
from waypost.contract.memory import Manifest
from waypost.contract.parsing import decode_json, parse

FIXED_LENGTH = re.compile(r"\^\[[^]]+\]\{(\d+,)?\d+\}\$")


def unbounded(model):
    """The paths of its fields that could grow without a limit. What a free object holds counts as JSON values."""
    schema = model.model_json_schema()

    def walk(part, path):
        if "$ref" in part:
            part = schema["$defs"][part["$ref"].rpartition("/")[2]] | part
        for choice in part.get("anyOf", []):
            yield from walk(choice, path)
        match part.get("type"):
            case "string":
                is_fixed = part.get("format") == "date-time" or FIXED_LENGTH.fullmatch(part.get("pattern", ""))
                if not (is_fixed or part.keys() & {"maxLength", "enum", "const"}):
                    yield path
            case "array":
                yield from [] if "maxItems" in part else [path]
                yield from walk(part["items"], f"{path}[]")
            case "object" if part.get("additionalProperties") is False:
                for name, field in part["properties"].items():
                    yield from walk(field, f"{path}.{name}")
            case "object" if "maxProperties" not in part:
                yield path
            case None if "anyOf" not in part and "enum" not in part:
                yield path

    return list(walk(schema, model.__name__))


def test_every_list_object_and_text_of_every_request_has_a_limit():
    requests = {Manifest, *(operation.request for operation in OPERATIONS.values())}
    assert [path for request in requests for path in unbounded(request)] == []


def test_the_walk_finds_each_kind_of_field_without_a_limit():
    class Part(Request):
        text: str

    class Careless(Request):
        ids: list[Id] | None
        parts: Annotated[list[Part], at_most_items(3)]
        free: dict[str, int]
        anything: Any

    assert unbounded(Careless) == [f"Careless.{path}" for path in ("ids", "parts[].text", "free", "anything")]


def test_a_list_is_counted_before_its_items_are_looked_at(alice):
    with refused("RESOURCE_LIMIT", "recipient_ids"):
        alice.send(recipient_ids=[1] * 65)
    with refused("RESOURCE_LIMIT", "25,000 values"):
        alice.send(recipient_ids=[1] * 300_000)


def test_metadata_is_kept_up_to_its_limits_and_refused_past_them(alice):
    full = {f"k{number}": number for number in range(limits.MAX_METADATA_KEYS - 1)} | {"series": [0.5] * 20_000}
    assert alice.get(alice.send(metadata=full)).metadata == full
    with refused("RESOURCE_LIMIT", "4,096 keys"):
        alice.send(metadata=full | {"more": 1})
    with refused("RESOURCE_LIMIT", "25,000 values"):
        alice.send(metadata={"deep": [{"a": [1] * 1000}] * 25})


@pytest.mark.parametrize(
    ("start", "filling", "end", "limit"),
    [
        pytest.param(b'{"items":[', b"1,", b"1]}", "100,000 changes", marks=pytest.mark.slow),
        (b'{"items":[{"metadata":{"a":[', b"{},", b"1]}}]}", "25,000 values"),
        pytest.param(b"{", b'"":[],', b'"":1}', "100,000 changes", marks=pytest.mark.slow),
        (b'{"items":[{"text":"', b"\\n", b'"}]}', "4,194,304 bytes"),
    ],
    ids=["items", "metadata", "lists", "text"],
)
def test_a_huge_manifest_is_refused_without_being_parsed(start, filling, end, limit):
    raw = start + filling * 3_000_000 + end
    tracemalloc.start()
    try:
        with refused("RESOURCE_LIMIT", limit):
            read_manifest(raw)
        assert tracemalloc.get_traced_memory()[1] < 40 << 20
    finally:
        tracemalloc.stop()


def test_a_bad_item_of_a_manifest_is_named_by_its_place():
    with refused("INVALID_ARGUMENT", "items.1.path"):
        read_manifest(b'{"delete_ids": null, "items": [{"path": "a", "text": ""}, {"text": ""}]}')


TRICKY = st.text('a[]{},"\\: é', max_size=6)
ITEMS = st.fixed_dictionaries(
    {"path": st.just("a.md"), "text": TRICKY}, optional={"metadata": st.dictionaries(TRICKY, st.lists(TRICKY))}
)
MANIFESTS = st.fixed_dictionaries(
    {}, optional={"items": st.none() | st.lists(ITEMS, max_size=3), "delete_ids": st.lists(st.just("id"), max_size=3)}
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(MANIFESTS, st.sampled_from([None, 1]), st.integers(0, 200), st.integers(0, 2), st.text('[]{},"\\ ', max_size=2))
def test_a_manifest_read_in_parts_is_what_it_is_read_whole_even_when_damaged(manifest, indent, at, cut, inserted):
    text = json.dumps(manifest, indent=indent, ensure_ascii=False)
    at %= len(text) + 1

    def outcome(read, raw):
        try:
            return read(raw)
        except WaypostError:
            return None

    def read_whole(raw):
        return parse(Manifest, data) if (data := decode_json(raw)) else None

    for raw in (text.encode(), (text[:at] + inserted + text[at + cut :]).encode()):
        parts, whole = outcome(read_manifest, raw), outcome(read_whole, raw)
        assert (parts and parts.model_dump()) == (whole and whole.model_dump())
