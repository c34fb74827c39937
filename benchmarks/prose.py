"""Seeded text with the word frequencies of real prose, since the search index's cost depends on them."""

import itertools
import random
import string

_random = random.Random(1)
# The most common words are the shortest, and a word's frequency falls with its rank (Zipf's law).
WORDS = [
    "".join(_random.choices(string.ascii_lowercase, k=min(3 + rank.bit_length() // 3, 9))) for rank in range(30_000)
]
_WEIGHTS = list(itertools.accumulate(1 / (rank + 2) for rank in range(len(WORDS))))
_CHINESE = "今天 设备 清单 已经 更新 请 检查 部署 结果 报告 会议 记录 测试 通过 失败 需要 确认 用户 数据 备份".split()  # noqa: SIM905


def english(size: int) -> str:
    return " ".join(_random.choices(WORDS, cum_weights=_WEIGHTS, k=size // 4 + 1))[:size]


def chinese(size: int) -> str:
    sentences = ("".join(_random.choices(_CHINESE, k=6)) + "。" for _ in range(size // 30 + 1))
    return "".join(sentences)[: size // 3]
