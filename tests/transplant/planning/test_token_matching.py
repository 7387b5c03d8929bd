import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from tests.transplant import tiny
from tests.transplant.tiny import BART, BERT, TEXT, trained
from tokbuild.schema.models import BYTE_TOKENS
from tokbuild.transplant.planning.definitions import definition_of
from tokbuild.transplant.planning.token_matching import match
from tokbuild.transplant.planning.vocabulary_index import VocabularyIndex


def indexed(tokenizer):
    return VocabularyIndex(definition_of(tokenizer).file)


def pieces(old, new):
    """For each new token, the old tokens that its row comes from."""
    old, new = indexed(old), indexed(new)
    sources = match(old, new, {}, {}, old.size).sources
    return {token: [old.tokens[i] for i in sources[index]] for token, index in new.ids.items()}


def vocabulary(tokens, splitter, **options):
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, [], **options))
    tokenizer.pre_tokenizer = splitter
    return tokenizer


def sentencepiece_bpe():
    """Llama 2's kind: the normalizer marks spaces, and bytes stand in for unknown characters."""
    data = json.loads(trained("metaspace", {"unk": "<unk>"}).backend_tokenizer.to_str())
    ids = data["model"]["vocab"]
    ids |= {token: len(ids) + index for index, token in enumerate(BYTE_TOKENS)}
    data["model"]["byte_fallback"], data["pre_tokenizer"] = True, None
    tokenizer = Tokenizer.from_str(json.dumps(data))
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    return tokenizer


def unigram():
    tokenizer = Tokenizer(models.Unigram())
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    options = {"unk_token": "<unk>", "special_tokens": ["<unk>"], "show_progress": False}
    tokenizer.train_from_iterator(TEXT, trainers.UnigramTrainer(vocab_size=90, **options))
    return tokenizer


SPELLINGS = [
    (
        ["Ġthe", "ing", ",", "ĠÎµÎ¯"],
        vocabulary(["ĠÎµÎ¯", "the", "Ġing", "Ġthe", "ing", ","], pre_tokenizers.ByteLevel()),
    ),
    (
        ["▁the", "ing", ",", "▁εί"],
        vocabulary(["ing", "▁ing", ",", "▁,", "the", "▁the", "▁εί"], pre_tokenizers.Metaspace()),
    ),
    (
        ["the", "##ing", ",", "εί"],
        tiny.wordpiece(["the", "##the", "ing", "##ing", ",", "##,", "εί"], BERT),
    ),
    (
        ["the</w>", "ing", ",</w>", "εί</w>"],
        vocabulary(
            ["the", "the</w>", "ing", ",", ",</w>", "εί</w>"],
            pre_tokenizers.BertPreTokenizer(),
            end_of_word_suffix="</w>",
        ),
    ),
]
KINDS = {
    "bytes": trained("bytes", BART),
    "metaspace": trained("metaspace", BART),
    "wordpiece": trained("wordpiece", BERT),
    "sentencepiece": sentencepiece_bpe(),
    "unigram": unigram(),
}
INDEXES = {name: indexed(tokenizer) for name, tokenizer in KINDS.items()}


@pytest.mark.parametrize(("old_tokens", "old"), SPELLINGS)
@pytest.mark.parametrize(("new_tokens", "new"), SPELLINGS)
def test_tokens_match_by_text_across_spellings(old_tokens, old, new_tokens, new):
    found = pieces(old, new)
    assert [found[token] for token in new_tokens] == [[token] for token in old_tokens]


@pytest.mark.parametrize("kind", INDEXES)
@given(word=st.text("theingrsdw", min_size=1, max_size=12))
def test_a_word_is_cut_as_the_library_cuts_it_after_another(kind, word):
    tokenizer = INDEXES[kind]
    expected = tokenizer.encode(f"2019 {word}")[len(tokenizer.encode("2019")) :]
    if tokenizer.unknown not in expected:
        assert tokenizer.tokenize(f" {word}".encode()) == expected


@pytest.mark.parametrize("kind", ["bytes", "sentencepiece"])
@given(data=st.binary(max_size=12) | st.text(max_size=8).map(str.encode))
def test_the_pieces_of_any_bytes_spell_those_bytes(kind, data):
    tokenizer = INDEXES[kind]
    spelled = b"".join(tokenizer.forms[index].text for index in tokenizer.tokenize(data))
    assert spelled == (data if kind == "bytes" else data.replace("▁".encode(), b" "))


@pytest.mark.parametrize("kind", KINDS)
def test_a_tokenizer_matches_itself_id_for_id(kind):
    tokenizer = INDEXES[kind]
    found = match(tokenizer, tokenizer, {}, {}, tokenizer.size)
    assert found.old_to_new == {index: index for index in range(tokenizer.size)}


def test_a_letter_takes_the_letters_row_not_the_byte_tokens():
    found = pieces(KINDS["sentencepiece"], KINDS["bytes"])
    assert (found["e"], found["Ġ"], found["Z"], found["Î"]) == (
        ["e"],
        ["▁"],
        ["<0x5A>"],
        ["<0xCE>"],
    )


def test_chinese_takes_the_rows_that_bert_really_uses():
    old = tiny.wordpiece(["中", "国", "##中", "##国"], BERT)
    new = tiny.wordpiece(["中", "##国", "中国", "##中国", "龘"], BERT, split_chinese=False)
    found = pieces(old, new)
    assert [found[token] for token in ("中", "##国", "龘")] == [["中"], ["国"], ["[UNK]"]]
    assert found["中国"] == found["##中国"] == ["中", "国"]
    assert pieces(old, old)["##国"] == ["##国"]


def test_the_old_normalizer_applies():
    old = tiny.wordpiece(["cafe", "##s"], BERT)
    old.backend_tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    found = pieces(old, vocabulary(["▁Cafés", "\n"], pre_tokenizers.Metaspace()))
    assert found == {"▁Cafés": ["cafe", "##s"], "\n": []}


def test_an_added_token_stands_for_its_own_text():
    new = vocabulary(["a"], pre_tokenizers.ByteLevel())
    new.add_tokens(["café"])
    assert decoders.ByteLevel().decode(pieces(KINDS["bytes"], new)["café"]) == "café"


def test_text_that_the_old_model_cannot_encode_is_no_failure():
    old = Tokenizer(models.Unigram([("a", -1.0)], None))
    assert pieces(old, vocabulary(["ab", "b"], None)) == {"ab": ["a"], "b": []}
