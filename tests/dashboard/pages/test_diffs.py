from hypothesis import given, settings
from hypothesis import strategies as st

from waypost.state.memory.diffs import line_diff

texts = st.lists(st.sampled_from(["a", "b", "c", "", "稳"]), max_size=30)


def diff(old, new):
    return line_diff(*("".join(f"{line}\n" for line in side) for side in (old, new)))


@settings(derandomize=True, deadline=None, database=None)
@given(texts, texts, texts, texts)
def test_applying_a_diff_to_the_old_text_gives_the_new_one(start, old, new, end):
    old, new = start + old + end, start + new + end
    lines, is_whole = diff(old, new)
    removed = {int(line.before) for line in lines if line.kind == "removed"}
    patched = [text for number, text in enumerate(old, start=1) if number not in removed]
    for line in lines:
        if line.kind == "added":
            patched.insert(int(line.after) - 1, line.text)
    assert (patched, is_whole) == (new, True)


def test_one_change_deep_in_a_long_text_is_found_under_its_line_number():
    old = [str(number) for number in range(1, 20_001)]
    lines, is_whole = diff(old, [*old[:14_999], "changed", *old[15_000:]])
    assert [(line.kind, line.before, line.after) for line in lines if line.kind in ("added", "removed")] == [
        ("removed", "15000", ""),
        ("added", "", "15000"),
    ]
    assert is_whole


def test_a_comparison_that_is_cut_short_says_so_and_invents_no_change():
    old = [str(number) for number in range(20_000)]
    lines, is_whole = diff(old, ["first", *old, "last"])
    assert ([(line.kind, line.text) for line in lines if line.kind in ("added", "removed")], is_whole) == (
        [("added", "first")],
        False,
    )
