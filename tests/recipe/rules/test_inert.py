"""Steps, tokens and chat markers that can never act are reported; those that can act are not."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bases import base_json
from tests.projects import BYTE_LEVEL
from tokbuild.recipe.checking import read_recipe
from tokbuild.recipe.job import Job
from tokbuild.recipe.rules.inert import inert_parts
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition

BPE = "\nmodel: BPE\nspecial_tokens: {unk: <unk>}\n"
CHAT_TOKENS = "special_tokens: {eos: <|im_end|>, additional: [<|im_start|>, <think>]}\n"


def replacing(pattern, content="x", kind="String"):
    return f"{{type: Replace, pattern: {{{kind}: '{pattern}'}}, content: '{content}'}}"


def chat(body):
    template = "{% for m in messages %}" + body + "{{ m.content }}{% endfor %}"
    return f"wrapper: {{chat_template: {json.dumps(template)}}}\n" + CHAT_TOKENS + BYTE_LEVEL


def warnings(project, body):
    return Job(read_recipe(project.write(body))).plan.warnings


# fmt: off
INERT = {
    f"normalizer: [Lowercase, {replacing('A')}]" + BPE: "Replace never acts",
    f"normalizer: [Lowercase, {replacing('[A-Z]+|Ä', kind='Regex')}]" + BPE: "Replace never acts",
    f"normalizer: [NFKC, {replacing('²')}]" + BPE: "cannot occur after NFKC",
    f"normalizer: [NFD, {replacing('é')}]" + BPE: "cannot occur after NFD",
    f"normalizer: {replacing('a', 'a')}" + BPE: "changes nothing",
    "normalizer: {type: Strip, strip_left: false, strip_right: false}" + BPE: "changes nothing",
    "normalizer: [NFC, NFC]" + BPE: "only repeats",
    "normalizer: [BertNormalizer, Lowercase]" + BPE: "Lowercase never acts",
    r"pre_tokenizer: [Whitespace, {type: Split, pattern: {Regex: '\s+'}}]" + BPE: "Split never",
    "pre_tokenizer: [Metaspace, {type: Split, pattern: {String: ' '}}]" + BPE: "Split never",
    "pre_tokenizer: {type: Lexicon, words: [Br, Cl]}\nnormalizer: Lowercase" + BPE: "Split never",
    "added_tokens: [ab, {content: xaby, normalized: true}]" + BPE: '"xaby" can never match',
    "model: {type: WordLevel, vocab: [a, New York]}\npre_tokenizer: Whitespace\n"
    "special_tokens: {unk: <unk>}": '"New York"',
    chat("<|im_strat|><|im_end|>"): "writes `<|im_strat|>`",
    chat("{% if tools %}{{ '<thinkk>' }}{% endif %}<|im_end|>"): "writes `<thinkk>`",
    chat("<|im_start|>"): "never writes the end token `<|im_end|>`",
    chat("{{ bos_token + eos_token }}"): "`bos_token`, which is not set",
}
ACTIVE = [
    f"normalizer: [{replacing('A')}, Lowercase]" + BPE,
    f"normalizer: [Lowercase, {replacing('(?i)A', kind='Regex')}]" + BPE,
    f"normalizer: [Lowercase, {replacing('qq', 'A')}, {replacing('A')}]" + BPE,
    f"normalizer: [{replacing('a', 'b')}, Lowercase, {replacing('a')}]" + BPE,
    f"normalizer: [NFD, NFC, {replacing('한')}]" + BPE,
    "normalizer: Lowercase\npre_tokenizer: {type: Split, pattern: {Preset: o200k}}" + BPE,
    chat("{# <|x|> #}<tools></think>[INST]{% if bos_token %}{{ bos_token }}{% endif %}<|im_end|>"),
    chat("{% set my_token = 'a' %}{{ my_token | trim }}{{ eos_token }}"),
]
# fmt: on


@pytest.mark.parametrize("body", INERT, ids=INERT.values())
def test_reported_at_its_line(project, body):
    (warning,) = warnings(project, body)
    assert INERT[body] in warning.message
    assert (warning.severity, warning.location.line) == ("warning", 1)


@pytest.mark.parametrize("body", ACTIVE, ids=range(len(ACTIVE)))
def test_not_reported(project, body):
    assert warnings(project, body) == []


def test_an_unknown_filter_in_any_branch_is_refused_with_the_rest(project):
    faults = project.faults(chat("<|im_strat|>{% if tools %}{{ tools | to_json }}{% endif %}"))
    assert [fault.severity for fault in faults] == ["error", "warning", "warning"]
    assert [fault.help.split("?")[0] for fault in faults[:2]] == [
        "did you mean `tojson`",
        "did you mean `<|im_start|>`",
    ]


def test_only_what_the_recipe_brings_about_is_reported(project):
    base = json.loads(base_json("wordpiece"))
    base["normalizer"] = {"type": "Sequence", "normalizers": [{"type": "NFC"}] * 2}
    (project.folder / "base.json").write_text(json.dumps(base))
    assert warnings(project, "base: base.json") == []
    (warning,) = warnings(project, "base: base.json\nnormalizer: Lowercase")
    assert "no text is ever encoded to" in warning.message


LETTERS = "aAbé² \t™\u0301"
pieces = st.text(LETTERS, min_size=1, max_size=2)
plain_steps = st.sampled_from(["NFC", "NFD", "NFKC", "Lowercase", "BertNormalizer", "Strip", "Nmt"])
normalizers = plain_steps.map(lambda name: {"type": name}) | st.builds(
    lambda old, new: {"type": "Replace", "pattern": {"String": old}, "content": new}, pieces, pieces
)


def pipeline(steps):
    normalizer = {"type": "Sequence", "normalizers": steps}
    return TokenizerFile.model_validate({"normalizer": normalizer, "model": {"type": "BPE"}})


@given(st.lists(normalizers, min_size=2, max_size=4))
def test_leaving_out_a_reported_step_changes_no_text(steps):
    texts = [a + b + c for a in LETTERS for b in LETTERS for c in ("", "x")]
    for warning in inert_parts(Definition(whole := pipeline(steps))):
        without = pipeline([step for at, step in enumerate(steps) if at != warning.key[1]])
        assert list(map(without.words, texts)) == list(map(whole.words, texts))
