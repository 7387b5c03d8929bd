import json
import math
import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, trainers

from tests.words import word_counts
from tokbuild.learn.layout import Sequences, lay_out
from tokbuild.learn.train import learn_model
from tokbuild.learn.unigram import em_loop, lattice
from tokbuild.learn.unigram.seeds import common_substrings
from tokbuild.recipe.training import Trainer
from tokbuild.schema.models import Unigram
from tokbuild.schema.tokenizer_file import TokenizerFile

corpora = st.dictionaries(st.text("abc", min_size=1, max_size=12), st.integers(1, 5), max_size=8)


def substrings(counts, max_length, threshold):
    layout = lay_out(Sequences.of(word_counts(counts)))
    found = common_substrings(layout, max_length, threshold)
    spans = found.pieces[["position", "length"]].tolist()
    texts = ["".join(chr(cell - 1) for cell in layout.cells[at : at + n]) for at, n in spans]
    return layout, found, texts


def invented_words(count):
    rng = random.Random(0)
    stems = ["".join(rng.choices("abcdefghijkl", k=rng.randint(2, 6))) for _ in range(300)]
    weights = [1 / rank for rank in range(1, 301)]
    return ["".join(rng.choices(stems, weights, k=rng.randint(1, 3))) for _ in range(count)]


def learn(words, size, threads=1):
    counts = word_counts(Counter(words))
    return learn_model(counts, Unigram(), Trainer(vocab_size=size), [], threads=threads)


@given(corpora, st.integers(1, 6), st.integers(1, 6))
def test_seeds_are_the_characters_and_the_common_substrings(counts, max_length, threshold):
    expected = Counter()
    for word, count in counts.items():
        for start in range(len(word)):
            for end in range(start + 1, min(len(word), start + max_length) + 1):
                expected[word[start:end]] += count
    _, found, texts = substrings(counts, max_length, threshold)
    seeds = [(texts[piece], found.pieces["count"][piece]) for piece in found.order[1:]]
    assert seeds == sorted(
        ((text, count) for text, count in expected.items() if count >= threshold or len(text) == 1),
        key=lambda seed: (len(seed[0]), seed[0]),
    )


@given(corpora, st.sampled_from([1, 10**9]))
@example({"ab": 1}, 1)
@example({"abcab" * 40: 2}, 10**9)  # its probability is far below the smallest float
def test_expected_counts_equal_those_from_exact_arithmetic(counts, rarity):
    layout, found, texts = substrings(counts, 3, 1)
    probabilities = {text: Fraction(1, (2 + ord(text[0]) % 3) * rarity) for text in texts[1:]}
    expected = Counter()
    for word, count in counts.items():
        size = len(word)
        edges = [(i, j) for i in range(size) for j in range(i + 1, min(i + 3, size) + 1)]
        head, tail = Counter({0: 1}), Counter({size: 1})
        for i, j in edges:
            head[j] += head[i] * probabilities[word[i:j]]
        for i, j in reversed(edges):
            tail[i] += probabilities[word[i:j]] * tail[j]
        for i, j in edges:
            expected[word[i:j]] += float(
                count * head[i] * probabilities[word[i:j]] * tail[j] / tail[0]
            )

    nodes = np.zeros(len(texts), lattice.NODE)
    nodes[["prefix", "length"]] = found.pieces[["prefix", "length"]]
    nodes["probability"][1:] = [float(probability) for probability in probabilities.values()]
    words = lattice.Lattice(found.longest, layout.weights, nodes)
    totals, steps = np.zeros(len(texts), np.int64), np.empty(201, lattice.STATE)
    lattice.expect_counts(words, 0, len(layout.cells) - 1, 2.0**40, steps, totals)
    assert totals[1:] / 2**40 == pytest.approx([expected[text] for text in texts[1:]], abs=1e-3)


@given(st.floats(1e-30, 1))
def test_the_portable_logarithm_is_accurate(value):
    assert em_loop._log(np.array([value]))[0] == pytest.approx(math.log(value), abs=1e-12)


def test_a_frequent_word_becomes_a_piece():
    assert learn(["hello"] * 1000, 5).vocab[0][0] == "hello"


def test_the_thread_count_changes_no_score(monkeypatch):
    words = invented_words(3000)
    expected = learn(words, 200)
    monkeypatch.setattr(em_loop, "_TASK_CELLS", 100)
    assert learn(words, 200, threads=2) == learn(words, 200, threads=8) == expected


def test_scores_survive_the_librarys_parser():
    model = learn(invented_words(3000), 300)
    saved = json.loads(TokenizerFile(model=model).runtime().to_str())["model"]["vocab"]
    assert [tuple(piece) for piece in saved] == model.vocab


def test_unseen_words_need_about_as_few_tokens_as_with_the_librarys_trainer():
    words = invented_words(4000)
    oracle = Tokenizer(models.Unigram())
    oracle.train_from_iterator(
        words[:3000], trainers.UnigramTrainer(vocab_size=250, show_progress=False)
    )
    ours = TokenizerFile(model=learn(words[:3000], 250)).runtime()
    ours, theirs = (sum(map(len, each.encode_batch(words[3000:]))) for each in (ours, oracle))
    assert ours <= 1.005 * theirs
