import json

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st
from tiktoken.load import load_tiktoken_bpe
from tokenizers import ByteLevelBPETokenizer, Regex, models, normalizers
from tokenizers.pre_tokenizers import ByteLevel, Digits, Sequence, Split

from tests.review.samples import LINES, byte_bpe, char_bpe, file_of, saved, unigram
from tokbuild.formats.export.rank_file import convert
from tokbuild.schema.presets import PRESETS

TEXTS = [*LINES, "<s>unseen  字 😀\r\n\tहिन्दी 1234567 DON'T</s> "]
BYTES = ByteLevel(add_prefix_space=False, use_regex=False)


def splitting(regex):
    return Sequence([Split(Regex(regex), "isolated"), BYTES])


@pytest.fixture
def export(cli, tmp_path):
    def run(tokenizer, format, *options):
        source = saved(tokenizer, tmp_path / "source.json")
        return cli("export", source, "--format", format, "--out", tmp_path / "out/mine", *options)

    return run


@pytest.mark.parametrize("splitter", [BYTES, *map(splitting, [*PRESETS.values(), r"\p{L}+"])])
def test_tiktoken_loads_the_files_and_gives_the_same_ids(export, tmp_path, monkeypatch, splitter):
    tokenizer = byte_bpe(pre_tokenizer=splitter)
    assert export(tokenizer, "tiktoken").exit_code == 0
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    loaded = tiktoken.Encoding(
        **json.loads((tmp_path / "out/mine.encoding.json").read_text()),
        mergeable_ranks=load_tiktoken_bpe(str(tmp_path / "out/mine")),
    )
    for text in TEXTS:
        assert loaded.encode(text, allowed_special="all") == tokenizer.encode(text).ids


@settings(max_examples=40)
@given(st.lists(st.text("abé 1", max_size=30), min_size=2, max_size=8))
def test_tiktoken_agrees_on_text_that_the_check_never_saw(tmp_path_factory, texts):
    tokenizer = byte_bpe(280, texts[::2])
    conversion = convert(file_of(tokenizer), tmp_path_factory.getbasetemp() / "unwritten")
    assert conversion.encode(texts) == [tokenizer.encode(text).ids for text in texts]


def test_a_gpt2_reader_loads_vocab_and_merges(export, tmp_path):
    tokenizer = byte_bpe()
    assert export(tokenizer, "vocab-merges").exit_code == 0
    paths = (str(tmp_path / "out/mine" / name) for name in ("vocab.json", "merges.txt"))
    loaded = ByteLevelBPETokenizer(*paths)
    loaded.add_special_tokens(["<s>", "</s>"])
    assert [loaded.encode(t).ids for t in TEXTS] == [tokenizer.encode(t).ids for t in TEXTS]


def with_tables(extra, merges):
    tokenizer = byte_bpe(256, special=[])
    tokens = [*sorted(ByteLevel.alphabet()), *extra]
    tokenizer.model = models.BPE({token: id_ for id_, token in enumerate(tokens)}, merges)
    return tokenizer


@pytest.mark.parametrize(
    ("tokenizer", "format", "reason"),
    [
        (unigram(), "vocab-merges", "Unigram model has no merges"),
        (char_bpe(), "tiktoken", "no ByteLevel"),
        (char_bpe(), "vocab-merges", "other than GPT-2's"),
        (char_bpe(pre_tokenizer=None), "vocab-merges", "misread as a line"),
        (byte_bpe(normalizer=normalizers.NFC()), "tiktoken", "the normalizer NFC"),
        (byte_bpe(pre_tokenizer=ByteLevel()), "tiktoken", "`add_prefix_space`"),
        (byte_bpe(pre_tokenizer=Sequence([Digits(), BYTES])), "tiktoken", "Digits, ByteLevel"),
        (byte_bpe(special=["<s>", "<s>x"]), "tiktoken", "at random"),
        (with_tables(["ab", "bc"], [("b", "c"), ("a", "b")]), "tiktoken", "order of ids"),
        (with_tables(["ab", "xyz"], [("a", "b")]), "tiktoken", '"xyz" gets the ids [257]'),
    ],
)
def test_a_refusal_gives_the_reason_and_writes_nothing(export, tmp_path, tokenizer, format, reason):
    result = export(tokenizer, format)
    assert result.exit_code == 1
    assert reason in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("format", ["tiktoken", "vocab-merges"])
def test_a_partial_export_says_what_it_left_out(export, format):
    result = export(byte_bpe(normalizer=normalizers.Lowercase()), format, "--partial", "--json")
    assert json.loads(result.stdout)["left_to_the_reader"] == ["the normalizer Lowercase"]


@pytest.mark.parametrize("name", [".", "tokenizer.json"])
def test_the_tokenizer_itself_is_not_overwritten(cli, tmp_path, name):
    source = saved(byte_bpe(), tmp_path / "tokenizer.json")
    before = source.read_bytes()
    result = cli("export", tmp_path / name, "--format", "tiktoken", "--out", source)
    assert (result.exit_code, source.read_bytes()) == (1, before)
    assert "also an input" in result.stderr
