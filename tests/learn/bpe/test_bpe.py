import json
import random
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from tests.words import word_counts
from tokbuild.learn.train import learn_model
from tokbuild.recipe.training import Trainer
from tokbuild.schema.models import BPE
from tokbuild.schema.spelling import spell_bytes


def assert_equals_the_library(words, size, byte_level=False, min_frequency=0, longest=None):
    words = [spell_bytes(word.encode()) for word in words] if byte_level else words
    size += 256 if byte_level else len(set("".join(words)))
    oracle = Tokenizer(models.BPE())
    options = trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=min_frequency,
        max_token_length=longest and longest + 1,  # the library's limit is exclusive
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet() if byte_level else [],
        show_progress=False,
    )
    oracle.train_from_iterator(words, options)
    expected = json.loads(oracle.to_str())["model"]
    trainer = Trainer(
        vocab_size=size, allow_smaller=True, min_frequency=min_frequency, max_token_length=longest
    )
    model = learn_model(word_counts(Counter(words), byte_level), BPE(), trainer, [])
    assert model.merges == [tuple(pair) for pair in expected["merges"]]
    assert model.vocab == expected["vocab"]


@given(
    st.lists(st.text("aab é字", min_size=1, max_size=40), min_size=1, max_size=40),
    st.integers(0, 80),
    st.booleans(),
    st.integers(0, 3),
    st.none() | st.integers(2, 6),
)
@example(["aaa", "bb", "bb"], 2, False, 0, None)  # overlapping (a, a) ties with (b, b)
def test_vocabulary_and_merges_are_the_librarys(words, size, byte_level, min_frequency, longest):
    assert_equals_the_library(words, size, byte_level, min_frequency, longest)


@pytest.mark.parametrize("letters", [2, 20, 400])
def test_they_still_are_when_the_tables_must_grow(letters):
    rng = random.Random(letters)
    alphabet = [chr(0x4E00 + number) for number in range(letters)]
    words = ["".join(rng.choices(alphabet, k=rng.randint(1, 60))) for _ in range(2000)]
    assert_equals_the_library(words + words[:3] * 300, 1500)
