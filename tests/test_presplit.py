import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    processors,
    trainers,
)
from tokenizers import pre_tokenizers as cuts
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from tokbuild import build
from tokbuild.diagnostics import TokbuildError
from tokbuild.presplit import encode_words

WORDS = ["Hello", ",", " world"]
MARK = normalizers.Replace(" ", "▁")
PIPELINES = {
    "gpt2": (None, cuts.ByteLevel(add_prefix_space=False)),
    "gpt2 with prefix": (None, cuts.ByteLevel(add_prefix_space=True)),
    "digits, then bytes": (None, cuts.Sequence([cuts.Digits(), cuts.ByteLevel()])),
    "metaspace": (None, cuts.Metaspace()),
    "mistral": (None, cuts.Metaspace(prepend_scheme="first", split=False)),
    "llama 2": (normalizers.Sequence([normalizers.Prepend("▁"), MARK]), None),
    "t5": (normalizers.NFKC(), cuts.Sequence([cuts.WhitespaceSplit(), cuts.Metaspace()])),
    "deberta": (normalizers.Strip(), cuts.Metaspace()),
    "words, then marks": (None, cuts.Sequence([cuts.Whitespace(), cuts.Metaspace()])),
    "bert, then marks": (None, cuts.Sequence([cuts.BertPreTokenizer(), cuts.Metaspace()])),
}


def bare(name):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer, tokenizer.pre_tokenizer = PIPELINES[name]
    is_byte_level = "ByteLevel" in str(tokenizer.pre_tokenizer)
    tokenizer.decoder = decoders.ByteLevel() if is_byte_level else decoders.Replace("▁", " ")
    trainer = trainers.BpeTrainer(
        special_tokens=["<pad>", "<s>"],
        initial_alphabet=[*cuts.ByteLevel.alphabet(), "字"],
        show_progress=False,
    )
    tokenizer.train_from_iterator(["Hello, world", "world Hello ab1 字字"], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A", "<s> $A <s> $B:1", [("<s>", 1)]
    )
    return tokenizer


def wrapped(name):
    return PreTrainedTokenizerFast(tokenizer_object=bare(name), pad_token="<pad>")


def decoded(tokenizer, words):
    ids = encode_words(tokenizer, words, add_special_tokens=False).input_ids
    return tokenizer.decode(ids)


@pytest.fixture(scope="module", params=PIPELINES)
def tokenizer(request):
    return wrapped(request.param)


def test_a_space_is_kept_and_none_is_inserted(tokenizer):
    assert decoded(tokenizer, WORDS) == "Hello, world"
    word_ids = encode_words(tokenizer, WORDS).word_ids()
    assert list(dict.fromkeys(word_ids)) == [None, 0, 1, 2]
    assert word_ids.count(2) == 1


@given(words=st.lists(st.text("ab1, 字", max_size=5), max_size=5))
def test_each_word_is_spelled_by_its_own_tokens(tokenizer, words):
    batch = encode_words(tokenizer, words, add_special_tokens=False)
    for index, word in enumerate(words):
        ids = [i for i, at in zip(batch.input_ids, batch.word_ids(), strict=True) if at == index]
        assert tokenizer.decode(ids) == word
        assert not word or tuple(batch.word_to_chars(index)) == (0, len(word))


def test_the_callers_tokenizer_stays_as_it_was(tokenizer):
    before = tokenizer.backend_tokenizer.to_str()
    encode_words(tokenizer, [WORDS], padding="max_length", truncation=True, max_length=3)
    assert tokenizer.backend_tokenizer.to_str() == before


@pytest.mark.parametrize(
    "options",
    [
        {"padding": True, "return_offsets_mapping": True},
        {"padding": "max_length", "max_length": 9, "padding_side": "left"},
        {"truncation": True, "max_length": 3, "return_overflowing_tokens": True},
        {"text_pair": [["ab"], [" world"]], "return_token_type_ids": True},
        {"add_special_tokens": False, "is_split_into_words": True},
    ],
)
def test_options_mean_what_they_mean_in_a_plain_call(options):
    tokenizer, sentences = wrapped("gpt2"), [WORDS, ["ab"]]
    expected = tokenizer(sentences, **options | {"is_split_into_words": True})
    assert encode_words(tokenizer, sentences, **options).data == expected.data


def test_arrays_go_in_and_tensors_come_out():
    sentences = (np.array(words) for words in [WORDS, ["Hello"]])
    batch = encode_words(wrapped("gpt2"), sentences, padding=True, return_tensors="np")
    assert batch.attention_mask.tolist() == [[1, 1, 1, 1], [1, 1, 0, 0]]


def test_other_white_space_parts_words_as_it_does_in_t5():
    assert decoded(wrapped("t5"), ["Hello", "\tworld"]) == "Hello world"


def test_offsets_are_trimmed_alike_with_and_without_a_prefix():
    tokenizer = bare("gpt2 with prefix")
    tokenizer.post_processor = processors.RobertaProcessing(("<s>", 1), ("<s>", 1), True, True)
    assert tuple(encode_words(tokenizer, [" world"]).token_to_chars(1)) == (1, 6)


