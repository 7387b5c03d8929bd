import functools
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from tests.formats.export.pipelines import (
    ANY_TEXT,
    CORPUS,
    FALLBACK,
    LLAMA2,
    NO_PREFIX,
    SPECIALS,
    T5,
    TEXTS,
    ids_of,
    trained,
)
from tokbuild.formats.export.sentencepiece_file import convert

PIPELINES = {
    "llama2": LLAMA2,
    "t5": T5,
    "digits": FALLBACK + "pre_tokenizer: [{type: Metaspace, prepend_scheme: never}, Digits]",
    "unigram bytes": SPECIALS + "model: {type: Unigram, byte_fallback: true}\n" + NO_PREFIX,
    "lower case": FALLBACK + NO_PREFIX + "normalizer: Lowercase\nadded_tokens: [ab01]",
    "cleaned": FALLBACK + NO_PREFIX + "normalizer: [Nmt, Prepend]",
    "no marker": SPECIALS + "model: {type: BPE, fuse_unk: true}",
}


@functools.cache
def loaded(body):
    (content,) = convert(trained(body), Path("unwritten")).files.values()
    return SentencePieceProcessor(model_proto=content)


@pytest.mark.parametrize("name", [name for name in PIPELINES if name != "t5"])
def test_sentencepiece_loads_the_file_and_gives_the_same_ids(export, out, name):
    definition = trained(PIPELINES[name])
    assert export(definition, "sentencepiece").exit_code == 0
    runtime = SentencePieceProcessor(model_file=str(out))
    assert runtime.encode(TEXTS) == ids_of(definition, TEXTS)
    assert (runtime.unk_id(), runtime.bos_id(), runtime.eos_id(), runtime.pad_id()) == (0, 1, 2, -1)
    assert runtime.vocab_size() == len(definition.file.token_ids())


@pytest.mark.parametrize("name", PIPELINES)
@settings(max_examples=15)
@given(texts=ANY_TEXT.flatmap(lambda a: ANY_TEXT.map(lambda b: [a, b, a + b])))
def test_sentencepiece_agrees_on_text_that_the_check_never_saw(name, texts):
    assert loaded(PIPELINES[name]).encode(texts) == ids_of(trained(PIPELINES[name]), texts)


def test_the_table_composes_and_sorts_marks_as_the_normalizer_does():
    texts = ["e\u0302\u0323", "é\u0323", "\u1112\u1161\u11ab ㅋㅠ", "ｶﾞ", "ب\u0651\u064e", "กู่", "¨"]
    expected = ["".join(trained(T5).file.words(text)) for text in texts]
    assert loaded(T5).normalize(texts) == expected


def test_rounded_scores_keep_a_long_document_exact():
    document = ["aaaaaaa ....... 00000 " * 5000]
    assert loaded(T5).encode(document) == ids_of(trained(T5), document)


def test_metaspace_with_its_own_prefix_is_exact_but_for_a_leading_space(export, out):
    definition = trained(FALLBACK + "pre_tokenizer: Metaspace")
    result = json.loads(export(definition, "sentencepiece", "--partial", "--json").stdout)
    assert "a leading space" in result["left_to_the_reader"][0]
    stripped = [text.removeprefix(" ") for text in TEXTS]
    runtime = SentencePieceProcessor(model_file=str(out))
    assert runtime.encode(stripped) == ids_of(definition, TEXTS)


@pytest.mark.parametrize(("kind", "rule"), [("bpe", "identity"), ("unigram", "nmt_nfkc")])
def test_a_model_of_sentencepieces_own_is_exported_again(cli, tmp_path, out, kind, rule):
    SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS),
        model_prefix=str(tmp_path / "own"),
        model_type=kind,
        vocab_size=380,
        hard_vocab_limit=False,
        byte_fallback=kind == "bpe",
        normalization_rule_name=rule,
        remove_extra_whitespaces=rule != "identity",
        user_defined_symbols=["[01]"],
        minloglevel=2,
    )
    done = cli("export", tmp_path / "own.model", "--format", "sentencepiece", "--out", out)
    assert done.exit_code == 0, done.output
    own, again = (SentencePieceProcessor(model_file=str(p)) for p in (tmp_path / "own.model", out))
    texts = [*TEXTS, "a [01] b[01]c"]
    assert again.encode(texts) == own.encode(texts)
    refused = cli("export", tmp_path / "own.model", "--format", "gguf", "--out", out)
    assert 'user-defined pieces whole, such as "[01]"' in refused.output
