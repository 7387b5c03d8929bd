import itertools
import re
from pathlib import Path

import pytest
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st

from tokbuild.diagnostics import TokbuildError
from tokbuild.lexicon.to_split import (
    Lexicon,
    compile_lexicon,
    format_words,
    read_words,
    unmatched_share,
)
from tokbuild.regex.parser import Unsupported, can_be_empty, parse

METACHARACTERS = "\\^$.|?*+()[]{}-&~# \n\0"


def compiled(words=(), patterns=()):
    return compile_lexicon(Lexicon(words=list(words), patterns=list(patterns)), Path())


def split(step, text):
    library = tokenizers.pre_tokenizers.Split(tokenizers.Regex(step.pattern.Regex), "isolated")
    return [piece for piece, _ in library.pre_tokenize_str(text)]


def naive(words, patterns, text):
    """Try every length at every place. Stretches that match nothing stay whole."""
    pieces, start, unmatched = [], 0, ""
    while start < len(text):
        heads = (text[start:end] for end in range(len(text), start, -1))
        found = next(
            (h for h in heads if h in words or any(re.fullmatch(p, h) for p in patterns)), ""
        )
        if found:
            pieces, unmatched = [*pieces, unmatched, found], ""
        else:
            unmatched += text[start]
        start += len(found) or 1
    return list(filter(None, [*pieces, unmatched]))


def nesting(regex):
    steps = {"(": 1, ")": -1}
    return max(itertools.accumulate(steps.get(char, 0) for char in re.sub(r"\\.", "", regex)))


def is_in_subset(regex):
    try:
        return not can_be_empty(parse(regex))
    except Unsupported:  # a repeat of a repeat
        return False


regexes = st.recursive(
    st.sampled_from(["a", "b", "1", r"\.", "[ab]", "[^a]", r"\d", "[1-9a]", r"\w", "."]),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("(?:{}|{})".format, inner, inner),
        st.builds("({}){}".format, inner, st.sampled_from(["+", "*", "?", "{2}", "{1,3}", "{2,}"])),
    ),
    max_leaves=5,
).filter(is_in_subset)


@given(data=st.data(), words=st.lists(st.text(METACHARACTERS + "aé字😀", min_size=1), min_size=1))
def test_words_are_literal_and_the_longest_wins(data, words):
    words += [word[: len(word) // 2 + 1] for word in words]
    text = "".join(data.draw(st.lists(st.sampled_from([*words, "a", "z"]), max_size=6)))
    assert split(compiled(words), text) == naive(words, [], text)


@given(
    words=st.lists(st.text("ab1.*", min_size=1, max_size=4), max_size=6),
    patterns=st.lists(regexes, min_size=1, max_size=3),
    texts=st.lists(st.text("ab12.*\né٣²", max_size=10), min_size=5),
)
@example(words=["1a", "12"], patterns=[r"\d+"], texts=["123", "1a", "12a"])
@example(words=["a", "ab", "abab."], patterns=["(ab)+1"], texts=["ababab1", "abab.", "ababa"])
@example(words=[], patterns=["a|ab|abb", "(a|ab)(1|b11)"], texts=["abb", "ab11", "ab1"])
def test_the_longest_match_wins_among_words_and_patterns(words, patterns, texts):
    step = compiled(words, patterns)
    for text in [*texts, "".join(words), *(word + texts[0] for word in words)]:
        assert split(step, text) == naive(words, patterns, text)


def test_hundreds_of_first_characters_are_all_found():
    words = [chr(code) + end for code in range(0x20, 0x500, 2) for end in ("", "~!")]
    text = "".join(chr(code) + "~!"[: code % 3] for code in range(0x20, 0x500))
    step = compiled(words)
    for start in range(0, len(text), 50):
        part = text[start : start + 50]
        assert split(step, part) == naive(set(words), [], part)


def test_a_deep_trie_nests_no_deeper_than_tokenizers_1_allows():
    words, patterns = ["a" * length for length in range(1, 200, 2)], ["a{2}(aa)*b"]
    step = compiled(words, patterns)
    assert nesting(step.pattern.Regex) < 60
    for text in ["a" * 150, "a" * 150 + "b", "a" * 151 + "b", "a" * 203]:
        assert split(step, text) == naive(words, patterns, text)


def test_unicode_classes_mean_what_they_do_in_the_library():
    step = compiled(["ab1", "αβ-"], [r"\p{L}+", r"\p{Greek}+\d", "(?i:x+)!"])
    assert split(step, "ab1abcαβ αβ-αβ٣xX!") == ["ab1", "abcαβ", " ", "αβ-", "αβ٣", "xX!"]


def test_the_order_and_repeats_of_words_change_nothing():
    assert compiled(["b", "ab", "a", "b"]) == compiled(["a", "ab", "b"])


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        (r"\d*", "empty"),
        ("a(?=b)", "look ahead"),
        ("a+?", "lazy"),
        ("a++", "possessive"),
        ("^a", "cannot use"),
        (r"(a)\1", "cannot use"),
        ("(?<=a)b", "cannot use"),
        ("(a", "not a valid"),
        ("[ab]*a[ab]{20}", "too intricate"),
        ("((a{1000}b){1000}c){9}", "too"),
    ],
)
def test_a_pattern_without_a_longest_match_is_refused(pattern, reason):
    with pytest.raises(TokbuildError, match=reason) as refusal:
        compiled(["a"], ["x", pattern])
    assert [fault.key for fault in refusal.value.diagnostics] == [("patterns", 1)]


def test_an_empty_lexicon_is_refused(tmp_path):
    (tmp_path / "words.txt").write_text("\n")
    with pytest.raises(TokbuildError, match="holds no words"):
        compile_lexicon(Lexicon(words="words.txt", patterns=["a"]), tmp_path)
    with pytest.raises(TokbuildError, match="no words and no patterns"):
        compiled()


def test_text_that_matches_nothing_is_kept_and_counted():
    step = compiled(["Gal"], [r"\d"])
    assert split(step, "Gal??1x") == ["Gal", "??", "1", "x"]
    unmatched = unmatched_share(step, ["Gal??1x", "??1"])
    assert (unmatched.share, unmatched.examples) == (0.5, ["??", "x"])


@given(words=st.lists(st.text(st.sampled_from('a" \\\n\r\t\x85\ufeff\u2028é'), min_size=1)))
def test_any_words_survive_their_file(tmp_path, words):
    (tmp_path / "words.txt").write_bytes(format_words(words).encode())
    assert read_words(tmp_path / "words.txt") == words


def test_a_words_file_may_come_from_windows(tmp_path):
    (tmp_path / "words.txt").write_bytes(b'\xef\xbb\xbfGal\r\n\r\n  \r\n#\r\n" "\r\n"\r\nNew York')
    assert read_words(tmp_path / "words.txt") == ["Gal", "#", " ", '"', "New York"]


@pytest.mark.parametrize("line", ["Gal ", " Gal", "Gal\t12", r'"\ud800"'])
def test_an_unclear_word_is_refused_with_its_line(tmp_path, line):
    (tmp_path / "words.txt").write_text(f"Man\n{line}\n")
    with pytest.raises(TokbuildError, match=r"words\.txt:2:1"):
        compile_lexicon(Lexicon(words="words.txt"), tmp_path)


def test_a_words_file_outside_the_project_is_refused(tmp_path):
    (tmp_path / "private.txt").write_text("Gal\n")
    (tmp_path / "project").mkdir()
    with pytest.raises(TokbuildError, match="outside the project"):
        compile_lexicon(Lexicon(words="../private.txt"), tmp_path / "project")
