"""Markdown never changes what a text says, and never brings markup of its writer's."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from waypost.state.mail.markdown import as_html


class Rendered(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.text, self.tags = "", []
        self.feed(as_html(source))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


@pytest.mark.parametrize(
    "text",
    [
        "10~20 元，或 30~40 元",
        "2*3*4 = 24",
        "单价 3元*2件，运费 5元*2件",
        "src/**/*.py and lib/*/a/*.js",
        "**/a.py, '**/b.py' or '**/c.py'",
        "__init__.py and snake_case_name",
        r"\\server\share\.env and \d+\.\d+",
        "?a=1&copy;b &amp; c",
        "[1]: notes/one.md",
        "[the file](src/a.py) [x](javascript:alert(1))",
        "<b>bold</b> <!-- unsaid -->",
        "one\ntwo",
    ],
)
def test_marks_that_are_part_of_the_text_stay(text):
    assert Rendered(text).text.strip() == text


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**注意：**这是", "<strong>注意：</strong>这是"),
        ("他说**“不行”**就走了", "他说<strong>“不行”</strong>就走了"),
        ("**甲：**一，**乙：**二", "<strong>甲：</strong>一，<strong>乙：</strong>二"),
        ("~~旧价。~~新价", "<s>旧价。</s>新价"),
        ("**a** *b* _c_ `*d*` \\*e\\*", "<strong>a</strong> <em>b</em> <em>c</em> <code>*d*</code> *e*"),
        ("**src/** and **/tmp**", "<strong>src/</strong> and <strong>/tmp</strong>"),
    ],
)
def test_emphasis_works_in_chinese_too(text, html):
    assert as_html(text) == f"<p>{html}</p>\n"


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("见https://example.com/a，然后", "https://example.com/a"),
        ("https://example.com/docs里的", "https://example.com/docs"),
        ("(see https://example.com/a_(b)).", "https://example.com/a_(b)"),
        ("**https://example.com/_a_/b?c=1&d=2**", "https://example.com/_a_/b?c=1&d=2"),
        ("<https://example.com/中>", "https://example.com/%E4%B8%AD"),
        ("[https://a.example](https://example.com/)", "https://example.com/"),
    ],
)
def test_a_link_ends_where_its_address_does_and_opens_a_new_tab(text, address):
    rendered = Rendered(text)
    assert (rendered.values("href"), rendered.values("target")) == ([address], ["_blank"])


def test_lists_keep_their_ticks_and_numbers_and_tables_their_cells():
    assert ["checked" in attributes for tag, attributes in Rendered("- [x] a\n- [ ] b").tags if tag == "input"] == [
        True,
        False,
    ]
    assert Rendered("1. a\n4. b\n9. c").values("value") == ["1", "4", "9"]
    assert "ls | wc" in Rendered("| step | command |\n|---|---|\n| count | ls | wc |").text
    assert as_html(">" * 6000 + " the point") == ""


PIECES = [
    *"*_~`[]()<>|\\!#-:&\"' \n",
    "**",
    "\n\n",
    "\n|-|-|\n",
    "- ",
    "> ",
    "字，",
    "<img src=x onerror=",
    "javascript:",
]
TAGS = {
    *[
        "p",
        "br",
        "em",
        "strong",
        "s",
        "code",
        "pre",
        "blockquote",
        "ul",
        "li",
        "hr",
        "h3",
        "h4",
        "h5",
        "h6",
        "a",
        "input",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    ]
}


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, " https://example.com/ ", "WORD", "WORD"]), max_size=30).map("".join))
def test_any_text_keeps_its_words_and_brings_no_markup(text):
    rendered = Rendered(text)
    assert {tag for tag, _ in rendered.tags} <= TAGS
    assert all(re.match("https://", address) for address in rendered.values("href"))
    # The words after a fence's opening name its language.
    if "```" not in text and "~~~" not in text:
        assert rendered.text.count("WORD") == text.count("WORD")
