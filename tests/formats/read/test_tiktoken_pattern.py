import pytest
import tiktoken
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Regex, pre_tokenizers

from tokbuild.formats.read.tiktoken_pattern import to_oniguruma
from tokbuild.schema.presets import PRESETS

ATOMS = ["a", r"\d", r"\pL", r"[]a\xe9]", r"[^\n[1]]", ".", r"\xe9", r"\U000000e9", "(a|1)", r"\n"]
ATOMS += [r"(?P<n>\s)", "(?s:.)", "(?i:A)", r"\$"]
REPEATS = ["", "", "+", "++", "+?", "{2}", "{2}?", "{2}+", "{1,2}", "{1,2}+", "{1,}+"]
items = st.builds(str.__add__, st.sampled_from(ATOMS), st.sampled_from(REPEATS))
branches = st.tuples(
    st.sampled_from(["", "", "^", "(?m:^)"]),
    st.lists(items, min_size=1, max_size=2).map("".join),
    st.sampled_from(["", "", "$", "(?m:$)"]),
).map("".join)
patterns = st.builds("{}{}|{}".format, st.sampled_from(["", "(?m)", "(?s)"]), branches, branches)


def tiktoken_matches(pattern, text):
    """With every substring as a token, each match is one token."""
    parts = {text[a:b].encode() for a in range(len(text)) for b in range(a + 1, len(text) + 1)}
    ranks = {part: rank for rank, part in enumerate(parts)}
    encoding = tiktoken.Encoding("own", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return [encoding.decode([id]) for id in encoding.encode(text)]


@given(patterns.filter(lambda p: p.count("?P") < 2), st.text("a1é \n$", min_size=1, max_size=10))
@example(r"\p{N}{1,3}+", "1234567")
@example(r"\s++$|\S", "a \na ")
@example(r"^ +|\S", " a\n a")
def test_the_translation_matches_what_tiktoken_matches(pattern, text):
    split = pre_tokenizers.Split(Regex(to_oniguruma(pattern)), "removed", invert=True)
    assert [word for word, _ in split.pre_tokenize_str(text)] == tiktoken_matches(pattern, text)


@pytest.mark.parametrize("name", ["gpt2", "llama3", "o200k", "multilingual"])
def test_a_preset_stays_as_written(name):
    assert to_oniguruma(PRESETS[name]) == PRESETS[name]
