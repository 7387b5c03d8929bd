"""The schema reads and writes every component exactly as the library does."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from tokbuild.schema.models import BPE, Unigram
from tokbuild.schema.spelling import BYTE_CHARACTERS, Spelling, spell_bytes, unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile

# What the classes that cannot be made without arguments take.
ARGUMENTS = {
    "Replace": (Regex("a+"), "b"),
    "Split": (" ", "merged_with_next"),
    "CharDelimiterSplit": (",",),
    "Prepend": ("▁",),
    "BertProcessing": (("[SEP]", 1), ("[CLS]", 0)),
    "RobertaProcessing": (("</s>", 1), ("<s>", 0)),
    "TemplateProcessing": ("<s> $A", "<s> $A $B:1", [("<s>", 0)]),
    "Precompiled": (b"\4\0\0\0\0\0\0\0",),
}
KINDS = {
    "normalizer": (normalizers, normalizers.Normalizer),
    "pre_tokenizer": (pre_tokenizers, pre_tokenizers.PreTokenizer),
    "post_processor": (processors, processors.PostProcessor),
    "decoder": (decoders, decoders.Decoder),
    "model": (models, models.Model),
}


def make(module, name):
    if name == "Sequence":
        return module.Sequence([module.ByteLevel(), module.Sequence([])])
    return getattr(module, name)(*ARGUMENTS.get(name, ()))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (kind, name)
        for kind, (module, base) in KINDS.items()
        for name, member in vars(module).items()
        if isinstance(member, type) and issubclass(member, base) and member is not base
    ],
)
def test_every_component_of_the_library_is_read_and_written_whole(kind, name):
    tokenizer = Tokenizer(models.BPE())
    setattr(tokenizer, kind, make(KINDS[kind][0], name))
    tokenizer.add_special_tokens(["<s>"])
    tokenizer.enable_truncation(9, stride=1)
    tokenizer.enable_padding(length=9)
    file = TokenizerFile.model_validate_json(tokenizer.to_str())
    assert json.loads(file.to_json()) == json.loads(tokenizer.to_str())


@pytest.mark.parametrize(
    "data",
    [
        {"version": "2.0"},
        {"normalizer": {"strip_left": True, "strip_right": True}},
        {"normalizer": {"type": "Strip", "strip_left": 1}},
        {"model": {"type": "BPE", "byte_fallbak": True}},
    ],
)
def test_nothing_is_guessed_converted_or_ignored(data):
    with pytest.raises(ValidationError):
        TokenizerFile.model_validate({"model": {"type": "BPE"}} | data)


@given(st.lists(st.text(min_size=1), unique=True, min_size=1))
def test_any_tokens_are_written_one_a_line_and_load(tokens):
    ids = {token: index for index, token in enumerate(tokens)}
    empty = TokenizerFile(model=BPE()).to_json().count("\n")
    assert TokenizerFile(model=BPE(vocab=ids)).to_json().count("\n") == empty + len(tokens) + 1
    for model in (BPE(vocab=ids), Unigram(vocab=[(token, -1.5) for token in tokens])):
        assert TokenizerFile(model=model).runtime().get_vocab() == ids


@given(st.text(min_size=1))
def test_bytes_are_spelled_as_the_library_spells_them(text):
    spelled = normalizers.ByteLevel().normalize_str(text)
    assert (spell_bytes(text.encode()), unspell_bytes(spelled)) == (spelled, text.encode())


def test_tokens_read_as_the_text_that_they_stand_for():
    byte_level = Spelling(byte_level=True)
    assert sorted(BYTE_CHARACTERS) == sorted(pre_tokenizers.ByteLevel.alphabet())
    assert byte_level.readable("ĠÎµÎ¯Î½Î±Î¹") == " είναι"
    assert byte_level.readable("ĠÎµÎ") == " ε<0xCE>"
    assert byte_level.spell(" ε<0xCE>") == "ĠÎµÎ"
    assert Spelling(marker="▁").readable("▁the") == " the"
