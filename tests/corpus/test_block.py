from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from tokbuild.corpus.block import Block


@given(st.text("a\r\n"), st.integers(1, 5))
def test_lines_are_counted_alike_in_steps_of_any_size(text, step):
    with patch("tokbuild.corpus.block.BLOCK_BYTES", step):
        assert Block.of_lines(text.encode()).document_count() == len(text.split())
