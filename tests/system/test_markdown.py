from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tokbuild.diagnostics import printable
from tokbuild.system.markdown import code, prose, table

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP = st.text("ab1 .)`|\\*_[]()<>&;~#!-+=:\n\x1b", min_size=1)


def inlines(source):
    blocks = [token for token in READER.parse(source) if token.type == "inline"]
    return [[(part.type, part.content) for part in block.children] for block in blocks]


@given(MARKUP)
@example("\\|")
@example(" a ")
def test_code_stays_text_in_a_table(text):
    cells = inlines(table(["x", "y"], [[code(text), "end"]]))
    assert cells[2:] == [[("code_inline", printable(text))], [("text", "end")]]


@given(MARKUP.filter(str.strip))
@example("1. <b>a</b> &amp;")
@example("---")
def test_prose_stays_one_plain_paragraph(text):
    assert READER.parse(prose(text))[0].type == "paragraph_open"
    assert inlines(prose(text)) == [[("text", printable(" ".join(text.split())))]]
