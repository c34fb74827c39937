"""No text is slow to index, and no query is slow to answer."""

import random
import re
import sys
import time
import timeit
import unicodedata

import pytest

from tests.support.wire import refused
from waypost.store.search.words import normalize

MARKS = [chr(code) for code in range(sys.maxunicode + 1) if unicodedata.combining(chr(code))]


def as_first_indexed(text):
    """Release 0.1.0's rule. An entry leaves the index only if it is named by the very words that it came with."""
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", decomposed)))


def test_text_full_of_combining_marks_gives_the_words_that_it_always_gave():
    assert not any(mark.isalnum() for mark in MARKS)
    chance = random.Random(1)
    # Letters that marks compose with, and characters that become marks, stop being marks or join two runs.
    others = "aÉİǰᾴ\u0627\u0928\u0dd9\u0dcf\u0f73\uff9e\u034f\u0345\u0344\u0653\u0654\u0655\u093c\u0dca😀 "
    for _ in range(400):
        alphabet = [*chance.sample(MARKS, 4) * chance.choice([1, 30]), *chance.sample(others, 8)]
        text = "é" + "".join(chance.choices(alphabet, k=300))
        assert normalize(text) == as_first_indexed(text), ascii(text)


@pytest.mark.parametrize("run", ["\u0315\u0300", "\u0f73", "\uff9e\u0334", "\u0652\u034f\u064b\u034f"], ids=ascii)
def test_a_long_run_of_combining_marks_takes_linear_time(run):
    def seconds(size):
        """Of this thread alone, and with no garbage collection, which `timeit` turns off."""
        text = "a" + run * (size // len(run))
        return min(timeit.repeat(lambda: normalize(text), timer=time.thread_time, repeat=3, number=1))

    # Quadratic time would make it 256 times as long.
    assert seconds(128_000) < 80 * seconds(8_000)


def test_a_query_may_be_a_long_sentence_but_not_one_word_over_and_over(alice, bob):
    sentence = " ".join(f"w{number}" for number in range(128))
    alice.send("bob", text=f"{sentence} {'the ' * 250}")
    for query in (sentence, f'"{sentence}"', "the " * 250, '"' + "the " * 16 + '"'):
        assert bob.subjects(query=query) == ["Plan"]
    for query in ('"' + "the " * 17 + '"', "the-" * 250):
        with refused("RESOURCE_LIMIT", "query"):
            bob.mail(query=query)


def test_a_large_message_is_found_by_its_text_and_metadata_until_it_is_erased(owner, alice, bob):
    metadata = {f"key{number}": number for number in range(1000)}
    sent = alice.send("bob", text="Größe a" + "\u0315\u0300" * 60_000 + " 设备，清单", metadata=metadata)

    def found():
        by_metadata = owner.inspect("messages", metadata={"key999": 999})
        return [len(by_metadata), *(len(bob.subjects(query=query)) for query in ("GROSSE", "清单", "设备清单"))]

    assert found() == [1, 1, 1, 0]
    owner.call("erase", message_id=sent.message_id, reason="Sent by mistake")
    assert found() == [0, 0, 0, 0]
