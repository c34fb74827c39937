"""Someone else's Markdown as HTML. A character that may be meant literally, as in 2*3*4, is shown as it is.

Raw HTML stays text, no image is loaded, and only web and mail addresses become links.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.common.utils import escapeHtml
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

InlineRule = Callable[[StateInline, bool], bool]

_DEEPEST = 24
# Each `[` makes the parser look ahead, and a text of little else would take it seconds.
_MOST_BRACKETS = 10_000
_ESCAPABLE = frozenset("*_`[]|~\n")
_SCHEME = re.compile(r"https?\Z")
# Chinese has no space to end an address, so the first wide character or curly quote does.
_REST_OF_ADDRESS = re.compile(r"://[^\s<>\"`|\u2010-\U0010ffff]+")


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


def _bare_address(state: StateInline, silent: bool) -> bool:
    if silent or state.linkLevel or not state.src.startswith("://", state.pos):
        return False
    scheme = _SCHEME.search(state.pending[-5:])
    rest = scheme and _REST_OF_ADDRESS.match(state.src, state.pos, state.posMax)
    if not scheme or not rest:
        return False
    address = scheme[0] + _without_closing_marks(rest[0])
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("link_open", "a", 1).attrSet("href", state.md.normalizeLink(address))
    state.push("text", "", 0).content = address
    state.push("link_close", "a", -1)
    state.pos += len(address) - len(scheme[0])
    return True


def _without_closing_marks(address: str) -> str:
    """Punctuation at its end belongs to the sentence, and so does a bracket that the address did not open."""
    unopened = {closing: address.count(closing) - address.count(opening) for opening, closing in ("()", "[]")}
    end = len(address)
    while (last := address[end - 1]) in ".,:;!?'*_~" or unopened.get(last, 0) > 0:
        unopened[last] = unopened.get(last, 0) - 1
        end -= 1
    return address[:end]


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F") or character in "“”‘’…—"


def _is_part_of_a_term(before: str, marks: str, after: str) -> bool:
    """As in 2*3*4, src/**/*.py and __init__.py."""
    is_inside_word = (before + after).isascii() and (before + after).isalnum()
    return marks.startswith("__") or is_inside_word or before + after in ("//", "/.", '"/', "'/")


def _weighed(tokenize: InlineRule) -> InlineRule:
    """Decides anew whether a run of stars, underscores or tildes may open or close emphasis.

    CommonMark wants a space outside a run that has punctuation inside it, and Chinese has no spaces.
    """

    def rule(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.delimiters)
        if not tokenize(state, silent):
            return False
        marks = state.src[start : state.pos]
        before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
        for delimiter in state.delimiters[known:]:
            if _is_part_of_a_term(before, marks, after):
                delimiter.open = delimiter.close = False
            elif marks[0] != "_" and (_is_wide(before) or _is_wide(after)):
                # A lone star beside a digit multiplies.
                is_mark = len(marks) > 1 or not (before.isdigit() or after.isdigit())
                delimiter.open, delimiter.close = is_mark and not after.isspace(), is_mark and not before.isspace()
        return True

    return rule


def _escape(state: StateInline, silent: bool) -> bool:
    """Any other backslash stays, as in a Windows path or a regular expression."""
    return state.src[state.pos + 1 : state.pos + 2] in _ESCAPABLE and rules_inline.escape(state, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A row's cells past the last column would be dropped, so they join the last one."""
    known = len(state.tokens)
    if not rules_block.table(state, start, end, silent):
        return False
    cells_by_line: dict[int, list[Token]] = {}
    for token in state.tokens[known:]:
        if token.type == "inline" and token.map:
            cells_by_line.setdefault(token.map[0], []).append(token)
    for line, cells in cells_by_line.items():
        written = escapedSplit(getLine(state, line).strip().removeprefix("|"))
        if any(each.strip() for each in written[len(cells) :]):
            cells[-1].content = "|".join(written[len(cells) - 1 :]).removesuffix("|").strip()
    return True


def _image(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return escapeHtml(f"[{tokens[index].content}] {tokens[index].attrs['src']}")


def _adjust(token: Token) -> None:
    if token.type in ("heading_open", "heading_close"):
        # A message's headings rank below the page's own.
        token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    elif token.type == "list_item_open" and token.info:
        # A list numbered 1, 4, 9 is not renumbered.
        token.attrSet("value", token.info)
    elif token.type == "link_open":
        token.attrs.update(target="_blank", rel="noopener noreferrer")
    elif token.type in ("table_open", "fence", "code_block"):
        # These scroll sideways, so the keyboard must be able to reach them.
        token.attrSet("tabindex", 0)


def _parser() -> MarkdownIt:
    parser = _Markdown("js-default", {"breaks": True, "tasklists": True, "maxNesting": _DEEPEST})
    # A link's definition would vanish, and `&copy` in an address would turn into a sign.
    parser.disable(["reference", "entity"])
    parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    parser.inline.ruler.after("text", "bare_address", _bare_address)
    parser.inline.ruler.at("escape", _escape)
    parser.inline.ruler.at("emphasis", _weighed(rules_inline.emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", _weighed(rules_inline.strikethrough.tokenize))
    parser.add_render_rule("image", _image)
    return parser


def as_html(text: str) -> str:
    """Empty if the text is better shown plain: the parser would take too long, or leave out what nests too deeply."""
    if text.count("[") > _MOST_BRACKETS:
        return ""
    parser = _parser()
    tokens = parser.parse(text)
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return ""
    for token in tokens:
        for each in (token, *(token.children or ())):
            _adjust(each)
    return parser.renderer.render(tokens, parser.options, {})
