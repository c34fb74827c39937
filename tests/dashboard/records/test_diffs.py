from hypothesis import given, settings
from hypothesis import strategies as st

from waypost.state.memory.diffs import line_diff

texts = st.lists(st.sampled_from(["a", "b", "c", "", "稳"]), max_size=30)


def changes(old, new):
    return [(line.kind, line.before, line.after) for line in line_diff(old, new) if line.kind in ("added", "removed")]


@settings(derandomize=True, deadline=None, database=None)
@given(texts, texts, texts, texts)
def test_applying_a_diff_to_the_old_text_gives_the_new_one(start, old, new, end):
    old, new = start + old + end, start + new + end
    lines = list(line_diff(old, new))
    removed = {int(line.before) for line in lines if line.kind == "removed"}
    patched = [text for number, text in enumerate(old, start=1) if number not in removed]
    for line in lines:
        if line.kind == "added":
            patched.insert(int(line.after) - 1, line.text)
    assert patched == new


def test_changes_far_apart_in_a_long_text_are_all_found_under_their_line_numbers():
    old = [str(number) for number in range(1, 20_001)]
    new = ["first", *old[:14_999], "changed", *old[15_000:], "last"]
    assert changes(old, new) == [
        ("added", "", "1"),
        ("removed", "15000", ""),
        ("added", "", "15001"),
        ("added", "", "20002"),
    ]


def test_equal_and_empty_texts_have_no_differing_lines():
    assert list(line_diff(["a"], ["a"])) == list(line_diff([], [])) == []
