import json
from pathlib import Path

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st
from tiktoken.load import load_tiktoken_bpe
from tokenizers import Regex
from tokenizers.pre_tokenizers import ByteLevel, Sequence, Split

from tests.formats.export.pipelines import CORPUS, TEXTS
from tests.review.samples import byte_bpe, file_of
from tokbuild.formats.export.rank_file import convert
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.wrapper import Definition

BYTES = ByteLevel(add_prefix_space=False, use_regex=False)
# Oniguruma's anchors match on every line, and its `m` lets the dot match a line break.
OTHER_DIALECT = [r"^ +| ?\p{L}+|\s|.", r"\S+$|\S|\s+", r"(?m):.+?x|[$^]|.", r"\w+\Z|\w|\W"]


def splitting(regex):
    steps = [Split(Regex(regex), "isolated")] if regex else []
    return byte_bpe(420, CORPUS, pre_tokenizer=Sequence([*steps, BYTES]))


@pytest.mark.parametrize("regex", [None, *PRESETS.values(), r"\p{L}+", *OTHER_DIALECT])
def test_tiktoken_loads_the_files_and_gives_the_same_ids(export, out, monkeypatch, regex):
    tokenizer = splitting(regex)
    assert export(tokenizer, "tiktoken").exit_code == 0
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    loaded = tiktoken.Encoding(
        **json.loads(out.with_suffix(".encoding.json").read_text()),
        mergeable_ranks=load_tiktoken_bpe(str(out)),
    )
    for text in [*TEXTS, "<s> a</s> "]:
        assert loaded.encode(text, allowed_special="all") == tokenizer.encode(text).ids


@pytest.mark.parametrize("regex", [r"\p{N}{1,3}+|.", r"[[:alpha:]]+|.", r"a*"])
def test_a_pattern_that_tiktoken_reads_otherwise_is_refused_whatever_the_merges(export, regex):
    tokenizer = byte_bpe(258, pre_tokenizer=Sequence([Split(Regex(regex), "isolated"), BYTES]))
    assert "reads the pattern otherwise" in export(tokenizer, "tiktoken").stderr


@settings(max_examples=40)
@given(st.lists(st.text("abé 1", max_size=30), min_size=2, max_size=8))
def test_tiktoken_agrees_on_text_that_the_check_never_saw(texts):
    tokenizer = byte_bpe(280, texts[::2])
    loaded = convert(Definition(file_of(tokenizer)), Path("unwritten")).loaded
    assert loaded.encode(texts) == [tokenizer.encode(text).ids for text in texts]
