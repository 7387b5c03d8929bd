import json
import lzma
import re
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

import tokbuild
from tests.projects import Project, round_trip
from tests.words import word_counts
from tokbuild.learn.bpe.phrases import PairSketch, encode_phrases
from tokbuild.learn.superwords import word_by_word
from tokbuild.schema import pre_tokenizers as pre
from tokbuild.schema.component import RegexPattern
from tokbuild.schema.models import BPE
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.tokenizer_file import TokenizerFile

DATA = Path(__file__).parents[2] / "recipes" / "data"
ENGLISH = lzma.decompress((DATA / "english-train.txt.xz").read_bytes()).decode()[:60_000]
PATTERNS = ["{Preset: exaone}", "{Preset: superbpe}", r"{Regex: '[^.]+\.?'}"]

phrases = st.lists(
    st.lists(st.sampled_from(["a", "ab", "é", " ", " a", " ba", " é", ".", "1"]), min_size=1).map(
        "".join
    ),
    min_size=1,
    max_size=12,
)


def recipe(trainer, pattern=PATTERNS[0]):
    steps = f"[{{type: Split, pattern: {pattern}}}, ByteLevel]"
    return f"pre_tokenizer: {steps}\nmodel: BPE\ntrainer: {{{trainer}}}\n"


def merges_of(tokenizer):
    return json.loads(tokenizer.to_str())["model"]["merges"]


def texts_of(tokenizer):
    return [tokenizer.decode([id]) for id in range(tokenizer.get_vocab_size())]


def two_recipes(project, pattern, first_size, new_tokens, text):
    first = recipe(f"vocab_size: {first_size}, allow_smaller: true, superwords: 0", pattern)
    project.train(first, text).save(str(project.folder / "first.json"))
    extend = f"base: first.json\nextend: {{new_tokens: {new_tokens}, allow_smaller: true}}"
    return project.train(f"{first.splitlines()[0]}\n{extend}", text)  # with its `pre_tokenizer`


@given(phrases, st.sampled_from(PATTERNS), st.integers(0, 10))
@example(["a  a  a", "a   ab.  a"], PATTERNS[2], 4)  # a first-stage merge reaches across a split
@settings(max_examples=30)
def test_the_second_stage_equals_an_extension_of_the_first(tmp_path_factory, lines, pattern, more):
    project, text = Project(tmp_path_factory.mktemp("superwords")), "\n".join([*lines, "ab a"])
    size = 280 + more
    trainer = f"vocab_size: {size}, allow_smaller: true, superwords: {{share: .07, max_words: ~}}"
    wanted = size * 7 // 100
    expected = two_recipes(project, pattern, size - wanted, wanted, text)
    assert merges_of(project.train(recipe(trainer, pattern), text)) == merges_of(expected)


@pytest.mark.parametrize("guess", [None, 10**6])
def test_on_real_text_too_whatever_the_guess_at_the_last_count(project, monkeypatch, guess):
    if guess:
        monkeypatch.setattr(PairSketch, "count_at_rank", lambda *_: guess)
    ours = recipe("vocab_size: 1000, superwords: {share: 0.2, max_words: null}")
    expected = two_recipes(project, PATTERNS[0], 800, 200, ENGLISH)
    assert merges_of(project.train(ours, ENGLISH)) == merges_of(expected)


@given(phrases, st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), max_size=20))
def test_phrases_are_encoded_as_the_library_does_whatever_the_merges(lines, picks):
    tokens, merges = list("ab é."), []
    for left, right in picks:
        pair = tokens[left % len(tokens)], tokens[right % len(tokens)]
        if "".join(pair) not in tokens:
            tokens.append("".join(pair))
            merges.append(pair)
    model = BPE(vocab={token: id for id, token in enumerate(tokens)}, merges=merges)
    counts = dict.fromkeys((line.replace("1", "b") for line in lines), 1)
    symbols, offsets, _ = encode_phrases(model, word_counts(counts), " ", 1)
    library = TokenizerFile(model=model).runtime()
    assert [ids.tolist() for ids in np.split(symbols, offsets[1:-1])] == [
        library.encode(line).ids for line in counts
    ]


@pytest.mark.parametrize("preset", ["exaone", "superbpe"])
@given(st.text("as'é\u0301 \t\r\n\xa0./1", max_size=14))
@settings(max_examples=300)
def test_the_first_stage_has_every_boundary_of_a_preset(preset, text):
    split = pre.Split(pattern=RegexPattern(Regex=PRESETS[preset]))
    file = TokenizerFile(pre_tokenizer=split, model=BPE())
    first, second = (set(accumulate(map(len, f.words(text)))) for f in (word_by_word(file), file))
    assert first | {0} >= second | {space.start() for space in re.finditer(r" \S", text)}


