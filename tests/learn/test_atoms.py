import lzma
from itertools import accumulate
from pathlib import Path

import pytest
from tokenizers import Regex, pre_tokenizers

import tokbuild
from tests.projects import round_trip

DATA = Path(__file__).parents[2] / "recipes" / "data"
TRAIN, TEST = (
    lzma.decompress((DATA / f"smiles-{part}.txt.xz").read_bytes()).decode().splitlines()
    for part in ("train", "test")
)
LEXICON = r"{type: Lexicon, words: [Br, Cl, Xx], patterns: ['\[[^\]]+\]', '.'], as_alphabet: true}"
LEXER = pre_tokenizers.Split(Regex(r"Br|Cl|\[[^\]]+\]|."), "isolated")
FALLBACK = "model: {type: BPE, byte_fallback: true}"
PIPELINES = {
    "byte fallback": f"pre_tokenizer: {LEXICON}\n{FALLBACK}",
    "ByteLevel": f"pre_tokenizer: [{LEXICON}, ByteLevel]\nmodel: BPE",
    "WordLevel": f"pre_tokenizer: {LEXICON}\nmodel: WordLevel\nspecial_tokens: {{unk: <unk>}}",
}
SMALL = "\ntrainer: {vocab_size: 999, allow_smaller: true}"


def atoms_of(text):
    return [atom for atom, _ in LEXER.pre_tokenize_str(text)]


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_molecules_are_split_only_between_atoms(project, pipeline):
    body = PIPELINES[pipeline] + "\ntrainer: {vocab_size: 2000}"
    tokenizer = project.train(body, "\n".join(TRAIN))
    known = set(atoms_of("".join(TRAIN[::2]))) | {"Br", "Cl"}
    molecules = [text for text in TEST if known.issuperset(atoms_of(text))]
    tokens = atoms = 0
    for text in molecules:
        encoding, ends = tokenizer.encode(text), list(accumulate(map(len, atoms_of(text))))
        assert {end for _, end in encoding.offsets} <= set(ends)
        assert [text[start:end] for start, end in encoding.offsets] == encoding.tokens
        assert round_trip(tokenizer, text) == text
        tokens, atoms = tokens + len(encoding), atoms + len(ends)
    assert tokenizer.get_vocab_size() == 2000
    assert len(molecules) > 1000
    assert tokens / atoms < 0.205


def test_a_token_gives_way_to_a_longer_atom(project):
    tokenizer = project.train(PIPELINES["byte fallback"] + SMALL, "CC\nCC\nCl")
    assert tokenizer.encode("CCCCl").tokens == ["CC", "C", "Cl"]
    assert tokenizer.encode("Xx").tokens == ["Xx"]  # a listed word, though the corpus lacks it
    assert round_trip(tokenizer, "C[Xé]") == "C[Xé]"


def test_unmatched_text_joins_no_token_and_the_name_of_a_byte_stays_text(project):
    lexicon = "pre_tokenizer: {type: Lexicon, words: [a, b], as_alphabet: true}\n"
    tokenizer = project.train(lexicon + FALLBACK + SMALL, "ab--ab\nab<0x41>ab")
    assert tokenizer.encode("ab--ab").tokens == ["ab", "--", "ab"]
    assert round_trip(tokenizer, "a<0x41>b") == "a<0x41>b"


def test_the_options_of_the_trainer_apply_to_atoms(project):
    options = "limit_alphabet: 5, exclude: ClCl, max_token_length: 5"
    body = PIPELINES["byte fallback"] + SMALL.replace("true", f"true, {options}")
    vocab = project.train(body, "ClClClClCCCCCCCC[Na+]").get_vocab()
    assert {"Cl", "CCCC"} <= vocab.keys()
    assert not {"[Na+]", "Br", "ClCl", "CCCCCCCC"} & vocab.keys()


def test_a_bundle_of_atoms_is_the_same_on_any_threads(project):
    body = PIPELINES["byte fallback"] + "\ntrainer: {vocab_size: 900}"
    path = project.write(body, "\n".join(TEST))
    assert tokbuild.train(path, threads=1).to_str() == tokbuild.train(path, threads=3).to_str()


@pytest.mark.parametrize("method", ["prune: {vocab_size: 262}", "extend: {new_tokens: 1}"])
def test_the_model_of_such_a_tokenizer_cannot_change_alone(project, method):
    project.train(PIPELINES["byte fallback"] + SMALL, "CCl").save(str(project.folder / "old.json"))
    (fault,) = project.faults(f"base: old.json\n{method}")
    assert "made of a Lexicon's atoms" in fault.message


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (f"pre_tokenizer: [{LEXICON}, Digits]\n{FALLBACK}", "Digits would split"),
        (f"pre_tokenizer: [ByteLevel, {LEXICON}]\nmodel: BPE", "would see bytes"),
        (f"pre_tokenizer: {LEXICON}\nmodel: Unigram", "needs BPE"),
        (f"pre_tokenizer: {LEXICON}\nmodel: {{type: BPE, dropout: 0.1}}", "dropout"),
        (f"pre_tokenizer: {LEXICON}\nmodel: {{type: BPE, vocab: [C]}}", "a vocabulary to learn"),
    ],
)
def test_a_pipeline_that_would_split_atoms_is_refused(project, body, why):
    assert any(why in fault.message for fault in project.faults(body))
