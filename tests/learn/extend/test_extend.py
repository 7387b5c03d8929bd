from collections import Counter
from itertools import pairwise
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bases import KINDS, base_file, base_json, counted, ids, lines, token_count
from tests.words import word_counts
from tokbuild import TokbuildError
from tokbuild.learn.extend.new_tokens import extend_tokenizer
from tokbuild.learn.segmenting import segment, unreachable
from tokbuild.recipe.training import Extend
from tokbuild.schema.models import BPE
from tokbuild.schema.pre_tokenizers import SpaceSplit
from tokbuild.schema.tokenizer_file import TokenizerFile

GREEK, ENGLISH = lines("greek"), lines("english")


def extended(base, texts=GREEK, **options):
    return extend_tokenizer(base, counted(base, texts), Extend(**options))[0]


@st.composite
def any_bpe(draw):
    """Merges in any order, with repeats and with several ways to one token."""
    prefix, tokens, merges = draw(st.sampled_from(["", "#"])), ["a", "b", "é"], []
    tokens += [prefix + token for token in tokens]
    for _ in range(draw(st.integers(0, 12))):
        left = draw(st.sampled_from(tokens))
        right = draw(st.sampled_from([token for token in tokens if token.startswith(prefix)]))
        merges.append((left, right))
        tokens.append(left + right[len(prefix) :])
    return BPE(
        vocab={token: id for id, token in enumerate(dict.fromkeys(["?", *tokens]))},
        merges=draw(st.permutations(merges)),
        continuing_subword_prefix=prefix or None,
        ignore_merges=draw(st.booleans()),
        unk_token="?",
    )


@given(
    any_bpe(), st.lists(st.text("aabéx", min_size=1, max_size=30), unique=True), st.integers(1, 3)
)
def test_words_are_cut_as_the_library_cuts_them(model, words, threads):
    with patch("tokbuild.learn.layout._MIN_SHARD", 1):
        cut = segment(model, word_counts(dict.fromkeys(words, 1)), threads)
    ours = [cut.symbols[a:b].clip(0).tolist() for a, b in pairwise(cut.offsets)]
    assert ours == ids(TokenizerFile(model=model).runtime(), words)


def test_each_merge_is_the_commonest_pair_of_the_tokenizer_so_far():
    base, texts = base_file("byte_level"), GREEK[:30]
    model = extended(base, texts, new_tokens=25).model
    words = counted(base, texts).to_dict()
    for rank in range(len(base.model.merges), len(model.merges)):
        so_far = TokenizerFile(model=model.replace(merges=model.merges[:rank])).runtime().model
        pairs = Counter()
        for word, count in words.items():
            for pair in pairwise(token.value for token in so_far.tokenize(word)):
                pairs[pair] += count
        assert pairs[model.merges[rank]] == max(pairs.values())


@pytest.mark.parametrize("kind", KINDS)
def test_old_ids_stay_and_other_scripts_keep_their_encoding(kind):
    base = base_file(kind)
    file = extended(base, GREEK + ENGLISH, new_tokens=400, scripts=["greek"])
    old, new = base.runtime(), file.runtime()
    assert new.get_vocab_size() == old.get_vocab_size() + 400
    assert old.get_vocab().items() <= new.get_vocab().items()
    assert ids(new, ENGLISH) == ids(old, ENGLISH)
    assert set(unreachable(file)) <= set(unreachable(base))
    assert any("για" in new.decode([id]) for id in new.encode("a για").ids)
    if kind in ("byte_level", "llama2"):
        assert new.decode_batch(ids(new, GREEK)) == GREEK
        assert token_count(new, GREEK) < token_count(old, GREEK) / 2


def test_a_script_of_three_byte_characters_is_learned_from_single_bytes():
    base = base_file("byte_level")
    texts = ["中文 中文 かな ひらがな"] * 3
    new = extended(base, texts, new_tokens=99, scripts=["Han"], allow_smaller=True).runtime()
    assert len(new.encode("中文").ids) == 1
    assert new.encode("ひらがな").ids == base.runtime().encode("ひらがな").ids


def test_a_base_that_takes_whole_lines_learns_no_token_across_words():
    base = base_file("llama2")
    learned = extended(base, new_tokens=400).token_ids().keys() - base.token_ids().keys()
    assert not [token for token in learned if "▁" in token.lstrip("▁")]


def test_the_order_of_the_counted_words_does_not_matter():
    base = base_file("unigram")
    assert extended(base, GREEK, new_tokens=200) == extended(base, GREEK[::-1], new_tokens=200)


def test_a_corpus_that_is_too_small_is_refused_with_the_number_reached():
    with pytest.raises(TokbuildError, match="only 3 of the 50"):
        extended(base_file("byte_level"), ["αβ"], new_tokens=50)


def test_a_split_that_shreds_the_text_is_reported():
    base = base_file("byte_level")
    notes = [
        extend_tokenizer(base, counted(base, texts), Extend(new_tokens=5))[1]
        for texts in (["हिन्दी भाषा में लिखा"], GREEK)
    ]
    assert "shreds" in notes[0][0].message
    assert notes[1] == []


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_each_listed_word_is_one_token_first_and_after_a_space(kind, project):
    (project.folder / "base.json").write_text(base_json(kind), encoding="utf-8")
    project.recipe.write_text("base: base.json\nextend: {words: [Αυτό, είναι]}", encoding="utf-8")
    old, new = base_file(kind).runtime(), project.build().tokenizer
    for text in ("Αυτό είναι", "είναι Αυτό"):
        assert len(new.encode(text).ids) == 2
        assert new.decode(new.encode(text).ids) == text
    others = [line for line in GREEK + ENGLISH if "Αυτό" not in line and "είναι" not in line]
    others += ["Αυτός ξείναι"] * (kind not in ("wordpiece", "unigram"))
    assert ids(new, others) == ids(old, others)


def test_a_word_that_the_pipeline_splits_is_pointed_to_added_tokens():
    with pytest.raises(TokbuildError, match=r'(?s)"COVID", "-", "19".*added_tokens'):
        extend_tokenizer(base_file("byte_level"), None, Extend(words=["COVID-19"]))


def test_words_do_not_wake_a_token_that_the_merges_never_make():
    model = BPE(vocab={"a": 0, "b": 1, "ab": 2})
    base = TokenizerFile(pre_tokenizer=SpaceSplit(type="Whitespace"), model=model)
    with pytest.raises(TokbuildError, match='change the ids of "ab"'):
        extend_tokenizer(base, None, Extend(words=["ba"]))
