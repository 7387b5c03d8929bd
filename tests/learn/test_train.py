import json
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, trainers

from tests.words import word_counts
from tokbuild.diagnostics import TokbuildError
from tokbuild.learn.train import learn_model
from tokbuild.recipe.training import Trainer
from tokbuild.schema.models import BPE, BYTE_TOKENS, Unigram, WordLevel, WordPiece, ids_of
from tokbuild.schema.spelling import BYTE_CHARACTERS
from tokbuild.schema.tokenizer_file import TokenizerFile

AFFIXED = BPE(continuing_subword_prefix="##", end_of_word_suffix="</w>")
SUBWORDS = [BPE(), AFFIXED, WordPiece(), Unigram()]
each_subword_model = pytest.mark.parametrize("model", SUBWORDS, ids=lambda model: model.type)
each_model = pytest.mark.parametrize("model", [*SUBWORDS, WordLevel()], ids=lambda m: m.type)
corpora = st.dictionaries(st.text("aabcé", min_size=1, max_size=20), st.integers(1, 9), max_size=20)


def learn(model, counts, size=None, set_aside=(), byte_level=False, scale=1, pipeline=None, **more):
    """Without a size, learn all that there is."""
    trainer = Trainer(vocab_size=size or 2000, allow_smaller=not size, **more)
    words = word_counts(counts, byte_level)._replace(scale=scale)
    return learn_model(words, model, trainer, set_aside, pipeline=pipeline)


def cut(model, text):
    return TokenizerFile(model=model).runtime().encode(text).tokens


def refusal(*arguments, **options):
    with pytest.raises(TokbuildError) as caught:
        learn(*arguments, **options)
    return caught.value.diagnostics[0]


@each_model
@given(corpora.filter(bool), st.integers(1, 60))
def test_the_size_is_exact_or_the_refusal_names_one_that_works(model, counts, size):
    try:
        learned = learn(model, counts, size, ["<unk>", "ab"])
    except TokbuildError as error:
        assert error.diagnostics[0].key == ("trainer", "vocab_size")
        size = int(error.diagnostics[0].help.split()[3])
        learned = learn(model, counts, size, ["<unk>", "ab"])
    assert sorted(ids_of(learned).values()) == list(range(size - 2))
    assert "ab" not in ids_of(learned)


@each_model
@given(corpora, st.randoms())
def test_the_order_of_words_changes_nothing(model, counts, rng):
    shuffled = dict(rng.sample(list(counts.items()), len(counts)))
    options = {"size": 30, "limit_alphabet": 3}
    try:
        expected = learn(model, counts, **options)
    except TokbuildError:
        options["size"] = None
        expected = learn(model, counts, **options)
    assert learn(model, shuffled, **options) == expected


@each_model
@pytest.mark.parametrize("longest", [1, 2, 3, 4])
def test_max_token_length_is_reached_and_not_passed(model, longest):
    counts = {"abcdef"[:length]: 5 for length in range(1, 7)}
    tokens = ids_of(learn(model, counts, max_token_length=longest))
    assert max(len(token.removeprefix("##").removesuffix("</w>")) for token in tokens) == longest


@each_model
def test_rare_words_can_be_left_out(model):
    tokens = " ".join(ids_of(learn(model, {"ab": 30, "cd": 29}, scale=10, min_word_count=3)))
    assert "ab" in tokens
    assert "cd" not in tokens


@pytest.mark.parametrize("model", [BPE(), WordPiece(), WordLevel()])
def test_min_frequency_applies_to_weighted_counts(model):
    tokens = ids_of(learn(model, {"ab": 20, "cd": 19}, scale=10, min_frequency=2))
    assert "ab" in tokens
    assert "cd" not in tokens


@each_model
def test_counts_have_64_bits(model):
    counts = {"ab": 2**31 + 1, "cd": 2**50, "ef": 5}
    alphabet = (
        0 if model.type == "WordLevel" else len(learn(model, dict.fromkeys("abcdef", 1)).vocab)
    )
    tokens = " ".join(ids_of(learn(model, counts, alphabet + 2)))
    assert [word for word in counts if word in tokens] == ["ab", "cd"]


@each_subword_model
def test_all_256_bytes_are_in_a_byte_level_alphabet(model):
    assert set(BYTE_CHARACTERS) <= set(ids_of(learn(model, {"hello": 1}, byte_level=True)))


@pytest.mark.parametrize("model", [BPE(byte_fallback=True), Unigram(byte_fallback=True)])
def test_byte_tokens_come_first_and_text_never_reads_as_one(model):
    learned = learn(model, {"<0x41>": 50, "<0xc3>": 50, "<0x+9>": 50, "a<0x41>": 1})
    assert tuple(ids_of(learned))[:256] == BYTE_TOKENS
    if isinstance(learned, Unigram):
        learned = learned.replace(vocab=[*learned.vocab, ("<unk>", 0.0)], unk_id=len(learned.vocab))
    for text in ["<0x41>", "<0xc3>", "<0x+9>", "<0xFE>", "é"]:
        assert decoders.ByteFallback().decode(cut(learned, text)) == text


