"""Settings that must agree are derived from one another, or checked."""

import itertools
import json

import pytest

from tests.projects import BYTE_LEVEL, TEXT
from tokbuild.builder import train
from tokbuild.recipe.checking import read_recipe
from tokbuild.recipe.job import Job

ROLES = "special_tokens: {bos: <s>, eos: </s>, pad: <pad>}\n"


def made(project, body, text=TEXT):
    return train(Job(read_recipe(project.write(body, text))))


def runtime(project, body):
    return made(project, body).file.runtime()


def save_base(project, body):
    (folder := project.folder / "old").mkdir()
    made(project, body).write(folder)
    return "base: old\n"


def template(single):
    return f"post_processor: {{type: TemplateProcessing, single: {single}}}\n"


def help_of(project, body):
    (fault,) = project.faults(body)
    return f"{fault.message}: {fault.help}"


@pytest.mark.parametrize(
    ("old", "change", "tokens"),
    [
        (ROLES + template("$A </s>"), "eos: <stop>", "a <stop> b <stop>"),
        (ROLES + template("<s> $A </s>"), "bos: <go>", "<go> a </s> <go> b </s>"),
        (
            ROLES + "post_processor: RobertaProcessing\n",
            "eos: <stop>",
            "<s> a <stop> <stop> b <stop>",
        ),
        (
            "special_tokens: {bos: <x>, eos: <x>, pad: <x>}\n" + template("<x> $A <x>"),
            "eos: <stop>, pad: <pad>",
            "<x> a <stop> <x> b <stop>",
        ),
        (
            "special_tokens: {additional: </s>}\n" + template("$A </s>"),
            "eos: <stop>",
            "a <stop> b <stop>",
        ),
    ],
)
def test_a_bases_template_follows_a_role(project, old, change, tokens):
    base = save_base(project, old + BYTE_LEVEL)
    for more in ("", "trainer: {vocab_size: 270}"):
        tokenizer = runtime(project, f"{base}special_tokens: {{{change}}}\n{more}")
        assert " ".join(map(tokenizer.id_to_token, tokenizer.encode("a", "b").ids)) == tokens


def test_a_bases_padding_follows_its_role_and_side(project):
    base = save_base(project, ROLES + "padding: {strategy: {Fixed: 2}}\n" + BYTE_LEVEL)
    body = base + "special_tokens: {pad: <fill>}\nwrapper: {padding_side: left}"
    tokenizer = runtime(project, body)
    assert tokenizer.encode("a").ids == list(map(tokenizer.token_to_id, ["<fill>", "a"]))


def test_two_sides_that_contradict_are_refused(project):
    body = "truncation: {max_length: 9, direction: Left}\nwrapper: {truncation_side: right}\n"
    assert "give the side once" in help_of(project, body + BYTE_LEVEL)


def replacing(regex, content):
    return f"normalizer: [{{type: Replace, pattern: {{Regex: '{regex}'}}, content: '{content}'}}]\n"


@pytest.mark.parametrize("content", [r"\1 \2", "$1", "${x}", r"\g<1>", r"\k<x>", r"[\0]", "$&"])
def test_a_group_reference_is_refused(project, content):
    assert "no group references" in help_of(project, replacing("(l)(e)", content) + BYTE_LEVEL)


def test_the_advised_lookarounds_work_and_a_price_is_no_reference(project):
    for regex, content, normalized in (
        ("(?<=l)(?=e)", " ", "l e $25"),
        (r"\$\d+", "$0", "le $0"),
        ("le", "$1", "$1 $25"),
    ):
        normalizer = runtime(project, replacing(regex, content) + BYTE_LEVEL).normalizer
        assert normalizer.normalize_str("le $25") == normalized


NUMBERS = replacing(r"\d+", "<num>")


def test_a_token_that_the_normalizer_writes_is_one_id(project):
    result = project.build(NUMBERS + "special_tokens: {additional: <num>}\n" + BYTE_LEVEL)
    assert result.tokenizer.encode("a12b").tokens == ["a", "<num>", "b"]
    assert result.tokenizer.encode("7<num>").ids == [0, 0]
    assert not [token for token in project.written()["model"]["vocab"] if token in ("nu", "num")]


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (NUMBERS + "added_tokens: {content: <num>, normalized: false}\n", "`normalized: true`"),
        (replacing(r"\d", "<0>") + "added_tokens: <0>\n", "spell it otherwise"),
        ("normalizer: {type: Prepend, prepend: <s>}\n" + ROLES, "`post_processor`"),
    ],
)
def test_or_else_it_is_refused(project, body, advice):
    assert advice in help_of(project, body + BYTE_LEVEL)


PREFIXED = "pre_tokenizer: {type: ByteLevel, add_prefix_space: true}\nmodel: BPE\n"


def spans(tokenizer, text="hello world"):
    return [text[start:end] for start, end in tokenizer.encode(text).offsets if end]


