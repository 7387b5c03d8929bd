import math

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests.review.samples import byte_bpe, char_bpe, file_of
from tokbuild.verify.metrics import Figures, Meter, count_words, measure


def test_figures_worked_out_by_hand():
    tokenizer = Tokenizer(models.WordLevel({"<unk>": 0, "a": 1, "é": 2, "<s>": 3}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 3)])
    tokenizer.enable_truncation(2)
    tokenizer.enable_padding(length=9)
    entropy = math.log(0.5**2.5 + 2 * 0.25**2.5) / (1 - 2.5)
    assert measure(file_of(tokenizer), ["a é!", "a"]) == Figures(
        documents=2,
        bytes=6,
        words=3,
        tokens=4,
        bytes_per_token=1.5,
        tokens_per_word=1.3333,
        unknown_rate=0.25,
        byte_fallback_rate=0.0,
        vocabulary_use=0.75,
        renyi_efficiency=round(entropy / math.log(4), 4),
    )


def test_an_unknown_token_typed_into_the_text_is_not_unknown():
    figures = measure(file_of(char_bpe()), ["<unk>字"])
    assert figures.unknown_rate == round(1 / figures.tokens, 6)


def test_raw_bytes_are_counted_in_both_spellings():
    vocab = {"a": 0, "<0xC3>": 1, "<0xA9>": 2}
    falling_back = Tokenizer(models.BPE(vocab, [], byte_fallback=True))
    for tokenizer in (falling_back, byte_bpe(258)):
        assert measure(file_of(tokenizer), ["aaé"]).byte_fallback_rate == 0.5


@pytest.mark.parametrize(
    ("documents", "words"),
    [
        (["two words", "三 more"], 4),
        (["これは 日本語 です", "text"], None),
        (["ACGT" * 30, "TTGA" * 20], None),
        ([["これ", "は"], ["です"]], 3),
    ],
)
def test_words_are_counted_only_where_there_are_some(documents, words):
    assert count_words(documents) == words


def test_given_words_get_no_space_before_them():
    meter = Meter(file_of(char_bpe()))
    pieces = [meter.readable(ids) for ids in meter.encode([["is", " is"], "is"])]
    assert ["".join(tokens) for tokens in pieces] == ["is is", " is"]


def test_no_text_gives_zeros():
    assert measure(file_of(byte_bpe()), []) == Figures(0, 0, 0, 0, 0, None, 0, 0, 0, 0)