def test_a_size_below_the_alphabet_is_refused_naming_the_smallest():
    assert "259" in refusal(BPE(), {"a": 1}, 100, ["<a>", "<b>", "<c>"], byte_level=True).message
    assert "possible is 4" in refusal(Unigram(), {"abc": 1}, 3, ["<unk>"]).message


def test_a_size_that_the_corpus_cannot_fill_is_refused_naming_the_size_reached():
    assert "only 265 " in refusal(BPE(), {"hello": 1, "Ġworld": 1}, 1000, byte_level=True).message


@pytest.mark.parametrize("model", [AFFIXED, WordPiece()])
def test_every_character_works_in_every_position(model):
    learned = learn(model, {"ab": 1}, initial_alphabet=["c"])
    for text in ["ba", "c", "cba", "bca"]:
        assert "".join(cut(learned, text)).replace("##", "").replace("</w>", "") == text


def test_no_prefixed_form_is_spent_on_a_character_that_stands_alone():
    def prefixed(**steps):
        pipeline = TokenizerFile.model_validate({"model": {"type": "WordPiece"}, **steps})
        tokens = learn(WordPiece(), dict.fromkeys("a,中", 1), pipeline=pipeline).vocab
        return [token for token in tokens if token.startswith("##")]

    bert, split = {"type": "BertNormalizer"}, {"type": "BertPreTokenizer"}
    glue = {"type": "Replace", "pattern": {"String": "b "}, "content": "b"}
    glued = {"type": "Sequence", "normalizers": [bert, glue]}
    assert prefixed(normalizer=bert, pre_tokenizer=split) == ["##a"]
    assert prefixed(normalizer=glued, pre_tokenizer=split) == ["##a", "##中"]
    assert prefixed(pre_tokenizer={"type": "Whitespace"}) == ["##,", "##a", "##中"]


@given(st.lists(st.text("a#@", min_size=1, max_size=8), min_size=1, max_size=10))
def test_affixes_in_the_text_still_decode(words):
    prefixed = learn(BPE(continuing_subword_prefix="##"), Counter(words))
    suffixed = learn(BPE(end_of_word_suffix="a@"), Counter(words))
    for word in words:
        tokens = ["x", *cut(prefixed, word)]
        assert decoders.WordPiece(cleanup=False).decode(tokens) == f"x {word}"
        assert decoders.BPEDecoder("a@").decode([*cut(suffixed, word), "x"]) == f"{word} x"


@each_subword_model
def test_a_dropped_character_keeps_its_neighbours_apart(model):
    tokens = ids_of(learn(model, {"axb": 1, "a": 5, "b": 5}, limit_alphabet=2))
    assert {token.removeprefix("##").removesuffix("</w>") for token in tokens} == {"a", "b"}


@pytest.mark.parametrize(
    ("options", "alphabet"),
    [
        ({"character_coverage": 0.7}, "d"),
        ({"character_coverage": 0.8}, "ad"),
        ({"character_coverage": 0.81}, "abd"),
        ({"limit_alphabet": 2}, "ad"),
        ({"limit_alphabet": 2, "initial_alphabet": ["z"]}, "dz"),
    ],
)
def test_the_alphabet_keeps_the_commonest_characters(options, alphabet):
    assert "".join(learn(BPE(), {"d": 7, "c": 1, "b": 1, "a": 1}, **options).vocab) == alphabet


def test_an_initial_alphabet_over_the_limit_is_refused():
    found = refusal(BPE(), {"a": 1}, limit_alphabet=1, initial_alphabet=["x", "y"])
    assert found.key == ("trainer", "limit_alphabet")


@given(corpora.filter(bool), st.integers(1, 20), st.integers(0, 4))
def test_wordlevel_is_the_librarys(counts, size, min_frequency):
    oracle = Tokenizer(models.WordLevel())
    options = {"vocab_size": size, "min_frequency": min_frequency}
    trainer = trainers.WordLevelTrainer(show_progress=False, **options)
    oracle.train_from_iterator(Counter(counts).elements(), trainer)
    trainer = Trainer(allow_smaller=True, **options)
    learned = learn_model(word_counts(counts), WordLevel(), trainer, [])
    assert learned.vocab == oracle.get_vocab()


def test_wordpiece_learns_the_librarys_tokens_where_no_tie_is_left_to_chance():
    rng = random.Random(0)
    counts = {"".join(rng.choices("abcd", k=6)): rng.randint(1, 300) for _ in range(300)}
    oracle = Tokenizer(models.WordPiece())
    trainer = trainers.WordPieceTrainer(vocab_size=30, show_progress=False)
    oracle.train_from_iterator(Counter(counts).elements(), trainer)
    expected = json.loads(oracle.to_str())["model"]["vocab"]
    assert list(learn(WordPiece(), counts, 30).vocab)[8:] == list(expected)[8:]


@each_subword_model
def test_too_little_memory_is_refused_before_learning(model, monkeypatch):
    monkeypatch.setenv("TOKBUILD_MEMORY", "10MB")
    assert "min_word_count" in refusal(model, {"ab": 1}).help