@pytest.mark.parametrize(
    "steps", ["ByteLevel", "RobertaProcessing", "[ByteLevel, RobertaProcessing]"]
)
@pytest.mark.parametrize("pipeline", [BYTE_LEVEL, PREFIXED])
def test_a_span_holds_its_word_the_first_too(project, steps, pipeline):
    tokenizer = runtime(project, f"post_processor: {steps}\n{ROLES}{pipeline}")
    assert spans(tokenizer) == ["hello", "world"]


def test_a_bases_trimming_follows_a_new_prefix_space(project):
    base = save_base(project, f"post_processor: RobertaProcessing\n{ROLES}{BYTE_LEVEL}")
    assert spans(runtime(project, base + PREFIXED)) == ["hello", "world"]


@pytest.mark.parametrize(
    ("steps", "advice"),
    [
        ("{type: ByteLevel, add_prefix_space: false}", "`add_prefix_space: true`"),
        ("[RobertaProcessing, {type: ByteLevel, trim_offsets: true}]", "`trim_offsets: false`"),
    ],
)
def test_trimming_that_cuts_into_words_is_refused(project, steps, advice):
    assert advice in help_of(project, f"post_processor: {steps}\n{ROLES}{PREFIXED}")


LABELS = 'vocab: [<pad>, <unk>, "|", A, B]}\ndecoder: CTC\nspecial_tokens: {unk: <unk>}\n'


@pytest.mark.parametrize("model", ["WordLevel", "BPE"])
def test_ctc_collapses_repeats(project, model):
    tokenizer = project.build(f"model: {{type: {model}, {LABELS}", "AA B\n").tokenizer
    assert tokenizer.decode([3, 3, 2, 4]) == "A B"
    assert tokenizer.decode([3, 0, 3], skip_special_tokens=False) == "AA"
    assert tokenizer.encode("AA B").ids == [3, 3, 2, 4]


def test_ctc_takes_its_blank_and_delimiter_from_the_rest_also_in_a_base(project):
    marker = "{type: Replace, pattern: {String: ' '}, content: _}"
    body = "model: WordLevel\ndecoder: CTC\nspecial_tokens: {unk: '[UNK]'"
    assert "`special_tokens.pad`" in help_of(project, body + "}")
    base = save_base(project, f"{body}, pad: '[PAD]'}}\nnormalizer: {marker}")
    tokenizer = runtime(project, f"{base}normalizer: [Lowercase, {marker}]")
    assert tokenizer.decode(tokenizer.encode("LL[PAD]L  A").ids, False) == "ll a"


def test_all_kmers_are_tokens_and_the_rest_is_single_letters(project):
    body = "model: {type: WordLevel, vocab: {alphabet: ACGT, length: 3, singles: 'N'}}\n"
    tokenizer = runtime(project, body + "special_tokens: {unk: <unk>}")
    assert tokenizer.get_vocab_size() == 64 + 5 + 1
    kmers = ["".join(letters) for letters in itertools.product("ACGT", repeat=3)]
    assert tokenizer.encode("".join(kmers)).ids == list(range(64))
    assert tokenizer.encode("ACGTNAAAC?").tokens == ["ACG", "T", "N", "AAA", "C", "<unk>"]
    assert "limit" in help_of(project, body.replace("3", "11"))
    assert "`type: WordLevel`" in help_of(project, body.replace("WordLevel", "BPE"))


SLOTS = "special_tokens: {eos: </s>, reserved: 6, position: %s}\n"


@pytest.mark.parametrize("position", ["first", "last"])
@pytest.mark.parametrize("model", [BYTE_LEVEL, "pre_tokenizer: ByteLevel\nmodel: Unigram\n"])
def test_a_reserved_slot_is_renamed_and_no_id_moves(project, position, model):
    base = save_base(project, SLOTS % position + model)
    ids = runtime(project, base).get_vocab()
    ids["<think>"] = ids.pop("<|reserved_4|>")
    entry = json.dumps({"content": "<think>", "id": ids["<think>"]})
    tokenizer = runtime(project, f"{base}special_tokens: {{additional: [{entry}]}}")
    assert tokenizer.get_vocab() == ids
    assert tokenizer.encode("<think>").ids == [ids["<think>"]]


def test_a_token_in_use_is_not_renamed(project):
    base = save_base(project, SLOTS % "first" + template("<|reserved_0|> $A") + BYTE_LEVEL)
    for id_ in (0, 1, 50):
        advice = help_of(project, f"{base}added_tokens: {{content: <think>, id: {id_}}}")
        assert "not a reserved slot" in advice and "such as 2" in advice


def test_an_id_past_the_end_is_obeyed_and_the_gap_can_be_used_later(project):
    base = save_base(project, "trainer: {vocab_size: 260}\n" + BYTE_LEVEL)
    tokens = "[{content: <c>, id: 264}, <a>, {content: <b>, id: 262}]"
    result = project.build(f"{base}special_tokens: {{additional: {tokens}}}")
    assert result.tokenizer.encode("<a><b><c>").ids == [260, 262, 264]
    tokenizer = runtime(project, "base: build/mine\nadded_tokens: {content: <d>, id: 263}")
    assert (tokenizer.encode("<d>").ids, tokenizer.get_vocab_size()) == ([263], 265)
    assert "100,000" in help_of(project, base + "added_tokens: {content: <d>, id: 999999}")
