from hypothesis import given
from hypothesis import strategies as st

from tokbuild.schema.spelling import Spelling, spell_bytes

BYTES = st.lists(st.sampled_from([b"a", b" ", b"\xce", b"\xb1", b"\x1e", b"\0", b"\x1f", b"\n"]))


@given(st.lists(BYTES.map(b"".join).map(spell_bytes) | st.sampled_from(["café", "字 a", "<é>"])))
def test_tokens_are_as_readable_all_at_once_as_one_by_one(tokens):
    spelling = Spelling(byte_level=True, added=frozenset(["café"]))
    assert spelling.all_readable(tokens) == [spelling.readable(token) for token in tokens]
