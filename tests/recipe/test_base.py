"""Sections that are given beside `base`."""

import json

import pytest

from tests.projects import Project, round_trip

BASES = {
    "llama2": """
        normalizer: [Prepend, {type: Replace, pattern: {String: ' '}, content: ▁}]
        model: {type: BPE, byte_fallback: true}
        special_tokens: {unk: <unk>, bos: <s>, additional: [<idle>, <turn>]}
        post_processor: {type: TemplateProcessing, single: <s> $A}
        wrapper: {chat_template: '<s>{% for m in messages %}<turn>{{ m.content }}{% endfor %}'}
        """,
    "gpt2": """
        pre_tokenizer: ByteLevel
        model: {type: BPE, unk_token: null}
        special_tokens: {unk: <e>, eos: <e>}
        """,
    "bert": "pre_tokenizer: BertPreTokenizer\nmodel: WordPiece\nspecial_tokens: {unk: <unk>}",
    "characters": "pre_tokenizer: Metaspace\nmodel: BPE\nspecial_tokens: {unk: <unk>}",
}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    built = {
        name: Project(tmp_path_factory.mktemp(name)).build(body).path
        for name, body in BASES.items()
    }
    return lambda name: f"base: {built[name]}\n"


@pytest.mark.parametrize(
    ("name", "section", "words"),
    [
        ("llama2", "normalizer: NFC", "`▁` for a space"),
        ("bert", "pre_tokenizer: ByteLevel", "ByteLevel"),
        ("bert", "model: {type: WordPiece, continuing_subword_prefix: '@@'}", "`##`"),
    ],
)
def test_a_kept_vocabulary_refuses_another_spelling(project, base, name, section, words):
    (fault,) = project.faults(base(name) + section)
    assert (words in fault.message, fault.location.line) == (True, 2)


def test_new_tokens_and_padding_keep_every_old_id(project, base):
    old = project.train(base("gpt2")).get_vocab()
    more = "special_tokens: {pad: <pad>}\nadded_tokens: [naïve]\npadding: {}\nnormalizer: NFC"
    new = project.build(base("gpt2") + more).tokenizer
    assert new.get_vocab() == old | {"<pad>": len(old), "naïve": len(old) + 1}
    assert new.padding["pad_id"] == len(old)
    assert round_trip(new, "a naïve one") == "a naïve one"


def test_byte_fallback_brings_its_tokens_to_a_kept_vocabulary(project, base):
    old = project.train(base("characters")).get_vocab()
    new = project.build(base("characters") + "model: {type: BPE, byte_fallback: true}").tokenizer
    assert old.items() < new.get_vocab().items()
    assert round_trip(new, "a 字") == "a 字"


@pytest.mark.parametrize(
    ("name", "tokens", "expected"),
    [
        ("llama2", "{pad: <pad>}", ["<pad>", "<unk>", "<s>", "<turn>"]),
        ("gpt2", "{pad: <pad>}", ["<pad>", "<e>"]),
        ("gpt2", "{eos: </s>}", ["</s>"]),
    ],
)
def test_training_afresh_keeps_the_special_tokens_still_in_use(
    project, base, name, tokens, expected
):
    body = f"special_tokens: {tokens}\ntrainer: {{vocab_size: 2000, allow_smaller: true}}"
    added = project.train(base(name) + body).get_added_tokens_decoder()
    assert [added[id].content for id in range(len(added))] == expected


def test_an_added_token_may_not_be_a_merge_that_means_other_bytes(project):
    merged = "vocab: [a, é, aé], merges: [a é]"
    body = f"added_tokens: aé\npre_tokenizer: ByteLevel\nmodel: {{type: BPE, {merged}}}"
    assert "ByteLevel spells" in project.faults(body)[0].message


def test_a_base_with_a_repeated_merge_splits_as_it_did(project):
    vocab = {token: id for id, token in enumerate(["a", "b", "c", "ab", "bc", "<unk>"])}
    merges = [["a", "b"], ["b", "c"], ["a", "b"]]
    model = {"type": "BPE", "unk_token": "<unk>", "vocab": vocab, "merges": merges}
    (project.folder / "tokenizer.json").write_text(json.dumps({"model": model}))
    assert project.build("base: tokenizer.json").tokenizer.encode("abc").tokens == ["a", "bc"]
