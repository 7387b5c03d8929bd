import json

import pytest
from tokenizers import AddedToken, normalizers, pre_tokenizers, processors

from tests.review.samples import HOSTILE, byte_bpe, char_bpe, saved, unigram
from tokbuild.diagnostics import quoted


@pytest.fixture
def run(cli, tmp_path):
    return lambda command, tokenizer, *words: cli(
        command, saved(tokenizer, tmp_path / "given.json"), *words
    )


def test_each_stage_is_shown_as_readable_text(run):
    tokenizer = byte_bpe(
        normalizer=normalizers.Lowercase(),
        pre_tokenizer=pre_tokenizers.Sequence(
            [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
        ),
        post_processor=processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)]),
    )
    tokenizer.add_tokens([AddedToken("<X>", normalized=False)])
    text = "A Είναι<X>é12"
    trace = json.loads(run("show", tokenizer, text, "--json").stdout)
    tokens = ["a", " είναι", "<X>", "<0xC3>", "<0xA9>", "1", "2"]
    assert [(stage["step"], stage["pieces"]) for stage in trace["stages"]] == [
        ("Lowercase", ["a είναι", "<X>", "é12"]),
        ("Digits", ["a είναι", "<X>", "é", "1", "2"]),
        ("ByteLevel", ["a", " είναι", "<X>", "é", "1", "2"]),
        ("BPE", tokens),
        ("template", ["<s>", *tokens]),
    ]
    assert trace["ids"] == tokenizer.encode(text).ids
    assert '"a είναι<X>é12"  (not the input)' in run("show", tokenizer, text).stdout


def test_unknown_text_is_shown_as_the_unknown_token(run):
    assert json.loads(run("show", unigram(), "字", "--json").stdout)["tokens"][-1] == "<unk>"


def test_given_words_get_no_space_and_keep_their_boundaries(run):
    trace = json.loads(run("show", char_bpe(), "--words", "i", "s", " is", "--json").stdout)
    assert (trace["tokens"], trace["word_ids"]) == (["i", "s", " is"], [0, 1, 2])
    assert trace["lossless"]


def test_the_summary(run):
    summary = json.loads(run("show", char_bpe(normalizer=normalizers.NFKC()), "--json").stdout)
    assert (summary["model"], summary["vocab_size"]) == ("BPE", 120)
    assert summary["pipeline"]["normalizer"] == ["NFKC"]
    assert set(summary["scripts"]) == {"Greek", "Latin"}
    assert any("NFKC" in loss for loss in summary["losses"])


def test_the_vocabulary_is_searched_as_readable_text(run):
    tokenizer = byte_bpe()

    def found(*words):
        return json.loads(run("vocab", tokenizer, "--json", *words).stdout)

    assert [entry["id"] for entry in found()] == list(range(330))
    [entry] = found("--grep", "^ είναι$")
    assert [entry["id"]] == tokenizer.encode(" είναι").ids
    latin = [entry["token"] for entry in found("--script", "latin")]
    assert " is" in latin
    assert not {" είναι", "<0xCE>"} & set(latin)
    assert found("--script", "Greek", "--grep", "is") == []


def test_bad_input_is_explained(run):
    assert run("vocab", byte_bpe(), "--grep", "(").exit_code == 2
    assert "did you mean `Greek`" in run("vocab", byte_bpe(), "--script", "Greeks").stderr
    assert run("show", byte_bpe(), "\udcff").exit_code == 2


@pytest.mark.parametrize("words", [["vocab"], ["show"], ["show", "".join(HOSTILE)]])
def test_hostile_tokens_stay_text(run, words):
    tokenizer = byte_bpe()
    tokenizer.add_tokens(HOSTILE)
    printed = run(words[0], tokenizer, *words[1:]).stdout
    assert printed.replace("\n", "").isprintable()
    assert all(quoted(token) in printed for token in HOSTILE)


def test_the_losses_are_those_that_a_build_lists(cli, project):
    steps = "normalizer: BertNormalizer\npre_tokenizer: BertPreTokenizer\nmodel: WordPiece\n"
    losses = project.build(steps + "special_tokens: {unk: '[UNK]'}").report.losses
    shown = json.loads(cli("show", project.bundle / "tokenizer.json", "--json").stdout)
    assert shown["losses"] == losses
    assert len(losses) > 3
