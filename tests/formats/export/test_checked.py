import json

import pytest
from tokenizers import ByteLevelBPETokenizer, models, normalizers
from tokenizers.pre_tokenizers import ByteLevel, Digits, Sequence

from tests.formats.export.pipelines import (
    FALLBACK,
    NO_PREFIX,
    SPECIALS,
    T5,
    TEXTS,
    WORDS,
    byte_level,
    trained,
)
from tests.review.samples import byte_bpe, char_bpe, file_of, saved, unigram
from tokbuild import TokbuildError
from tokbuild.formats.export.checked import LoadedExport, compare_ids
from tokbuild.schema.models import Unigram
from tokbuild.schema.tokenizer_file import TokenizerFile

BYTES = ByteLevel(add_prefix_space=False, use_regex=False)
QWEN35 = byte_level("qwen35")
TWO_BOS = "post_processor: {type: TemplateProcessing, single: <s> <s> $A}"


def with_tables(extra, merges, **options):
    tokenizer = byte_bpe(256, special=[])
    vocab = {token: id_ for id_, token in enumerate([*sorted(ByteLevel.alphabet()), *extra])}
    tokenizer.model = models.BPE(vocab, merges, **options)
    return tokenizer


@pytest.mark.parametrize(
    ("tokenizer", "format", "reason"),
    [
        (unigram(), "vocab-merges", "Unigram model has no merges"),
        (char_bpe(), "tiktoken", "no ByteLevel"),
        (char_bpe(), "vocab-merges", "other than GPT-2's"),
        (char_bpe(pre_tokenizer=None), "vocab-merges", "misread as a line"),
        (byte_bpe(normalizer=normalizers.NFC()), "tiktoken", "the normalizer NFC"),
        (byte_bpe(normalizer=normalizers.NFC()), "gguf", "the normalizer NFC"),
        (byte_bpe(pre_tokenizer=ByteLevel()), "tiktoken", "`add_prefix_space`"),
        (byte_bpe(pre_tokenizer=Sequence([Digits(), BYTES])), "tiktoken", "Digits, ByteLevel"),
        (byte_bpe(special=["<s>", "<s>x"]), "tiktoken", "at random"),
        (with_tables(["ab", "bc"], [("b", "c"), ("a", "b")]), "tiktoken", "order of ids"),
        (with_tables(["xyz"], []), "tiktoken", 'takes a word such as "xyz" whole'),
        (with_tables(["xy"], [], ignore_merges=True), "tiktoken", 'join two tokens into "xy"'),
        (with_tables(["xyz"], [], ignore_merges=True), "gguf", 'cannot take a word such as "xyz"'),
        # The merges give "ab" "c" for the word "abc", which only the comparison finds.
        (
            with_tables(["ab", "bc", "abc"], [("a", "b"), ("b", "c"), ("a", "bc")]),
            "tiktoken",
            '"abc" gets the ids [258], not [256, 66]',
        ),
        (byte_bpe(), "tekken", "`trainer: {portable: true}`"),
        (byte_bpe(), "sentencepiece", "this on bytes"),
        (char_bpe(), "sentencepiece", "`fuse_unk: true`"),
        (char_bpe(), "gguf", "`byte_fallback: true`"),
        (byte_level("multilingual"), "gguf", "{Preset: qwen35}"),
        (byte_level("o200k"), "gguf", "{Preset: qwen35}"),
        (byte_level("superbpe"), "gguf", "{Preset: exaone}"),
        (QWEN35 + TWO_BOS, "gguf", 'the template, which adds "<s>"'),
        (QWEN35 + "added_tokens: [{content: <x>, lstrip: true}]", "gguf", "`lstrip`"),
        (QWEN35 + "added_tokens: [<x>]", "tekken", "all special"),
        (QWEN35.replace("eos:", "position: last, eos:"), "tekken", "the lowest ids"),
        (FALLBACK + "pre_tokenizer: Metaspace", "sentencepiece", "before a leading space"),
        (FALLBACK + "pre_tokenizer: Metaspace", "gguf", "before a leading space"),
        (FALLBACK + "pre_tokenizer: FixedLength", "sentencepiece", "as FixedLength does"),
        (T5.replace("always}", "always}, Digits"), "sentencepiece", "which Digits cuts"),
        (FALLBACK + WORDS, "sentencepiece", "a literal ▁"),
        (FALLBACK + NO_PREFIX + "normalizer: NFC", "gguf", "the normalizer NFC"),
        (FALLBACK + NO_PREFIX + "normalizer: Strip", "sentencepiece", "does neither"),
        (T5 + "added_tokens: [<x>]", "sentencepiece", 'around the added "<x>"'),
        (SPECIALS + "model: WordPiece\npre_tokenizer: Whitespace", "gguf", "of its own"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_refusal_gives_the_reason_and_writes_nothing(export, out, tokenizer, format, reason):
    result = export(trained(tokenizer) if isinstance(tokenizer, str) else tokenizer, format)
    assert result.exit_code == 1
    assert reason in result.stderr
    assert not out.parent.exists()


@pytest.mark.parametrize("format", ["tiktoken", "vocab-merges", "gguf"])
def test_a_partial_export_says_what_it_left_out(export, format):
    result = export(byte_bpe(normalizer=normalizers.Lowercase()), format, "--partial", "--json")
    assert json.loads(result.stdout)["left_to_the_reader"] == ["the normalizer Lowercase"]


@pytest.mark.parametrize("separator", [None, "</s>"])
def test_a_difference_that_only_several_lines_show_is_found_and_quoted(separator):
    file = file_of(library := byte_bpe())

    def encode(texts):
        return [library.encode(text.replace("e\n t", "e\nt")).ids for text in texts]

    with pytest.raises(TokbuildError, match=r'"[^"]*\\n two[^"]*" gets the ids'):
        compare_ids("mine", LoadedExport(file, encode, separator), ["one", " two"])


def test_only_a_tie_between_unigram_cuts_can_be_let_through():
    file = TokenizerFile(model=Unigram(vocab=[("?", -9.0), ("a", -2.0), ("aa", -3.0)], unk_id=0))

    def cutting(ids):
        def encode(texts):
            return [ids if text == "aaa" else file.runtime().encode(text).ids for text in texts]

        return LoadedExport(file, encode)

    other_cut = file.runtime().encode("aaa").ids[::-1]
    with pytest.raises(TokbuildError, match="portable: true"):
        compare_ids("mine", cutting(other_cut), ["aaa"])
    assert compare_ids("mine", cutting(other_cut), ["aaa"], allow_ties=True)
    with pytest.raises(TokbuildError, match="gets the ids"):
        compare_ids("mine", cutting([1, 1, 1]), ["aaa"], allow_ties=True)


def test_a_gpt2_reader_loads_vocab_and_merges(export, out):
    tokenizer = byte_bpe()
    assert export(tokenizer, "vocab-merges").exit_code == 0
    loaded = ByteLevelBPETokenizer(str(out / "vocab.json"), str(out / "merges.txt"))
    loaded.add_special_tokens(["<s>", "</s>"])
    for text in [*TEXTS, "<s>a</s>"]:
        assert loaded.encode(text).ids == tokenizer.encode(text).ids


@pytest.mark.parametrize("name", [".", "tokenizer.json"])
def test_the_tokenizer_itself_is_not_overwritten(cli, tmp_path, name):
    source = saved(byte_bpe(), tmp_path / "tokenizer.json")
    before = source.read_bytes()
    result = cli("export", tmp_path / name, "--format", "tiktoken", "--out", source)
    assert (result.exit_code, source.read_bytes()) == (1, before)
    assert "also an input" in result.stderr


def test_every_corpus_is_checked_and_none_is_overwritten(export, tmp_path, out):
    first, second = tmp_path / "first.txt", tmp_path / "second.txt"
    first.write_text("one more line\n")
    second.write_text("and another\n")

    def checked(*paths):
        options = [word for path in paths for word in ("--corpus", path)]
        return json.loads(export(byte_bpe(), "tiktoken", "--json", *options).stdout)

    assert checked(first, second)["texts_checked"] == checked(second)["texts_checked"] + 1
    assert "also an input" in checked(out, second)["diagnostics"][0]["message"]