def test_a_bare_tokenizer_pads_with_its_own_token():
    tokenizer = bare("gpt2")
    tokenizer.add_special_tokens(["<fill>"])
    fill = tokenizer.token_to_id("<fill>")
    tokenizer.enable_padding(pad_token="<fill>", pad_id=fill, direction="left")
    assert encode_words(tokenizer, [WORDS, []], padding=True).input_ids[1] == [fill] * 3 + [1]


@pytest.mark.parametrize("already_added", [0, 200])
def test_tokens_added_later_are_used(already_added):
    tokenizer = wrapped("llama 2")
    tokenizer.add_tokens([f"<{number}>" for number in range(already_added)])
    encode_words(tokenizer, WORDS)
    tokenizer.add_tokens(["lo, w"])
    assert encode_words(tokenizer, ["lo, w"]).input_ids == [1, len(tokenizer) - 1]


def test_other_later_changes_are_followed():
    tokenizer = wrapped("gpt2 with prefix")
    backend = tokenizer.backend_tokenizer
    assert decoded(tokenizer, ["Hello"]) == "Hello"
    backend.normalizer = normalizers.Replace("H", "w")
    assert decoded(tokenizer, ["Hello"]) == "wello"
    tokenizer.add_tokens(["o"])  # in the vocabulary already, so its size stays
    assert "o" in encode_words(tokenizer, [" world"]).tokens()
    backend.post_processor = None
    tokenizer.padding_side = "left"
    assert encode_words(tokenizer, [["a"], []], padding=True).attention_mask == [[1], [0]]


def test_threads_do_not_see_each_others_options():
    tokenizer = wrapped("metaspace")

    def lengths(length):
        options = {"padding": "max_length", "truncation": True, "max_length": length}
        return {len(encode_words(tokenizer, WORDS * 3, **options).input_ids) for _ in range(200)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lengths, [2, 5, 30, 60])) == [{2}, {5}, {30}, {60}]


def test_a_tokenizer_is_not_kept_alive():
    tokenizer = bare("metaspace")
    encode_words(tokenizer, WORDS)
    reference = weakref.ref(tokenizer)
    del tokenizer
    gc.collect()
    assert reference() is None


def test_wrong_arguments_are_named():
    tokenizer = bare("gpt2")
    with pytest.raises(TokbuildError, match="not a list of words"):
        encode_words(tokenizer, "Hello, world")
    with pytest.raises(TokbuildError, match="not a fast tokenizer"):
        encode_words("gpt2", WORDS)
    with pytest.raises(TokbuildError, match="sentence 2 is one string"):
        encode_words(tokenizer, [WORDS, "Hello, world"])
    with pytest.raises(TokbuildError, match="word 2 of sentence 1 is None"):
        encode_words(tokenizer, ["Hello", None])
    with pytest.raises(TokbuildError, match="no padding token"):
        encode_words(tokenizer, [WORDS], padding=True)
    tokenizer.pre_tokenizer = cuts.PreTokenizer.custom(object())
    with pytest.raises(TokbuildError, match="written in Python"):
        encode_words(tokenizer, WORDS)


@pytest.mark.parametrize(
    ("base", "steps"),
    [
        ("gpt2 with prefix", "pre_tokenizer: {type: ByteLevel, add_prefix_space: false}"),
        ("t5", "pre_tokenizer: {type: Metaspace, prepend_scheme: never}"),
        ("llama 2", "pre_tokenizer: {type: Metaspace, prepend_scheme: never}\nnormalizer: []"),
    ],
)
def test_a_base_with_another_pre_tokenizer_needs_only_the_plain_call(tmp_path, base, steps):
    original = bare(base)
    original.model.unk_token = "<pad>"
    original.save(str(tmp_path / "base.json"))
    (tmp_path / "words.yaml").write_text(f"base: base.json\n{steps}\n")
    built = AutoTokenizer.from_pretrained(build(tmp_path / "words.yaml", tmp_path / "build").path)
    ids = built(WORDS, is_split_into_words=True).input_ids
    assert ids == encode_words(original, WORDS).input_ids
    assert built.decode(ids[1:]) == "Hello, world"


def test_a_change_to_one_of_many_added_tokens_is_followed():
    tokenizer = bare("gpt2")
    tokenizer.add_tokens([f"<{number}>" for number in range(200)])
    assert len(encode_words(tokenizer, ["a<7>"]).input_ids) == 3
    tokenizer.add_tokens([AddedToken("<7>", single_word=True)])
    assert encode_words(tokenizer, ["a<7>"]).input_ids == tokenizer.encode("a<7>").ids
    assert len(tokenizer.encode("a<7>").ids) > 3


def test_a_change_to_a_large_normalizer_is_followed():
    tokenizer = bare("gpt2")
    for letter in "Hw":
        tokenizer.normalizer = normalizers.Replace(Regex("q" * 20_000 + "|x"), letter)
        assert encode_words(tokenizer, ["x"]).tokens() == ["<s>", letter]
