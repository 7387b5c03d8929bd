import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.projects import BYTE_LEVEL, round_trip
from tokbuild.learn.vetoes import mixes_characters
from tokbuild.schema.spelling import unspell_bytes

MIXED = "ένα δύο 中文字 中国 😀😁 naïve añb\n" * 3
RULES = "see ====== and ------ or 2024 and 1999 then ======= too\n" * 3
MODELS = {
    "BPE": BYTE_LEVEL,
    "Unigram": "pre_tokenizer: Metaspace\nmodel: Unigram\nspecial_tokens: {unk: <unk>}\n",
    "WordPiece": "pre_tokenizer: WhitespaceSplit\nmodel: WordPiece\nspecial_tokens: {unk: <unk>}\n",
    "WordLevel": "pre_tokenizer: WhitespaceSplit\nmodel: WordLevel\nspecial_tokens: {unk: <unk>}\n",
}


def trainer(options=""):
    return f"trainer: {{vocab_size: 2000, allow_smaller: true, {options}}}\n"


def mixed_tokens(tokenizer):
    tokens = map(unspell_bytes, tokenizer.get_vocab())
    return [token for token in tokens if len(token) > 1 and mixes_characters(token)]


@given(st.text(min_size=1, max_size=4), st.data())
def test_a_slice_of_text_is_mixed_unless_it_is_whole_or_starts_one_character(text, data):
    bounds = [len(text[:n].encode()) for n in range(len(text) + 1)]
    start = data.draw(st.integers(0, bounds[-1] - 1))
    end = data.draw(st.integers(start + 1, bounds[-1]))
    is_clean = start in bounds and (end in bounds or end < bounds[bounds.index(start) + 1])
    assert mixes_characters(text.encode()[start:end]) != is_clean


@pytest.mark.parametrize("model", ["BPE", "Unigram"])
def test_whole_characters_leaves_no_mixed_token(project, model):
    pipeline = f"pre_tokenizer: ByteLevel\nmodel: {model}\n"
    assert mixed_tokens(project.train(pipeline + trainer(), MIXED))
    tokenizer = project.train(pipeline + trainer("whole_characters: true"), MIXED)
    assert not mixed_tokens(tokenizer)
    assert len(tokenizer.encode(" 中文字").ids) == 1
    assert round_trip(tokenizer, "文😂") == "文😂"


@pytest.mark.parametrize("model", MODELS)
def test_no_excluded_token_is_learned(project, model):
    def junk(options):
        vocab = project.train(MODELS[model] + trainer(options), RULES).get_vocab()
        return [token for token in vocab if re.search(r"[-=]{4}|\d\d", token)]

    assert junk("")
    assert not junk(r"exclude: ['[-=]{4,}', '\p{N}{2}']")


def test_a_pattern_sees_a_token_as_text(project):
    tokenizer = project.train(BYTE_LEVEL + trainer(r"exclude: '\A δ'"), MIXED)
    assert [tokenizer.decode([id]) for id in tokenizer.encode(" δύο").ids] == [" ", "δύο"]


def test_an_extension_obeys_the_vetoes(project):
    project.train(BYTE_LEVEL, "plain text").save(str(project.folder / "old.json"))
    extend = "base: old.json\nextend: {new_tokens: 500, allow_smaller: true, %s}"
    assert mixed_tokens(project.train(extend % "", MIXED))
    tokenizer = project.train(extend % "whole_characters: true, exclude: 中国", MIXED)
    assert not mixed_tokens(tokenizer)
    assert [len(tokenizer.encode(word).ids) for word in (" 中文字", " 中国")] == [1, 2]


@pytest.mark.parametrize(("pattern", "why"), [("(", "not a valid"), ("=*", "empty text")])
def test_a_useless_pattern_is_refused(project, pattern, why):
    (fault,) = project.faults(BYTE_LEVEL + trainer(f"exclude: [a, '{pattern}']"))
    assert why in fault.message
    assert fault.key == ("trainer", "exclude", 1)


@pytest.mark.parametrize(("options", "longest"), [("", 1024), ("max_token_length: 5000", 4096)])
def test_tokens_stop_at_1024_characters_unless_the_recipe_says_more(project, options, longest):
    tokenizer = project.train(BYTE_LEVEL + trainer(options), "text\n" * 20_000 + "\0" * 2**14)
    assert max(map(len, tokenizer.get_vocab())) == longest
