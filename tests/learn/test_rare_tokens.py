import json
from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.learn.test_superwords import ENGLISH, recipe
from tests.projects import BYTE_LEVEL, TEXT
from tokbuild.count.lazy_counts import Counts
from tokbuild.learn import rare_tokens
from tokbuild.learn.methods import learn
from tokbuild.learn.rare_tokens import find_rare_tokens, token_uses
from tokbuild.recipe.checking import read_recipe
from tokbuild.recipe.job import Job

UNKNOWN = "special_tokens: {unk: <unk>}\n"
LIMITED = "trainer: {vocab_size: 330, allow_smaller: true, limit_alphabet: 40}"
PIPELINES = {
    "byte-level": BYTE_LEVEL,
    "byte fallback": "pre_tokenizer: Metaspace\nmodel: {type: BPE, byte_fallback: true}\n"
    + LIMITED,
    "Unigram": f"pre_tokenizer: Metaspace\nmodel: Unigram\n{UNKNOWN}{LIMITED}",
    "Unigram on bytes": "pre_tokenizer: ByteLevel\nmodel: Unigram\n"
    "trainer: {vocab_size: 400, allow_smaller: true}",
    "WordPiece": f"pre_tokenizer: Whitespace\nmodel: WordPiece\n{UNKNOWN}{LIMITED}",
    "long WordPiece": f"model: WordPiece\n{UNKNOWN}{LIMITED}",
    "WordLevel": f"pre_tokenizer: Whitespace\nmodel: WordLevel\n{UNKNOWN}",
    "superwords": recipe("vocab_size: 330, superwords: 0.1"),
    "atoms": "pre_tokenizer: {type: Lexicon, patterns: ['\\w\\w?', .], as_alphabet: true}\n"
    "model: {type: BPE, byte_fallback: true}\n" + LIMITED,
}


def trained(project, body, text):
    job = Job(read_recipe(project.write(body, text)))
    return learn(job.plan, counts := Counts(job.corpus)).file, counts


def library_uses(file, text):
    encodings = file.runtime().encode_batch(text.splitlines())
    uses = Counter(id for encoding in encodings for id in encoding.ids)
    return [uses[id] for id in range(len(file.model.vocab))]


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_uses_are_the_librarys_whatever_the_weight(project, pipeline):
    text = TEXT + "hello there " * 12
    body = "corpus: {files: text.txt, weight: 2.5}\n" + PIPELINES[pipeline]
    file, counts = trained(project, body, text)
    uses = token_uses(file, counts)
    assert (uses.by_id.tolist(), uses.is_estimate) == (library_uses(file, text), False)


def test_tokens_are_rare_below_ten_uses(project):
    file, counts = trained(project, BYTE_LEVEL, "abc\n" * 10 + "xy\n" * 9)
    found = find_rare_tokens(file, counts)
    assert (found.learned, found.unused, found.rare) == (3, 1, 2)
    assert (found.unused_examples, found.rare_examples) == (['"ab"'], ['"xy"'])
    assert find_rare_tokens(file, counts, base=file).share == 0


def test_past_the_sample_size_superwords_are_estimated(project, monkeypatch):
    monkeypatch.setattr(rare_tokens, "SAMPLE_BYTES", 30_000)
    file, counts = trained(project, recipe("vocab_size: 1500, superwords: 0.2"), ENGLISH)
    counts.release()
    uses, exact = token_uses(file, counts), library_uses(file, ENGLISH)
    assert uses.is_estimate
    assert (uses.by_id < 10).sum() == pytest.approx(sum(count < 10 for count in exact), rel=0.1)
    assert uses.by_id.sum() == pytest.approx(sum(exact), rel=0.02)


def test_a_huge_word_is_counted_in_parts(project, monkeypatch):
    monkeypatch.setattr(rare_tokens, "_LONGEST_WORD", 101)
    file, counts = trained(project, f"model: BPE\n{UNKNOWN}trainer: {{vocab_size: 6}}", "é" * 1000)
    uses = token_uses(file, counts)
    assert uses.is_estimate
    assert uses.by_id[file.model.vocab["é"]] + 2 * uses.by_id[file.model.vocab["éé"]] == 1000


def test_vocab_shows_counts_and_sorts_by_them(project, cli):
    path = project.folder / "tokenizer.json"
    project.train(BYTE_LEVEL + "special_tokens: {eos: </s>}", "abc\nabc\nxy\n").save(str(path))
    corpus = ("--corpus", project.folder / "text.txt")
    rows = json.loads(cli("vocab", path, *corpus, "--sort", "count", "--json").stdout)
    assert [(row["token"], row["count"]) for row in rows[:2]] == [("abc", 2), ("xy", 1)]
    assert (rows[-1]["token"], rows[-1]["count"]) == ("</s>", None)
    lines = cli("vocab", path, *corpus, "--sort", "rare", "--grep", "^ab").stdout.splitlines()
    assert [line.split()[1:3] for line in lines] == [["0", '"ab"'], ["2", '"abc"']]
    assert "needs a `--corpus`" in cli("vocab", path, "--sort", "count").stderr


@given(
    st.lists(st.text("ab é", min_size=1, max_size=12), min_size=1),
    st.sampled_from([{}, {"end_of_word_suffix": "</w>"}]),
)
def test_the_merge_loop_already_knows_what_encoding_would_count(texts, affix):
    settings = {
        "pre_tokenizer": "ByteLevel",
        "model": {"type": "BPE", **affix},
        "trainer": {"vocab_size": 525 if affix else 268, "allow_smaller": True},
        "special_tokens": {"bos": "<s>"},
    }
    job = Job(read_recipe(settings), texts=texts)
    learned = learn(job.plan, counts := Counts(job.corpus))
    assume(learned.merge_uses is not None)
    counted = rare_tokens.rare_token_sections(job.plan, learned, counts)
    encoded = find_rare_tokens(learned.file, counts)
    assert counted == ({"rare_tokens": encoded.section()} if encoded.learned else {})
    uses = library_uses(learned.file, "\n".join(texts))
    assert learned.merge_uses.tolist() == uses[len(uses) - len(learned.merge_uses) :]