def test_only_the_last_share_spans_words_and_no_more_than_max_words(project):
    def lengths(superwords):
        tokenizer = project.train(recipe(f"vocab_size: 1000, superwords: {superwords}"), ENGLISH)
        return [len(text.split()) for text in texts_of(tokenizer)]

    by_default = lengths(0.25)
    assert (len(by_default), max(by_default[:750]), max(by_default)) == (1000, 1, 4)
    assert max(lengths("{share: 0.25, max_words: 2}")) == 2
    assert max(lengths(0)) == 1


def test_superwords_shorten_text_and_are_the_same_on_any_threads(project):
    body = recipe("vocab_size: 1500, superwords: 0.2")
    tokenizer = project.train(body, ENGLISH, threads=1)
    assert project.train(body, ENGLISH, threads=3).to_str() == tokenizer.to_str()
    plain = project.train(recipe("vocab_size: 1500, superwords: 0"), ENGLISH)
    assert len(tokenizer.encode(ENGLISH)) < 0.97 * len(plain.encode(ENGLISH))
    assert round_trip(tokenizer, ENGLISH) == ENGLISH


def test_superwords_work_on_characters_too(project):
    tokenizer = project.train(
        """
        pre_tokenizer: {type: Metaspace, split: false}
        model: {type: BPE, byte_fallback: true}
        trainer: {vocab_size: 900, superwords: 0.1}
        """,
        ENGLISH,
    )
    spanning = [id for token, id in tokenizer.get_vocab().items() if "▁" in token.strip("▁")]
    assert min(spanning) >= 810


def test_a_sample_is_spread_over_the_sources_by_weight_and_is_reported(project):
    for name in ("ab", "cd", "ef"):
        (project.folder / f"{name}.txt").write_text(f"{name} {name[::-1]}\n" * 3000)
    corpus = "corpus: [ab.txt, {files: cd.txt, weight: 2}, {files: ef.txt, weight: 3}]\n"
    trainer = "vocab_size: 268, superwords: {share: 0.012, max_bytes: 6KB}"
    result = project.build(corpus + recipe(trainer))
    tokenizer = Tokenizer.from_file(str(result.path / "tokenizer.json"))
    assert texts_of(tokenizer)[-3:] == ["ef fe", "cd dc", "ab ba"]
    assert any("a sample of 0.006 MB" in note.message for note in result.report.notes)


def test_an_iterator_is_enough_for_both_stages(project):
    path = project.write(recipe("vocab_size: 600, superwords: 0.2"), ENGLISH)
    streamed = tokbuild.train(path, corpus=iter(ENGLISH.split("\n")))
    assert streamed.to_str() == tokbuild.train(path).to_str()


def test_pruning_keeps_the_useful_superwords(project):
    body = recipe("vocab_size: 1000, superwords: 0.2")
    project.train(body, ENGLISH).save(str(project.folder / "large.json"))
    pruned = project.train("base: large.json\nprune: {vocab_size: 700}", ENGLISH)
    assert len(pruned.encode(" of the")) == 1
    assert round_trip(pruned, ENGLISH) == ENGLISH


def test_the_size_that_a_refusal_advises_can_be_filled(project):
    with pytest.raises(tokbuild.TokbuildError, match="fills only") as raised:
        project.train(recipe("vocab_size: 9000, superwords: 0.2"), ENGLISH)
    size = int(raised.value.diagnostics[0].help.split()[3])
    trained = project.train(recipe(f"vocab_size: {size}, superwords: 0.2"), ENGLISH)
    assert trained.get_vocab_size() == size


@pytest.mark.parametrize(
    ("pipeline", "why"),
    [
        ("pre_tokenizer: ByteLevel\nmodel: BPE", "splits at every word"),
        ("model: {type: BPE, end_of_word_suffix: </w>}\nspecial_tokens: {unk: <u>}", "suffix"),
        ("model: Unigram\nspecial_tokens: {unk: <u>}", "does not apply to Unigram"),
    ],
)
def test_a_pipeline_that_cannot_have_superwords_is_refused(project, pipeline, why):
    faults = project.faults(pipeline + "\ntrainer: {vocab_size: 999, superwords: 0.2}")
    assert any(why in fault.message for fault in faults)


@pytest.mark.parametrize("share", [0, 0.2])
def test_an_extension_spans_words_only_if_its_base_does(project, share):
    base = project.build(recipe(f"vocab_size: 800, superwords: {share}"), ENGLISH[:30_000]).path
    extended = project.train(f"base: {base}\nextend: {{new_tokens: 300}}", ENGLISH[30_000:90_000])
    new = [extended.decode([id_]) for id_ in range(800, 1100)]
    assert any(len(token.split()) > 1 for token in new) == bool(share)
    with pytest.raises(tokbuild.TokbuildError, match=r"whole runs of words(.|\n)*added_tokens"):
        project.train(f"base: {base}\nextend: {{words: Zaragoza}}")


@pytest.mark.parametrize("key", ["", ", superwords: 0"])
def test_a_preset_for_phrases_without_the_key_is_warned_of(project, key):
    warnings = project.build(recipe("vocab_size: 400" + key), ENGLISH[:9_000]).report.notes
    assert any("may span words" in warning.message for warning in warnings) == (not key)
